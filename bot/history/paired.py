"""Paired results along a branch. Each run measured a commit against an earlier one, and the changes add up.

Later runs add no evidence about a paired change, so a step alerts at once, on a smaller false-alarm budget.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bot.analysis.benchmark_rules import Subject, headings_of, signs_of
from bot.analysis.comparison import compare_suites
from bot.analysis.forecast.judging import FEWEST_RUNS
from bot.analysis.policy import Policy
from bot.analysis.result import Alert
from bot.analysis.stats import nan_arrays, student_t
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Mask, Positions
from bot.history.drift import SHORTEST, WINDOWS, Span
from bot.history.series import CLEAR, OUTSIDE, Rise, Series
from bot.model import Key, Samples, Sides
from bot.model.history import Figure, History
from bot.model.run import Kind
from bot.model.timeline import Drawn

PER_PUSH = 0.05  # the share of the false-alarm budget for a push's paired steps: by default, one push in 400
BIAS = 0.001  # a set-up may favour one side by this much. Over many pushes, that must not add up to a drift.
RUNNERS = 0.1  # how much the runners' speed is assumed to vary, until the history shows it
CLEARLY_OTHER = 2.5  # standard errors
FIGURES: tuple[Figure, ...] = ("before", "after", "low", "high", "proven", "floor")


def with_changes(levels: History, suite: str, sides: Sides, policy: Policy, suites: int) -> History:
    """The `levels` of one paired run's head, with the changes that it found. `suites` suites share the budget."""
    rules = tuple(replace(rule, max=None, min=None) for rule in policy.rules)  # crossing a limit is not a step
    strict = replace(policy, false_alarms=policy.false_alarms * PER_PUSH / suites, rules=rules)
    columns = {each.key: j for j, each in reversed([*enumerate(levels.benchmarks)])}
    figures = np.full((len(FIGURES), 1, len(levels.benchmarks)), np.nan)
    for row in compare_suites({suite: sides}, strict).rows:
        j, level = columns.get((row.name, row.metric)), row.reference
        if row.difference and level is not None and j is not None and not row.why.unmeasured:
            after = (level + each for each in row.difference)
            figures[:, 0, j] = level, *after, row.verdict in ("regressed", "improved"), row.floor
    tables = {**levels.tables, **dict(zip(FIGURES, figures, strict=True))}
    return replace(levels, tables=tables, bases=[sides.base_commit or ""])


