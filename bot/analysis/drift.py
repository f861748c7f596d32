"""Finds slow creep in plain results: a rise that is spread over many runs.

The Mann-Kendall test says whether a benchmark is rising. It uses only the order of the values, so spikes and
two-speed machines don't fool it. One step passes that test too, so a drift must also fit a ramp better than any step.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bot.analysis.stats import nan_arrays, student_t
from bot.analysis.stats.nan_arrays import Positions
from bot.model import Samples

WINDOWS = (10, 20, 40, 80)  # the numbers of latest runs that are tested; the longer ones find slower creep
SHORTEST = 4  # runs; a quicker rise is a step
BETWEEN_STEPS = 3  # standard deviations, for the test that leaves known steps out
EVIDENCE = 10  # twice the log of the likelihood ratio by which a shape must win: "very strong" (Kass and Raftery, 1995)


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
    levels, runs = nan_arrays.packed(table)
    bar = student_t.critical(chances / len(WINDOWS), student_t.NORMAL)[runs]
    longest = np.zeros(levels.shape, np.intp)
    as_later, as_earlier = np.zeros((2, *levels.shape))
    for lag in range(1, max(WINDOWS)):
        order = nan_arrays.filled(np.sign(levels[lag:] - levels[:-lag]))
        as_later[lag:] += order
        as_earlier[:-lag] += order
        if (window := lag + 1) in WINDOWS:
            # Kendall's score: a run adds its pairs when it enters the window, and takes them out when it leaves.
            score = np.cumsum(as_later, axis=0)
            score[window:] -= np.cumsum(as_earlier, axis=0)[:-window]
            size = np.minimum(np.arange(1, len(levels) + 1), window)[:, None]
            longest = np.where((score - 1 > bar * np.sqrt(_variance(size))) & (levels == levels), size, longest)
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
    start = 0  # a drift is looked for only after the one before it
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


class _Fit:
    """Least squares on the values from `start` to `end`. Each known step is allowed any size."""

    def __init__(self, values: Samples, start: int, end: int, steps: Sequence[Span]) -> None:
        self.start, self.end = start, end
        self._values, self._steps = values, steps
        self._runs = np.arange(start, end + 1)
        self._edges = np.array(sorted({0, *(step.first - start for step in steps if start < step.first <= end)}))
        padded = np.pad(values[start : end + 1], 1, mode="edge")
        self._smooth = self._centred(np.median([padded[:-2], padded[1:-1], padded[2:]], axis=0))  # without spikes
        self.ramp = self.best(np.arange(start + 1, end + 2 - SHORTEST), end)  # one that is still rising

    def _centred(self, rows: Samples) -> Samples:
        sizes = np.diff(self._edges, append=len(self._runs))
        centred: Samples = rows - np.repeat(np.add.reduceat(rows, self._edges, axis=-1) / sizes, sizes, axis=-1)
        return centred

    def best(self, firsts: Positions | int, lasts: Positions | int) -> _Ramp:
        """Of the ramps from each first to each last run, the one that fits best."""
        first, last = np.broadcast_arrays(np.atleast_1d(firsts), lasts)
        if not len(first):
            return _Ramp(self.end, self.end, 0, np.inf)
        shapes = self._centred(_shape(self._runs, first[:, None], last[:, None]))
        products = np.maximum(shapes @ self._smooth, 0)
        heights = nan_arrays.filled(products / (shapes**2).sum(axis=1))
        best = (heights * products).argmax()
        error = np.sum((self._smooth - heights[best] * shapes[best]) ** 2)
        return _Ramp(int(first[best]), int(last[best]), heights[best], max(error, np.finfo(float).eps))

    def rises_between_steps(self) -> bool:
        """A step alone passes the Mann-Kendall test. So with known steps, it is made again within each stretch."""
        stretches = np.split(self._values[self.start : self.end + 1], self._edges[1:])
        score = sum(np.tril(np.sign(each[:, None] - each)).sum() for each in stretches)
        variance = sum(_variance(len(each)) for each in stretches)
        return len(stretches) == 1 or bool(score > BETWEEN_STEPS * np.sqrt(variance))

    def is_gradual(self, least: Samples) -> bool:
        step = self.best(self._runs, self._runs)
        return bool(self.ramp.height >= least[self.ramp.first - 1]) and self._beats(self.ramp, step)

    def stands_out(self, step: Span, least: Samples) -> bool:
        """Whether a step is clearly more than the ramp that it lies on."""
        ramp = _Fit(self._values, self.start, self.end, [*self._steps, step]).ramp
        runs = np.arange(max(step.first - SHORTEST, 0), self.end + 1)
        rest = self._values[runs] - ramp.height * _shape(runs, ramp.first, ramp.last)
        jump = np.median(rest[runs >= step.first]) - np.median(rest[runs < step.first])
        return bool(jump >= least[step.first - 1]) and self._beats(ramp, self.ramp)

    def _beats(self, ramp: _Ramp, rival: _Ramp) -> bool:
        return bool(len(self._runs) * np.log(rival.error / ramp.error) > EVIDENCE)


def _shape(runs: Positions, first: Positions | int, last: Positions | int) -> Samples:
    return np.clip((runs - first + 1) / (last - first + 1), 0, 1)


def _has_ended(drift: _Fit, values: Samples, windows: Positions) -> bool:
    """Whether it has not been rising for a long time, or has plainly dropped most of the way back."""
    since = len(values) - 1 - drift.end
    if since >= WINDOWS[1] and not windows[-WINDOWS[1] :].any():
        return True
    peak = values[-SHORTEST - WINDOWS[0] : -SHORTEST]
    halfway = (np.median(values[drift.start : drift.ramp.first]) + np.median(peak)) / 2
    return since >= SHORTEST and bool(values[-SHORTEST:].max() < min(halfway, peak.min()))


def _span(drift: _Fit, values: Samples, steps: Sequence[Span]) -> Span:
    """Where the drift began and where it has got to, by all the values since it was confirmed too."""
    fit = _Fit(values, drift.start, len(values) - 1, steps)
    last = fit.best(drift.ramp.first, np.arange(drift.ramp.first + SHORTEST - 1, len(values))).last
    first = fit.best(np.arange(drift.start + 1, min(last + 2 - SHORTEST, drift.end + 1)), last).first
    return Span(first, last, drift.end)
