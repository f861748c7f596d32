"""A repository as detection sees it, and what may be concluded."""

import re
import shutil
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from bot.measure.workspace import git

FOREIGN_FOLDERS = {
    ".venv", "3rdparty", "external", "node_modules", "testdata", "third-party", "third_party", "thirdparty", "vendor",
    "venv",
}  # fmt: skip
MAX_BYTES = 2**20  # of one file


@dataclass(frozen=True)
class WorkflowStep:
    """A step of the workflow that installs a toolchain: an action with its inputs, or a command."""

    uses: str = ""
    inputs: Mapping[str, str] = field(default_factory=dict)
    run: str = ""


@dataclass(frozen=True)
class Recipe:
    """How to run one set of benchmarks."""

    tool: str  # where there is a `harness_command`, the name for `--harness`
    found: str  # completes "Found ..."
    command: str  # with {out}, if it writes results
    harness_command: str | None = None
    setup: str = ""
    folder: PurePosixPath = field(default_factory=PurePosixPath)
    toolchain: tuple[WorkflowStep, ...] = ()
    size: int = 0  # how many benchmarks, roughly
    slow: bool = False  # one run takes minutes, so there is no time for rounds
    guesses: tuple[str, ...] = ()  # what the user should check
    ask: Callable[[], "Recipe"] | None = field(default=None, repr=False)  # has the build system fill in the commands


class Project:
    def __init__(self, root: Path, *, here: bool) -> None:
        """`here` is whether the commands are for this machine, and not for a workflow that can install tools."""
        self.root, self.here = root, here
        listed = git.git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        paths = map(PurePosixPath, filter(None, listed))
        self.files = dict.fromkeys(sorted(path for path in paths if FOREIGN_FOLDERS.isdisjoint(path.parts)))

    def can_use(self, program: str) -> bool:
        return not self.here or bool(shutil.which(program))

    def text(self, path: PurePosixPath) -> str:
        """Empty if there is no such file."""
        try:
            with (self.root / path).open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(MAX_BYTES)
        except OSError:
            return ""

    def toml(self, path: PurePosixPath) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(path))
        except (tomllib.TOMLDecodeError, RecursionError):
            return {}

    def search(self, names: str, content: str) -> dict[PurePosixPath, int]:
        """How often `content` occurs in each file whose path `names` finds. Both are regular expressions."""
        candidates = (path for path in self.files if re.search(names, str(path)))
        counts = {path: len(re.findall(content, self.text(path), re.MULTILINE)) for path in candidates}
        return {path: count for path, count in counts.items() if count}

    def by_owner(self, paths: Iterable[PurePosixPath], *markers: str) -> dict[PurePosixPath, list[PurePosixPath]]:
        """The paths, grouped by the nearest folder above each that has one of the files `markers`, or the top."""
        groups = defaultdict(list)
        for path in paths:
            owners = (folder for folder in path.parents if any(folder / marker in self.files for marker in markers))
            groups[next(owners, PurePosixPath())].append(path)
        return groups


def table(document: object, *keys: str) -> dict[str, Any]:
    """The table at `keys` of a TOML document. Empty if something else is there."""
    for key in keys:
        document = table(document).get(key)
    return document if isinstance(document, dict) else {}


def array(document: object, key: str) -> list[Any]:
    found = table(document).get(key)
    return found if isinstance(found, list) else []


def place(paths: Iterable[PurePosixPath]) -> str:
    """Such as "benchmarks/test_parse.py and 2 other files"."""
    first, *others = paths
    return f"{first} and {len(others)} other file{'s' * (len(others) > 1)}" if others else str(first)