class Chains:
    """A whole suite's series as tables, with a row for each run, since a suite can have thousands of benchmarks."""

    def __init__(self, suite: str, subjects: Sequence[Subject], history: History, line: Sequence[str]) -> None:
        """`line` has all the branch's commits, oldest first."""
        self.suite, self.subjects, self._commits = suite, subjects, history.commits
        headings = headings_of(subjects)
        self._values = values = history.table(headings)
        self._scale = Scale.fit_start(values, FEWEST_RUNS, signs_of(subjects))
        self._heads, self._present = self._scale.forward(values), values == values
        self._moves, self._margins = np.zeros(values.shape), np.zeros(values.shape)
        self._proven, self._linked = np.zeros((2, *values.shape), bool)
        self.gaps = self._present.copy()  # some commits since the run before were not measured in pairs
        self.bases: list[str | None] = []  # the commit from which each run's move counts
        self._bridged: dict[int, list[int]] = defaultdict(list)

        *found, proven, floors = (history.table(headings, figure) for figure in FIGURES)
        totals = np.zeros((len(values) + 1, len(subjects)))  # the first row stands for the base of the oldest run
        latest = np.full(len(subjects), OUTSIDE)  # the run before that has the benchmark
        for run, (base, has_gap, commit) in enumerate(_bases(history, line)):
            totals[run + 1] = totals[run]
            self.bases.append(commit)
            if base is not None:
                before, after, low, high = self._scale.forward(np.array([table[run] for table in found]))
                linked = self._linked[run] = self._present[run] & (before == before)
                totals[run + 1] = np.where(linked, totals[base + 1] + after - before, totals[run])
                move = self._moves[run] = totals[run + 1] - totals[run]
                overlaps = latest > base  # the run before has measured part of this change already
                margin = self._margins[run] = np.where(linked, abs(high - low) / 2 * math.sqrt(2) ** overlaps, 0)
                self._proven[run] = linked & (proven[run] > 0) & (~overlaps | (abs(move) > CLEAR * margin))
                self.gaps[run] &= ~linked | (~overlaps & (has_gap | ((latest != OUTSIDE) & (latest < base))))
            latest[self._present[run]] = run
        self._floors = floors[-1].copy()
        self._levels = self._on_usual_machine(totals[1:])

    def _on_usual_machine(self, totals: Samples) -> Samples:
        """Put the sums of the moves at the mean of what the runners measured.

        The change in a gap is not known. The line goes on at its level, unless the runs after the gap clearly differ.
        """
        columns, machines = np.arange(totals.shape[1]), self._heads - totals
        stretches = np.cumsum(self.gaps, axis=0) * len(columns) + columns  # a number for each, between two gaps
        size = (int(stretches.max()) // len(columns) + 1) * len(columns)
        sums, counts = (
            np.bincount(stretches.ravel(), each.ravel(), size).reshape(-1, len(columns))
            for each in (nan_arrays.filled(machines), self._present)
        )
        squares = nan_arrays.total((machines - (sums / counts).take(stretches)) ** 2)
        assumed = 2 * RUNNERS**2 * np.array([subject.timed for subject in self.subjects])  # as two runs' worth
        noise = np.sqrt((squares + assumed) / (np.maximum(counts - 1, 0).sum(axis=0) + 2))
        goes_on = np.zeros(sums.shape, bool)
        for later in range(1, len(sums)):
            earlier = later - 1
            jump = np.abs(sums[later] / counts[later] - sums[earlier] / counts[earlier])
            goes_on[later] = jump < CLEARLY_OTHER * noise * np.sqrt(1 / counts[later] + 1 / counts[earlier])
            sums[later] += sums[earlier] * goes_on[later]
            counts[later] += counts[earlier] * goes_on[later]
        means = sums / counts
        for later in reversed(range(1, len(sums))):
            means[later - 1] = np.where(goes_on[later], means[later], means[later - 1])
        return np.where(self._present, totals + means.take(stretches), np.nan)

    def series(self, j: int) -> "PairedSeries":
        runs = np.flatnonzero(self._present[:, j])
        heads, levels, moves, margins = (t[runs, j] for t in (self._heads, self._levels, self._moves, self._margins))
        own = heads, levels, moves, margins, self._proven[runs, j], tuple(self._bridged[j])
        return PairedSeries(self.suite, self.subjects[j], self._scale[[j]], self._commits, runs, *own)

    @property
    def has_gaps(self) -> bool:
        """Apart from the one before each benchmark's first run."""
        return bool((self.gaps[1:] & np.logical_or.accumulate(self._present)[:-1]).any())

    def without_moves(self) -> Samples:
        """Each run's own level, minus all paired changes up to that run."""
        return self._scale.back(self._heads - nan_arrays.running_total(self._moves))

    def add_move(self, j: int, run: int, rise: Rise) -> None:
        """Add a change that was found in the gap before `run`."""
        self._moves[run, j] += rise.size
        self._margins[run, j] = math.hypot(self._margins[run, j], rise.margin)
        self._proven[run, j] = True
        self._bridged[j].append(run)

    def steps(self) -> Iterator[Alert]:
        for j in np.flatnonzero((self._proven & (self._moves > 0)).any(axis=0)).tolist():
            yield from self.series(j).steps()

    def drifts(self, chance: float, settled: Mapping[Key, int]) -> Iterator[Alert]:
        """Each benchmark's runs up to its entry in `settled` are left out."""
        timed = np.array([subject.timed for subject in self.subjects])
        for part in nan_arrays.blocks(self._moves):
            moves = nan_arrays.packed(np.where(self._present[:, part], self._moves[:, part], np.nan))[0]
            # Where no move is left out as a step, the table's test is the same as that of one series.
            may_rise = (rising(moves, timed[part], chance) + self._proven[:, part]).max(axis=0) > 0
            for j, subject in enumerate(self.subjects[part]):
                if may_rise[j] or subject.key in settled:
                    yield from self.series(part.start + j).drifts(chance, settled.get(subject.key, OUTSIDE))

    def noise_and_floor(self) -> Samples:
        """A row with each benchmark's noise, and one with its floor."""
        margin = nan_arrays.median(np.where(self._present, self._margins, np.nan))
        return np.array([np.where(self._linked[-1] & self._scale.logarithmic, margin / 1.96, np.nan), self._floors])

    def drawn(self) -> dict[Drawn, Samples]:
        """The timeline's tables. Call this before `add_move`, so that they have only what was measured in pairs."""
        back, linked = self._scale.back, self._linked
        is_exact = np.abs(self._levels - self._heads) < 1e-12  # back from the logarithms, a count would have a fraction
        values = np.where(is_exact, self._values, back(self._levels))
        begins = self.gaps | np.vstack([np.ones_like(linked[:1]), ~linked[:-1]])
        return {
            "values": np.where(linked, values, np.nan),
            "measured": self._values,
            "margins": np.where(linked, self._margins / self._scale.relative(np.ones(1), values), np.nan),
            "starts": np.where(linked & begins, back(self._levels - self._moves), np.nan),
            "proven": np.where(self._proven, 1, np.nan),
        }


def _bases(history: History, line: Sequence[str]) -> Iterator[tuple[int | None, bool, str | None]]:
    """For each run: the last run at or before its base, whether commits lie between the two, and its `Chains.bases`."""
    at = {commit: place for place, commit in enumerate(line)}
    places, foreign = [at[commit] for commit in history.commits], dict[str, int]()
    for run, recorded in enumerate(history.bases):
        base = previous = places[run - 1] if run else places[run] - 1
        # A base that is not on the branch is taken for the run before. It keeps that place, so that a fixed base,
        # such as a release, doesn't add its change again with every push.
        if recorded:
            base = at[recorded] if recorded in at else foreign.setdefault(recorded, previous)
        if recorded is None or base >= places[run]:
            yield None, False, None
        else:
            earlier = bisect_right(places, base) - 1
            start = base if earlier == run - 1 else previous
            yield earlier, base > previous, line[start] if start >= 0 else recorded or None


@dataclass(frozen=True, eq=False)
class PairedSeries(Series):
    """A move is how much worse a run's commit is than that of the run before it. All are on the Scale."""

    heads: Samples  # each run's own level, which depends on its machine
    levels: Samples  # the moves added up, as on a machine of the usual speed
    moves: Samples
    margins: Samples
    proven: Mask
    bridged: tuple[int, ...] = ()  # the runs whose move was found in a gap

    def steps(self) -> Iterator[Alert]:
        for at in np.flatnonzero(self._is_step()).tolist():
            yield self._alert("step", Span(at, at, at))

    def step_in_gap(self, step: Alert) -> Alert:
        """A step that was found in a gap, with the levels of its own run."""
        at = self._after(step.first) - 1
        return replace(self._alert("step", Span(at, at, at)), confirmed=step.confirmed, until=None)

    def _is_step(self) -> Mask:
        return self.proven & (self.moves >= self.least(self.heads - self.moves) * (1 - 1e-9))

    def drifts(self, chance: float, start: int) -> Iterator[Alert]:
        """Where the moves other than steps add up to a rise, by a t-test. Runs up to `start` are left out."""
        small = np.where(self._is_step() | (self.runs <= start), np.nan, self.moves)
        windows = rising(small[:, None], self.subject.timed, chance)[:, 0]
        at, ended, least = 0, 0, self.least(self.heads)
        while len(found := at + np.flatnonzero(windows[at:])):
            confirmed = end = int(found[0])
            while (later := np.flatnonzero(windows[end + 1 : end + 1 + WINDOWS[1]])).size:
                end += 1 + int(later[-1])
            at, earliest = end + 1, max(confirmed + 1 - windows[confirmed], ended)
            first = confirmed + 1 - _steepest(small[earliest : confirmed + 1][::-1])
            last = first - 1 + _steepest(small[first : end + WINDOWS[0]])
            # It is confirmed only once it has also reached the minimum change.
            reached = first + np.flatnonzero(np.nancumsum(small[first : max(last, confirmed) + 1]) >= least[first])
            if len(reached):
                ended = last + 1
                yield self._alert("drift", Span(first, last, max(confirmed, int(reached[0]))))

    def is_paired(self, alert: Alert) -> bool:
        return alert.first not in self.bridged

    def whole_rise(self, earlier: Alert, latest: Alert) -> Alert:
        if latest.kind == "drift" and latest.first <= earlier.first:
            return latest
        counted = (self._is_clear(earlier) | (self.runs >= latest.first)) & (self.runs <= latest.last)
        return self._sized(latest, earlier.before, self._since(earlier, counted))

    def level_before(self, alert: Alert) -> float:
        at = self._after(alert.first - 1)
        if alert.first not in self.runs or not self.scale.logarithmic[0]:
            return alert.before
        return float(self.scale.back(self.levels[at] - self.moves[at])[0])

    def has_recovered(self, alert: Alert, streak: int) -> bool:
        return any(self._is_back(alert, left) for left in self._sums(alert))

    def _left_of(self, alert: Alert, streak: int) -> Rise:
        by_clear_moves, *overall = self._sums(alert)
        return next((each for each in overall if each.size + CLEAR * each.margin < by_clear_moves.size), by_clear_moves)

    def _sums(self, alert: Alert) -> Iterator[Rise]:
        yield self._since(alert, self._is_clear(alert))
        # The sum of all moves wanders with their noise. So it counts only where it has fallen clearly.
        overall = self._since(alert, np.ones_like(self.proven))
        if overall.size + CLEAR * overall.margin < self.rise_of(alert).size:
            yield overall

    def _is_clear(self, alert: Alert) -> Mask:
        in_drift = (self.runs <= alert.last) & (alert.kind == "drift")
        return self.proven | (np.abs(self.moves) > CLEAR * self.margins) | in_drift

    def _since(self, alert: Alert, counted: Mask) -> Rise:
        """The sum of the `counted` moves since the level before the alert."""
        # Where the chain no longer has the alert's own move, use its stored size.
        has_move = ((self.runs == alert.first) & ((self.moves != 0) | (self.margins > 0))).any()
        known = Rise(0, 0) if has_move else self.rise_of(alert)
        counted = counted & (self.runs > (alert.first - 1 if has_move else alert.last))
        return Rise(known.size + self.moves[counted].sum(), math.hypot(known.margin, *self.margins[counted]))

    def _alert(self, kind: Kind, span: Span) -> Alert:
        within = slice(span.first, span.last + 1)
        rise = Rise(float(self.moves[within].sum()), math.hypot(*self.margins[within]))
        return self.alert(kind, span, float(self.scale.back(self.levels[span.first] - self.moves[span.first])[0]), rise)


def rising(moves: Samples, timed: Mask | bool, chance: float) -> Positions:
    """For each move of a table, the longest window up to it whose mean is clearly above the bias, or 0."""
    present, filled = moves == moves, nan_arrays.filled(moves - BIAS * timed)
    sums = [nan_arrays.running_total(each) for each in (present.astype(float), filled, filled**2)]
    sizes = np.arange(min(len(moves), max(WINDOWS)) + 1)
    bars = student_t.critical(chance / len(WINDOWS), np.maximum(sizes, WINDOWS[0]) - 1)
    longest = np.zeros(moves.shape, np.intp)
    for window in WINDOWS:
        count, total, squares = (np.vstack([each[:window], each[window:] - each[:-window]]) for each in sums)
        deviation = np.sqrt(np.maximum(squares - total**2 / count, 0) / (count - 1) * count)
        longest[(total > bars[count.astype(np.intp)] * deviation + 1e-9) & (count >= WINDOWS[0])] = window
    return longest


def _steepest(moves: Samples) -> int:
    """How many of the first moves make up the clearest rise."""
    clarity = np.nancumsum(moves) / np.sqrt(np.arange(1, len(moves) + 1))
    return int(clarity[SHORTEST - 1 :].argmax()) + SHORTEST if len(moves) > SHORTEST else len(moves)
