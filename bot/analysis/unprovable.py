"""Results that can't prove a change, however small their noise seems."""

import numpy as np

from bot.analysis import reasons
from bot.analysis.benchmark_rules import ALIGNMENT, Subject
from bot.analysis.designs.choose import SuiteEstimator
from bot.analysis.verdicts import Outcome
from bot.model import Samples

TICKS = 1e-9, 1e-6, 1e-3, 1 / 64  # seconds: the units that tools round to, and the tick of Windows's CPU time
ROUND_TICKS = 1e-7, 1e-2  # of Windows's clock and of `time`. A single value is often this round by chance.
APPLE_TICK, ROUNDED = 1 / 24e6, 0.05  # 41.67 ns. Tools report 41 or 42, which is within 5% of a tick.
CHANCE_DIGITS = 7  # two measurements don't agree in this many digits by chance,
CHANCE_VALUES = 5  # nor in this many different samples, in the same order
SMALLEST_OBJECT = 24  # bytes, in .NET; other runtimes have smaller ones


def unless_unprovable(outcome: Outcome, suite: SuiteEstimator, j: int, widest_change: float) -> Outcome:
    """The outcome of the suite's benchmark at position `j`, or the one that replaces it."""
    subject, base, head = suite.subjects[j], suite.base.samples[j], suite.head.samples[j]
    before, after = float(suite.base.median[j]), float(suite.head.median[j])
    if outcome[1] == reasons.HEAVIER_TAIL:  # a mean of many samples is finer than the clock
        return outcome
    if before == after == 0 and subject.unit == "s" and outcome[0] == "inconclusive":
        return "inconclusive", reasons.UNDER_A_TICK
    if before == after:
        copied = subject.is_speed and not suite.sides.head[0].from_caller and _is_copy(base, head)
        return ("inconclusive", reasons.COPIED) if copied else outcome
    if outcome[0] == "inconclusive" and suite.timed[j] and widest_change <= suite.sides.layout_allowance:
        return "inconclusive", reasons.LAYOUT
    if outcome[0] in ("regressed", "suspect", "improved"):
        if subject.unit == "s" and _is_one_tick(abs(after - before), base, head):
            return "inconclusive", reasons.ONE_TICK
        if _is_stray(subject, before, after):
            return "unchanged", reasons.STRAY_BYTES
    return outcome


def _is_copy(base: Samples, head: Samples) -> bool:
    if not np.array_equal(base, head):
        return False
    digits = f"{base[0]:.9e}".partition("e")[0].replace(".", "").rstrip("0")
    return len(digits) >= CHANCE_DIGITS or len(np.unique(base)) >= CHANCE_VALUES


def _is_one_tick(tick: float, base: Samples, head: Samples) -> bool:
    """Whether the clock seems to count in steps of `tick`."""
    steps = np.concatenate([base, head]) / tick
    off_grid, several = np.abs(steps - np.round(steps)).max(), min(len(base), len(head)) >= 3
    if np.isclose(tick, APPLE_TICK, rtol=ROUNDED, atol=0):
        return bool(off_grid <= ROUNDED and np.allclose(steps * tick * 1e9, np.round(steps * tick * 1e9)))
    known = np.isclose(tick, [*TICKS, *(ROUND_TICKS if several else ())], atol=0).any()
    # Any other clock shows when the samples of one side flip between its steps.
    return bool(off_grid < 1e-6 and (known or (several and max(np.ptp(base), np.ptp(head)) > 0)))


def _is_stray(subject: Subject, before: float, after: float) -> bool:
    """Real objects have aligned sizes. An average over operations that includes the harness's own memory doesn't."""
    aligned = before % ALIGNMENT == 0 and after % ALIGNMENT == 0
    by_default = subject.is_allocated and subject.min_difference == ALIGNMENT
    return by_default and abs(after - before) < SMALLEST_OBJECT and not aligned
