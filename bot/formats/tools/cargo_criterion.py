"""The JSON lines of `cargo criterion --message-format=json`."""

from typing import Any

from bot.formats.results import Results
from bot.formats.tools.criterion import per_iteration

TOOL = "cargo-criterion"
IN_PIECES = True
MARK = r'"reason"\s*:\s*"(benchmark|group)-'


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and document.get("reason") == "benchmark-complete"


def read(document: Any, results: Results) -> None:
    samples = per_iteration(document["measured_values"], document["iteration_count"])
    work = next((each["per_iteration"] for each in document.get("throughput") or ()), None)
    results.add(document["id"], samples, document["unit"], work=work)
