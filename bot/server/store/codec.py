"""Results as bytes: a version byte, then zlib of a JSON line and the samples as little-endian float64."""

import json
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from itertools import accumulate, pairwise, repeat
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bot.model import Benchmark, Run, Samples, Sides
from bot.model.profile import Function, Profile
from bot.model.survey import Survey

VERSION = 1
_FIELDS = ("name", "metric", "unit", "better", "processes", "spread", "count", "exact", "gates")
_OPTIONAL = {"identity": (), "guessed": False, "work": None, "failed": 0.0}  # stored only where a run has any
MAX_SAMPLES = 1000  # for each benchmark of a run


def encode(results: Run | Sides) -> bytes:
    header: dict[str, Any] = {}
    if isinstance(results, Sides):
        runs = [*results.base, *results.head]
        header["sides"] = [len(results.base), results.design, results.sequential, results.warnings]
        header |= {"layout_allowance": results.layout_allowance, "duet": results.duet}
        header["survey"] = results.survey and results.survey.to_dict()
    else:
        runs = [results]
    runs = [replace(run, benchmarks=tuple(map(thinned, run.benchmarks))) for run in runs]
    header["runs"] = [_describe(run) for run in runs]
    samples = b"".join(each.samples.astype("<f8").tobytes() for run in runs for each in run.benchmarks)
    return bytes([VERSION]) + zlib.compress(json.dumps(header).encode() + b"\n" + samples, 1)


def decode(blob: bytes) -> Run | Sides:
    return restored(*unpacked(blob))


def unpacked(blob: bytes) -> tuple[dict[str, Any], Samples]:
    if blob[0] != VERSION:
        raise ValueError(f"These results were stored in format {blob[0]}, by a newer Benchwarden.")
    line, _, samples = zlib.decompress(blob[1:]).partition(b"\n")
    return json.loads(line), np.frombuffer(samples, "<f8")


def restored(header: dict[str, Any], samples: Samples) -> Run | Sides:
    runs = list(_runs(header["runs"], samples))
    if "sides" not in header:
        return runs[0]
    bases, design, sequential, warnings = header["sides"]
    survey = Survey.from_dict(header["survey"]) if header.get("survey") else None
    how = header.get("layout_allowance", 0), survey, header.get("duet", False)
    return Sides(runs[:bases], runs[bases:], design, (), sequential, tuple(warnings), *how)


def _describe(run: Run) -> dict[str, Any]:
    fields = [*_FIELDS, *(field for field in _OPTIONAL if any(getattr(each, field) for each in run.benchmarks))]
    return {
        "benchmarks": {field: [getattr(each, field) for each in run.benchmarks] for field in fields},
        "sizes": [len(each.samples) for each in run.benchmarks],
        "failures": dict(run.failures),
        "warnings": run.warnings,
        "cpu": run.cpu,
        "commit": run.commit,
        "profiles": [*map(_describe_profile, run.profiles)],
    }


def _runs(described: Sequence[dict[str, Any]], samples: Samples) -> Iterator[Run]:
    start = 0
    for run in described:
        bounds = list(accumulate(run["sizes"], initial=start))
        start = bounds[-1]
        names, *rest = _columns(run["benchmarks"])
        benchmarks = map(Benchmark, names, (samples[low:high] for low, high in pairwise(bounds)), *rest)
        profiles = tuple(map(_restore_profile, run.get("profiles", ())))
        yield Run(
            tuple(benchmarks), run["failures"], tuple(run["warnings"]), run["cpu"], run["commit"], profiles=profiles
        )


def _columns(fields: dict[str, Any]) -> list[Iterable[Any]]:
    """One column for each argument of `Benchmark`, except `samples`."""
    names, metrics, units, better, processes, *rest = (fields[field] for field in _FIELDS)
    identities, *others = (fields.get(field) or repeat(usual) for field, usual in _OPTIONAL.items())
    words = (map(sys.intern, each) for each in (names, metrics, units, better))
    return [*words, map(tuple, processes), *rest, map(tuple, identities), *others]


def thinned(benchmark: Benchmark) -> Benchmark:
    """Keep evenly spaced ranks of each process, so that its median and its shape survive."""
    total = len(benchmark.samples)
    if total <= MAX_SAMPLES:
        return benchmark
    if len(benchmark.processes) == total:  # one sample a process
        return replace(thinned(replace(benchmark, processes=())), processes=(1,) * MAX_SAMPLES)
    sizes = np.array(benchmark.processes or (total,))
    starts, counts = sizes.cumsum() - sizes, np.maximum(1, sizes * MAX_SAMPLES // total)
    kept = np.zeros(total, bool)
    for size, count in dict(zip(sizes.tolist(), counts.tolist(), strict=True)).items():  # all of one size at once
        firsts = starts[sizes == size]
        order = sliding_window_view(benchmark.samples, size)[firsts].argsort()
        kept[firsts[:, None] + order[:, (np.arange(count) * 2 + 1) * size // (2 * count)]] = True
    return replace(benchmark, samples=benchmark.samples[kept], processes=benchmark.processes and tuple(counts.tolist()))


def _describe_profile(profile: Profile) -> dict[str, Any]:
    """A profile as JSON, for the header of stored results."""
    return vars(profile) | {"functions": [*map(astuple, profile.functions)], "costs": profile.costs.tolist()}


def _restore_profile(described: dict[str, Any]) -> Profile:
    converted: dict[str, Any] = {
        "functions": tuple(Function(*fields) for fields in described["functions"]),
        "stacks": tuple(map(tuple, described["stacks"])),
        "costs": np.array(described["costs"], dtype=float),
    }
    return Profile(**described | converted)
