"""Paired results along a branch. Each run measured a commit against an earlier one, and the changes add up.

Later runs add no evidence about a paired change, so a step alerts at once, on a smaller false-alarm budget.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bot.analysis.drift import SHORTEST, WINDOWS, Span
from bot.analysis.levels import CLEAR, Levels, Rise
from bot.analysis.result import Alert, Kind
from bot.analysis.stats import nan_arrays, student_t
from bot.analysis.stats.nan_arrays import Mask, Positions
from bot.model import Samples

BIAS = 0.001  # a set-up may favour one side by this much. Over many pushes, that must not add up to a drift.


@dataclass(frozen=True, eq=False)
class Chain(Levels):
    """A move is how much worse a run's commit is than that of the run before it. All are on the Scale."""

    heads: Samples  # each run's own level, which depends on its machine
    moves: Samples
    margins: Samples
    proven: Mask
    gaps: Mask  # some commits since the run before were not measured in pairs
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
        """Where the moves that are no steps are too often upwards, by a t-test. Runs up to `start` are left out."""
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

    def has_recovered(self, alert: Alert, streak: int) -> bool:
        # The sum of all moves wanders with their noise. So it counts only where it has fallen clearly.
        overall = self._since(alert, np.ones_like(self.proven))
        has_fallen = overall.size + CLEAR * overall.margin < self.rise_of(alert).size
        by_clear_moves = self._since(alert, self._is_clear(alert))
        return self._is_back(alert, by_clear_moves) or (bool(has_fallen) and self._is_back(alert, overall))

    def _is_clear(self, alert: Alert) -> Mask:
        in_drift = (self.runs <= alert.last) & (alert.kind == "drift")
        return self.proven | (np.abs(self.moves) > CLEAR * self.margins) | in_drift

    def _since(self, alert: Alert, counted: Mask) -> Rise:
        """The sum of the `counted` moves since the level before the alert."""
        # Where the chain no longer has the alert's own move, its stored size stands in.
        has_move = ((self.runs == alert.first) & ((self.moves != 0) | (self.margins > 0))).any()
        known = Rise(0, 0) if has_move else self.rise_of(alert)
        counted = counted & (self.runs > (alert.first - 1 if has_move else alert.last))
        return Rise(known.size + self.moves[counted].sum(), math.hypot(known.margin, *self.margins[counted]))

    def _alert(self, kind: Kind, span: Span) -> Alert:
        within = slice(span.first, span.last + 1)
        rise = Rise(float(self.moves[within].sum()), math.hypot(*self.margins[within]))
        return self.alert(kind, span, float(self.scale.back(self.heads[span.last] - rise.size)[0]), rise)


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
