"""Downloaded files to what is stored, and back. These run in a child process."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bot.analysis.stats import nan_arrays
from bot.formats import read
from bot.model import Run, Sides
from bot.model.past import PastRun, picked, table_of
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
    run = combined(runs)
    benchmarks = (
        replace(each, samples=level, processes=(), spread=None, count=None)
        for each, level in zip(run.benchmarks, run.arrays.medians[:, None], strict=True)
    )
    return Run(tuple(benchmarks), run.failures, cpu=run.cpu, commit=run.commit)


def combined(runs: Sequence[Run]) -> PastRun:
    """Each benchmark as the last of `runs` that has it describes it, with its median over those in that unit."""
    cpus = {run.cpu for run in runs}
    failures = {name: error for run in runs for name, error in run.failures.items()}
    if all(run.benchmarks is runs[-1].benchmarks for run in runs):
        benchmarks, arrays = runs[-1].benchmarks, runs[-1].arrays
        table = np.array([run.arrays.medians for run in runs])
    else:
        every = [each for run in runs for each in run.benchmarks]
        latest = list({each.key: at for at, each in enumerate(every)}.values())
        benchmarks, arrays = tuple(every[at] for at in latest), picked(runs, latest)
        table = table_of(runs, [(*each.key, each.unit) for each in benchmarks])
    ordered, count = np.sort(table, axis=0), nan_arrays.count(table)
    low, high = (ordered[rank, np.arange(len(count))] for rank in ((count - 1) // 2, count // 2))
    arrays = arrays._replace(medians=np.where(low == high, low, low / 2 + high / 2))
    return PastRun(benchmarks, failures, (), cpus.pop() if len(cpus) == 1 else None, runs[-1].commit, arrays=arrays)


def one_run(blob: bytes, decode: Callable[[bytes], Run | Sides] = codec.decode) -> Run:
    """A job's own results: of one that measured both sides, those of its head."""
    results = decode(blob)
    return levels_of(results.head) if isinstance(results, Sides) else results


def runs_of(commits: Iterable[Mapping[str, Sequence[bytes]]]) -> list[dict[str, Sequence[Run]]]:
    """For each commit of a history, each suite's jobs. Those that were stored as levels come as PastRuns."""
    decode = codec.HistoryDecoder().decode
    return [{suite: [one_run(blob, decode) for blob in blobs] for suite, blobs in each.items()} for each in commits]
