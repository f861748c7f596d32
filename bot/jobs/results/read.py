"""Downloaded files to what is stored, and back. These run in a child process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np

from bot.formats import read
from bot.model import Benchmark, Key, Run, Sides
from bot.store import codec


@dataclass(frozen=True)
class Reading:
    samples: bytes
    levels: bytes
    benchmarks: int
    commit: str | None
    both_sides: bool
    profiled: bool


def read_artifact(path: Path, name: str) -> Reading:
    return reading_of(read(path, name=name))


def reading_of(results: Run | Sides) -> Reading:
    head = results.head if isinstance(results, Sides) else [results]
    levels, profiled = levels_of(head), any(run.profiles for run in head)
    both_sides = isinstance(results, Sides)
    return Reading(
        codec.encode(results), codec.encode(levels), len(levels.benchmarks), levels.commit, both_sides, profiled
    )


def levels_of(runs: Sequence[Run]) -> Run:
    """One run that holds only each benchmark's median over `runs`."""
    found: dict[Key, list[Benchmark]] = {}
    for run in runs:
        for benchmark in run.benchmarks:
            found.setdefault(benchmark.key, []).append(benchmark)
    cpus = {run.cpu for run in runs}
    benchmarks = tuple(map(_level, found.values()))
    failures = {name: error for run in runs for name, error in run.failures.items()}
    return Run(benchmarks, failures, cpu=cpus.pop() if len(cpus) == 1 else None, commit=runs[-1].commit)


def _level(repeats: Sequence[Benchmark]) -> Benchmark:
    last = repeats[-1]
    level = median(each.median for each in repeats if each.unit == last.unit)
    return replace(last, samples=np.array([level]), processes=(), spread=None, count=None)


def one_run(blob: bytes) -> Run:
    """A job's own results: of one that measured both sides, those of its head."""
    results = codec.decode(blob)
    return levels_of(results.head) if isinstance(results, Sides) else results
