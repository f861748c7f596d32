"""The axis of every chart: where a value lies on it, and what its labels say."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bot.model import Samples
from bot.report.words import figures

HUGE = 1e300  # the distance between two larger numbers can overflow
QUIET = 0.06  # of a level: the least span in which a quiet benchmark looks quiet
_PREFIXES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1.0, ""))
_LONGEST_UNIT = 3  # that a label has room for; the caption names any other
_LARGEST_CHANGE = 9.0  # beyond this a change is drawn at the edge, so that 20% stays visible beside a thousandfold
_CHANGE_KNEE = 0.1
_HEADROOM = 1.15  # so that a tiny change in a single benchmark doesn't fill the whole chart


@dataclass(frozen=True)
class Axis:
    """Linear, or logarithmic past `knee`. That keeps a small value visible beside a huge one, and takes zeros too."""

    low: float
    high: float
    knee: float | None = None
    whole: bool = False  # no value lies between two whole numbers, so no tick does

    @classmethod
    def of_changes(cls, changes: Collection[float]) -> Axis:
        """Always shows zero and a little to each side, so that a quiet report looks quiet."""
        return cls(-_reach([-change for change in changes], 0.05), _reach(changes, 0.1), _CHANGE_KNEE)

    @classmethod
    def of_values(cls, values: Collection[float]) -> Axis:
        sizes = [abs(value) for value in values if value] or [1.0]
        low = min(min(values) * _HEADROOM, min(values) / _HEADROOM)
        high = max(max(values) * _HEADROOM, max(values) / _HEADROOM)
        knee = max(min(sizes) / 2, max(sizes) * 1e-15, sys.float_info.min)
        return cls(max(low, -sys.float_info.max), min(high, sys.float_info.max), knee)

    @classmethod
    def around(cls, low: float, high: float, least_share: float, *, whole: bool = False) -> Axis:
        """With a margin at each end, and a span of at least that share of the level."""
        size = max(-low, high)
        span = max(high - low, least_share * size)
        if span <= max(size * 1e-12, 1 / HUGE):
            span = max(size * QUIET, 1 / HUGE) if size else 1
        middle = low / 2 + high / 2
        bottom = middle - 0.58 * span
        return cls(max(bottom, -0.03 * span) if low >= 0 else bottom, middle + 0.58 * span, whole=whole)

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def at(self, value: float) -> float:
        """From 0 at the low end to 1 at the high end."""
        low, high = self._ends
        return min(max((self._stretched(value) - low) / (high - low), 0.0), 1.0) if low != high else 0.5

    def places(self, values: Samples) -> Samples:
        """`at` for many values."""
        low, high = self._ends
        inside = np.clip(values, self.low, self.high)
        stretched = np.arcsinh(inside / self.knee) if self.knee else inside / 2
        return (stretched - low) / (high - low) if low != high else np.full(values.shape, 0.5)

    def _stretched(self, value: float) -> float:
        return math.asinh(value / self.knee) if self.knee else value / 2  # halved, so that no distance is infinite

    @cached_property
    def _ends(self) -> tuple[float, float]:
        return self._stretched(self.low), self._stretched(self.high)

    def ticks(self, unit: str | None, gap: float) -> list[tuple[str, float]]:
        """The labels and places of the roundest values that stand `gap` apart. Without a unit, they are changes."""
        if not self.knee:
            return self._even_ticks(unit or "", gap)
        values: list[float] = []
        for value in self._round_values(self.knee, binary=unit in figures.BINARY):
            if self.holds(value) and all(abs(self.at(value) - self.at(other)) >= gap for other in values):
                values.append(value)
        chosen = sorted(values if len(values) > 1 else {self.low, self.high})
        return [(_signed(value) if unit is None else _short(value, unit), self.at(value)) for value in chosen]

    def end_labels(self, unit: str) -> tuple[str, str]:
        """For a small chart whose ends are measured values. They have the digits that it takes to tell them apart."""
        unit = unit if has_room(unit) else ""
        for write in figures.amount, figures.exact_amount:
            low, high = write(self.low, unit), write(self.high, unit)
            if low != high or self.low == self.high:
                return low, high
        return f"{self.low:.12g} {unit}".rstrip(), f"{self.high:.12g} {unit}".rstrip()

    def _even_ticks(self, unit: str, gap: float) -> list[tuple[str, float]]:
        rough = max((self.high - self.low) * gap, self.whole)
        factor, name = _scale(max(-self.low, self.high), unit)
        if factor > 1 and rough < factor / 1000:  # 2,734,567 B is plainer than 2.607886 MiB
            factor, name = _scale(1, unit)
        power = math.floor(math.log10(rough / factor))
        step = next(digit * 10.0**power for digit in (1, 2, 5, 10) if digit * 10.0**power >= rough / factor)
        decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
        style = f",.{decimals}f" if decimals < 9 and max(-self.low, self.high) / factor < 1e15 else ".6g"
        counts = range(math.ceil(self.low / factor / step), math.floor(self.high / factor / step) + 1)
        return [(f"{count * step:{style}} {name}".rstrip(), self.at(count * step * factor)) for count in counts]

    def _round_values(self, knee: float, *, binary: bool) -> Iterator[float]:
        base, digits = (2.0, [1]) if binary else (10.0, [1, 5, 2])
        first = math.floor(math.log(knee, base))
        last = min(math.floor(math.log(max(-self.low, self.high, knee), base) + 1e-9), 300)
        yield 0.0
        for digit in digits:
            for power in range(last, first - 2, -1):
                yield digit * base**power
                yield -digit * base**power


def has_room(unit: str) -> bool:
    """Whether labels name the unit. If not, the chart's caption must."""
    return unit == "unitless" or (len(unit) <= _LONGEST_UNIT and unit.isascii())


def _scale(size: float, unit: str) -> tuple[float, str]:
    """What to divide by, and the words that follow the number."""
    if unit == "s" or unit in figures.BINARY:
        return figures.scale_of(size, unit)
    factor, prefix = next((each for each in _PREFIXES if size >= each[0]), _PREFIXES[-1])
    return factor, f"{prefix} {figures.scale_of(1, unit)[1] if has_room(unit) else ''}".strip()


def _short(value: float, unit: str) -> str:
    factor, name = _scale(abs(value), unit if unit == "s" or unit in figures.BINARY else "")
    return f"{figures.number(value / factor)} {name}".rstrip()


def _signed(share: float) -> str:
    return ("+" if share > 0 else "−" if share < 0 else "") + figures.percent(share)


def _reach(changes: Iterable[float], least: float) -> float:
    """The end of an axis. Changes beyond the scale get an extra margin, which sets them apart from the others."""
    found = [least, *changes]
    largest = max(change for change in found if change <= _LARGEST_CHANGE)
    return largest if largest == max(found) else min(1.9 * largest, 1.1 * _LARGEST_CHANGE)
