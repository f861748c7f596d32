"""Evidence to verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bot.analysis.evidence import Evidence
from bot.analysis.result import Verdict
from bot.analysis.scale import Scale
from bot.analysis.subjects import Subject
from bot.model import Samples

ROUNDING = 1e-9  # a change of exactly the minimum counts, whichever way its last bit fell

OUTCOMES: tuple[tuple[Verdict, str], ...] = (
    ("regressed", "Worse by more than noise explains."),
    ("improved", "Better by more than noise explains."),
    ("suspect", "Looks worse, but noise could explain it; measuring again would settle it."),
    ("unchanged", "The range rules out a change that matters."),
    ("inconclusive", "Too noisy to tell whether it changed."),
)


@dataclass(frozen=True)
class Judgement:
    """One entry a benchmark, in its own unit. NaN where a figure can't be computed."""

    outcomes: list[tuple[Verdict, str]]
    reference: Samples
    difference: Samples  # three rows: estimate, low and high
    change: Samples  # likewise
    floor: Samples
    noise: Samples


def judge(evidence: Evidence, scale: Scale, subjects: Sequence[Subject], tolerance: float) -> Judgement:
    reference = scale.back(evidence.reference)
    min_change = np.array([subject.min_change for subject in subjects])
    min_difference = np.array([subject.min_difference for subject in subjects])
    least = np.maximum(min_change * np.abs(reference), min_difference)
    matters = np.maximum(least, tolerance * np.abs(reference))
    shift, reach = evidence.shift, scale.sign * evidence.margin
    difference = scale.back(evidence.reference + np.array([shift, shift - reach, shift + reach])) - reference
    large = np.abs(difference[0]) >= least * (1 - ROUNDING)
    tests = [
        large & (shift > evidence.bar),
        large & (-shift > evidence.better_bar),
        large & (shift > evidence.suspect_bar),
        (np.abs(difference).max(axis=0) <= matters) & (~large | (np.abs(shift) <= evidence.margin)),
        np.ones_like(large),
    ]
    needed = np.maximum(evidence.bar, scale.forward(reference + scale.sign * least) - evidence.reference)
    floor = np.abs(scale.back(evidence.reference + needed + evidence.slack) / reference - 1)
    change = np.where((reference > 0) & (reference + difference[0] >= 0), difference / reference, np.nan)
    outcomes = [OUTCOMES[first] for first in np.argmax(tests, axis=0)]
    return Judgement(outcomes, reference, difference, change, floor, evidence.noise)
