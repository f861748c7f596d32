"""What a design concludes about a suite, before any verdict."""

from dataclasses import dataclass

import numpy as np

from bot.analysis import student
from bot.model import Samples

RANGE_TAIL = 0.025  # on each side of a 95% range
SUSPICION = 4  # how many times the false-alarm budget may go on suspects, which only cost a second measurement
FOUR_IN_FIVE = 0.2  # the chance of missing a change as large as the floor


@dataclass(frozen=True)
class Evidence:
    """One value a benchmark in each array, on its Scale."""

    reference: Samples  # the level that head is held against
    shift: Samples  # how much worse head is
    margin: Samples  # half the width of the shift's 95% range
    bar: Samples  # a shift above this is beyond noise
    suspect_bar: Samples
    better_bar: Samples  # a shift below minus this is beyond noise
    slack: Samples  # chance takes more than this off a true shift one time in five
    noise: Samples  # standard deviation of the unit that repeats


def t_evidence(
    reference: Samples, shift: Samples, error: Samples, df: Samples, noise: Samples, chance: float
) -> Evidence:
    """Evidence for a shift whose error follows Student's t. `chance` is one benchmark's share of the budget."""
    chances = np.array([[RANGE_TAIL], [min(chance, RANGE_TAIL)], [min(SUSPICION * chance, 0.1)], [FOUR_IN_FIVE]])
    margin, bar, suspect_bar, slack = student.critical(chances, df) * error
    return Evidence(reference, shift, margin, bar, suspect_bar, bar, slack, noise)
