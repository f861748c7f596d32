"""Trimmed means of independent values, and their variances."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bot.analysis.stats import nan_arrays
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Mask, Positions
from bot.model import Samples

TRIM = 20  # percent of the values at each end, the usual choice (Wilcox, 2012)
FEWEST_TO_TRIM = 8  # with fewer, too few degrees of freedom would be left
FEWEST_TO_POOL = 9  # benchmarks
MOST_PRIOR_DF = 8  # degrees of freedom that the other benchmarks can add to one benchmark's variance


@dataclass(frozen=True)
class Mean:
    """The mean of independent values. One entry a benchmark in each array."""

    value: Samples
    variance: Samples  # of the mean; zero for a single value
    df: Samples
    size: Samples

    def where(self, keep: Mask, other: "Mean") -> "Mean":
        return Mean(**{name: np.where(keep, mine, vars(other)[name]) for name, mine in vars(self).items()})


def trimmed(size: Positions, percent: int | Positions = TRIM) -> Positions:
    """How many of `size` values are left out at each end."""
    return np.where(size >= FEWEST_TO_TRIM, size * percent // 100, 0)


def trimmed_mean(values: Samples, percent: Positions) -> Mean:
    """A few disturbed values cost little, and the variance still allows for them (Yuen, 1974)."""
    ordered, size = np.sort(values, axis=0), nan_arrays.count(values)
    cut = trimmed(size, percent)
    kept = size - 2 * cut
    low, high = nan_arrays.ranked(ordered, cut), nan_arrays.ranked(ordered, np.maximum(size - 1 - cut, 0))
    winsorised = np.clip(ordered, low, high) - low  # minus `low`, so that equal values have no variance at all
    value = low + (nan_arrays.total(winsorised) - cut * (high - low)) / kept
    variance = nan_arrays.total((winsorised - nan_arrays.mean(winsorised)) ** 2) / np.maximum(kept * (kept - 1), 1)
    return Mean(value, variance, kept - 1.0, size.astype(float))


def trimmed_means(columns: Sequence[Samples], scale: Scale, percent: Positions) -> Mean:
    """The same for columns of any lengths, which are not on the scale yet."""
    figures = np.empty((4, len(columns)))
    for positions, batch in nan_arrays.batches(columns):
        mean = trimmed_mean(scale[positions].forward(batch), percent[positions])
        figures[:, positions] = mean.value, mean.variance, mean.df, mean.size
    return Mean(*figures)


def moderated(mean: Mean, timed: Mask) -> Mean:
    """Where benchmarks are about equally noisy, each one's variance is better known than it seems (Smyth, 2004)."""
    alike = timed & (mean.variance > 0) & (mean.df > 0)
    if alike.sum() < FEWEST_TO_POOL:
        return mean
    own_df, of_one = mean.df[alike], mean.variance * mean.size  # benchmarks may have different numbers of values
    logs = np.log(of_one[alike]) + 1 / own_df  # the logarithm of a sample variance is too low by about that
    real_spread = logs.var(ddof=1) - np.mean(2 / own_df + 2 / own_df**2)
    # Twice what normal errors warrant, since heavy tails inflate the spread.
    prior_df = 4 / max(real_spread, 4 / MOST_PRIOR_DF)
    blend = (mean.df * of_one + prior_df * np.exp(logs.mean())) / (mean.df + prior_df)
    variance = np.where(alike, np.maximum(of_one / 2, blend) / mean.size, mean.variance)
    return replace(mean, variance=variance, df=mean.df + prior_df * alike)
