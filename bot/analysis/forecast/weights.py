"""Averages over the earlier runs. Each row of a result depends only on the rows above it."""

import numpy as np

from bot.analysis.stats import nan_arrays
from bot.analysis.stats.nan_arrays import Mask, Positions
from bot.model import Samples

HALF_LIFE = 30  # runs, after which a run counts for half
MOST_RUNS = 20_000  # the weights would overflow soon after
LEAST_NOISE = 0.01  # even the quietest timing has a bad run now and then
OUTLIER = 8  # typical sizes; anything larger is a spike or a change of code


def earlier_count(table: Samples) -> Positions:
    present = nan_arrays.present(table)
    counts = np.zeros(present.shape, np.intp)
    np.cumsum(present[:-1], axis=0, dtype=np.intp, out=counts[1:])
    return np.broadcast_to(counts, table.shape)


def earlier_mean(table: Samples, ones: float = 0) -> Samples:
    """An exponentially weighted mean, which starts as if it had seen `ones` runs with the value 1."""
    weights = np.exp2(np.arange(len(table)) / HALF_LIFE)[:, None]
    present = nan_arrays.present(table)
    total, weight = _earlier_total(table * weights, present), _earlier_total(weights * present, present)
    mean: Samples = (total + ones * weights) / (weight + ones * weights) if ones else total / weight
    return mean


def _earlier_total(table: Samples, present: Mask) -> Samples:
    totals = np.zeros(table.shape)
    np.copyto(totals[1:], table[:-1], where=present[:-1])
    return np.cumsum(totals, axis=0, out=totals)


def typical_size(table: Samples) -> Samples:
    """The geometric mean of the earlier sizes, which spikes and steps hardly raise. NaN until there is one."""
    return np.exp(earlier_mean(np.log(np.abs(table) + LEAST_NOISE)))


def previous(table: Samples) -> Samples:
    """The nearest value above each cell, skipping holes."""
    rows = np.where(nan_arrays.present(table), np.arange(1, len(table) + 1)[:, None], 0)
    padded = np.vstack([np.full((1, table.shape[1]), np.nan), table])
    above = np.vstack([np.zeros_like(rows[:1]), np.maximum.accumulate(rows[:-1])])
    return nan_arrays.ranked(padded, above)
