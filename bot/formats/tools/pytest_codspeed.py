"""What pytest-codspeed writes in wall-time mode. Its statistics are of one iteration."""

from typing import Any

from bot.formats import summary
from bot.formats.results import Results, Unread

TOOL = "pytest-codspeed"
MARK = r'"name"\s*:\s*"pytest-codspeed"'


def recognises(document: Any) -> bool:
    creator = document.get("creator") if isinstance(document, dict) else None
    return isinstance(creator, dict) and creator.get("name") == TOOL


def read(document: Any, results: Results) -> None:
    if "benchmarks" not in document:
        raise Unread("pytest-codspeed wrote no timings to it. Add --codspeed-mode=walltime.")
    for entry in document["benchmarks"]:
        stats = entry["stats"]
        median = stats["median_ns"]
        spread = summary.deviation(median, sd=stats.get("stdev_ns"), p25=stats.get("q1_ns"), p75=stats.get("q3_ns"))
        results.add(entry["uri"], median, "ns", spread=spread, count=stats.get("rounds"))
