"""The packages of a side: where they come from, and the proof that the project's own modules came from its copy."""

import filecmp
import json
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from bot.measure.reach.change import is_test
from bot.measure.workspace.side import SideSetup
from bot.model import InputError

INSTALLED = "node_modules"
LENT = ".lent"  # marks a folder of links, since a later run may get the same copy
LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock")
NEEDS = ("dependencies", "devDependencies", "optionalDependencies", "overrides", "resolutions")
CACHES = (".cache", ".tmp", ".vite")  # the starts of their names. Each side writes its own
OWN_PACKAGES = "Give each side packages of its own, as with --setup 'npm ci'."


def lend(side: SideSetup) -> None:
    """Link the working tree's packages into a copy for which the set-up installed none."""
    root, manifests = side.relocation.root, _manifests(side)
    folders = [each.parent for each in manifests if (root / each.parent / INSTALLED).is_dir()]
    used = (folder for folder in folders if side.folder.is_relative_to(side.copy / folder))
    installs = (side.copy / folder / INSTALLED for folder in used)
    if not folders or any(each.exists() and not (each / LENT).exists() for each in installs):
        return
    lists = {str(folder / name) for folder in folders for name in (*LOCKS, "package.json")}
    for name in sorted(lists.intersection(side.files.names)):
        if _needs(root / name) != _needs(side.copy / name):
            raise InputError(f"{name} differs on {side.name}, so the installed packages aren't its own. {OWN_PACKAGES}")
    for folder in folders:
        if not (side.copy / folder / INSTALLED).exists():
            _link_each(root / folder / INSTALLED, side.copy / folder / INSTALLED, side)
            (side.copy / folder / INSTALLED / LENT).touch()


def _link_each(source: Path, target: Path, side: SideSetup) -> None:
    """A link to one of the repository's own packages leads to the copy's."""
    root = side.relocation.root
    target.mkdir()
    for entry in source.iterdir():
        real = entry.resolve()
        if entry.name == ".bin" or entry.name.startswith("@"):
            _link_each(entry, target / entry.name, side)
        elif real.is_relative_to(root) and INSTALLED not in (inner := real.relative_to(root)).parts:
            (target / entry.name).symlink_to(side.copy / inner)
        elif not entry.name.startswith(CACHES):
            (target / entry.name).symlink_to(real)


def check_loaded(side: SideSetup, paths: Collection[str]) -> None:
    """Raises InputError if one of a process's files is the project's, but not this side's."""
    files = {Path(os.path.realpath(path)) for path in paths}
    inside = {file.relative_to(side.copy) for file in files if file.is_relative_to(side.copy)}
    has_own = any(INSTALLED not in file.parts and not _is_benchmark(file) for file in inside)
    packages, trees = dict(_packages(side)), [side.relocation.root, *side.relocation.copies]

    def stands_in(file: Path) -> bool:
        if INSTALLED not in file.parts:
            return any(map(file.is_relative_to, trees))
        # A tool may depend on a release of the project, and a suite may compare with one. Then both are loaded.
        inner = Path(str(file).rpartition(f"/{INSTALLED}/")[2])
        name = next((each for each in inner.parents if str(each) in packages), None)
        own = name and side.copy / packages[str(name)] / inner.relative_to(name)
        if not own or own in files:
            return False
        return not has_own or (own.is_file() and not filecmp.cmp(own, file, shallow=False))

    for file in sorted(files):
        if not file.is_relative_to(side.copy) and stands_in(file):
            raise InputError(f"On {side.name}, Node loaded {file}, which is not its own code. {OWN_PACKAGES}")


def _is_benchmark(file: Path) -> bool:
    return is_test(str(file)) or "bench" in file.name


def _manifests(side: SideSetup) -> list[Path]:
    paths = map(Path, side.files.names)
    return [path for path in paths if path.name == "package.json" and INSTALLED not in path.parts]


def _packages(side: SideSetup) -> Iterator[tuple[str, Path]]:
    """The repository's own, each with its folder."""
    for manifest in _manifests(side):
        with suppress(OSError, ValueError, LookupError, TypeError):
            yield str(json.loads((side.copy / manifest).read_bytes())["name"]), manifest.parent


def _needs(file: Path) -> object:
    """What the file says about the packages to install."""
    content = file.read_bytes() if file.is_file() else b""
    with suppress(ValueError, AttributeError):
        if file.name == "package.json":
            return [*map(json.loads(content).get, NEEDS)]
    return content
