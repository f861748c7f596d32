"""nanobench's JSON template. Times are of one iteration, which handles `batch` of whatever `unit` names."""

from typing import Any

from bot.formats.results import Results
from bot.formats.siblings import Name

TOOL = "nanobench"
MARK = r'"(complexityN|clockResolutionMultiple|median\(elapsed\))"\s*:'
EPOCHS = 11  # its default


def recognises(document: Any) -> bool:
    entries = document.get("results") if isinstance(document, dict) else None
    return isinstance(entries, list) and any(
        isinstance(each, dict) and "median(elapsed)" in each for each in entries[:1]
    )


def read(document: Any, results: Results) -> None:
    for entry in document["results"]:
        size = entry.get("complexityN", -1)
        name = Name(full_name(entry.get("title", ""), entry["name"]), f"N={size:g}" if size >= 0 else "")
        samples = [each["elapsed"] for each in entry.get("measurements") or ()] or entry["median(elapsed)"]
        results.add(name, samples, "s", work=entry.get("batch"))
        add_instructions(results, name, entry.get("median(instructions)", 0), work=entry.get("batch"))


def add_instructions(results: Results, name: str | Name, count: float | None, **details: Any) -> None:
    if count != 0:  # as it is where the CPU's counters can't be read
        results.add(name, [] if count is None else count, "instructions", **details)


def full_name(title: str, name: str) -> str:
    return name if title in ("", "benchmark") else f"{title} / {name}"  # "benchmark" is the default
