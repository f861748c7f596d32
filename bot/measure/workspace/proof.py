"""The proof that each side ran its own code, from what it really loaded. Two runs of one copy would pass any change."""

import re
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.measure.reach.change import Change
from bot.measure.workspace.files import CODE, suffix
from bot.measure.workspace.side import SideSetup
from bot.model import InputError

INSTALLS_PROJECT = re.compile(r"""\bpip[\d.]* install\b[^;&|\n]*\s["']?\.(/|\[.*?\])?["']?(\s|;|$)""")
NAMES_DESTINATION = re.compile(r"env\b|--target|--prefix|\s-t\s|\b(poetry|pdm|hatch|pixi) run\b")
INSTALLED = {"site-packages", "dist-packages"}
PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
SYSTEM = tuple(map(Path, ("/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/bin", "/sbin", "/lib", "/lib64")))
OWN_ENVIRONMENT = (
    "Give each side an environment of its own: --setup 'python -m venv .venv && .venv/bin/pip install .', "
    "and start the command with .venv/bin/python."
)
OWN_BUILD = "Build into the current folder with --setup instead of installing, and give the command a relative path."


def check_setup(setup: str) -> None:
    """Refuse it before it runs, since it would also point the user's own install at a copy that is later deleted."""
    if INSTALLS_PROJECT.search(setup) and not NAMES_DESTINATION.search(setup):
        raise InputError(f"This set-up would install head over base in one Python environment. {OWN_ENVIRONMENT}")


@dataclass(frozen=True)
class Pair:
    base: SideSetup
    head: SideSetup
    change: Change

    @property
    def sides(self) -> tuple[SideSetup, SideSetup]:
        return self.base, self.head

    def try_out(self, attempt: Callable[[], object], say: Callable[[str], None]) -> None:
        """`attempt` runs both sides' probed commands. It is repeated if Python must be led to each side's own code."""
        self._check_programs()
        try:
            attempt()
        except InputError:
            if not self.mend(say):  # otherwise the other side's code may be what failed
                raise
        else:
            if not self.mend(say):
                return
        try:
            attempt()
        except InputError as error:
            raise InputError(f"{error}\nIf the project has to be built: {OWN_ENVIRONMENT}") from error
        self.mend(say)

    def mend(self, say: Callable[[str], None]) -> bool:
        """Whether a side has imported the project from outside its copy, and won't from now on."""
        self._check_programs()
        self._check_pointers()
        if not (borrowed := self._borrowed()):
            return False
        folders = sorted({folder for folder, _ in borrowed.values()}, key=lambda folder: (len(folder.parts), folder))
        folders = [folder for folder in folders if not any(_is_in_source(folder, other) for other in folders)]
        if set(folders) <= set(self.head.import_from):
            raise InputError(f"Both sides would run {next(iter(borrowed))}, not their own. {OWN_ENVIRONMENT}")
        say(f"Python took {next(iter(borrowed))} from an install. Putting each side's own code first on PYTHONPATH")
        for side in self.sides:
            side.import_from = list(dict.fromkeys([*side.import_from, *folders]))
            side.files.forget_modules()
            for file, (folder, inner) in borrowed.items():
                self._lend(file, side.copy / folder / inner)
        return True

    def _lend(self, module: Path, place: Path) -> None:
        """Without a module that was built, such as an extension, a package may silently fall back on other code."""
        relative = next(place.relative_to(side.copy) for side in self.sides if side.copy in place.parents)
        if any(str(relative) in side.files.names for side in self.sides) or place.exists():
            return
        if module.suffix != ".py" and self.change.others:
            raise InputError(f"Both sides would run {module}, though its source may differ. {OWN_ENVIRONMENT}")
        if place.parent.is_dir():
            shutil.copy(module, place)

    def shared_build(self) -> tuple[list[str], bool]:
        """Once both sides have run: warnings, and whether they seem to have run one build instead of their own."""
        self._check_programs()
        self._check_pointers()
        shared = sorted(self._shared_programs())
        root, files = self.head.relocation.root, self.head.files
        ignored = [each for each in shared if root in each.parents and not _is_tool(each, root)]
        warnings = [
            f"Both sides ran the same {each.name}, a file of the working tree that git ignores. If it is built from "
            "this repository, nothing was compared: build it with --setup."
            for each in ignored[:1]
        ]
        languages = {suffix(name) for name in self.change.files} & CODE
        if not languages or any(side.files.was_read(name) for side in self.sides for name in self.change.files):
            return warnings, False
        read = {suffix(name) for name in files.names if suffix(name) in CODE and files.was_read(name)}
        own_names = {root.name, *(part for name in files.names for part in Path(name).with_suffix("").parts[-2:])}
        installed = [each for each in shared if _stem(each) in own_names and set(SYSTEM).isdisjoint(each.parents)]
        return warnings, not read or (read.isdisjoint(languages) and bool(ignored or installed))

    def _shared_programs(self) -> set[Path]:
        return set.intersection(*map(_programs, self.sides))

    def _check_programs(self) -> None:
        for side, other in (self.sides, self.sides[::-1]):
            for program in _programs(side):
                if other.copy in program.parents:
                    raise InputError(f"On {side.name}, the command ran {program}, which is {other.name}'s. {OWN_BUILD}")
        # The first set-up may install a tool for both. What the second writes again must be the project.
        latest = max(side.files.set_up_at for side in self.sides)
        for program in self._shared_programs():
            # When both are set up at once, either may be the one for which uv downloads a Python.
            is_tool = any(part in INSTALLED or part.startswith(("cpython-", "pypy-")) for part in program.parts)
            if not is_tool and program.exists() and program.stat().st_ctime > latest - 0.01:
                raise InputError(
                    f"Both sides would run {program}, which the set-up has just written: head's build replaced "
                    f"base's. {OWN_BUILD}"
                )

    def _check_pointers(self) -> None:
        for side in self.sides:
            for name in side.files.read_pointers():
                raise InputError(
                    f"On {side.name}, {name} is only a pointer of Git LFS, so the command would not see its content. "
                    "Run `git lfs fetch origin COMMIT` for base and for head. In a workflow, give actions/checkout "
                    "`lfs: true`."
                )

    def _borrowed(self) -> dict[Path, tuple[Path, Path]]:
        """The project's modules from outside a side's copy, each with the folder to import from and its path there."""
        loaded = [side.files.modules() for side in self.sides]
        trees = [*(side.copy for side in self.sides), self.head.relocation.root]
        names = {name for side in self.sides for name in side.files.names}
        packages = dict(_packages(names))
        borrowed = {}
        for side, modules in zip(self.sides, loaded, strict=True):
            for file in sorted(modules):
                if side.copy in file.parents:
                    continue
                if places := [index for index, part in enumerate(file.parts) if part in INSTALLED]:
                    inner = Path(*file.parts[places[-1] + 1 :])
                    if all(file in each for each in loaded) and (folder := _folder_of(inner, packages)):
                        borrowed[file] = folder, inner
                elif found := _in_tree(file, trees, names):
                    borrowed[file] = found
        return borrowed


