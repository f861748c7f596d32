"""The JSON of Ruby's benchmark-ips: a mean rate for each report."""

from typing import Any

from bot.formats.results import Results

TOOL = "benchmark-ips"
MARK = r'"(central_tendency|ips)"\s*:'


def recognises(document: Any) -> bool:
    return isinstance(document, list) and isinstance(document[0], dict) and {"name", "ips"} <= document[0].keys()


def read(document: Any, results: Results) -> None:
    for entry in document:
        count = entry["iterations"] // entry["cycles"] if entry.get("iterations") and entry.get("cycles") else None
        results.add(str(entry["name"]), entry["ips"], "ops/s", spread=entry.get("stddev"), count=count)
