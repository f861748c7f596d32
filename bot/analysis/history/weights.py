"""Averages over the earlier runs. Each row of a result depends only on the rows above it."""

import numpy as np

from bot.analysis.stats import nan_arrays
from bot.analysis.stats.nan_arrays import Positions
from bot.model import Samples

HALF_LIFE = 30  # runs, after which a run counts for half
MOST_RUNS = 20_000  # the weights would overflow soon after
LEAST_NOISE = 0.01  # even the quietest timing has the odd bad run
OUTLIER = 8  # typical sizes; anything larger is a spike or a change of code


def earlier_count(table: Samples) -> Positions:
    present = table == table
    counts = np.zeros(table.shape, np.intp)
    np.cumsum(present[:-1], axis=0, dtype=np.intp, out=counts[1:])
    return counts


def earlier_mean(table: Samples, ones: float = 0) -> Samples:
    """An exponentially weighted mean, which starts as if it had seen `ones` runs with the value 1."""
    weights = np.exp2(np.arange(len(table)) / HALF_LIFE)[:, None]
    present = table == table
    sums = np.zeros(table.shape, complex)  # the real part adds up values and the other weights, in one pass
    sums.real[1:], sums.imag[1:] = np.where(present, table * weights, 0)[:-1], np.where(present, weights, 0)[:-1]
    np.cumsum(sums, axis=0, out=sums)
    mean: Samples = (sums.real + ones * weights) / (sums.imag + ones * weights) if ones else sums.real / sums.imag
    return mean


def typical_size(table: Samples) -> Samples:
    """The geometric mean of the earlier sizes, which spikes and steps hardly raise. NaN until there is one."""
    return np.exp(earlier_mean(np.log(np.abs(table) + LEAST_NOISE)))


def previous(table: Samples) -> Samples:
    """The nearest value above each cell, passing over holes."""
    rows = np.where(table == table, np.arange(1, len(table) + 1)[:, None], 0)
    padded = np.vstack([np.full((1, table.shape[1]), np.nan), table])
    above = np.vstack([np.zeros_like(rows[:1]), np.maximum.accumulate(rows[:-1])])
    return nan_arrays.ranked(padded, above)
