"""Axes that keep a small value visible beside a huge one."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

# A change beyond these is drawn at the edge, so that 20% stays visible beside a thousandfold slowdown.
LARGEST_CHANGE = 10.0
# The change axis is nearly linear up to here, and logarithmic beyond.
CHANGE_KNEE = 0.1


@dataclass(frozen=True)
class Scale:
    """Linear around zero and logarithmic past `knee`, so it takes zeros and negatives too."""

    low: float
    high: float
    knee: float

    @classmethod
    def of_changes(cls, changes: Iterable[float]) -> Scale:
        """Always shows zero and a little to each side, so that a quiet report looks quiet."""
        found = [-0.05, 0.1, *changes]
        return cls(max(min(found), -LARGEST_CHANGE), min(max(found), LARGEST_CHANGE), CHANGE_KNEE)

    @classmethod
    def of_values(cls, values: Collection[float]) -> Scale:
        sizes = [abs(value) for value in values if value] or [1.0]
        return cls(min(values), max(values), max(min(sizes), max(sizes) * 1e-15))

    def at(self, value: float) -> float:
        """From 0 at the low end to 1 at the high end."""
        low, high = math.asinh(self.low / self.knee), math.asinh(self.high / self.knee)
        if low == high:
            return 0.5
        return min(max((math.asinh(value / self.knee) - low) / (high - low), 0.0), 1.0)

    def ticks(self, gap: float) -> list[float]:
        """The roundest values that stand at least `gap` of the axis apart."""
        first = max(math.floor(math.log10(self.knee)) - 1, -307)
        last = math.floor(math.log10(max(-self.low, self.high, self.knee)))
        rounds = (
            sign * digit * 10.0**power
            for digit in (1, 5, 2)
            for power in range(last, first - 1, -1)
            for sign in (1, -1)
        )
        ticks: list[float] = []
        for value in (0.0, *rounds):
            if self.low <= value <= self.high and all(abs(self.at(value) - self.at(tick)) >= gap for tick in ticks):
                ticks.append(value)
        return sorted(ticks if len(ticks) > 1 else {self.low, self.high})
