"""What differs between the two sides, and whether a benchmark is reached by that.

Reach only moves time and false-alarm budget. What can't be followed may be reached, and every benchmark is measured.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from bot.measure.reach.definitions import Definition, Definitions, differing, parse
from bot.measure.workspace.files import CODE, suffix
from bot.model.profile import Function

Places: TypeAlias = frozenset[tuple[str, int]]  # a file and a line, in each function that ran

# These have no effect unless a benchmark reads them, which is seen.
_PROSE = re.compile(
    r"(?!.*(requirements|constraints|cmakelists)).*\.(md|rst|adoc|txt|png|jpe?g|gif|svg|ico|pdf|pyi|cff)$"
    r"|(docs?|\.github|\.circleci|\.devcontainer|\.vscode|changes|changelog\.d|news|newsfragments)/"
    r"|(.*/)?(licen[cs]e|copying|notice|authors|contributors|codeowners|readme|changelog|changes)[^/.]*$"
    r"|(.*/)?\.(git\w+|git-[\w-]+|editorconfig|mailmap|flake8|\w+ignore|coveragerc"
    r"|(pre-commit-config|readthedocs|codecov|golangci|travis|gitlab-ci|yamllint)(\.\w+)?)$",
    re.IGNORECASE,
)
_TESTS = re.compile(
    r"(^|/)(tests?|testdata|(bench(es|mark|marks|marking)?|perf|performance)([-_]?(tests?|suite))?|examples?)/"
    r"|(^|/)(test_[^/]*|conftest\.py|noxfile\.py)$|_test\.\w+$",
    re.IGNORECASE,
)


def is_prose(path: str) -> bool:
    return bool(_PROSE.match(path))


def is_test(path: str) -> bool:
    return bool(_TESTS.search(path))


@dataclass(frozen=True)
class Footprint:
    """What one side of one benchmark was seen to run."""

    calls: Places = frozenset()
    set_up: Places = frozenset()
    complete: bool = True  # False if it may have run more, as in another thread or process
    generator: bool = False  # a call returns a generator that has not started


class Versions(NamedTuple):
    """A file's content on each side, or None where it is absent."""

    base: bytes | None
    head: bytes | None


@dataclass
class FileChange:
    """The definitions that differ, as each side has them."""

    base: Definitions = ()
    head: Definitions = ()
    every: Definitions = ()  # of head
    modified: bool = False  # something other than a function changed or went, or may have: that can reach anything


def _compare(path: str, versions: Versions) -> FileChange | None:
    before, after = (parse(path, source or b"") for source in versions)
    if before is None or after is None:
        return None
    old, new = differing(before, after), differing(after, before)
    modified = any(not each.is_function for each in old) or any(each.word in ("", "init", "_") for each in new)
    return FileChange(old, new, after, modified)


@dataclass
class Change:
    files: Collection[str] = ()  # all that differ
    sources: Mapping[str, FileChange] = field(default_factory=dict)  # those of them that could be parsed

    @classmethod
    def of(cls, files: Collection[str], versions: Callable[[str], Versions]) -> "Change":
        parsed = {path: _compare(path, versions(path)) for path in files if suffix(path) in (".py", ".go")}
        return cls(files, {path: found for path, found in parsed.items() if found})

    def without(self, files: Collection[str]) -> "Change":
        sources = {path: found for path, found in self.sources.items() if path not in files}
        return Change([path for path in self.files if path not in files], sources)

    @property
    def others(self) -> list[str]:
        """Files whose effect can't be followed: native code, data, dependencies and build settings."""
        unknown = (path for path in self.files if path not in self.sources or path.rpartition("/")[2] == "setup.py")
        return [path for path in unknown if not is_prose(path)]

    @property
    def data(self) -> list[str]:
        return [path for path in self.files if suffix(path) not in CODE]

    @property
    def has_effect(self) -> bool:
        return bool(self.others) or any(each.base or each.head for each in self.sources.values())

    def functions(self, language: str) -> list[Function]:
        """Those that head changes or adds, in files with this suffix."""
        files = ((path, found) for path, found in self.sources.items() if suffix(path) == language)
        return [as_function(path, each) for path, found in files for each in found.head if each.is_function]

    def hit(self, places: Places, *, on_base: bool) -> set[Function]:
        """The changed functions in which any of the places lies."""
        return {
            as_function(path, each)
            for path, line in places
            if (found := self.sources.get(path))
            for each in (found.base if on_base else found.head)
            if each.is_function and each.first <= line <= each.last
        }

    def values(self, path: str, *, only_old: bool = False) -> set[str]:
        """The names of the file's changed constants and classes, and of those that are built from them."""
        found = self.sources[path]
        changed = found.base if only_old else [*found.base, *found.head]
        others = [each for each in found.every if not each.is_function]
        # A class mentions its changed methods only by chance, so those are left to the trace.
        built = spread({each.word for each in changed if "." not in each.name or not each.is_function}, others)
        return built - {each.word for each in changed if each.is_function}


def spread(words: Collection[str], definitions: Collection[Definition]) -> set[str]:
    """The words, and the names of the definitions that mention them, directly or through others."""
    found, new = set[str](), set(words) - {""}
    while new:
        found |= new
        new = {each.word for each in definitions if not new.isdisjoint(each.mentions)} - found - {""}
    return found


def as_function(path: str, definition: Definition) -> Function:
    return Function(definition.name, path, definition.line, definition.last, own=True, changed=True)
