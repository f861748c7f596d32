"""What `BenchmarkTools.save` writes in Julia. Each value is a pair of its type and its fields; times are in ns."""

from typing import Any

from bot.formats import limits
from bot.formats.names import minor_version
from bot.formats.results import Results

TOOL = "BenchmarkTools.jl"
MARK = r'"BenchmarkTools"\s*:|\[\s*"(BenchmarkGroup|Trial|TrialEstimate)"\s*,'


def recognises(document: Any) -> bool:
    if not isinstance(document, list) or len(document) != 2:
        return False
    first = document[0]
    return (
        "BenchmarkTools" in first if isinstance(first, dict) else first in ("BenchmarkGroup", "Trial", "TrialEstimate")
    )


def read(document: Any, results: Results) -> None:
    if isinstance(document[0], str):
        _add(results, [], document)
        return
    results.setting = "Julia " + minor_version(str(document[0].get("Julia", "")))
    for value in document[1]:
        _add(results, [], value)


def _add(results: Results, path: list[str], value: Any) -> None:
    kind, fields = value
    limits.check(len(path), limits.DEPTH, "levels of benchmarks")
    if kind == "BenchmarkGroup":
        for key, member in fields["data"].items():
            _add(results, [*path, key], member)
    elif kind in ("Trial", "TrialEstimate"):
        name = "/".join(path) or "benchmark"
        results.add(name, fields["times" if kind == "Trial" else "time"], "ns")
        results.add(name, fields["memory"], "B", metric="B/op")
        results.add(name, fields["allocs"], "allocs/op")
        if kind != "Trial":
            results.lacks_samples("save the trials, not their median or minimum.")
    elif kind != "Parameters":  # what tuning saves
        results.left_out(f"the {kind} {'/'.join(path)}")
