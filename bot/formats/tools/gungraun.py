"""The JSON of gungraun (formerly iai-callgrind): an object for each benchmark, with exact counts."""

from collections.abc import Mapping
from typing import Any

from bot.formats.results import Results

TOOL = "gungraun"
IN_PIECES = True
MARK = r'"benchmark_exe"\s*:'

# Each count's key in the JSON, with its metric, its unit, and whether it can fail a check.
_COUNTS = {
    "Ir": ("instructions", "instructions", True),
    "EstimatedCycles": ("estimated cycles", "cycles", False),
    "TotalBytes": ("heap bytes", "B", True),
}


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "module_path" in document and "benchmark_exe" in document


def read(document: Any, results: Results) -> None:
    results.keeps_old_files = True
    totals = [
        tool
        for profile in document.get("profiles") or ()
        if isinstance(summary := profile["summaries"]["total"]["summary"], dict)
        for tool in summary.values()
    ]
    if earlier := document.get("callgrind_summary"):  # before version 6
        totals.append(earlier["callgrind_run"]["total"]["summary"])
    counts = {key: _new(total[key]["metrics"]) for total in reversed(totals) for key in _COUNTS if key in total}
    add(results, document["module_path"], document.get("id") or "", counts)
    if not counts or None in counts.values():
        results.left_out(f"the counts of {document['module_path']} {document.get('id') or ''}")


def add(results: Results, path: str, case: str, counts: Mapping[str, float | None]) -> None:
    for key, (metric, unit, gates) in _COUNTS.items():
        if (count := counts.get(key)) is not None:
            results.add(f"{path} {case}", count, unit, metric=metric, exact=True, gates=gates, repeat=None)


def _new(metrics: Any) -> Any:
    """`Left` is the new count and `Right` the old one."""
    count = metrics["Both"][0] if "Both" in metrics else metrics.get("Left")
    return count.get("Int", count.get("Float")) if isinstance(count, dict) else count
