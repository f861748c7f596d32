"""Finds a slowdown of only some samples. It raises the mean but not the median, so the designs miss it."""

from collections.abc import Sequence

import numpy as np

from bot.analysis import reasons
from bot.analysis.designs.choose import SuiteEstimator
from bot.analysis.estimate import RANGE_TAIL, Budget, Estimate
from bot.analysis.stats import student_t
from bot.analysis.stats.means import Mean
from bot.analysis.verdicts import TOLERANCE, Verdicts
from bot.model import Benchmark, Samples

FEWEST = 5  # samples a side
FAR = 0.2  # a mean must rise this much to be suspect
MOST_MARGIN = 0.4  # the most that the medians' range adds to the means' range, since a large tail widens it greatly


def judge_by_means(found: Verdicts, suite: SuiteEstimator, estimate: Estimate, budget: Budget) -> None:
    """Where head has clearly more slow samples, replace the verdict in `found` with one about the means.

    Such a row is never more than suspect, since other work on the machine makes slow samples too.
    """
    sign, head = suite.scale.sign, suite.head
    # An upper bound for the mean of the times, in multiples of their median.
    skew = np.where(sign > 0, head.mean / head.median, head.median / head.extremes[0])
    for j in np.flatnonzero(skew > 1 + TOLERANCE).tolist():
        subject, verdict = suite.subjects[j], found.outcomes[j][0]
        if verdict in ("regressed", "suspect"):
            continue
        before, after = (_mean(side[j], subject.sign) for side in suite.measured)
        shift, of_medians = np.log(after.value / before.value), 0
        error = np.sqrt(before.variance / before.value**2 + after.variance / after.value**2)
        if suite.scale.logarithmic[j]:
            of_medians = estimate.shift[j]
            if suite.sides.design == "separate":  # only the medians can be corrected for the machine
                shift += of_medians - sign[j] * np.log(head.median[j] / suite.base.median[j])
        reference = before.value**subject.sign
        least = np.log1p(max(TOLERANCE, subject.min_change, float(subject.min_difference / reference)))
        if not (shift > 0 and shift - of_medians - error > least):
            continue
        margin, bar = student_t.critical([RANGE_TAIL, float(budget.benchmark)], after.df) * error
        is_suspect = shift > max(FAR, bar)
        if is_suspect or verdict != "inconclusive":
            reach = np.hypot(margin, min(estimate.above[j], MOST_MARGIN))
            found.outcomes[j] = "suspect" if is_suspect else "inconclusive", reasons.HEAVIER_TAIL
            found.reference[j] = reference
            found.change[:, j] = np.expm1(subject.sign * shift + np.array([0, -reach, reach]))
            found.difference[:, j] = reference * found.change[:, j]


def _mean(runs: Sequence[Benchmark], sign: int) -> Mean:
    """Of one benchmark, where a rate is turned into a time. NaN if the samples are too few, or some are negative."""
    values: Samples = np.concatenate([run.samples for run in runs]) ** sign
    values = _without_worst(values if len(values) >= FEWEST and values.min() >= 0 else np.full(len(values), np.nan))
    sizes = [size for run in runs for size in run.processes or [len(run.samples)]]
    if 1 < len(sizes) < len(values):  # a disturbed process is one odd value, however many samples it has
        values = _without_worst(np.add.reduceat(values, np.cumsum([0, *sizes[:-1]])) / sizes)
    size, mean = np.asarray(len(values), dtype=float), values.mean()
    return Mean(mean, np.sum((values - mean) ** 2) / (size - 1) / size, size - 1, size)


def _without_worst(values: Samples) -> Samples:
    """One value, such as a cold start, is not a tail. It counts as much as the next worst."""
    return np.minimum(values, np.partition(values, -2)[-2]) if len(values) >= FEWEST else values
