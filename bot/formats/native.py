"""Benchwarden's own JSON, for home-made harnesses and for the rounds of `benchwarden run`."""

import json
from typing import Any

from bot.formats.results import Results
from bot.model import Benchmark, InputError, Run

TOOL = "Benchwarden"
MARK = r'"benchwarden"\s*:\s*\d'
VERSION = 1
_KEYS = {
    "name", "samples", "unit", "metric", "better", "processes", "spread", "count", "exact", "gates", "work",
    "failed", "identity", "error",
}  # fmt: skip


def dumps(run: Run) -> str:
    failures = [{"name": name, "error": reason} for name, reason in run.failures.items()]
    document = {
        "benchwarden": VERSION,
        "commit": run.commit,
        "cpu": run.cpu,
        "warnings": run.warnings,
        "benchmarks": [*map(_entry, run.benchmarks), *failures],
    }
    return json.dumps(document) + "\n"


def _entry(benchmark: Benchmark) -> dict[str, Any]:
    entry = {key: getattr(benchmark, key) for key in sorted(_KEYS - {"samples", "error"})}
    entry |= {"better": None if benchmark.guessed else benchmark.better, "failed": benchmark.failed or None}
    stated = {key: value for key, value in entry.items() if value not in (None, ())}
    return stated | {"samples": benchmark.samples.tolist()}


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "benchwarden" in document and "benchmarks" in document


def read(document: Any, results: Results) -> None:
    if document["benchwarden"] != VERSION:
        raise InputError(f'this Benchwarden reads only "benchwarden": {VERSION}. Correct the file, or upgrade.')
    results.commit, results.cpu = document.get("commit"), document.get("cpu")
    for warning in document.get("warnings") or ():
        results.warn(warning)
    for entry in document["benchmarks"]:
        if unknown := entry.keys() - _KEYS:
            results.warn(f"The key {min(unknown)!r} was ignored. A benchmark has: {', '.join(sorted(_KEYS))}.")
        if entry.get("error"):
            results.fail(entry["name"], entry["error"])
            continue
        _validate(entry)
        details = {
            key: entry[key] for key in _KEYS - {"name", "samples", "unit", "error"} if entry.get(key) is not None
        }
        results.add(entry["name"], entry["samples"], entry["unit"], **details)


def _validate(entry: dict[str, Any]) -> None:
    name, samples, processes = entry["name"], entry["samples"], entry.get("processes")
    if not isinstance(samples, list) or not {bool, str}.isdisjoint(map(type, samples)):
        raise InputError(f'"samples" of {name!r} must be a list of numbers.')
    if entry.get("better") not in (None, "lower", "higher"):
        raise InputError(f'"better" of {name!r} must be "lower" or "higher".')
    if not all(isinstance(entry.get(key), bool | None) for key in ("exact", "gates")):
        raise InputError(f'"exact" and "gates" of {name!r} must be true or false.')
    if processes and not (all(size == int(size) > 0 for size in processes) and sum(processes) == len(samples)):
        raise InputError(f'"processes" of {name!r} must be counts that add up to its {len(samples)} samples.')
