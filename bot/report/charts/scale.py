"""Axes that keep a small value visible beside a huge one."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

_LARGEST_CHANGE = 9.0  # beyond this a change is drawn at the edge, so that 20% stays visible beside a thousandfold
_CHANGE_KNEE = 0.1
_HEADROOM = 1.15  # keeps a change of a thousandth in a lone benchmark from filling its chart


@dataclass(frozen=True)
class AxisScale:
    """Linear around zero and logarithmic past `knee`, so it takes zeros and negatives too."""

    low: float
    high: float
    knee: float

    @classmethod
    def of_changes(cls, changes: Collection[float]) -> AxisScale:
        """Always shows zero and a little to each side, so that a quiet report looks quiet."""
        return cls(-_reach([-change for change in changes], 0.05), _reach(changes, 0.1), _CHANGE_KNEE)

    @classmethod
    def of_values(cls, values: Collection[float]) -> AxisScale:
        sizes = [abs(value) for value in values if value] or [1.0]
        low = min(min(values) * _HEADROOM, min(values) / _HEADROOM)
        high = max(max(values) * _HEADROOM, max(values) / _HEADROOM)
        knee = max(min(sizes) / 2, max(sizes) * 1e-15, sys.float_info.min)
        return cls(max(low, -sys.float_info.max), min(high, sys.float_info.max), knee)

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def at(self, value: float) -> float:
        """From 0 at the low end to 1 at the high end."""
        low, high = self._ends
        if low == high:
            return 0.5
        return min(max((math.asinh(value / self.knee) - low) / (high - low), 0.0), 1.0)

    @cached_property
    def _ends(self) -> tuple[float, float]:
        return math.asinh(self.low / self.knee), math.asinh(self.high / self.knee)

    def ticks(self, gap: float, *, binary: bool = False) -> list[float]:
        """The roundest values that stand at least `gap` of the axis apart."""
        ticks: list[float] = []
        for value in self._round_values(binary):
            if self.holds(value) and all(abs(self.at(value) - self.at(tick)) >= gap for tick in ticks):
                ticks.append(value)
        return sorted(ticks if len(ticks) > 1 else {self.low, self.high})

    def _round_values(self, binary: bool) -> Iterator[float]:
        base, digits = (2.0, [1]) if binary else (10.0, [1, 5, 2])
        first = math.floor(math.log(self.knee, base))
        last = min(math.floor(math.log(max(-self.low, self.high, self.knee), base) + 1e-9), 300)
        yield 0.0
        for digit in digits:
            for power in range(last, first - 2, -1):
                yield digit * base**power
                yield -digit * base**power


def _reach(changes: Iterable[float], least: float) -> float:
    """The end of an axis. Changes beyond the scale get an extra margin, which sets them apart from the others."""
    found = [least, *changes]
    largest = max(change for change in found if change <= _LARGEST_CHANGE)
    return largest if largest == max(found) else min(1.9 * largest, 1.1 * _LARGEST_CHANGE)
