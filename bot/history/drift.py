"""Finds slow creep in plain results: a rise that is spread over many runs.

The Mann-Kendall test says whether a benchmark is rising. It uses only the order of the values, so spikes and
two-speed machines don't fool it. One step passes that test too, so a drift must also fit a ramp better than any step.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from bot.analysis.stats import nan_arrays, student_t
from bot.analysis.stats.nan_arrays import Positions
from bot.model import Samples

WINDOWS = (10, 20, 40, 80)  # the numbers of latest runs that are tested; the longer ones find slower creep
SHORTEST = 4  # runs; a quicker rise is a step
BETWEEN_STEPS = 3  # standard deviations, for the test that leaves known steps out
EVIDENCE = 10  # twice the log of the likelihood ratio by which a shape must win: "very strong" (Kass and Raftery, 1995)
_LATER = np.tri(max(WINDOWS), k=-1, dtype=bool)  # whether a row's run comes after a column's


@dataclass(frozen=True)
class Span:
    """Where a benchmark rose, as positions among its values."""

    first: int
    last: int
    confirmed: int


def rising(table: Samples, chances: Samples) -> Positions:
    """For each value that a benchmark has, the longest window up to it in which the benchmark is rising, or 0.

    `chances` has, for each run, the chance of a false finding that one benchmark gets for all its windows.
    """
    bars = student_t.critical(chances / len(WINDOWS), student_t.NORMAL)
    return np.hstack([_rising(table[:, part], bars) for part in nan_arrays.blocks(table)])


def _rising(table: Samples, bars: Samples) -> Positions:
    levels, runs = nan_arrays.packed(np.ascontiguousarray(table))
    bar, present = bars[runs], levels == levels
    longest = np.zeros(levels.shape, np.intp)
    as_later, as_earlier = np.zeros((2, *levels.shape), np.int8)  # a run has fewer than 128 pairs in a window
    for lag in range(1, max(WINDOWS)):
        if lag < len(levels):
            later, earlier = levels[lag:], levels[:-lag]
            order = (later > earlier).view(np.int8) - (later < earlier).view(np.int8)
            as_later[lag:] += order
            as_earlier[:-lag] += order
        if (window := lag + 1) in WINDOWS:
            # Kendall's score: a run adds its pairs when it enters the window, and takes them out when it leaves.
            gains = as_later.astype(np.int16)
            gains[window:] -= as_earlier[:-window]
            score = np.cumsum(gains, axis=0, dtype=np.int16)
            size = np.minimum(np.arange(1, len(levels) + 1), window)[:, None]
            longest = np.where((score - 1 > bar * np.sqrt(_variance(size))) & present, size, longest)
    return longest


def _variance(size: Positions | int) -> Samples:
    """Of Kendall's score, where nothing is rising."""
    return np.asarray(size * (size - 1) * (2 * size + 5) / 18)


def drifts(values: Samples, windows: Positions, steps: Sequence[Span], least: Samples) -> tuple[list[Span], list[Span]]:
    """One benchmark's drifts, and those of its `steps` that are not just a piece of a drift.

    `windows` is its column of `rising`, and `least` has the smallest rise from each value that counts.
    """
    confirmed_at = {step.confirmed: step for step in steps}
    found: list[Span] = []
    abrupt: list[Span] = []
    drift: _Fit | None = None  # the fit that confirmed the drift which is under way
    start = 0  # the search for a drift starts after the end of the previous one
    for now in range(len(values)):
        if step := confirmed_at.get(now):
            fit = _Fit(values, max(start, now + 1 - WINDOWS[-2]), now, abrupt)
            if fit.stands_out(step, least) if drift else not fit.is_gradual(least):
                abrupt.append(step)
            else:
                drift = drift or fit
        elif drift and _has_ended(drift, values[: now + 1], windows[: now + 1]):
            found.append(_span(drift, values[:now], abrupt))
            drift, start = None, now
        elif not drift and 0 < windows[now] <= now + 1 - start:
            fit = _Fit(values, now + 1 - windows[now], now, abrupt)
            drift = fit if fit.rises_between_steps() and fit.is_gradual(least) else None
    return [*found, _span(drift, values, abrupt)] if drift else found, abrupt


@dataclass(frozen=True)
class _Ramp:
    """Flat, then rising evenly from the first run to the last, then flat again. With one run, it is a step."""

    first: int
    last: int
    height: float
    error: float  # the sum of the squared residuals


class _Shapes:
    """The ramps from each first to each last of `size` runs. Each stretch between `edges` has a level of its own."""

    def __init__(self, size: int, edges: tuple[int, ...], firsts: Positions | int, lasts: Positions | int) -> None:
        self.first, self.last = np.broadcast_arrays(np.atleast_1d(firsts), lasts)
        self.rows = _centred(_shape(np.arange(size), self.first[:, None], self.last[:, None]), edges)
        self.squares = (self.rows**2).sum(axis=1)


# A benchmark that took a step is fitted anew at each later run, mostly with the same shapes.
@lru_cache(maxsize=64)
def _still_rising(size: int, edges: tuple[int, ...]) -> _Shapes:
    return _Shapes(size, edges, np.arange(1, size + 1 - SHORTEST), size - 1)


