"""Results as bytes: a version byte, then zlib of a JSON line and the samples as little-endian float64."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, repeat
from typing import Any

import numpy as np

from bot.model import Benchmark, Run, Samples, Sides
from bot.store import profile_codec

VERSION = 1
MAX_SAMPLES = 1000  # for each benchmark of a run
_FIELDS = ("name", "metric", "unit", "better", "processes", "spread", "count", "exact", "gates")
_OPTIONAL = {"identity": (), "guessed": False, "work": None, "failed": 0.0}  # stored only where a run has any


def encode(results: Run | Sides) -> bytes:
    header: dict[str, Any] = {}
    if isinstance(results, Sides):
        runs = [*results.base, *results.head]
        header["sides"] = [len(results.base), results.design, results.sequential, results.warnings]
        header["layout_allowance"] = results.layout_allowance
    else:
        runs = [results]
    runs = [replace(run, benchmarks=tuple(map(_thinned, run.benchmarks))) for run in runs]
    header["runs"] = [_describe(run) for run in runs]
    samples = b"".join(each.samples.astype("<f8").tobytes() for run in runs for each in run.benchmarks)
    return bytes([VERSION]) + zlib.compress(json.dumps(header).encode() + b"\n" + samples, 1)


def decode(blob: bytes) -> Run | Sides:
    if blob[0] != VERSION:
        raise ValueError(f"These results were stored in format {blob[0]}, by a newer Benchwarden.")
    line, _, samples = zlib.decompress(blob[1:]).partition(b"\n")
    header = json.loads(line)
    runs = list(_runs(header["runs"], np.frombuffer(samples, "<f8")))
    if "sides" not in header:
        return runs[0]
    bases, design, sequential, warnings = header["sides"]
    return Sides(runs[:bases], runs[bases:], design, (), sequential, tuple(warnings), header.get("layout_allowance", 0))


def _describe(run: Run) -> dict[str, Any]:
    fields = [*_FIELDS, *(field for field in _OPTIONAL if any(getattr(each, field) for each in run.benchmarks))]
    return {
        "benchmarks": {field: [getattr(each, field) for each in run.benchmarks] for field in fields},
        "sizes": [len(each.samples) for each in run.benchmarks],
        "failures": dict(run.failures),
        "warnings": run.warnings,
        "cpu": run.cpu,
        "commit": run.commit,
        "profiles": [*map(profile_codec.describe, run.profiles)],
    }


def _runs(described: Sequence[dict[str, Any]], samples: Samples) -> Iterator[Run]:
    start = 0
    for run in described:
        bounds = list(accumulate(run["sizes"], initial=start))
        start = bounds[-1]
        names, metrics, units, better, processes, *rest = (run["benchmarks"][field] for field in _FIELDS)
        identities, *others = (run["benchmarks"].get(field) or repeat(usual) for field, usual in _OPTIONAL.items())
        rest += [map(tuple, identities), *others]
        arrays = (samples[low:high] for low, high in pairwise(bounds))
        benchmarks = map(Benchmark, names, arrays, metrics, units, better, map(tuple, processes), *rest)
        profiles = tuple(map(profile_codec.restore, run.get("profiles", ())))
        yield Run(
            tuple(benchmarks), run["failures"], tuple(run["warnings"]), run["cpu"], run["commit"], profiles=profiles
        )


def _thinned(benchmark: Benchmark) -> Benchmark:
    """Keep evenly spaced ranks of each process, so that its median and its shape survive."""
    total = len(benchmark.samples)
    if total <= MAX_SAMPLES:
        return benchmark
    if len(benchmark.processes) == total:  # one sample a process
        return replace(benchmark, samples=_ranks(benchmark.samples, MAX_SAMPLES), processes=(1,) * MAX_SAMPLES)
    parts = np.split(benchmark.samples, np.cumsum(benchmark.processes or (total,))[:-1])
    kept = [_ranks(part, max(1, len(part) * MAX_SAMPLES // total)) for part in parts]
    return replace(benchmark, samples=np.concatenate(kept), processes=benchmark.processes and tuple(map(len, kept)))


def _ranks(samples: Samples, count: int) -> Samples:
    ranks = (np.arange(count) * 2 + 1) * len(samples) // (2 * count)
    return samples[np.sort(np.argsort(samples)[ranks])]
