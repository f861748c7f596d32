"""Ruby's benchmark-ips: its JSON, and what it prints. Both have a mean rate for each report."""

import re
from typing import Any

from bot.formats.input import text
from bot.formats.results import Results

TOOL = "benchmark-ips"
MARK = r'"(central_tendency|ips)"\s*:'

# What it prints
_FIGURES = re.compile(r"(?<!\S)(\d+(?:\.\d+)?)([kMBTQ]?) {1,3}\([^\d\s]{1,3}? *(?:(\d+(?:\.\d+)?)|Inf|NaN)%\) i/s")
_WARM_UP = re.compile(r"(?<!\S)(\d+(?:\.\d+)?)([kMBTQ]?) {1,3}i/100ms")
_TOTAL = re.compile(r" - +(\d+(?:\.\d+)?)([kMBTQ]?) {1,3}in ")
_SCALES = {"": 1, "k": 1e3, "M": 1e6, "B": 1e9, "T": 1e12, "Q": 1e15}
_RULE = re.compile(r"(Calculating |Warming up )?-{20}")


def recognises(document: Any) -> bool:
    return isinstance(document, list) and isinstance(document[0], dict) and {"name", "ips"} <= document[0].keys()


def read(document: Any, results: Results) -> None:
    for entry in document:
        count = entry["iterations"] // entry["cycles"] if entry.get("iterations") and entry.get("cycles") else None
        results.add(str(entry["name"]), entry["ips"], "ops/s", spread=entry.get("stddev"), count=count)


def read_log(log: str, results: Results) -> None:
    """Blocks often reuse a name for other inputs, so such names are numbered."""
    above = ""
    batches: dict[str, float] = {}  # the iterations in each sample, which the warm-up decides
    for line in filter(None, text.lines(log)):
        if not (figures := _FIGURES.search(line) or _WARM_UP.search(line)):
            if ") i/s" in line:
                results.left_out(line)
            above = "" if _RULE.match(line) else line
            continue
        name, above = line[: figures.start()].strip() or above, ""  # a long name has a line of its own
        value = _amount(figures)
        if figures.re is _WARM_UP:
            batches[name] = value
        elif name:
            total = _TOTAL.search(line, figures.end())
            count = round(_amount(total) / batches[name]) if total and batches.get(name) else None
            spread = value * float(figures[3]) / 100 if figures[3] else None
            results.add(name, value, "ops/s", spread=spread, count=count, last_digit=0.001)
        else:
            results.left_out(line)


def _amount(figure: re.Match[str]) -> float:
    return float(figure[1]) * _SCALES[figure[2]]
