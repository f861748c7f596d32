"""BenchmarkDotNet's JSON exporters. Each launch is a process."""

import re
from collections import defaultdict
from typing import Any

from bot.formats import summary
from bot.formats.results import Results
from bot.formats.series import moment_of
from bot.formats.siblings import Name

TOOL = "BenchmarkDotNet"
MARK = r'"HostEnvironmentInfo"\s*:'

_GENERATED_ID = re.compile(r"Job-[A-Z]{6}")


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "HostEnvironmentInfo" in document and "Benchmarks" in document


def read(document: Any, results: Results) -> None:
    host = document["HostEnvironmentInfo"] or {}
    results.cpu = host.get("ProcessorName")
    results.setting = ".".join(host.get("RuntimeVersion", "").split(".")[:2])
    results.measured = moment_of(str(document.get("Title")))  # such as `Shop.Cart-20260131-093000`
    results.keeps_old_files = True
    for entry in document["Benchmarks"]:
        job = without_id(entry.get("DisplayInfo", "").partition(": ")[2])
        name = Name(entry.get("FullName") or without_id(entry["DisplayInfo"]), job)
        if not (statistics := entry.get("Statistics")):
            results.fail(name, "it has no statistics, so it failed to build or run")
            continue
        _add_time(results, name, statistics, _launches(entry.get("Measurements") or []))
        if (allocated := (entry.get("Memory") or {}).get("BytesAllocatedPerOperation")) is not None:
            results.add(name, allocated, "B", metric="B/op")


def without_id(job: str) -> str:
    """A job that has no name gets a random one."""
    return _GENERATED_ID.sub("Job", job)


def _add_time(results: Results, name: Name, statistics: Any, launches: list[list[float]]) -> None:
    values = statistics.get("OriginalValues")
    if values and sum(map(len, launches)) != len(values):
        results.add(name, values, "ns")
    elif launches:
        results.add_processes(name, launches, "ns")
    else:
        value, sd = statistics.get("Median", statistics.get("Mean")), statistics.get("StandardDeviation")
        spread = summary.deviation(value, sd=sd, p25=statistics.get("Q1"), p75=statistics.get("Q3"))
        results.add(name, value, "ns", spread=spread, count=statistics.get("N"))
        results.lacks_samples("use --exporters fulljson.")


def _launches(measurements: list[Any]) -> list[list[float]]:
    launches = defaultdict(list)
    for row in measurements:
        if "Result" in (row.get("IterationStage"), row.get("IterationMode")):  # the rest is warm-up and overhead
            launches[row["LaunchIndex"]].append(row["Nanoseconds"] / row["Operations"])
    return list(launches.values())
