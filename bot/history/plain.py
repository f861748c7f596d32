"""Plain results along a branch: each run measured only its own commit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bot.analysis.result import Alert
from bot.analysis.stats.nan_arrays import Positions
from bot.history.drift import Span, drifts
from bot.history.series import CLEAR, Rise, Series
from bot.model import Samples

NEARBY = 10  # runs whose median is the level before a rise, or after it
MOST_TO_RECOVER = 20  # runs that a recovery waits for, however noisy the benchmark is


@dataclass(frozen=True, eq=False)
class PlainSeries(Series):
    values: Samples  # on the Scale, as if all had run on one CPU model
    measured: Samples  # on the Scale, as they were

    @cached_property
    def noise(self) -> float:
        """The standard deviation of a run. A slope doesn't affect second differences, nor steps their median."""
        bends = np.abs(np.diff(self.values, 2))
        return float(np.median(bends)) / (0.6745 * math.sqrt(6)) if len(bends) else 0.0

    def with_drifts(self, steps: Sequence[Alert], windows: Positions, settled: int) -> list[Alert]:
        """The drifts after the run at `settled`, and those of `steps` that are not just a piece of one."""
        start = self._after(settled - 1)
        later = {self._span(step, start): step for step in steps if step.first > settled}
        values = self.values[start:]
        found, abrupt = drifts(values, windows, list(later), self.least(values))
        kept = [*(step for step in steps if step.first <= settled), *(later[span] for span in abrupt)]
        return [*kept, *(self._drift(span, start, kept) for span in found)]

    def _span(self, step: Alert, start: int) -> Span:
        first, confirmed = (self._after(run - 1) - start for run in (step.first, step.confirmed))
        return Span(first, confirmed, confirmed)

    def _drift(self, found: Span, start: int, steps: Sequence[Alert]) -> Alert:
        span = Span(found.first + start, found.last + start, found.confirmed + start)
        before, count = self._level_before(span.first)
        around = np.arange(max(span.last - NEARBY // 2 + 1, span.first), min(span.last + NEARBY // 2, len(self.runs)))
        # Runs before the last have only a part of the rise, so scale each up to the whole rise.
        reached = np.minimum((around - span.first + 1) / (span.last - span.first + 1), 1)
        within = [step for step in steps if span.first <= self._after(step.first - 1) <= around[0]]
        stepped = sum(self.rise_of(step).size for step in within)
        size = stepped + np.median((self.values[around] - before - stepped) / reached)
        offset = np.median((self.measured - self.values)[around], keepdims=True)  # of the CPU models it runs on
        # The span's ends were chosen by these same values, so the plain margin would be too narrow.
        rise = Rise(float(size), CLEAR * self._margin(count, len(around)))
        return self.alert("drift", span, float(self.scale.back(before + offset)[0]), rise)

    def whole_rise(self, earlier: Alert, latest: Alert) -> Alert:
        if latest.kind == "drift" and latest.first <= earlier.first:
            return latest
        before, count = self._reference(earlier)
        first = self._after(latest.first - 1)
        if latest.kind == "step":  # soon after another step, its own `before` may still be the oldest level
            after = self.values[first : self._after(latest.last)]
            rise = Rise(float(np.median(after)) - before, self._margin(count, len(after)))
            return self._sized(latest, earlier.before, rise)
        between, count_between = self._level_before(first)
        own = self.rise_of(latest)
        rise = Rise(between - before + own.size, math.hypot(own.margin, self._margin(count, count_between)))
        return self._sized(latest, earlier.before, rise)

    def has_recovered(self, alert: Alert, streak: int) -> bool:
        left, highest = self._lately(alert, streak)
        return left is not None and highest < self.rise_of(alert).size / 2 and self._is_back(alert, left)

    def _left_of(self, alert: Alert, streak: int) -> Rise | None:
        left, highest = self._lately(alert, streak)
        return left if left and highest < (left.size + self.rise_of(alert).size) / 2 else None

    def _lately(self, alert: Alert, streak: int) -> tuple[Rise | None, float]:
        """The level of the latest runs, and the highest of the last `streak`, above the level before the alert."""
        before, count = self._reference(alert)
        size = self.rise_of(alert).size
        # Enough runs that noise alone can't carry their median halfway back.
        needed = math.ceil((CLEAR * self._margin(math.inf, 1) / (size / 2)) ** 2) if size > 0 else 0
        needed = max(streak, min(needed, MOST_TO_RECOVER))
        latest = self.values[self._after(alert.last) :][-needed:] - before
        if len(latest) < needed:
            return None, math.inf
        return Rise(float(np.median(latest)), self._margin(count, needed)), float(latest[-streak:].max())

    def _reference(self, alert: Alert) -> tuple[float, int]:
        first = self._after(alert.first - 1)
        if first:
            return self._level_before(first)
        return self._forward(alert.before) - float(np.median(self.measured - self.values)), NEARBY

    def _level_before(self, first: int) -> tuple[float, int]:
        """The level before `first`, and the number of runs behind it: fewer, if the level had only just moved."""
        nearby = self.values[max(first - NEARBY, 0) : first]
        level, latest = float(np.median(nearby)), float(np.median(nearby[-3:]))
        return (latest, 3) if abs(latest - level) > CLEAR * self._margin(len(nearby), 3) else (level, len(nearby))

    def _margin(self, before: float, after: float) -> float:
        """The margin of a difference of medians, from their numbers of runs. A median has 1.25 times a mean's error."""
        return 1.96 * 1.25 * self.noise * math.sqrt(1 / before + 1 / after)
