"""github-action-benchmark's custom JSON: a list of `{name, unit, value}`."""

import json
import re
from typing import Any

from bot.formats.results import Results
from bot.model import Better

TOOL = "github-action-benchmark"
MARK = r'\A\[\s*\{(?=[^{}]*"name"\s*:)(?=[^{}]*"(unit|value)"\s*:)'

_RANGE = re.compile(r"(?:±|\+/?-|stddev:)? ?(\d++(?:\.\d++)?+(?:[eE][-+]?\d++)?+) ?(\S*)")


def recognises(document: Any) -> bool:
    entries = document if isinstance(document, list) else []
    return any(isinstance(entry, dict) and {"name", "unit", "value"} <= entry.keys() for entry in entries)


def read(document: Any, results: Results) -> None:
    for entry in document:
        stated: Better | None = None
        if isinstance(bigger := entry.get("biggerIsBetter"), bool):
            stated = "higher" if bigger else "lower"
        add(results, entry, stated)


def add(results: Results, entry: Any, better: Better | None) -> None:
    name, unit = entry["name"], entry["unit"]
    try:
        value = float(entry["value"])
    except (TypeError, ValueError):
        results.fail(name, f"its value is {json.dumps(entry['value'])}, not a number")
        return
    results.add(name, value, unit, better=better, spread=spread_of(entry, value))


def spread_of(entry: Any, value: float) -> float | None:
    """`range` is free text. Only a plain amount or percentage is taken, as a standard deviation."""
    match = _RANGE.fullmatch(str(entry.get("range")).strip())
    if not match or match[2] not in ("", "%", entry["unit"]):
        return None
    return abs(value) * float(match[1]) / 100 if match[2] == "%" else float(match[1])
