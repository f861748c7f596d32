"""A change that edits the benchmarks themselves. Base gets head's version of them, so that only the code differs."""

import re
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from fnmatch import fnmatch
from pathlib import Path, PurePath

from bot.measure.reach.change import Change, Versions, is_prose, is_test, spread
from bot.measure.reach.definitions import Definition, parse
from bot.measure.workspace.files import CODE, suffix
from bot.measure.workspace.git import GitError, git
from bot.measure.workspace.proof import Pair
from bot.model import InputError

# A new dependency or compiler flag is a change to measure, wherever it is written down.
_BUILD_FILE = re.compile(r"requirements|cmakelists|makefile|package.*\.json|\.(toml|lock|mod|sum|cmake|xml)$", re.I)
_UNIT_TEST = re.compile(r"(Test(?!Main)|Example|Fuzz)")
_WORD = re.compile(r"\w+")
_PARAMETERS = re.compile(r"[\[(].*", re.DOTALL)
_ACT_UNNAMED = {"init", "TestMain", "pytestmark", "setup", "setup_cache", "teardown", "params"}  # on any benchmark


@dataclass(frozen=True)
class SuiteFiles:
    """How to tell the files that hold a tool's benchmarks."""

    globs: tuple[str, ...]
    mark: str  # an extended regular expression that one of their lines matches

    def find(self, copy: Path) -> list[str]:
        with suppress(GitError):  # which is how it says that there are none
            return git(copy, "grep", "-lzIE", "--untracked", self.mark, "--", *self.globs).split("\0")[:-1]
        return []


@dataclass(frozen=True)
class Edits:
    files: Collection[str] = ()
    words: Collection[str] | None = ()  # the names of the benchmarks' functions that they affect; None if not known

    def affects(self, benchmark: str) -> bool:
        return self.words is None or any(word in self.words for word in _WORD.findall(_PARAMETERS.sub("", benchmark)))


class Overlay:
    """Head's version of the edited files, in base's copy."""

    def __init__(self, pair: Pair, edits: Edits, set_up: Callable[[], None]) -> None:
        self.edits, self._base, self._set_up = edits, pair.base, set_up
        self._originals = {name: pair.base.files.read(name) for name in edits.files}
        self._write({name: pair.head.files.read(name) for name in edits.files})
        self.active = True

    @classmethod
    def of(cls, pair: Pair, kind: SuiteFiles, set_up: Callable[[], None]) -> "Overlay | None":
        """`set_up` is base's."""

        def versions(name: str) -> Versions:
            return Versions(pair.base.files.read(name), pair.head.files.read(name))

        edits = find(pair.change, kind, pair.head.copy, pair.head.files.names, versions)
        return cls(pair, edits, set_up) if edits.files else None

    def set_up(self) -> None:
        try:
            self._set_up()
        except InputError:
            self.undo(set_up_again=True)

    def undo(self, *, set_up_again: bool) -> None:
        self.active = False
        if set_up_again:
            git(self._base.copy, "clean", "-xdffq")
        self._write(self._originals)
        if set_up_again:
            self._set_up()

    def had(self, benchmark: str) -> bool:
        """Whether base's own version seems to have the benchmark."""
        function = _WORD.findall(_PARAMETERS.sub("", benchmark))[-1:]
        return any(word.encode() in (source or b"") for source in self._originals.values() for word in function)

    def remarks(self, benchmarks: Sequence[str]) -> list[str]:
        edited = [name for name in benchmarks if self.edits.affects(name)]
        if not (self.active and edited):
            return []
        names = sorted(self.edits.files) if self.edits.words is None else edited
        subject = f"{names[0]} was" if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more were"
        return [f"{subject} edited, so head's version of the benchmarks ran on both sides."]

    def _write(self, contents: Mapping[str, bytes | None]) -> None:
        for name, source in contents.items():
            file = self._base.copy / name
            if source is None:
                file.unlink(missing_ok=True)
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(source)
            shutil.rmtree(file.parent / "__pycache__", ignore_errors=True)  # it goes by whole seconds


def find(
    change: Change, kind: SuiteFiles, copy: Path, names: Collection[str], versions: Callable[[str], Versions]
) -> Edits:
    """`copy` is head's, and `names` are all its files."""
    if not change.files or not (suite := kind.find(copy)):
        return Edits()
    folders = {folder for name in suite for folder in PurePath(name).parents if is_test(f"{folder}/")}
    beside = {PurePath(name).parent for name in suite}
    folders -= {folder for folder in folders - beside if folder.name == "perf"}  # it may be a package with its tests

    def belongs(name: str) -> bool:
        path = PurePath(name)
        if name in suite or path.name == "conftest.py":
            return True
        if _BUILD_FILE.search(path.name) or fnmatch(path.name, "test_*.py") or path.name.lower().startswith("readme"):
            return False
        if path.suffix == ".go" and "testdata" not in path.parts:  # Go keeps tests beside the code, in any folder
            return name.endswith("_test.go") and path.parent in beside
        return "testdata" in path.parts or not folders.isdisjoint(path.parents)

    # Where the code under test lives among the benchmarks, a change to them is the change to measure.
    if not any(suffix(name) in CODE and not (belongs(name) or is_test(name) or is_prose(name)) for name in names):
        return Edits()
    own = [name for name in change.files if belongs(name) and not (copy / name).is_symlink()]
    if not (edited := [name for name in own if _alters(name, change, versions(name))]):
        return Edits()
    if not all(name in change.sources for name in edited):
        return Edits(own, None)
    changed = [each for name in edited for each in _altered(change, name)]
    if any(not each.word or each.word in _ACT_UNNAMED or "autouse" in each.text for each in changed):
        return Edits(own, None)
    every = [each for name in {*suite, *own} for each in parse(name, versions(name).head or b"") or ()]
    return Edits(own, spread({each.word for each in changed}, every))


def _altered(change: Change, name: str) -> list[Definition]:
    """What was there and is no longer the same, or is new and may act on what was there."""
    found = change.sources[name]
    kept = {each.name for each in found.every}
    acting = (each for each in found.head if not each.word or "autouse" in each.text)
    altered = [*(each for each in found.base if each.name in kept or not each.word), *acting]
    return [each for each in altered if not (name.endswith(".go") and _UNIT_TEST.match(each.name))]


def _alters(name: str, change: Change, versions: Versions) -> bool:
    """A benchmark that is only added or removed alters no other."""
    if versions.base is None or versions.head is None:
        return suffix(name) not in CODE  # a benchmark may read a whole folder
    if name in change.sources:
        return bool(_altered(change, name))
    if suffix(name) not in CODE:
        return True
    before, after = versions.base.splitlines(), versions.head.splitlines()
    for action, _, _, start, end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        added = [line for line in after[start:end] if line.strip()]
        if action != "equal" and (action != "insert" or (added and all(line[:1].isspace() for line in added))):
            return True
    return False
