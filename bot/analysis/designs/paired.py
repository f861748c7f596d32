"""The paired design: base and head take turns on one machine, and each round's ratio is one value."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from bot.analysis.benchmark_rules import Subject
from bot.analysis.estimate import RANGE_TAIL, Budget, Estimate, reaches_in_errors, symmetric
from bot.analysis.stats import means, nan_arrays, student_t
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.means import Mean
from bot.analysis.stats.nan_arrays import Mask, Positions
from bot.model import Benchmark, Run, Samples

COARSE_CLOCK = 0.02  # one round is assumed to be off by this much, since a coarse clock can make rounds agree exactly
FASTEST = 0.1  # the quantile of a round's samples that other work on the machine seldom disturbs
FEWEST_SAMPLES = 8  # in a round, for that quantile
HEAVY_TRIM, FEWEST_TO_TRIM_HEAVILY = 30, 15  # percent at each end, and rounds
PROCESS_NOISE, ASSUMED_DF = 0.015, 4  # what a pair of processes adds to a round's error, and the weight of that guess
TURNS_DF = 10  # extra degrees of freedom for the 95% range, since the turns within a round show most of its error
ODD_PROCESS = 0.12  # how far memory addresses alone can move one pair of processes. It matters less with more rounds.
DUET_UNDERSTATES = 0.2  # a duet understates a change by at most this share of what it shows
STEADIER = 2  # an alternative must have this many times less variance, so that chance seldom picks it


def estimate(reference: Samples, ratios: Mean, timed: Mask, budget: Budget, *, sequential: bool = False) -> Estimate:
    padded = replace(ratios, variance=ratios.variance + (COARSE_CLOCK / ratios.size) ** 2 * timed)
    if not sequential:
        padded = means.moderated(padded, timed)
    t = reaches_in_errors(budget, padded.df)
    if sequential:
        t[0] = student_t.critical_at_any_time(RANGE_TAIL, padded.df, ratios.size)
        t[1] = student_t.critical_at_any_time(float(budget.benchmark), padded.df, ratios.size)
    return symmetric(reference, ratios.value, t * np.sqrt(padded.variance), np.sqrt(ratios.variance * ratios.size))


def of_turns(reference: Samples, ratios: Mean, errors: Samples, budget: Budget) -> Estimate:
    """For a harness, whose rounds are few. Until there are enough, the turns within each show the noise."""
    measured = ratios.variance * ratios.size
    assumed = errors**2 + PROCESS_NOISE**2
    blend = (ratios.df * measured + ASSUMED_DF * assumed) / (ratios.df + ASSUMED_DF)
    variance = np.maximum(measured, blend)
    t = reaches_in_errors(budget, ratios.df + ASSUMED_DF)
    t[0] = student_t.critical(RANGE_TAIL, ratios.df + TURNS_DF)
    sharp = symmetric(reference, ratios.value, t * np.sqrt(variance / ratios.size), np.sqrt(variance))
    doubt = ODD_PROCESS / ratios.size**2
    return replace(sharp, bar=sharp.bar + doubt, better_bar=sharp.better_bar + doubt)


def errors_of_rounds(base: Sequence[Sequence[Benchmark]], head: Sequence[Sequence[Benchmark]]) -> Samples:
    """For each benchmark, the typical standard error of a round's log ratio. NaN if its rounds don't say."""

    def variance(rounds: Sequence[Benchmark]) -> float:
        known = [((each.spread or 0) / each.median) ** 2 / each.count for each in rounds if each.count and each.median]
        return median(known) if known else np.nan

    return np.sqrt([variance(before) + variance(after) for before, after in zip(base, head, strict=True)])


def allowing_for_duet(sharp: Estimate, timed: Mask) -> Estimate:
    """The sides of a duet slow each other down only while both run, so the true change may be larger."""
    more = DUET_UNDERSTATES * sharp.shift * timed
    return replace(sharp, above=sharp.above + np.maximum(more, 0), below=sharp.below + np.maximum(-more, 0))


def allowing_for_layout(sharp: Estimate, allowance: Samples) -> Estimate:
    """Code layout is a bias that no number of rounds removes. It raises the bars, but leaves the measured range."""
    bars = {name: getattr(sharp, name) + allowance for name in ("bar", "suspect_bar", "better_bar")}
    return replace(sharp, **bars)


def mean_ratio(of_medians: Samples, of_fastest: Samples, trim: Positions) -> Mean:
    """The trimmed mean of the rounds' log ratios, taken in the way that this machine disturbs least.

    A shared machine often flips between two speeds. Then a round's fastest samples are steadier than its median, and
    most ratios are nearly equal while the rest lie far off, which heavier trimming removes.
    """
    heavily = (trim > 0) & (nan_arrays.count(of_medians) >= FEWEST_TO_TRIM_HEAVILY)
    candidates = []
    for ratios in of_medians, of_fastest:
        usual = means.trimmed_mean(ratios, trim)
        candidates.append(_steadier(usual, means.trimmed_mean(ratios, np.where(heavily, HEAVY_TRIM, trim))))
    return _steadier(*candidates)


def _steadier(usual: Mean, other: Mean) -> Mean:
    # Outside the usual mean's range, the other has dropped a real effect: say, a slowdown of only some samples.
    agrees = np.abs(other.value - usual.value) < student_t.critical(RANGE_TAIL, usual.df) * np.sqrt(usual.variance)
    return other.where(agrees & (STEADIER * other.variance < usual.variance) & (other.size == usual.size), usual)


def fastest(runs: Sequence[Run], subjects: Sequence[Subject], scale: Scale, timed: Mask) -> Samples:
    """A rounds x benchmarks table of the level of the fastest samples, on the scale. NaN where there are too few."""
    cells = {
        (row, column): benchmark.samples
        for column in np.flatnonzero(timed).tolist()
        for row, run in enumerate(runs)
        if (benchmark := run.by_key.get(subjects[column].key)) and len(benchmark.samples) >= FEWEST_SAMPLES
    }
    table, places = np.full((len(runs), len(subjects)), np.nan), np.array(list(cells))
    for members, batch in nan_arrays.batches(list(cells.values())):
        rows, columns = places[members].T
        table[rows, columns] = nan_arrays.quantile(scale[columns.tolist()].forward(batch), FASTEST)
    return table
