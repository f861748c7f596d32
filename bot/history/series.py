"""One benchmark along a branch: how far it has risen, and whether it has come back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bot.analysis.benchmark_rules import Subject
from bot.analysis.result import Alert
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Positions
from bot.history.drift import Span
from bot.model import Samples
from bot.model.run import Kind, Range

OUTSIDE = -1  # the position of a run that the history no longer has
CLEAR = 1.5  # in margins of the 95% range, which makes three standard errors


@dataclass(frozen=True)
class Rise:
    """A change for the worse, on the benchmark's Scale."""

    size: float
    margin: float  # half of its 95% range


@dataclass(frozen=True, eq=False)
class Series(ABC):
    """Arrays have one entry for each run that measured the benchmark. An alert's positions count all runs."""

    suite: str
    subject: Subject
    scale: Scale
    commits: Sequence[str]  # of all runs
    runs: Positions

    @abstractmethod
    def whole_rise(self, earlier: Alert, latest: Alert) -> Alert:
        """`latest`, but counted from the level before `earlier`."""

    @abstractmethod
    def has_recovered(self, alert: Alert, streak: int) -> bool:
        """Whether the benchmark is back at its level from before the alert. A partial recovery doesn't count."""

    @abstractmethod
    def _left_of(self, alert: Alert, streak: int) -> Rise | None:
        """How far it now stands above its level from before the alert, if that is known."""

    def level_before(self, alert: Alert) -> float:
        """The level before the alert, as today's chart shows it."""
        return alert.before

    def partly_back(self, alert: Alert, shown: Alert, streak: int) -> Alert | None:
        """The alert with what is left of it, if that is clearly less than what `shown` says."""
        left, said = self._left_of(alert, streak), self.rise_of(shown)
        least = self.least(np.array([self._forward(alert.before)]))[0]
        if left and left.size >= least and said.size - left.size > max(least, CLEAR * left.margin):
            return self._sized(alert, alert.before, left)
        return None

    def is_paired(self, alert: Alert) -> bool:
        """Whether paired runs measured the alert's own commits."""
        return False

    def alert(self, kind: Kind, span: Span, before: float, rise: Rise) -> Alert:
        """`before` is in the benchmark's unit."""
        first, last, confirmed = self.runs[[span.first, span.last, span.confirmed]].tolist()
        subject = self.subject
        unsized = Alert(*subject.key, subject.unit, subject.better, first, confirmed, 0, 0, None, self.suite)
        return self._sized(replace(unsized, kind=kind, until=last), before, rise)

    def least(self, levels: Samples) -> Samples:
        """The smallest rise from each level that counts."""
        values = self.scale.back(levels)
        difference = np.maximum(self.subject.min_change * np.abs(values), self.subject.min_difference)
        return np.maximum(self.scale.forward(values + self.subject.sign * difference) - levels, 1e-9)

    def rise_of(self, alert: Alert) -> Rise:
        before, after = self._forward(alert.before), self._forward(alert.after)
        if not alert.change:
            return Rise(after - before, 0)
        low, high = (self._forward(alert.before * (1 + end)) for end in (alert.change.low, alert.change.high))
        return Rise(after - before, abs(high - low) / 2)

    def _sized(self, alert: Alert, before: float, rise: Rise) -> Alert:
        ends = self._forward(before) + rise.size + np.array([0, -rise.margin, rise.margin])
        after, *bounds = self.scale.back(ends).tolist()
        change = Range(after / before - 1, *sorted(end / before - 1 for end in bounds)) if before > 0 else None
        return replace(alert, before=before, after=after, change=change)

    def _is_back(self, alert: Alert, remaining: Rise) -> bool:
        least = self.least(np.array([self._forward(alert.before)]))[0]
        return bool(remaining.size < min(max(least, remaining.margin), self.rise_of(alert).size / 2))

    def _forward(self, value: float) -> float:
        return float(self.scale.forward(np.array([value]))[0])

    def _after(self, position: int) -> int:
        """Where in the arrays the runs after `position` begin."""
        return int(np.searchsorted(self.runs, position, side="right"))
