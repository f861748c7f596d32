"""The runs of a long history, which would be too slow and too large with an object for each value."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bot.model.run import Arrays, Benchmark, Run, Samples

T = TypeVar("T")
Benchmarks: TypeAlias = tuple[Benchmark, ...]
Heading: TypeAlias = tuple[str, str, str]  # of a table's column: name, metric and unit

NO_SAMPLES: Samples = np.empty(0)


@dataclass(frozen=True, eq=False)
class PastRun(Run):
    """Its numbers are in `arrays`. Its benchmarks need no samples, so runs that list the same ones share that tuple."""

    arrays: Arrays = field(kw_only=True)

    def __post_init__(self) -> None:
        if len(self.arrays.medians) != len(self.benchmarks):
            raise ValueError("A PastRun needs one median for each benchmark. Use part_of() to leave some out.")

    def scaled(self, factors: Samples) -> Run:
        return replace(self, arrays=self.arrays._replace(medians=self.arrays.medians * factors))

    def with_samples(self) -> Run:
        """A benchmark that has none gets its median as its only one."""
        medians, work, failed = (_filled(each, self) for each in self.arrays)
        benchmarks = tuple(
            each if len(each.samples) else replace(each, samples=median, work=amount or None, failed=share)
            for each, median, amount, share in zip(
                self.benchmarks, medians[:, None], work.tolist(), failed.tolist(), strict=True
            )
        )
        return Run(benchmarks, *_other_fields(self))


def lists_of(runs: Iterable[Run]) -> list[Benchmarks]:
    """Each run's benchmarks, but only once for the runs that share them."""
    return list({id(run.benchmarks): run.benchmarks for run in runs}.values())


def once_per_list(function: Callable[[Benchmarks], T], runs: Sequence[Run]) -> list[T]:
    """The function's result for each run's benchmarks. Runs that share those share the result."""
    results = {id(benchmarks): function(benchmarks) for benchmarks in lists_of(runs)}
    return [results[id(run.benchmarks)] for run in runs]


def table_of(runs: Sequence[Run], headings: Sequence[Heading]) -> Samples:
    """A row of medians for each run, with NaN for what it lacks."""
    columns = {heading: column for column, heading in enumerate(headings)}

    @cache
    def column_of(benchmark: Benchmark) -> int:
        return columns.get((benchmark.name, benchmark.metric, benchmark.unit), -1)

    def places(benchmarks: Benchmarks) -> NDArray[np.intp]:
        return np.fromiter(map(column_of, benchmarks), np.intp, len(benchmarks))

    table = np.full((len(runs), len(headings) + 1), np.nan)  # the last column takes what has no heading
    for row, run, at in zip(table, runs, once_per_list(places, runs), strict=True):
        row[at] = run.arrays.medians
    return np.ascontiguousarray(table[:, :-1])


def picked(runs: Sequence[Run], positions: ArrayLike) -> Arrays:
    """The numbers at these positions, which count through the benchmarks of all `runs`."""
    at = np.asarray(positions, dtype=np.intp)

    def pick(arrays: Sequence[Samples | None]) -> Samples:
        return np.concatenate(list(map(_filled, arrays, runs)))[at]

    medians, *others = zip(*(run.arrays for run in runs), strict=True)
    return Arrays(pick(medians), *(None if all(a is None for a in each) else pick(each) for each in others))


def part_of(run: Run, positions: Sequence[int]) -> PastRun:
    return with_benchmarks(run, tuple(run.benchmarks[at] for at in positions), picked([run], positions))


def with_benchmarks(run: Run, benchmarks: Benchmarks, arrays: Arrays) -> PastRun:
    return PastRun(benchmarks, *_other_fields(run), arrays=arrays)


def _other_fields(run: Run) -> list[Any]:
    return [getattr(run, each.name) for each in fields(Run)[1:]]


def _filled(array: Samples | None, run: Run) -> Samples:
    return np.zeros(len(run.benchmarks)) if array is None else array
