"""BenchmarkDotNet's JSON exporters. Each launch is a process."""

import re
from collections import Counter, defaultdict
from typing import Any

from bot.formats.results import Results

TOOL = "BenchmarkDotNet"
MARK = r'"HostEnvironmentInfo"\s*:'

_GENERATED_ID = re.compile(r"Job-[A-Z]{6}")


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "HostEnvironmentInfo" in document and "Benchmarks" in document


def read(document: Any, results: Results) -> None:
    host = document["HostEnvironmentInfo"] or {}
    results.cpu = host.get("ProcessorName")
    results.setting = ".".join(host.get("RuntimeVersion", "").split(".")[:2])
    names = [entry.get("FullName") or entry["DisplayInfo"] for entry in document["Benchmarks"]]
    uses = Counter(names)
    for name, entry in zip(names, document["Benchmarks"], strict=True):
        if uses[name] > 1:
            name = f"{name} [{_GENERATED_ID.sub('Job', entry['DisplayInfo'].partition(': ')[2])}]"
        if not (statistics := entry.get("Statistics")):
            results.fail(name, "it has no statistics, so it failed to build or run")
            continue
        _add_time(results, name, statistics, _launches(entry.get("Measurements") or []))
        if (allocated := (entry.get("Memory") or {}).get("BytesAllocatedPerOperation")) is not None:
            results.add(name, allocated, "B", metric="B/op")


def _add_time(results: Results, name: str, statistics: Any, launches: list[list[float]]) -> None:
    values = statistics.get("OriginalValues")
    if values and sum(map(len, launches)) != len(values):
        results.add(name, values, "ns")
    elif launches:
        results.add_processes(name, launches, "ns")
    else:
        spread, count = statistics.get("StandardDeviation"), statistics.get("N")
        results.add(name, statistics.get("Median", statistics.get("Mean")), "ns", spread=spread, count=count)
        results.lacks_samples("use --exporters fulljson.")


def _launches(measurements: list[Any]) -> list[list[float]]:
    launches = defaultdict(list)
    for row in measurements:
        if "Result" in (row.get("IterationStage"), row.get("IterationMode")):  # the rest is warm-up and overhead
            launches[row["LaunchIndex"]].append(row["Nanoseconds"] / row["Operations"])
    return list(launches.values())