def _programs(side: SideSetup) -> set[Path]:
    first = side.program()
    return side.launcher.programs | ({first.parent.resolve() / first.name} if first else set())


def _is_tool(program: Path, root: Path) -> bool:
    inside = (folder for folder in program.parents if root in folder.parents)
    return any(folder.name == "node_modules" or (folder / "pyvenv.cfg").exists() for folder in inside)


def _stem(program: Path) -> str:
    name = program.name.partition(".")[0]
    return name.removeprefix("lib") if ".so" in program.name else name


def _packages(names: Collection[str]) -> Iterator[tuple[Path, Path]]:
    """What an install of one of the repository's projects may hold: packages and modules, each with its folder."""
    projects = {Path(), *(Path(name).parent for name in names if Path(name).name in PROJECT_FILES)}
    for path in (Path(name) for name in sorted(names, key=len, reverse=True) if name.endswith(".py")):
        if path.name == "__init__.py":
            path = path.parent
        elif path.name in ("setup.py", "conftest.py"):
            continue
        if not path.name or str(path.parent / "__init__.py") in names:
            continue
        # Up to one folder, such as `src`, may lie between a project and its package, and one more for a namespace.
        for folder in path.parents[:2]:
            inner = path.relative_to(folder)
            in_source = folder.parent in projects and folder.name in ("src", "lib", "python", "source")
            if (folder in projects or in_source) and inner.parts[0] not in ("tests", "test", "benchmarks", "docs"):
                yield inner, folder


def _folder_of(inner: Path, packages: dict[Path, Path]) -> Path | None:
    return next((packages[each] for each in (inner, *inner.parents) if each in packages), None)


def _in_tree(file: Path, trees: Sequence[Path], names: Collection[str]) -> tuple[Path, Path] | None:
    """For a module of the working tree or of the other copy, as an editable install gives."""
    tree = next((tree for tree in trees if tree in file.parents), None)
    if not tree:
        return None
    path = file.relative_to(tree)
    folder = path.parent
    while folder != Path() and str(folder / "__init__.py") in names:
        folder = folder.parent
    return (folder, path.relative_to(folder)) if str(path) in names or folder != path.parent else None


def _is_in_source(folder: Path, source: Path) -> bool:
    """A namespace package inside a source folder is not a second source folder."""
    return source != Path() and source in folder.parents
