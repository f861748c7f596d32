"""JMH's JSON. Each fork is a process."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bot.formats.names import without_secrets
from bot.formats.results import Results

TOOL = "JMH"
MARK = r'"(jmhVersion|primaryMetric|warmupIterations)"\s*:'

_METRICS = {"sample": "sampled time", "ss": "single-shot time"}  # the other modes are plain time and throughput
_SAMPLED = 100_000  # the most samples that are kept of one benchmark's histograms,
_SAMPLED_IN_FILE = 5_000_000  # and of all in a file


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
            if key.endswith("gc.alloc.rate.norm"):
                # Less than a byte an operation is the profiler's own garbage, which varies many times over.
                gates = float(secondary["score"]) >= 1
                forks = _forks(secondary, room)
                results.add_processes(name, forks, "B", metric="B/op", exact=False, gates=gates, repeat=True)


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
