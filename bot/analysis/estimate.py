"""Each benchmark's change, its range, and the thresholds that it must pass. Every design returns this.

A "bar" is the size that a change must exceed to be more than noise. An "allowance" is noise that is assumed, because
too little has been measured. A "floor" is the smallest worsening that is found four times in five.
"""

from dataclasses import dataclass

import numpy as np

from bot.analysis.stats import student_t
from bot.analysis.stats.nan_arrays import Mask, Positions
from bot.model import Samples

RANGE_TAIL = 0.025  # on each side of a 95% range
SUSPICION = 5  # how many times the false-alarm budget may be spent on suspects, which only cost a second measurement
SPENT = 0.8  # the share of the budget that the t-test of a trimmed mean may use, since it is only approximate
FOUR_IN_FIVE = 0.84  # the normal distribution's 80% quantile: a floor is a change that is found with 80% power

# Standard deviations that are assumed until the noise has been measured.
JOB_ALLOWANCE = 0.15
PROCESS_ALLOWANCE = 0.03
COUNT_ALLOWANCE = 0.005  # for a count that ought to repeat, but doesn't quite


@dataclass(frozen=True)
class Budget:
    """The chances of a false alarm that may be spent."""

    report: float
    suite: float
    benchmark: float | Samples


def suspicious(chance: float | Samples) -> Samples:
    """The chance of a false suspect that goes with this chance of a false alarm."""
    return np.asarray(np.minimum(SUSPICION * chance, 0.25))


def allowance_weight(measured: Samples | Positions) -> Samples:
    """The weight of an allowance, from 1 down to 0, once the noise is measured with this many degrees of freedom."""
    return 1 / (1 + (measured / 4) ** 3)


@dataclass(frozen=True)
class Estimate:
    """One value a benchmark in each array, on its Scale."""

    reference: Samples  # the level that head is compared with
    shift: Samples  # how much worse head is
    below: Samples  # how far the shift's 95% range reaches downwards
    above: Samples
    bar: Samples  # a shift above this is beyond noise
    suspect_bar: Samples
    better_bar: Samples  # a shift below minus this is beyond noise
    power_margin: Samples  # a true shift this far above the bar is found four times in five
    noise: Samples  # standard deviation of the unit that repeats; NaN while it is only assumed
    excused: Samples  # the part of the measured change that the machine's speed explains; it is not in `shift`
    gained: Mask  # the reference is a base run that is much better than the runs before it, but may be lucky

    def where(self, keep: Mask, other: "Estimate") -> "Estimate":
        """This estimate where `keep` holds, and the other elsewhere."""
        if keep.all():
            return self
        return Estimate(**{name: np.where(keep, mine, vars(other)[name]) for name, mine in vars(self).items()})


def symmetric(reference: Samples, shift: Samples, reaches: Samples, noise: Samples) -> Estimate:
    """An estimate whose range is equally wide on both sides. `reaches` has a row for each row of `chances`."""
    margin, bar, suspect_bar, power_margin = reaches
    bar = np.maximum(bar, margin)  # so that no regression has zero in its range
    suspect_bar = np.minimum(suspect_bar, bar)
    excused, gained = np.zeros_like(shift), np.zeros_like(shift, bool)
    return Estimate(reference, shift, margin, margin, bar, suspect_bar, bar, power_margin, noise, excused, gained)


def chances(alarm: float | Samples, suspect: float | Samples) -> Samples:
    """A column of the chances that noise exceeds the range, the bar, the suspect bar and the power margin."""
    return np.array([[RANGE_TAIL], [alarm], [suspect], [0.2]])


def reaches_in_errors(budget: Budget, df: Samples) -> Samples:
    """The range, the bar, the suspect bar and the power margin of a t-test, in standard errors."""
    t = student_t.critical(chances(SPENT * budget.benchmark, suspicious(budget.benchmark)), df)
    t[3] = np.hypot(t[3], FOUR_IN_FIVE * t[1] / np.sqrt(df))  # the next measurement will have a bar of its own
    return t
