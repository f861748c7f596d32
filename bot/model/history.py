"""One suite's runs as a table. An object for each value would be too slow and too large."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from bot.model.run import Benchmark, Key, Run, Samples

Benchmarks: TypeAlias = tuple[Benchmark, ...]
Heading: TypeAlias = tuple[str, str, str]  # of a column: name, metric and unit
Renaming: TypeAlias = Callable[[Benchmarks], Mapping[str, str]]  # the new names for some of one run's benchmarks
# `value` is a benchmark's median. The last six are what a paired run found: the levels of base and head, the ends of
# the latter's 95% range, whether the change is proven, and the floor.
Figure: TypeAlias = Literal["value", "work", "failed", "before", "after", "low", "high", "proven", "floor"]

NO_SAMPLES: Samples = np.empty(0)
_CPU_FILLER = re.compile(r"\((r|tm)\)|[®™@]|\b(cpu|processor|\d+-cores?)\b")
_CLOCK = re.compile(r"[\d.]+ ?[gm]hz")


@dataclass(frozen=True, eq=False)
class History(Sequence[Run]):
    """Each table has a row for each run, oldest first, and a column for each benchmark. NaN marks what a run lacks."""

    benchmarks: Benchmarks  # each as in the newest run that has it. They have samples only if there is just one run.
    tables: Mapping[Figure, Samples]  # `value`, and the others that any run has
    runs: Sequence[Run]  # without their benchmarks
    bases: Sequence[str | None]  # the commit that each paired run measured against; "" if it is not recorded
    former: Mapping[Key, Key] = field(default_factory=dict)  # from a benchmark's earlier keys to today's

    @staticmethod
    def of(runs: Sequence[Run], renaming: Renaming | None = None) -> "History":
        return runs if isinstance(runs, History) else stacked([[single(run)] for run in runs], renaming)

    @property
    def values(self) -> Samples:
        return self.tables["value"]

    @property
    def commits(self) -> list[str]:
        return [run.commit or "" for run in self.runs]

    @property
    def cpus(self) -> list[str | None]:
        return one_spelling(run.cpu for run in self.runs)

    @property
    def is_paired(self) -> bool:
        return bool(self.bases) and self.bases[-1] is not None

    def __len__(self) -> int:
        return len(self.runs)

    @overload
    def __getitem__(self, at: int) -> Run: ...
    @overload
    def __getitem__(self, at: slice) -> "History": ...
    def __getitem__(self, at: int | slice) -> "Run | History":
        """In a run, a benchmark that has no samples gets its median as its only one."""
        if isinstance(at, slice):
            return self.at(at)
        run, none = self.runs[at], np.zeros(len(self.benchmarks))
        work, failed = (np.nan_to_num(self.tables[each][at]) if each in self.tables else none for each in _EXTRAS)
        medians = self.values[at].copy()  # a view would keep the whole table in memory
        cells = zip(self.benchmarks, medians[:, None], work.tolist(), failed.tolist(), strict=True)
        benchmarks = tuple(
            each if len(each.samples) else replace(each, samples=median, work=amount or None, failed=share)
            for each, median, amount, share in cells
            if median[0] == median[0]
        )
        return replace(run, benchmarks=benchmarks)

    def at(self, rows: slice | list[int]) -> "History":
        """These runs. A benchmark that none of them has keeps its column."""
        tables, numbers = {figure: table[rows] for figure, table in self.tables.items()}, np.arange(len(self))[rows]
        return replace(
            self, tables=tables, runs=[self.runs[n] for n in numbers], bases=[self.bases[n] for n in numbers]
        )

    def only(self, columns: NDArray[np.intp]) -> "History":
        """`columns` are in order."""
        if len(columns) == len(self.benchmarks):
            return self
        tables = {figure: table.take(columns, axis=1) for figure, table in self.tables.items()}
        return replace(self, benchmarks=tuple(map(self.benchmarks.__getitem__, columns.tolist())), tables=tables)

    def scaled(self, factors: Samples) -> "History":
        """With its values multiplied by a factor for each benchmark, or for each cell."""
        return replace(self, tables={**self.tables, "value": self.values * factors})

    def table(self, headings: Sequence[Heading], figure: Figure = "value") -> Samples:
        """With a column for each of the headings. Don't change it, since it may be the history's own."""
        columns = {heading: column for column, heading in enumerate(headings)}
        places = np.array([columns.get((*each.key, each.unit), len(headings)) for each in self.benchmarks], np.intp)
        own = self.tables[figure]
        if len(places) >= len(headings) and (places == np.minimum(np.arange(len(places)), len(headings))).all():
            return own[:, : len(headings)]
        table = np.full((len(self), len(headings) + 1), np.nan)  # the last column takes what has no heading
        table[:, places] = own
        for shared in np.flatnonzero(np.bincount(places)[: len(headings)] > 1):  # a rule has given them one unit
            table[:, shared] = np.fmax.reduce(own[:, places == shared], axis=1)
        return np.ascontiguousarray(table[:, :-1])

    def by_commit(self) -> "History":
        """With one run for each commit, which has the medians of its jobs."""
        commits = self.commits
        starts = [at for at, commit in enumerate(commits) if not at or commit != commits[at - 1]]
        return self._merged(starts)

    def as_one_run(self) -> "History":
        return self._merged([0])

    def _merged(self, starts: Sequence[int]) -> "History":
        if len(starts) == len(self):
            return self
        parts = [slice(*ends) for ends in zip(starts, [*starts[1:], len(self)], strict=True)]
        tables = {figure: np.array([_median(table[each]) for each in parts]) for figure, table in self.tables.items()}
        runs, bases = [_as_one(self.runs[each]) for each in parts], [self.bases[each][-1] for each in parts]
        return replace(self, tables=tables, runs=runs, bases=bases)


_EXTRAS: tuple[Figure, ...] = ("work", "failed")


def single(run: Run) -> History:
    tables: dict[Figure, Samples] = {"value": run.medians[None]}
    for figure in _EXTRAS:
        if any(numbers := [getattr(each, figure) for each in run.benchmarks]):
            tables[figure] = np.array([numbers], dtype=float)
    return History(run.benchmarks, tables, [replace(run, benchmarks=())], [None])


def stacked(rows: Sequence[Sequence[History]], renaming: Renaming | None = None) -> History:
    """Each of `rows` is one run, oldest first. It comes in several pieces if several shards measured it."""
    columns: dict[Heading, int] = {}
    benchmarks: list[Benchmark] = []
    former: dict[Key, Key] = {}

    @cache  # most runs list the same benchmarks
    def columns_of(listed: Benchmarks) -> NDArray[np.intp]:
        names, found = renaming(listed) if renaming else {}, []
        for each in listed:
            name = names.get(each.name, each.name)
            found.append(column := columns.setdefault((name, each.metric, each.unit), len(columns)))
            if name != each.name:
                former.setdefault(each.key, (name, each.metric))
            if column == len(benchmarks):
                samples = each.samples if len(rows) == 1 or not len(each.samples) else NO_SAMPLES
                is_same = name == each.name and samples is each.samples
                benchmarks.append(each if is_same else replace(each, name=name, samples=samples))
        return np.array(found, np.intp)

    pieces = [(at, piece, columns_of(piece.benchmarks)) for at in reversed(range(len(rows))) for piece in rows[at]]
    tables: dict[Figure, Samples] = {"value": np.full((len(rows), len(columns)), np.nan)}
    for at, piece, places in pieces:
        for figure, table in piece.tables.items():
            if figure not in tables:
                tables[figure] = np.full((len(rows), len(columns)), np.nan)
            tables[figure][at][places] = table[0]
    keys = {heading[:2] for heading in columns} if former else set()
    former = {old: new for old, new in reversed(former.items()) if old not in keys}
    runs = [_as_one([piece.runs[0] for piece in row]) for row in rows]
    return History(tuple(benchmarks), tables, runs, [row[-1].bases[0] for row in rows], former)


def one_spelling(cpus: Iterable[str | None]) -> list[str | None]:
    """Tools spell one CPU model in several ways. Each model gets the spelling that comes last."""
    listed = list(cpus)
    models = {cpu: _model(cpu) for cpu in set(listed) if cpu}
    spellings = {models[cpu]: cpu for cpu in listed if cpu}
    return [spellings[models[cpu]] if cpu else None for cpu in listed]


def _model(cpu: str) -> str:
    name = _CPU_FILLER.sub(" ", cpu.casefold())
    without_clock = _CLOCK.sub("", name)
    # Some clouds give no model number, and then only the clock tells their models apart.
    return "".join((without_clock if re.search(r"\d", without_clock) else name).split())


def _as_one(runs: Sequence[Run]) -> Run:
    if len(runs) == 1:
        return runs[0]
    cpus = set(one_spelling(run.cpu for run in runs))
    failures = {name: error for run in runs for name, error in run.failures.items()}
    return replace(runs[-1], failures=failures, cpu=cpus.pop() if len(cpus) == 1 else None)


def _median(table: Samples) -> Samples:
    if len(table) == 1:
        return np.asarray(table[0])
    ordered, count = np.sort(table, axis=0), (table == table).sum(axis=0)
    low, high = (ordered[rank, np.arange(len(count))] for rank in ((count - 1) // 2, count // 2))
    return np.asarray(np.where(low == high, low, low / 2 + high / 2))
