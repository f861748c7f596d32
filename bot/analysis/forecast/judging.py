"""Compares one or more jobs with their forecast. A pull request's jobs and a streak on a branch are judged alike."""

from dataclasses import replace

import numpy as np

from bot.analysis.estimate import FOUR_IN_FIVE, RANGE_TAIL, Budget, Estimate, suspicious
from bot.analysis.forecast.prediction import TAIL_DF, Forecast
from bot.analysis.forecast.smoothing import Smoothed
from bot.analysis.stats import nan_arrays, student_t
from bot.analysis.stats.nan_arrays import Positions
from bot.model import Samples

FEWEST_RUNS = 5  # earlier runs; with fewer there is nothing to learn from

# The bars, in multiples of what the t distribution asks for. These four are fitted to real histories.
ONE_JOB = 1.52
SEVERAL_JOBS = 0.7  # a spike seldom comes twice
SUSPECT = 1.2
PLAIN = 1.5  # a further factor with the machine left in, since a very slow machine comes up now and then

# A base run that is this many margins (of the 95% range) better than the level is likely, or certain, to be a speed-up.
LIKELY_GAIN, CERTAIN_GAIN = 1.5, 8

LEVEL_SHARE = 0.25  # of an error's variance; it lies in the level, so more jobs don't average it away


def weigh(jobs: Forecast, budget: Budget) -> Estimate:
    """The first axis of `jobs` goes over the jobs, which are all compared with what was known before the first.

    Each benchmark is judged twice: without the machine's effect, and plainly, in case a change slowed everything.
    """
    overdispersion = nan_arrays.median(np.where(np.isnan(jobs.plain.value), np.nan, jobs.overdispersion))
    adjusted = _estimate(jobs, jobs.adjusted, overdispersion, 1, budget)
    plain = _estimate(jobs, jobs.plain, 1, PLAIN, budget)
    machine, usual = plain.shift - adjusted.shift, plain.above
    # Don't blame a benchmark that took no longer than before because the machine was fast, or the reverse.
    adjusted = replace(
        adjusted,
        bar=np.maximum(adjusted.bar, -machine),
        suspect_bar=np.maximum(adjusted.suspect_bar, -machine),
        better_bar=np.maximum(adjusted.better_bar, machine),
        excused=machine,
    )
    adjusted, plain = _with_safeguards(adjusted, jobs.adjusted, jobs), _with_safeguards(plain, jobs.plain, jobs)
    graver = _severity(plain) - _severity(adjusted)
    # If the other benchmarks moved more than machines do, code moved them. Then they can't correct for the machine.
    return plain.where((graver > 0) | ((machine > usual) & (graver == 0)) | (machine < -usual), adjusted)


def expected_estimate(known: Forecast, jobs: int, budget: Budget) -> Estimate:
    """The estimate that this many ordinary jobs would give, if they met the forecast of the last row of `known`."""
    last = by_level_alone(known.at(np.full((jobs, 1), len(known.runs) - 1)))
    plain, adjusted = (replace(each, value=each.level) for each in (last.plain, last.adjusted))
    usual = np.ones_like(last.measured)
    return weigh(replace(last, measured=plain.level, plain=plain, adjusted=adjusted, overdispersion=usual), budget)


def by_level_alone(jobs: Forecast) -> Forecast:
    """Give the latest run and the latest switches of CPU model no more weight than the other recent ones."""
    plain, adjusted = (replace(each, previous=each.level) for each in (jobs.plain, jobs.adjusted))
    nothing = np.zeros_like(jobs.measured)
    return replace(jobs, plain=plain, adjusted=adjusted, model_below=nothing, model_above=nothing)


def with_base_run(estimate: Estimate, base: Samples) -> Estimate:
    """Allow for a step that the base run, which is `base` worse than the reference, may have just taken.

    One run can't show whether it is a step or a spike. So head must clear the bar against both levels. If they are far
    apart, the estimate goes by the one nearer to head, with a range for both. But a base run that is much better is
    the reference wherever head is, so that undoing a speed-up is at least suspect.
    """
    step = np.where(np.abs(base) > estimate.above, base, 0)
    gained, certain = -base > LIKELY_GAIN * estimate.above, -base > CERTAIN_GAIN * estimate.above
    moved = np.where(gained | (np.abs(estimate.shift - step) < np.abs(estimate.shift)), step, 0)
    up, down = np.where(certain, 0, np.maximum(base, 0) - moved), np.maximum(-base, 0) + moved
    return replace(
        estimate,
        reference=estimate.reference + moved,
        shift=estimate.shift - moved,
        below=estimate.below + up * (step != 0),
        above=estimate.above + down * (step != 0),
        bar=estimate.bar + up,
        suspect_bar=estimate.suspect_bar + up * ~gained,
        better_bar=estimate.better_bar + down,
        gained=gained & ~certain,
    )


def _estimate(
    jobs: Forecast, series: Smoothed, overdispersion: Samples | float, factor: float, budget: Budget
) -> Estimate:
    size = np.maximum(nan_arrays.count(series.value), 1)
    error = series.noise[0] * overdispersion * np.sqrt(LEVEL_SHARE + (1 - LEVEL_SHARE) / size)

    def reach(chance: Samples | float, widening: Samples | float) -> Samples:
        distance: Samples = student_t.critical(chance, TAIL_DF) * np.hypot(widening * error, jobs.allowance[0])
        return distance

    margin, tails = reach(RANGE_TAIL, 1), jobs.tail_factor[0]
    bar = np.maximum(reach(budget.benchmark, tails * factor * np.where(size > 1, SEVERAL_JOBS, ONE_JOB)), margin)
    suspect_bar = np.minimum(reach(suspicious(budget.benchmark), tails * SUSPECT), bar)
    shift = nan_arrays.median(series.value) - series.level[0]
    return Estimate(
        reference=nan_arrays.median(np.where(np.isnan(series.value), np.nan, jobs.measured)) - shift,
        shift=shift,
        below=margin,
        above=margin,
        bar=bar,
        suspect_bar=suspect_bar,
        better_bar=bar,
        power_margin=FOUR_IN_FIVE * error,
        noise=jobs.plain.noise[0],
        excused=np.zeros_like(shift),
        gained=np.zeros_like(shift, bool),
    )


def _with_safeguards(estimate: Estimate, series: Smoothed, jobs: Forecast) -> Estimate:
    """Let no verdict rest on one job of several, on a CPU model's stale offset, or on a step that base has taken."""
    middle = nan_arrays.median(series.value)
    down = middle - _weakest(series.value - jobs.model_below)
    up = -middle - _weakest(-series.value - jobs.model_above)
    by_weakest = replace(
        estimate,
        below=np.maximum(estimate.below, down),
        above=np.maximum(estimate.above, up),
        bar=estimate.bar + down,
        suspect_bar=estimate.suspect_bar + down,
        better_bar=estimate.better_bar + up,
    )
    return with_base_run(by_weakest, series.previous[0] - series.level[0])


def _weakest(values: Samples) -> Samples:
    """The lower quartile: the lowest of up to four jobs, and from five on one outlier is ignored."""
    return nan_arrays.ranked(np.sort(values, axis=0), np.maximum(nan_arrays.count(values) - 1, 0) // 4)


def _severity(estimate: Estimate) -> Positions:
    return (estimate.shift > estimate.bar).astype(np.intp) + (estimate.shift > estimate.suspect_bar)
