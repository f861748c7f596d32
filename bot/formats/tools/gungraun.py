"""The exact counts of gungraun, formerly iai-callgrind: its JSON, and what it or iai prints, as `new|old`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bot.formats.input import text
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

# What it prints
_NAME = re.compile(r"(\w+(?:::\w+){2,})(?: (\w+)(?::.*)?| .*)?")  # the id's arguments are no part of the name
_IAI_NAME = re.compile(r"[\w:]+")
_COUNT = re.compile(r"\s+(Instructions|Estimated Cycles|Total bytes):\s+(\d+)(\||\s|$)")
_METRIC = re.compile(r"  (=====|[A-Z][\w +-]{1,30}: +\S+\|)")
_KEYS = {"Instructions": "Ir", "Estimated Cycles": "EstimatedCycles", "Total bytes": "TotalBytes"}
_ERROR = re.compile(r"(gungraun|iai_callgrind)\w*: Error|.* panicked at ")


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
    _add(results, document["module_path"], document.get("id") or "", counts)
    if not counts or None in counts.values():
        results.left_out(f"the counts of {document['module_path']} {document.get('id') or ''}")


def _add(results: Results, path: str, case: str, counts: Mapping[str, float | None]) -> None:
    for key, (metric, unit, gates) in _COUNTS.items():
        if (count := counts.get(key)) is not None:
            results.add(f"{path} {case}", count, unit, metric=metric, exact=True, gates=gates, repeat=None)


def _new(metrics: Any) -> Any:
    """`Left` is the new count and `Right` the old one."""
    count = metrics["Both"][0] if "Both" in metrics else metrics.get("Left")
    return count.get("Int", count.get("Float")) if isinstance(count, dict) else count


@dataclass
class _Entry:
    path: str
    case: str = ""
    counts: dict[str, float] = field(default_factory=dict)
    settled: set[str] = field(default_factory=set)  # counts that no later line replaces
    failed: bool = False


def read_log(log: str, results: Results) -> None:
    lines = text.lines(log, indented=True)
    if _COUNT.match(lines[-1]) and lines[-1][-1].isdigit() and "Cycles" not in lines[-1]:
        raise text.cut_off(len(lines))
    entries: list[_Entry] = []
    brackets = 0  # that the latest name has left open
    for above, line in zip(["", *lines], lines, strict=False):
        name = _NAME.fullmatch(line)
        # Arguments can span lines, and one of those lines may look like a name.
        is_argument = brackets > 0 and not _ERROR.match(line) and not _METRIC.match(line)
        brackets = max(brackets + _opened(line), 0) if name or is_argument else 0
        if name and not is_argument:
            entries.append(_Entry(name[1], name[2] or ""))
        elif count := _COUNT.match(line):
            if count[3] != "|" and _IAI_NAME.fullmatch(above) and not _NAME.fullmatch(above):
                entries.append(_Entry(above))
            if not entries:
                results.left_out(line)
            elif _KEYS[count[1]] not in entries[-1].settled:
                entries[-1].counts[_KEYS[count[1]]] = int(count[2])  # of several threads, the total comes last
        elif line.lstrip().startswith(tuple(f"{title}:" for title in _KEYS)):
            results.left_out(line)
        elif entries and line.lstrip().startswith("====="):  # the next tool may count instructions too
            entries[-1].settled.update(entries[-1].counts)
        elif entries and line.lstrip().startswith("Comparison with "):
            entries[-1].settled.update(_KEYS.values())
        elif entries and _ERROR.match(line):
            entries[-1].failed = True
    for entry in entries:
        _add(results, entry.path, entry.case, entry.counts)
        if entry.failed and not entry.counts:
            results.fail(f"{entry.path} {entry.case}", "it started, but printed no result")


def _opened(line: str) -> int:
    return sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
