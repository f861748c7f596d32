"""Turns paths into the working tree into paths into a side's copy."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bot.measure.workspace.git import LOCATORS

# Through these, the second side's build would replace the first's.
SHARED_BUILDS = {"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "UV_PROJECT_ENVIRONMENT"}
IN_PATH = r"""[^\s:;,=&|<>()"']"""
BEFORE_PATH = rf"(?<!{IN_PATH})(?:-\w|//)?"  # the start of a word, of an option such as -I, or of a file URL's path


@dataclass(frozen=True)
class Relocation:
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
        original = Path(match["root"] + rest)
        # A set-up may have made a link to the original. That doesn't count as a copy.
        counterparts = (Path(f"{copy}{rest}") for copy in self.copies)
        copied = any(os.path.lexists(each) and not _links_to(each, original) for each in counterparts)
        if os.path.lexists(original) and not copied:
            return match[0]  # git ignores it and no set-up made it: a tool or a data set, which the sides share
        return f"{match['before']}{self.copy}{rest}"


def _links_to(path: Path, original: Path) -> bool:
    return not original.is_symlink() and os.path.realpath(path) == os.path.realpath(original)


def _spellings(root: Path) -> list[Path]:
    """The real path, and the one through links that the shell shows."""
    shown = Path(os.environ.get("PWD", root))
    return [root, *(folder for folder in (shown, *shown.parents) if folder.is_absolute() and folder.resolve() == root)]


def with_python_path(environment: Mapping[str, str], folders: Sequence[Path]) -> dict[str, str]:
    entries = [*map(str, folders), environment.get("PYTHONPATH", "")]
    return {**environment, "PYTHONPATH": os.pathsep.join(filter(None, entries))} if folders else dict(environment)
