"""A folder with both sides in it: what `benchwarden run` writes, or hand-made `base-1.json`, `head-1.json`, ..."""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from bot.model import InputError
from bot.model.survey import Survey

VERSION = 1
MOST_LAYOUT_ALLOWANCE = 0.2
_ROUND = re.compile(r"(?:^|(?<=/))(base|head)(?:[-_. ]?(\d{1,6}))?(?=[./]|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Manifest:
    base: str | None = None
    head: str | None = None
    cpu: str | None = None
    mode: str | None = None
    sequential: bool = False  # the first release stopped on a looser rule, so its rounds need a higher bar
    warnings: tuple[str, ...] = ()
    harness: str | None = None
    layout_allowance: float = 0.0  # the share by which code layout alone may have moved a time
    survey: Survey | None = None

    def dumps(self) -> str:
        fields = vars(self) | {"survey": self.survey and self.survey.to_dict()}
        return json.dumps({"benchwarden_rounds": VERSION, **fields}, indent=1) + "\n"

    @classmethod
    def parse(cls, document: Any) -> "Manifest":
        if document.get("benchwarden_rounds") != VERSION:
            raise InputError("a newer `benchwarden run` wrote it. Upgrade Benchwarden to read it.")
        base, head, cpu, mode, harness = (
            _text(document.get(key)) for key in ("base", "head", "cpu", "mode", "harness")
        )
        allowance = document.get("layout_allowance", 0.0)
        if not isinstance(allowance, int | float) or not 0 <= allowance <= MOST_LAYOUT_ALLOWANCE:
            raise InputError(f'its "layout_allowance" must be a number from 0 to {MOST_LAYOUT_ALLOWANCE}.')
        warnings = tuple(filter(None, map(_text, document.get("warnings") or ())))
        survey = Survey.from_dict(document["survey"]) if document.get("survey") else None
        return cls(base, head, cpu, mode, bool(document.get("sequential")), warnings, harness, allowance, survey)


class Round(NamedTuple):
    side: str
    number: int | None  # None in a plain `base.json` or `base/`
    rest: str  # the path without the side and the number


def round_of(path: str) -> Round | None:
    match = _ROUND.search(path)
    if not match:
        return None
    number = int(match[2]) if match[2] else None
    return Round(match[1].lower(), number, f"{path[: match.start()]}round{path[match.end() :]}")


def _text(value: object) -> str | None:
    return value[:1000].encode(errors="replace").decode() if isinstance(value, str) else None
