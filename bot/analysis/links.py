"""Joins a branch's paired runs into a chain for each benchmark. It works on tables, as a suite can have thousands."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bot.analysis import rows
from bot.analysis.chain import Chain, rising
from bot.analysis.comparison import compare_suites
from bot.analysis.history.judging import FEWEST_RUNS
from bot.analysis.levels import CLEAR, OUTSIDE, Rise
from bot.analysis.policy import Policy
from bot.analysis.result import Alert, Series
from bot.analysis.stats import nan_arrays
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Positions
from bot.analysis.subjects import Subject, signs_of
from bot.model import Key, Samples, Sides
from bot.model.past import Heading

PER_PUSH = 0.05  # the share of the false-alarm budget for a push's paired steps: by default, one push in 400

# The level before and after, the ends of the latter's 95% range, whether the change is proven, and the floor.
FIGURES = BEFORE, AFTER, LOW, HIGH, PROVEN, FLOOR = range(6)


@dataclass(frozen=True, eq=False)
class Changes:
    """What one paired run says about each benchmark, in its unit."""

    headings: Sequence[Heading]
    table: Samples  # a row for each of the FIGURES


@dataclass(frozen=True)
class Link:
    """A paired run's place in its suite's history."""

    changes: Sequence[Changes]  # several, if benchmarks have since moved here from other shards; the last counts
    base: int  # the latest run at or before the commit that it was measured against, or OUTSIDE
    gap: bool  # that run is of an earlier commit, and no run covers what came between
    renamed: Mapping[Key, Key] = field(default_factory=dict)


def changes_of(suite: str, sides: Sides, policy: Policy, suites: int) -> Changes:
    """Judge one paired run of a branch, where `suites` suites share the budget."""
    rules = tuple(replace(rule, max=None, min=None) for rule in policy.rules)  # passing a limit is no step
    strict = replace(policy, false_alarms=policy.false_alarms * PER_PUSH / suites, rules=rules)
    headings, figures = [], []
    for row in compare_suites({suite: sides}, strict).rows:
        if row.difference and (level := row.reference) is not None:
            after = (level + each for each in (row.difference.estimate, row.difference.low, row.difference.high))
            headings.append((row.name, row.metric, row.unit))
            figures.append([level, *after, row.verdict in ("regressed", "improved"), row.floor])
    return Changes(headings, np.array(figures, dtype=float).reshape(-1, len(FIGURES)).T)


class Chains:
    """Its tables hold what a Chain does, with a row for each run of the suite. `values` has heads' own levels."""

    def __init__(self, suite: str, subjects: Sequence[Subject], values: Samples, links: Sequence[Link | None]) -> None:
        self.suite, self.subjects = suite, subjects
        self._scale = Scale.fit_start(values, FEWEST_RUNS, signs_of(subjects))
        self._heads, self._present = self._scale.forward(values), values == values
        self._moves, self._margins = np.zeros(values.shape), np.zeros(values.shape)
        self._proven, self.gaps = np.zeros(values.shape, bool), self._present.copy()
        self._bridged: dict[int, list[int]] = defaultdict(list)

        levels = np.zeros((len(values) + 1, len(subjects)))  # the first row stands for the base of the oldest run
        latest = np.full(len(subjects), OUTSIDE)  # the run before that has the benchmark
        for run, (link, figures) in enumerate(zip(links, _figures(links, subjects), strict=True)):
            levels[run + 1] = levels[run]
            if link:
                linked = self._present[run] & (figures[BEFORE] == figures[BEFORE])
                before, after, low, high = self._scale.forward(figures[:PROVEN])
                levels[run + 1] = np.where(linked, levels[link.base + 1] + after - before, levels[run])
                move = self._moves[run] = levels[run + 1] - levels[run]
                overlaps = latest > link.base  # the run before has measured part of this change already
                margin = self._margins[run] = np.where(linked, abs(high - low) / 2 * math.sqrt(2) ** overlaps, 0)
                self._proven[run] = linked & (figures[PROVEN] > 0) & (~overlaps | (abs(move) > CLEAR * margin))
                self.gaps[run] &= ~linked | (~overlaps & (link.gap | ((latest != OUTSIDE) & (latest < link.base))))
            latest[self._present[run]] = run
        self._latest = figures

    def chain(self, j: int) -> Chain:
        runs = np.flatnonzero(self._present[:, j])
        columns = self._heads[runs, j], self._moves[runs, j], self._margins[runs, j]
        masks = self._proven[runs, j], self.gaps[runs, j]
        return Chain(self.suite, self.subjects[j], self._scale[[j]], runs, *columns, *masks, (*self._bridged[j],))

    @property
    def has_gaps(self) -> bool:
        """Apart from the one before each benchmark's first run."""
        return bool((self.gaps[1:] & np.logical_or.accumulate(self._present)[:-1]).any())

    def without_moves(self) -> Samples:
        """Each run's own level, less the changes up to it."""
        return self._scale.back(self._heads - nan_arrays.running_total(self._moves))

    def add_move(self, j: int, run: int, rise: Rise) -> None:
        """Add a change that was found in the gap before `run`."""
        self._moves[run, j] += rise.size
        self._margins[run, j] = math.hypot(self._margins[run, j], rise.margin)
        self._proven[run, j] = True
        self._bridged[j].append(run)

    def steps(self) -> Iterator[Alert]:
        for j in np.flatnonzero((self._proven & (self._moves > 0)).any(axis=0)).tolist():
            yield from self.chain(j).steps()

    def drifts(self, chance: float, settled: Mapping[Key, int]) -> Iterator[Alert]:
        """Each benchmark's runs up to its entry in `settled` are left out."""
        timed = np.array([subject.timed for subject in self.subjects])
        for part in nan_arrays.blocks(self._moves):
            moves = nan_arrays.packed(np.where(self._present[:, part], self._moves[:, part], np.nan))[0]
            # Where no move is left out as a step, the table's test is the chain's own.
            may_rise = (rising(moves, timed[part], chance) + self._proven[:, part]).max(axis=0) > 0
            for j, subject in enumerate(self.subjects[part]):
                if may_rise[j] or subject.key in settled:
                    yield from self.chain(part.start + j).drifts(chance, settled.get(subject.key, OUTSIDE))

    def series(self) -> Iterator[Series]:
        """The chained levels, as on a machine of the usual speed."""
        levels = np.where(self._present, nan_arrays.running_total(self._moves), np.nan)
        values = self._scale.back(levels + nan_arrays.median(self._heads - levels))
        margin = nan_arrays.median(np.where(self._present, self._margins, np.nan))
        has_noise = (self._latest[BEFORE] == self._latest[BEFORE]) & self._scale.logarithmic
        noise, floor = rows.numbers(np.where(has_noise, margin / 1.96, np.nan)), rows.numbers(self._latest[FLOOR])
        for j, subject in enumerate(self.subjects):
            yield Series(*subject.key, subject.unit, subject.better, values[:, j], noise[j], floor[j], self.suite)


def _figures(links: Sequence[Link | None], subjects: Sequence[Subject]) -> Iterator[Samples]:
    """For each run, a table of its FIGURES with a column for each subject. NaN where it has none."""
    columns = {(*subject.key, subject.unit): j for j, subject in enumerate(subjects)}
    places: dict[tuple[int, int], Positions] = {}  # most runs share their headings
    for link in links:
        figures = np.full((len(FIGURES), len(subjects) + 1), np.nan)  # the last column takes what is no subject
        for changes in link.changes if link else ():
            renamed = link.renamed if link else {}
            if (shared := (id(changes.headings), id(renamed))) not in places:
                headings = ((*renamed.get(each[:2], each[:2]), each[2]) for each in changes.headings)
                places[shared] = np.array([columns.get(each, -1) for each in headings], dtype=np.intp)
            figures[:, places[shared]] = changes.table
        yield figures[:, :-1]
