"""The output of `size-limit --json`."""

from typing import Any

from bot.formats.results import Results

TOOL = "size-limit"
MARK = r'"sizeLimit"\s*:|\A\[\s*\{\s*"name"\s*:\s*"[^"]*",\s*"passed"\s*:'

_KEYS = {"name", "passed", "size", "sizeLimit", "running", "loading", "timeLimit"}


def recognises(document: Any) -> bool:
    return isinstance(document, list) and all(
        isinstance(entry, dict) and {"name", "size"} <= entry.keys() <= _KEYS for entry in document
    )


def read(document: Any, results: Results) -> None:
    for entry in document:
        if not entry["size"]:  # size-limit itself calls that a pass
            results.fail(entry["name"], "its size is 0, so its files were not found")
            continue
        results.add(entry["name"], entry["size"], "B", exact=True)
        if entry.get("running"):  # `loading` only restates the size
            results.add(entry["name"], entry["running"], "s", metric="running time", gates=False)
