"""Bencher Metric Format: `{benchmark: {measure: {value}}}`. Only a measure's name hints at its unit."""

import re
from typing import Any

from bot.formats.results import Results
from bot.model import Better
from bot.model.units import normalise

TOOL = "Bencher Metric Format"
MARK = r'\A\{\s*"[^"]*"\s*:\s*\{\s*"[^"]*"\s*:\s*\{\s*"(lower_|upper_)?value"\s*:\s*-?\d'

_KEYS = {"value", "lower_value", "upper_value"}
_BUILT_IN = {"latency": "ns", "throughput": "ops/s", "file size": "B", "build time": "s"}
_NOT_UNITS = {"min", "h", "day"}  # as in `latency_min`


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and any(map(_is_benchmark, document.values()))


def read(document: Any, results: Results) -> None:
    used = {measure for measures in document.values() if _is_benchmark(measures) for measure in measures}
    for name, measures in document.items():
        entries = measures.values() if isinstance(measures, dict) else ()
        if not any(isinstance(each, dict) and "value" in each for each in entries):
            if not measures or (isinstance(measures, dict) and used & measures.keys()):
                results.left_out(name)
            continue  # otherwise it is a note beside the results
        for measure, figures in measures.items():
            unit, better = _meaning(measure)
            if stated := figures.get("unit"):  # not part of the format, but it can mean only one thing
                unit, better = stated, normalise(stated).better or better
            value, low, high = figures["value"], figures.get("lower_value"), figures.get("upper_value")
            spread = (high - low) / 2 if None not in (value, low, high) and low <= value <= high else None
            results.add(name, value, unit, metric=measure, better=better, spread=spread)


def _is_benchmark(measures: Any) -> bool:
    return isinstance(measures, dict) and any(
        isinstance(figures, dict)
        and isinstance(figures.get("value", ""), int | float | None)
        and figures.keys() <= _KEYS
        for figures in measures.values()
    )


def _meaning(measure: str) -> tuple[str, Better | None]:
    words = re.findall(r"[^\W_]+", measure.lower().replace("/", " per "))
    if built_in := _BUILT_IN.get(" ".join(words)):
        return built_in, normalise(built_in).better
    rate = re.search(r"\b([km]?ops) (?:per )?(\w+)$", " ".join(words))
    if rate and normalise(unit := f"{rate[1]}/{rate[2]}").name == "ops/s":
        return unit, "higher"
    if "throughput" in words or normalise(" ".join(words)).better == "higher":
        return measure, "higher"
    before_per = words[: words.index("per")] if "per" in words else words
    if before_per and before_per[-1] not in _NOT_UNITS and normalise(before_per[-1]).name in ("s", "B"):
        return before_per[-1], "lower"
    return measure, normalise(measure).better
