"""The designs that measure their noise in the comparison itself: from its rounds, processes or jobs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bot.analysis.estimate import FOUR_IN_FIVE, RANGE_TAIL, Budget, Estimate, chances, fading, suspicious, symmetric
from bot.analysis.stats import nan_arrays, student_t
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Mask, Positions
from bot.analysis.stats.welch_bootstrap import Pool
from bot.model import Samples

SPENT = 0.8  # of the budget, since the test of a trimmed mean is only approximate
FEWEST_TO_TRIM = 8
BUSY = 0.2  # scatter of this size comes from other work on the machine, which also shifts whole processes
FEWEST_TO_POOL = 9  # benchmarks


@dataclass(frozen=True)
class Mean:
    """The mean of independent values. One entry a benchmark in each array."""

    value: Samples
    variance: Samples  # of the mean; zero for a single value
    df: Samples
    size: Samples


def trimmed(size: Positions) -> Positions:
    """How many of `size` values are left out at each end."""
    return np.where(size >= FEWEST_TO_TRIM, size // 5, 0)


def trimmed_mean(values: Samples, may_trim: Mask) -> Mean:
    """A few disturbed values cost little, and the variance still allows for them (Yuen, 1974)."""
    ordered, size = np.sort(values, axis=0), nan_arrays.count(values)
    cut = trimmed(size) * may_trim
    kept = size - 2 * cut
    low, high = nan_arrays.ranked(ordered, cut), nan_arrays.ranked(ordered, np.maximum(size - 1 - cut, 0))
    drawn_in = np.clip(ordered, low, high) - low  # less `low`, so that equal values have no variance at all
    value = low + (nan_arrays.total(drawn_in) - cut * (high - low)) / kept
    variance = nan_arrays.total((drawn_in - nan_arrays.mean(drawn_in)) ** 2) / np.maximum(kept * (kept - 1), 1)
    return Mean(value, variance, kept - 1.0, size.astype(float))


def trimmed_means(columns: Sequence[Samples], scale: Scale, may_trim: Mask) -> Mean:
    """The same for columns of any lengths, which are not on the scale yet."""
    figures = np.empty((4, len(columns)))
    for positions, batch in nan_arrays.batches(columns):
        mean = trimmed_mean(scale[positions].forward(batch), may_trim[positions])
        figures[:, positions] = mean.value, mean.variance, mean.df, mean.size
    return Mean(*figures)


def paired(reference: Samples, ratios: Mean, timed: Mask, budget: Budget, *, sequential: bool = False) -> Estimate:
    df = ratios.df
    variance = ratios.variance + (0.02 / ratios.size) ** 2 * timed  # a coarse clock can make a few rounds agree exactly
    if not sequential:
        variance, df = _pooled(variance, df, timed)
    t = _critical(budget, df)
    if sequential:
        t[0] = student_t.critical_at_any_time(RANGE_TAIL, df, ratios.size)
        t[1] = student_t.critical_at_any_time(float(budget.benchmark), df, ratios.size)
    return symmetric(reference, ratios.value, t * np.sqrt(variance), np.sqrt(ratios.variance * ratios.size))


def unpaired(
    reference: Samples, base: Mean, head: Mean, guess: Samples, allowance: Samples, timed: Mask, budget: Budget
) -> Estimate:
    """Welch's test. While there are few values, the `guess` of each shift's error and the `allowance` stand in."""
    measured = base.df + head.df
    # A side with a single value is taken to be as noisy as the other.
    before = np.where(base.df > 0, base.variance, head.variance * head.size)
    after = np.where(head.df > 0, head.variance, base.variance * base.size)
    df = (before + after) ** 2 / (before**2 / base.df + after**2 / head.df)
    variance, df = _pooled(before + after, np.where(df > 0, df, measured), timed)
    spread = np.sqrt(before * base.size + after * head.size)
    drift = _busy(spread) / 4 * timed  # one side ran after the other, so more processes don't average it away
    error = np.sqrt(variance + drift**2 + (guess * fading(measured)) ** 2)
    df = np.where(measured < 4, 10 - 2 * measured, np.maximum(df, 2))
    own = _critical(budget, df) * error

    # A slow machine slows all benchmarks at once, so the allowance hardly needs to grow with their number.
    alarm = np.clip(budget.benchmark, budget.report / 20, budget.report / 5)
    assumed = allowance * np.sqrt(1 / base.size + 1 / head.size) * fading(measured)
    shared = student_t.critical(chances(alarm, suspicious(budget.report)), student_t.NORMAL) * assumed
    noise = np.where(measured > 1, spread / np.sqrt(2), np.nan)
    return symmetric(reference, head.value - base.value, np.maximum(own, shared), noise)


def _critical(budget: Budget, df: Samples) -> Samples:
    """The four reaches of `symmetric`, in standard errors."""
    t = student_t.critical(chances(SPENT * budget.benchmark, suspicious(budget.benchmark)), df)
    t[3] = np.hypot(t[3], FOUR_IN_FIVE * t[1] / np.sqrt(df))  # the next measurement will have a bar of its own
    return t


def guess_error(base: Pool, head: Pool, scale: Scale, timed: Mask) -> Samples:
    """What one process a side reveals about the error of its shift."""
    before, after = scale.relative(base.scatter, base.median), scale.relative(head.scatter, head.median)
    of_medians = 1.25 * np.sqrt(before**2 / base.size + after**2 / head.size)
    if not timed.any():
        return of_medians
    scatter = np.hypot(before, after)
    busy = _busy(np.hypot(scatter / 2, scatter[timed].mean()))
    shifts = scale.forward(head.median) - scale.forward(base.median)
    guess: Samples = np.hypot(np.maximum(of_medians, _disagreement(shifts[timed]) * timed), busy * timed)
    return guess


def _busy(scatter: Samples) -> Samples:
    """Slight scatter is jitter, and says little about the next process."""
    return scatter * np.minimum(scatter / BUSY, 1)


def _disagreement(shifts: Samples) -> float:
    """The standard deviation of the shifts, as far as real changes can't account for it."""
    if len(shifts) < FEWEST_TO_POOL:
        return 0.0
    ordered, third = np.sort(shifts), (len(shifts) - 1) // 3
    of_closest_third = (ordered[third:] - ordered[:-third]).min() / 0.7
    # Slowdowns don't scatter the best third. If improvements do, some other third still agrees.
    of_best_third = (ordered[third] - ordered[third // 4]) / 0.95
    return float(np.clip(of_best_third, of_closest_third, 3 * of_closest_third))


def _pooled(variance: Samples, df: Samples, timed: Mask) -> tuple[Samples, Samples]:
    """Where benchmarks are about equally noisy, each one's noise is better known than it seems (Smyth, 2004)."""
    alike = timed & (variance > 0) & (df > 0)
    if alike.sum() < FEWEST_TO_POOL:
        return variance, df
    own_df = df[alike]
    logs = np.log(variance[alike]) + 1 / own_df  # the logarithm of a sample variance is too low by about that
    real_spread = logs.var(ddof=1) - np.mean(2 / own_df + 2 / own_df**2)
    lent = 4 / max(real_spread, 0.5)  # twice what normal errors warrant, since heavy tails inflate the spread
    blend = (df * variance + lent * np.exp(logs.mean())) / (df + lent)
    return np.where(alike, np.maximum(variance / 2, blend), variance), df + lent * alike
