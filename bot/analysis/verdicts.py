"""Turns each benchmark's estimate into a verdict and its reason."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bot.analysis import reasons
from bot.analysis.benchmark_rules import Subject
from bot.analysis.estimate import Estimate
from bot.analysis.reasons import Reason
from bot.analysis.result import Verdict
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Mask
from bot.model import Samples

ROUNDING = 1e-9  # a change of exactly the minimum counts, despite floating-point rounding
TOLERANCE = 0.1  # what a range must rule out for `unchanged`, except in the paired design

Outcome: TypeAlias = tuple[Verdict, Reason]


@dataclass(frozen=True)
class Verdicts:
    """One entry a benchmark, in its own unit. NaN where a figure can't be computed."""

    outcomes: list[Outcome]
    reference: Samples
    difference: Samples  # three rows: estimate, low and high
    change: Samples  # likewise
    floor: Samples


def judge(estimate: Estimate, scale: Scale, subjects: Sequence[Subject], tolerance: float | Samples) -> Verdicts:
    shift, reference = estimate.shift, scale.back(estimate.reference)
    difference, change = ranges(estimate, scale)
    least, widest = _least_difference(reference, subjects), np.abs(difference).max(axis=0)
    matters = np.maximum(least, tolerance * np.abs(reference))
    large = is_large(estimate, scale, subjects)
    off_zero = (shift > estimate.below) | (-shift > estimate.above)
    small = (widest <= matters) & ~(large & off_zero)
    with_machine = scale.back(estimate.reference + shift + estimate.excused) - reference
    hidden = (estimate.excused > 0) & (scale.sign * with_machine > matters)
    exact = estimate.bar == 0
    assumed = np.isnan(estimate.noise)
    worse, better = large & (shift > estimate.bar), large & (-shift > estimate.better_bar)
    suspect = large & (shift > estimate.suspect_bar)

    cases: list[tuple[Mask, Verdict, Reason]] = [
        (worse & exact, "regressed", reasons.EXACTLY_WORSE),
        (worse, "regressed", reasons.WORSE),
        (better & exact, "improved", reasons.EXACTLY_BETTER),
        (better, "improved", reasons.BETTER),
        (suspect & estimate.gained, "suspect", reasons.UNDOES_GAIN),
        (suspect & assumed, "suspect", reasons.LOOKS_WORSE_IN_FEW_RUNS),
        (suspect, "suspect", reasons.LOOKS_WORSE),
        (small & hidden, "inconclusive", reasons.SLOWER_MACHINE),
        (small & exact & (shift == 0), "unchanged", reasons.SAME),
        (small & (widest <= least), "unchanged", reasons.UNDER_MINIMUM),
        (small, "unchanged", reasons.NONE_FOUND),
        (assumed, "inconclusive", reasons.FEW_RUNS),
        (large & off_zero, "inconclusive", reasons.CHANCE),
        (np.ones_like(large), "inconclusive", reasons.NOISY),
    ]
    outcomes = [cases[first][1:] for first in np.argmax([case[0] for case in cases], axis=0).tolist()]
    return Verdicts(outcomes, reference, difference, change, floor_of(estimate, scale, subjects))


def is_large(estimate: Estimate, scale: Scale, subjects: Sequence[Subject]) -> Mask:
    """Whether the estimate reaches the minimum change, in either direction."""
    reference = scale.back(estimate.reference)
    difference = np.abs(scale.back(estimate.reference + estimate.shift) - reference)
    return (difference >= _least_difference(reference, subjects) * (1 - ROUNDING)) & (np.abs(estimate.shift) > ROUNDING)


def _least_difference(reference: Samples, subjects: Sequence[Subject]) -> Samples:
    """The smallest difference from `reference` that counts."""
    min_change = np.array([subject.min_change for subject in subjects])
    min_difference = np.array([subject.min_difference for subject in subjects])
    least: Samples = np.maximum(min_change * np.abs(reference), min_difference)
    return least


def ranges(estimate: Estimate, scale: Scale) -> tuple[Samples, Samples]:
    """The difference and the change, each as estimate, low and high."""
    reference, shift = scale.back(estimate.reference), estimate.shift
    best, worst = shift - estimate.below, shift + estimate.above
    ends = np.where(scale.sign > 0, [best, worst], [worst, best])
    difference = scale.back(estimate.reference + np.array([shift, *ends])) - reference
    has_ratio = (reference > 0) & (reference + difference[0] >= 0)
    return difference, np.where(has_ratio, np.maximum(difference / reference, -1), np.nan)


def floor_of(estimate: Estimate, scale: Scale, subjects: Sequence[Subject]) -> Samples:
    """The smallest worsening that is called a regression four times in five."""
    reference = scale.back(estimate.reference)
    least = scale.forward(reference + scale.sign * _least_difference(reference, subjects)) - estimate.reference
    needed = np.maximum(estimate.bar, least) + estimate.power_margin
    return np.abs(scale.back(estimate.reference + needed) / reference - 1)
