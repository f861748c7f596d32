"""A folder with both sides in it: what `benchwarden run` writes, or hand-made `base-1.json`, `head-1.json`, ..."""

import json
import re
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from bot.model import InputError

VERSION = 1
_ROUND = re.compile(r"(?:^|(?<=/))(base|head)(?:[-_. ]?(\d{1,6}))?(?=[./]|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Manifest:
    base: str | None = None
    head: str | None = None
    cpu: str | None = None
    mode: str | None = None
    sequential: bool = False  # the rounds went on until they were decided
    warnings: tuple[str, ...] = ()

    def dumps(self) -> str:
        return json.dumps({"benchwarden_rounds": VERSION, **asdict(self)}, indent=2) + "\n"

    @classmethod
    def parse(cls, document: Any) -> "Manifest":
        if document.get("benchwarden_rounds") != VERSION:
            raise InputError("a newer `benchwarden run` wrote it. Upgrade Benchwarden to read it.")
        base, head, cpu, mode = (_text(document.get(key)) for key in ("base", "head", "cpu", "mode"))
        warnings = tuple(filter(None, map(_text, document.get("warnings") or ())))
        return cls(base, head, cpu, mode, bool(document.get("sequential")), warnings)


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
