"""The level that a benchmark's recent runs stand at, and its noise from run to run."""

from dataclasses import dataclass

import numpy as np

from bot.analysis.forecast import weights
from bot.analysis.stats import nan_arrays
from bot.analysis.stats.nan_arrays import Positions
from bot.model import Samples

RECENT = 8  # runs that a level is taken from; a power of two
DISCOUNT = 0.8  # the weight of a run in the level, against that of the run after it
MEAN_MOVE = 1.128  # of two normal values, in standard deviations: the d2 of control charts
STEP = 4  # standard deviations from the level, which two runs in a row seldom reach by chance
GAP = 2  # allowances between the earlier runs and the later ones, while the noise is not known


@dataclass(frozen=True)
class Smoothed:
    """A series, and what its earlier runs say about each run. One value for each run and benchmark."""

    value: Samples
    previous: Samples  # the value of the run before
    level: Samples  # the value to expect
    noise: Samples  # the standard deviation from run to run

    def __getitem__(self, cells: tuple[Positions, Positions] | tuple[slice, slice]) -> "Smoothed":
        return Smoothed(*(table[cells] for table in vars(self).values()))


def smoothed(values: Samples) -> Smoothed:
    return Smoothed(values, *nan_arrays.by_blocks(_expected, values))


def _expected(values: Samples) -> tuple[Samples, Samples, Samples]:
    """For each run, the previous value, the level and the noise."""
    # Each benchmark's values without holes, under RECENT empty rows. A run's recent ones start at its cell of `cells`.
    padded = np.vstack([np.full((RECENT, values.shape[1]), np.nan), nan_arrays.packed(values)[0][:-1]])
    cells = weights.earlier_count(values) * values.shape[1] + np.arange(values.shape[1])
    previous = padded[RECENT - 1 :].take(cells)
    moves = np.abs(values - previous)
    limit = weights.OUTLIER * weights.typical_size(moves)
    noise = weights.earlier_mean(np.where(moves > limit, limit, moves)) / MEAN_MOVE
    level, span = (each.take(cells) for each in _moving_mean(padded))
    # Few values are outliers, so the slower way is taken only where there may be one, or where values are lacking.
    odd = np.flatnonzero(~(span <= limit) & (previous == previous))
    recent = padded.take(cells.take(odd) + values.shape[1] * np.arange(RECENT)[:, None])
    level.put(odd, _mean_without_outliers(recent, limit.take(odd)))
    return previous, level, noise


def _shares() -> Samples:
    """The weights of the recent runs, oldest first."""
    return DISCOUNT ** np.arange(RECENT, dtype=float)[::-1]


def _moving_mean(table: Samples) -> tuple[Samples, Samples]:
    """The weighted mean of each RECENT rows in a row, and how far apart their values lie."""
    total = low = high = table
    for half in 2 ** np.arange(int(np.log2(RECENT))):
        total = total[:-half] * DISCOUNT**half + total[half:]
        low, high = np.minimum(low[:-half], low[half:]), np.maximum(high[:-half], high[half:])
    # Rounding must not move a count that repeats.
    return np.minimum(np.maximum(total / _shares().sum(), low), high), high - low


def _mean_without_outliers(recent: Samples, limit: Samples) -> Samples:
    """The weighted mean of RECENT rows, without the values further than `limit` from their median."""
    median = nan_arrays.median(recent)
    distances = recent - median
    is_near = np.abs(distances) <= limit
    level: Samples = median + nan_arrays.filled(_shares() @ np.where(is_near, distances, 0) / (_shares() @ is_near))
    return level


def follow_steps(plain: Smoothed, adjusted: Smoothed, allowance: Samples, earlier: Positions) -> None:
    """Where a step is among the recent runs, set the level from the runs since then.

    Otherwise a speed-up would be taken for outliers, and a change that undoes it would be compared with the old level.
    Both series follow a step in either, since what lies between their shifts is attributed to the machine.
    """
    since = np.minimum(*(_runs_since_step(series, plain, allowance, earlier) for series in (plain, adjusted)))
    cells = _, columns = np.nonzero(since < RECENT)
    ages = np.arange(RECENT, 0, -1)[:, None]
    for series in plain, adjusted:
        recent = nan_arrays.packed(series.value)[0][np.maximum(earlier[cells] - ages, 0), columns]
        limit = weights.OUTLIER * np.hypot(series.noise[cells], allowance[cells])
        series.level[cells] = _mean_without_outliers(np.where(ages <= since[cells], recent, np.nan), limit)


def _runs_since_step(series: Smoothed, plain: Smoothed, allowance: Samples, earlier: Positions) -> Positions:
    """For each cell, how many of the runs before it followed the latest step. RECENT where that is longer ago.

    A step is two runs in a row that lie far to one side of the level. It lasts until a run is halfway back. The plain
    series must show it too, since an unusual machine can leave a step in the adjusted one. `earlier` counts the runs
    before each cell that have the benchmark.
    """
    far = STEP * np.hypot(series.noise, allowance)
    cells = _, columns = np.nonzero(np.abs(series.value - series.level) > far)
    starts = earlier[cells]

    def from_level(each: Smoothed) -> Samples:
        """Rows for the run before each start, for the start, and for the runs after it."""
        packed = np.vstack([nan_arrays.packed(each.value)[0], np.full((RECENT, far.shape[1]), np.nan)])
        distances: Samples = packed[starts + np.arange(-1, RECENT - 1)[:, None], columns] - each.level[cells]
        return distances

    own = from_level(series)
    before, first, second = own[:3]
    size = np.where(np.abs(first) < np.abs(second), first, second)
    lasts = np.logical_and.accumulate(np.minimum(own / size, from_level(plain) / size)[1:] > 1 / 2)
    ages, found = np.nonzero(lasts[1:] & (np.abs(size) > far[cells]) & (before / first < 1 / 2))
    since = np.full((len(far) + RECENT, far.shape[1]), RECENT)
    np.minimum.at(since, (starts[found] + ages + 2, columns[found]), ages + 2)
    return np.take_along_axis(since, earlier, axis=0)


def on_one_level(levels: Samples, allowance: Samples) -> Samples:
    """A history too short to show its noise, without the runs from before a speed-up.

    If only one run has shown the speed-up so far, it may have been lucky, and is the one to be left out.
    """
    best_before = np.fmin.accumulate(levels)[:-1]
    worst_after = np.fmax.accumulate(levels[::-1])[::-1][1:]
    is_before = np.zeros(levels.shape, bool)
    is_before[:-1] = np.logical_or.accumulate((best_before - worst_after > GAP * allowance)[::-1])[::-1]
    before, after = np.where(is_before, levels, np.nan), np.where(is_before, np.nan, levels)
    return np.where(is_before.any(axis=0) & (nan_arrays.count(after) < 2), before, after)
