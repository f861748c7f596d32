"""JMH's JSON. Each fork is a process."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bot.formats import summary
from bot.formats.names import without_secrets
from bot.formats.results import Results

TOOL = "JMH"
MARK = r'"(jmhVersion|primaryMetric|warmupIterations)"\s*:'

_METRICS = {"sample": "sampled time", "ss": "single-shot time"}  # the other modes are plain time and throughput
_ALLOCATION = "gc.alloc.rate.norm"
_SAMPLED = 100_000  # the most samples that are kept of one benchmark's histograms,
_SAMPLED_IN_FILE = 5_000_000  # and of all in a file


class Score(NamedTuple):
    secondary: str  # the profiler's metric or the percentile; empty for the benchmark's own score
    mode: str
    value: float | None
    error: float | None
    samples: int
    unit: str


def recognises(document: Any) -> bool:
    return isinstance(document, list) and isinstance(document[0], dict) and "primaryMetric" in document[0]


def read(document: Any, results: Results) -> None:
    results.setting = "JDK " + str(document[0].get("jdkVersion", "")).partition(".")[0]
    room = min(_SAMPLED, _SAMPLED_IN_FILE // len(document))
    for entry in document:
        name = full_name(entry["benchmark"], entry.get("params") or {}, entry.get("threads", 1))
        primary = entry["primaryMetric"]
        results.add_processes(name, _forks(primary, room), primary["scoreUnit"], metric=_METRICS.get(entry["mode"]))
        for key, secondary in (entry.get("secondaryMetrics") or {}).items():
            if key.endswith(_ALLOCATION):
                add_allocation(results, name, _forks(secondary, room), float(secondary["score"]))


def add_allocation(results: Results, name: str, forks: list[list[float]], score: float) -> None:
    # Less than a byte an operation is the profiler's own garbage, which varies many times over.
    results.add_processes(name, forks, "B", metric="B/op", exact=False, gates=score >= 1, repeat=True)


def add_score(results: Results, name: str, row: Score, last_digit: float) -> None:
    """Add a row of the CSV or the text table."""
    if row.value is None:
        if not row.secondary:
            results.fail(name, "it has no score")
        elif row.secondary.endswith(_ALLOCATION):
            results.left_out(f"the allocations of {name}")
    elif not row.secondary:
        spread = summary.from_999_margin(row.error, row.samples) if row.error else None
        figures: dict[str, Any] = {"spread": spread, "count": row.samples, "last_digit": last_digit}
        results.add(name, row.value, row.unit, metric=_METRICS.get(row.mode), repeat=None, **figures)
        results.lacks_samples("use -rf json.")
    elif row.secondary.endswith(_ALLOCATION):
        add_allocation(results, name, [[row.value]], row.value)


def full_name(benchmark: str, params: Mapping[str, object], threads: int) -> str:
    settings = {**dict(sorted(params.items())), **({"threads": threads} if threads != 1 else {})}
    listed = ", ".join(f"{key}={value}" for key, value in settings.items())
    return f"{benchmark}({without_secrets(listed)})" if listed else benchmark


def _forks(metric: Any, room: int) -> list[list[float]]:
    if histograms := metric.get("rawDataHistogram"):
        return [_expand(fork, max(room // len(histograms), 1)) for fork in histograms]
    return metric.get("rawData") or [[metric["score"]]]


def _expand(fork: Any, room: int) -> list[float]:
    """A histogram can stand for millions of samples. Past `room`, evenly spaced quantiles stand in for them."""
    buckets = sorted((float(value), float(count)) for iteration in fork for value, count in iteration)
    if not buckets:
        return []
    values, counts = np.array(buckets).T
    if not 0 <= counts.min() <= counts.max() < 2**53:
        raise ValueError("a histogram has an impossible count")
    kept = int(min(counts.sum(), room))
    ranks = (np.arange(kept) + 0.5) * counts.sum() / max(kept, 1)
    samples: list[float] = values[np.searchsorted(np.cumsum(counts), ranks)].tolist()
    return samples
