"""Which benchmarks of a paired measurement need more rounds.

A regression stops early only on far stronger evidence than its final verdict needs, which costs a sliver of the
false-alarm budget. So that verdict can come from the ordinary test, as if the rounds had been fixed (Haybittle, 1971).
Stopping what is clear raises no false alarm.
"""

from dataclasses import replace

from bot.analysis import reasons
from bot.analysis.comparison import DEFAULT, compare_suites
from bot.analysis.policy import Policy
from bot.analysis.result import Row, is_from_harness
from bot.analysis.verdicts import TOLERANCE
from bot.model import Sides

EARLY = 1 / 20  # the share of the false-alarm budget that is spent on stopping early
# A harness's rounds are pairs of processes, each with a bias of its own. So many must agree:
ON_A_REGRESSION, ON_A_GROSS_ONE = 4, 3
ON_THE_REST = {True: 3, None: 2, False: 1}  # by whether the change reaches it
# Many benchmarks aren't reached, and some flip between two speeds, so a few rounds in a row can agree by chance.
ON_A_SURPRISE = 5
GROSS = 0.25


def undecided(sides: Sides, policy: Policy = DEFAULT, suite: str = "") -> dict[str, bool]:
    """The benchmarks that gate and need more rounds, each with whether it may be a regression."""
    strict = replace(policy, false_alarms=policy.false_alarms * EARLY)
    usual = compare_suites({suite: sides}, policy).rows
    wary = compare_suites({suite: replace(sides, sequential=not sides.survey)}, strict).rows
    found: dict[str, bool] = {}
    for row, warily in zip(usual, wary, strict=True):
        if row.gates and row.base and row.head and (pressing := _needs_more(row, warily)) is not None:
            found[row.name] = pressing or found.get(row.name, False)
    return found


def _needs_more(row: Row, warily: Row) -> bool | None:
    """None if it doesn't."""
    if is_from_harness(row):
        return None
    if not (row.trace and row.head):
        open_ = (each.verdict in ("suspect", "inconclusive") and each.why != reasons.LAYOUT for each in (row, warily))
        return any(open_) or None
    rounds, sign = row.head.runs, 1 if row.better == "lower" else -1
    least, most = sorted(sign * end for end in (row.change.low, row.change.high)) if row.change else (0, 0)
    if row.reached is False and row.verdict in ("regressed", "improved") and rounds < ON_A_SURPRISE:
        return True
    if row.verdict in ("regressed", "improved"):
        enough = rounds >= (ON_A_GROSS_ONE if max(least, -most) > GROSS else ON_A_REGRESSION)
        is_pressing = row.verdict == "regressed" or rounds < ON_A_GROSS_ONE
        return None if enough and warily.verdict == row.verdict else is_pressing
    if row.verdict == "suspect" or rounds < ON_THE_REST[row.reached and row.trace.directly]:
        return True
    if row.why.unmeasured:
        return None
    if row.verdict == "inconclusive" and row.why != reasons.LAYOUT:
        return most > TOLERANCE or (row.why == reasons.CHANCE and least > 0)
    return False if row.reached is not False and row.why == reasons.NONE_FOUND else None
