"""The profiles among an input's files. One that can't be read gives a warning, and the results are still read."""

import re
from dataclasses import dataclass, field, replace
from typing import TypeVar

from bot.formats.profiles import folded
from bot.model import InputError, Run, Sides
from bot.model.profile import Profile

MAX_CHARACTERS = 20_000_000  # of all profiles together

_EXTENSION = re.compile(r"(\.(folded|collapsed|txt|gz)){1,3}$", re.IGNORECASE)
_SIDE = re.compile(r"(?:^|[-_. ])(base|head)$|^(base|head)[-_. ]", re.IGNORECASE)

Results = TypeVar("Results", bound=Run | Sides)


@dataclass
class FoundProfiles:
    profiles: list[Profile] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    characters: int = 0

    def add(self, path: str, content: str) -> None:
        self.characters += len(content)
        try:
            if self.characters > MAX_CHARACTERS:
                raise InputError("the profiles hold more than 20 MB, which is the limit. Keep fewer or shorter ones.")
            self.profiles += _read(path, content)
        except InputError as error:
            self.warnings.append(f"The profile {path[-200:]!a} was left out: {error}")

    def attached(self, results: Results) -> Results:
        """The results, with the profiles of both sides in head's last run."""
        if not (self.profiles or self.warnings):
            return results
        warnings = (*results.warnings, *self.warnings[:3])
        if isinstance(results, Run):
            return replace(results, profiles=tuple(self.profiles), warnings=warnings)
        last = replace(results.head[-1], profiles=tuple(self.profiles))
        return replace(results, head=[*results.head[:-1], last], warnings=warnings)


def _read(path: str, content: str) -> list[Profile]:
    if content.lstrip().startswith("{"):
        from bot.formats.profiles import stored  # pydantic is slow to import

        return stored.parse(content) if '"benchwarden_profiles"' in content[:100] else []
    *folders, stem = _EXTENSION.sub("", path).split("/")
    sides = [match[1] or match[2] for match in map(_SIDE.search, [*folders, stem]) if match]
    profile = folded.parse(content, _SIDE.sub("", stem))
    return [replace(profile, is_base=bool(sides) and sides[-1].lower() == "base")]
