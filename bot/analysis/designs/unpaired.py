"""Welch's test on processes, or on jobs without a history. While there are few, assumed noise is added."""

from dataclasses import replace

import numpy as np

from bot.analysis.estimate import Budget, Estimate, allowance_weight, chances, reaches_in_errors, suspicious, symmetric
from bot.analysis.stats import means, student_t
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.means import Mean
from bot.analysis.stats.nan_arrays import Mask
from bot.analysis.stats.welch_bootstrap import Pool
from bot.model import Samples

BUSY = 0.2  # relative scatter of this size comes from other work on the machine, which also shifts whole processes
DRIFT = 0.25  # the share of such scatter that more processes don't average away, as one side ran after the other
SUMMARY_SCATTER = 0.15  # a reported deviation counts only this far as a sign of a busy machine: pauses inflate it
MOST_SCATTER, NOISIEST_WEIGHT = 1.5, 1 / 20  # these bound how far one benchmark can hide the others' changes
MEDIAN_ERROR = 1.25  # a median's standard error over a mean's, for normal values
GUESS_DF = 10  # degrees of freedom of a guessed error, minus two for each degree of freedom that was measured
LEAST_SHARE, MOST_SHARE = 1 / 20, 1 / 5  # of the report's budget that a benchmark's allowance gets

UNEVEN = 2  # samples that lie this many times further apart on one side than on the other show a burst of other work
BURST = 3  # a burst slows a whole process by this many times the spread of its samples,
MOST_BURST = 0.65  # but by at most this, on the log scale: just under a doubling
DISTURBED = 6  # the machine was busy if a burst hit one benchmark in this many
NORMAL_SPAN = 2.56  # standard deviations between the lowest and the highest tenth of normal values


def estimate(
    reference: Samples, base: Mean, head: Mean, guess: Samples, allowance: Samples, timed: Mask, budget: Budget
) -> Estimate:
    """While there are few values, the `guess` of each shift's error and the `allowance` replace the noise."""
    measured = base.df + head.df
    # A side with a single value is taken to be as noisy as the other.
    before = np.where(base.df > 0, base.variance, head.variance * head.size)
    after = np.where(head.df > 0, head.variance, base.variance * base.size)
    df = (before + after) ** 2 / (before**2 / base.df + after**2 / head.df)
    size = 1 / (1 / base.size + 1 / head.size)
    shift = means.moderated(Mean(head.value - base.value, before + after, np.where(df > 0, df, measured), size), timed)
    spread = np.sqrt(before * base.size + after * head.size)
    error = np.sqrt(shift.variance + (DRIFT * _busy(spread) * timed) ** 2 + (guess * allowance_weight(measured)) ** 2)
    guess_df = GUESS_DF - 2 * measured
    own = reaches_in_errors(budget, np.where(guess_df > 2, guess_df, np.maximum(shift.df, 2))) * error

    # A slow machine slows all benchmarks at once, so the allowance hardly needs to grow with their number.
    alarm = np.clip(budget.benchmark, LEAST_SHARE * budget.report, MOST_SHARE * budget.report)
    assumed = allowance / np.sqrt(size) * allowance_weight(measured)
    shared = student_t.critical(chances(alarm, suspicious(budget.report)), student_t.NORMAL) * assumed
    noise = np.where(measured > 1, spread / np.sqrt(2), np.nan)
    return symmetric(reference, shift.value, np.maximum(own, shared), noise)


def guess_error(base: Pool, head: Pool, scale: Scale, timed: Mask) -> Samples:
    """The standard error of each shift, as far as one process a side reveals it."""
    scatters = [scale.relative(side.scatter, side.median) for side in (base, head)]
    of_medians = MEDIAN_ERROR * np.sqrt(scatters[0] ** 2 / base.size + scatters[1] ** 2 / head.size)
    if not timed.any():
        return of_medians
    before, after = (
        np.where(side.summarised, np.minimum(scatter, SUMMARY_SCATTER), scatter)
        for side, scatter in zip((base, head), scatters, strict=True)
    )
    scatter = np.hypot(before, after)
    busy = _busy(np.hypot(scatter / 2, _suite_scatter(scatter[timed])))
    shifts = scale.forward(head.median) - scale.forward(base.median)
    guess: Samples = np.hypot(np.maximum(of_medians, _disagreement(shifts[timed]) * timed), busy * timed)
    return guess


def allowing_for_bursts(
    estimate: Estimate, base: Pool, head: Pool, scale: Scale, timed: Mask, weight: Samples
) -> Estimate:
    """Other work comes in bursts, and one that covers all samples of a benchmark looks just like a slowdown.

    But where a burst begins or ends, it spreads the samples of one side. That sign raises the bars of all benchmarks.
    The suspect bar stays, so what a busy machine could explain is still noticed.
    """
    if not timed.any():
        return estimate
    spans = [
        np.where(side.summarised, NORMAL_SPAN * side.scatter, np.ptp(side.tenths, axis=0)) for side in (base, head)
    ]
    narrow, wide = np.sort(scale.relative(np.array(spans), np.array([base.median, head.median])), axis=0)
    own = np.where(wide > UNEVEN * narrow, wide, 0)
    of_suite = np.sort(own[timed])[-1 - (timed.sum() - 1) // DISTURBED]
    burst = np.minimum(BURST * _busy(np.maximum(own, of_suite)), MOST_BURST) * weight * timed
    # A burst seldom reaches the fastest samples, so those must have moved too.
    before, after = (scale.forward(side.tenths).min(axis=0) for side in (base, head))
    beyond_fastest = scale.forward(head.median) - scale.forward(base.median) - (after - before)
    return replace(
        estimate,
        below=np.maximum(estimate.below, burst / 2),
        above=np.maximum(estimate.above, burst / 2),
        bar=np.maximum(estimate.bar, burst) + np.clip(beyond_fastest, 0, burst),
        better_bar=np.maximum(estimate.better_bar, burst) + np.clip(-beyond_fastest, 0, burst),
    )


def _suite_scatter(scatters: Samples) -> float:
    """Their mean shows how busy the machine was. The noisiest counts less, since it may always be noisy."""
    *others, noisiest = np.sort(np.minimum(scatters, MOST_SCATTER))
    rest = np.mean(others or noisiest)
    return float(rest + (noisiest - rest) * min(1 / len(scatters), NOISIEST_WEIGHT))


def _busy(scatter: Samples) -> Samples:
    """Slight scatter is jitter, and says little about the next process."""
    return scatter * np.minimum(scatter / BUSY, 1)


def _disagreement(shifts: Samples) -> float:
    """The standard deviation of the shifts, leaving out what real changes could explain.

    Each divisor is the width that its part of a standard normal sample has.
    """
    if len(shifts) < means.FEWEST_TO_POOL:
        return 0.0
    ordered, third = np.sort(shifts), (len(shifts) - 1) // 3
    of_closest_third = (ordered[third:] - ordered[:-third]).min() / 0.7
    # Slowdowns don't scatter the best third. If improvements do, some other third still agrees.
    of_best_third = (ordered[third] - ordered[third // 4]) / 0.95
    return float(np.clip(of_best_third, of_closest_third, 3 * of_closest_third))