@lru_cache(maxsize=64)
def _steps(size: int, edges: tuple[int, ...]) -> _Shapes:
    return _Shapes(size, edges, np.arange(size), np.arange(size))


def _centred(rows: Samples, edges: tuple[int, ...]) -> Samples:
    sizes = [end - start for start, end in pairwise((*edges, rows.shape[-1]))]
    centred: Samples = rows - (np.add.reduceat(rows, edges, axis=-1) / sizes).repeat(sizes, axis=-1)
    return centred


class _Fit:
    """Least squares on the values from `start` to `end`. Each known step is allowed any size."""

    def __init__(self, values: Samples, start: int, end: int, steps: Sequence[Span]) -> None:
        self.start, self.end, self._size = start, end, end + 1 - start
        self._values, self._steps = values, steps
        self._edges = tuple(sorted({0, *(step.first - start for step in steps if start < step.first <= end)}))

    @cached_property
    def ramp(self) -> _Ramp:
        """The best one that is still rising."""
        return self._best(_still_rising(self._size, self._edges))

    @cached_property
    def _smooth(self) -> Samples:
        """Without spikes: each value is the median of itself and its neighbours."""
        values = self._values[self.start : self.end + 1].copy()
        low, high = np.minimum(values[:-2], values[2:]), np.maximum(values[:-2], values[2:])
        values[1:-1] = np.minimum(np.maximum(values[1:-1], low), high)
        return _centred(values, self._edges)

    def best(self, firsts: Positions | int, lasts: Positions | int) -> _Ramp:
        """Of the ramps from each first to each last run, the one that fits best."""
        return self._best(_Shapes(self._size, self._edges, firsts - self.start, lasts - self.start))

    def _best(self, shapes: _Shapes) -> _Ramp:
        if not len(shapes.rows):
            return _Ramp(self.end, self.end, 0, np.inf)
        products = np.maximum(shapes.rows @ self._smooth, 0)
        heights = nan_arrays.filled(products / shapes.squares)
        best = (heights * products).argmax()
        error = ((self._smooth - heights[best] * shapes.rows[best]) ** 2).sum()
        first, last = self.start + int(shapes.first[best]), self.start + int(shapes.last[best])
        return _Ramp(first, last, heights[best], max(error, sys.float_info.epsilon))

    def rises_between_steps(self) -> bool:
        """A step alone passes the Mann-Kendall test. So with known steps, it is made again within each stretch."""
        if len(self._edges) == 1:
            return True
        score = variance = 0.0
        for start, end in pairwise((*self._edges, self._size)):
            values, is_later = self._values[self.start + start : self.start + end], _LATER[: end - start, : end - start]
            higher = values[:, None] > values
            score += np.count_nonzero(higher & is_later) - np.count_nonzero(higher.T & is_later)
            variance += float(_variance(end - start))
        return score > BETWEEN_STEPS * math.sqrt(variance)

    def is_gradual(self, least: Samples) -> bool:
        is_large = bool(self.ramp.height >= least[self.ramp.first - 1])
        return is_large and self._beats(self.ramp, self._best(_steps(self._size, self._edges)))

    def stands_out(self, step: Span, least: Samples) -> bool:
        """Whether a step is clearly more than the ramp that it lies on."""
        ramp = _Fit(self._values, self.start, self.end, [*self._steps, step]).ramp
        runs = np.arange(max(step.first - SHORTEST, 0), self.end + 1)
        rest = self._values[runs] - ramp.height * _shape(runs, ramp.first, ramp.last)
        jump = np.median(rest[runs >= step.first]) - np.median(rest[runs < step.first])
        return bool(jump >= least[step.first - 1]) and self._beats(ramp, self.ramp)

    def _beats(self, ramp: _Ramp, rival: _Ramp) -> bool:
        return bool(self._size * np.log(rival.error / ramp.error) > EVIDENCE)


def _shape(runs: Positions, first: Positions | int, last: Positions | int) -> Samples:
    return np.clip((runs - first + 1) / (last - first + 1), 0, 1)


def _has_ended(drift: _Fit, values: Samples, windows: Positions) -> bool:
    """Whether it has not been rising for a long time, or has plainly dropped most of the way back."""
    since = len(values) - 1 - drift.end
    if since >= WINDOWS[1] and not windows[-WINDOWS[1] :].any():
        return True
    peak, latest = values[-SHORTEST - WINDOWS[0] : -SHORTEST], values[-SHORTEST:].max()
    if since < SHORTEST or latest >= peak.min():
        return False
    return bool(latest < (np.median(values[drift.start : drift.ramp.first]) + np.median(peak)) / 2)


def _span(drift: _Fit, values: Samples, steps: Sequence[Span]) -> Span:
    """Where the drift began and where it has got to, by all the values since it was confirmed too."""
    fit = _Fit(values, drift.start, len(values) - 1, steps)
    last = fit.best(drift.ramp.first, np.arange(drift.ramp.first + SHORTEST - 1, len(values))).last
    first = fit.best(np.arange(drift.start + 1, min(last + 2 - SHORTEST, drift.end + 1)), last).first
    return Span(first, last, drift.end)
