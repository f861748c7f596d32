"""Making each side run its own code. If both ran the same, every change would pass as harmless."""

import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bot.measure.workspace.git import LOCATORS
from bot.model import InputError

# Through these, the second side's build would replace the first's.
SHARED_BUILDS = {"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "UV_PROJECT_ENVIRONMENT"}
IN_PATH = r"""[^\s:;,=&|<>()"']"""
BEFORE_PATH = rf"(?<!{IN_PATH})(?:-\w|//)?"  # the start of a word, of an option such as -I, or of a file URL's path
INSTALLS_PROJECT = re.compile(r"""\bpip[\d.]* install\b[^;&|\n]*\s["']?\.(/|\[.*?\])?["']?(\s|;|$)""")
NAMES_DESTINATION = re.compile(r"env\b|--target|--prefix|\s-t\s|\b(poetry|pdm|hatch|pixi) run\b")
INSTALLED = {"site-packages", "dist-packages"}
OWN_ENVIRONMENT = (
    "Give each side an environment of its own: --setup 'python -m venv .venv && .venv/bin/pip install .', "
    "and start the command with .venv/bin/python."
)


@dataclass(frozen=True)
class Relocation:
    """Turns paths into the working tree into paths into one copy."""

    root: Path
    copy: Path
    copies: Collection[Path]

    def text(self, text: str) -> str:
        return self._pattern.sub(self._path, text)

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        kept = variables.keys() - LOCATORS - SHARED_BUILDS
        return {name: self.text(variables[name]) for name in kept}

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        spellings = "|".join(re.escape(str(spelling)) for spelling in _spellings(self.root))
        return re.compile(rf"(?P<before>{BEFORE_PATH})(?P<root>{spellings})(?P<rest>/{IN_PATH}*)?(?!{IN_PATH})")

    def _path(self, match: re.Match[str]) -> str:
        rest = match["rest"] or ""
        copied = any(os.path.lexists(f"{copy}{rest}") for copy in self.copies)
        if os.path.lexists(match["root"] + rest) and not copied:
            return match[0]  # git ignores it and no set-up made it: a tool or a data set, which the sides share
        return f"{match['before']}{self.copy}{rest}"


def _spellings(root: Path) -> list[Path]:
    """The real path, and the one through links that the shell shows."""
    shown = Path(os.environ.get("PWD", root))
    return [root, *(folder for folder in (shown, *shown.parents) if folder.is_absolute() and folder.resolve() == root)]


def check_setup(setup: str) -> None:
    """Refuse it before it runs, since it would also point the user's own install at a copy that is later deleted."""
    if INSTALLS_PROJECT.search(setup) and not NAMES_DESTINATION.search(setup):
        raise InputError(f"This set-up would install head over base in one Python environment. {OWN_ENVIRONMENT}")


def check_program(program: Path, root: Path, setup_started: float) -> list[str]:
    """Judge a program that both sides start from the same file. Returns warnings."""
    if program.stat().st_ctime > setup_started:
        raise InputError(
            f"Both sides would run {program}, which the set-up has just written: head's build replaced base's. "
            "Build into the current folder instead of installing, and give the command a relative path."
        )
    in_virtual_environment = (program.parent.parent / "pyvenv.cfg").exists()  # ImportProbe checks those
    if root in program.parent.resolve().joinpath(program.name).parents and not in_virtual_environment:
        return [
            f"Both sides ran the same {program.name}, a file of the working tree that git ignores. If it is built from "
            "this repository, nothing was compared: build it with --setup."
        ]
    return []


class ImportProbe:
    """Learns which files the Python processes of a command run."""

    def __init__(self, folder: Path, root: Path) -> None:
        self._folder = folder
        self._record = folder / "executed"
        folder.mkdir()
        self._record.touch()
        shutil.copy(Path(__file__).with_name("probe.py"), folder / "sitecustomize.py")
        (folder / "working-tree").write_bytes(os.fsencode(f"{root}/"))

    def attach(self, environment: Mapping[str, str]) -> dict[str, str]:
        self._record.write_bytes(b"")
        return with_python_path(environment, [self._folder])

    def executed(self) -> set[Path]:
        paths = map(Path, set(os.fsdecode(self._record.read_bytes()).split("\0")))
        return {path.resolve() for path in paths if path.is_absolute()}


def with_python_path(environment: Mapping[str, str], folders: Sequence[Path]) -> dict[str, str]:
    entries = [*map(str, folders), environment.get("PYTHONPATH", "")]
    return {**environment, "PYTHONPATH": os.pathsep.join(filter(None, entries))} if folders else dict(environment)


def borrowed_modules(executed: Sequence[set[Path]], root: Path, copies: Sequence[Path]) -> dict[Path, Path]:
    """The project's files that a side ran from outside its copy, each with the folder of the repository to import from.

    `executed` and `copies` have an entry for each side.
    """
    borrowed = {}
    shared = set.intersection(*executed)
    for files, own in zip(executed, copies, strict=True):
        for file in sorted(files):
            if own in file.parents:
                continue
            if INSTALLED.isdisjoint(file.parts):
                source = _source_of_editable(file, root, copies)
            else:
                source = _source_of_installed(file, own) if file in shared else None
            if source:
                borrowed[file] = source
    return borrowed


def _source_of_editable(file: Path, root: Path, copies: Sequence[Path]) -> Path | None:
    tree = next((tree for tree in (*copies, root) if tree in file.parents), None)
    if not tree or not any((copy / file.relative_to(tree)).exists() for copy in copies):
        return None
    folder = file.parent
    while folder != tree and (folder / "__init__.py").exists():
        folder = folder.parent
    return folder.relative_to(tree)


def _source_of_installed(file: Path, copy: Path) -> Path | None:
    if file.name != "__init__.py" or file.parent.parent.name not in INSTALLED:
        return None
    package = file.parent.name
    return next((Path(folder) for folder in (".", "src") if (copy / folder / package / file.name).exists()), None)
