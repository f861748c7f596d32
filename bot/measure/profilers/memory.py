"""Profiles the memory of both sides. Unlike times, bytes repeat, so one round is enough."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from bot.measure.harnesses.harness import Harness
from bot.measure.plan import Plan
from bot.measure.process.launcher import summary_of
from bot.measure.profilers.profiling import Profiled
from bot.measure.profilers.sources import Sources
from bot.measure.reach import git_diff
from bot.measure.rounds.case import Case
from bot.measure.rounds.memory import copy_of
from bot.measure.rounds.strategy import Strategy
from bot.measure.rounds.suite import Suite, new_seed
from bot.model import InputError, Key
from bot.model.memory import RETAINED
from bot.model.profile import Profile
from bot.model.words import some

MOST = 5  # benchmarks
SECONDS, MOST_CALLS = 0.01, 2000  # of the calls without the profiler. Many of them outweigh a set-up.


def profile(plan: Plan, strategy: Strategy, wanted: Sequence[Key], say: Callable[[str], None]) -> Profiled:
    """`wanted` has the worst first, each with the metric whose bytes are to be explained."""
    if not (wanted and isinstance(strategy, Suite) and strategy.head.memory_profiler):
        return Profiled([], [])
    deadline, metrics = time.monotonic() + plan.profile_budget, dict(wanted[::-1])
    cases = [copy_of(strategy.cases[name]) for name in dict(wanted) if strategy.cases[name].is_comparable]
    slower = strategy.head.memory_profiler_slower
    profiles: list[Profile] = []
    late = [case.name for case in cases[MOST:]]
    try:
        with strategy.round(cases[:MOST], new_seed()):
            for case in cases[:MOST]:
                case.begin()
                found = []
                if len(case.sides) == 2 and time.monotonic() + slower * case.pace.call < deadline:
                    say(f"Profiling the memory of {case.name}")
                    found = _both_sides(plan, case, metrics[case.name], deadline)
                profiles += found
                late += [] if found else [case.name]
                case.end()
    except (InputError, OSError, ValueError) as error:
        return Profiled(profiles, [f"Memory was not profiled: {summary_of(error)}"])
    why = f"only the worst {MOST} are, and a call can take {slower} times as long, which must fit --profile-budget"
    return Profiled(profiles, [f"The memory of {some(late, 1)} was not profiled: {why}."] if late else [])


def _both_sides(plan: Plan, case: Case, metric: str, deadline: float) -> list[Profile]:
    calls = 1 if case.pace.most_calls is not None else min(math.ceil(SECONDS / case.pace.call), MOST_CALLS)

    def take(side: Harness) -> Profile | None:
        sources, usual = Sources(side.side.copy, side.side.folder), side.timeout
        side.timeout = max(deadline - time.monotonic(), 1)
        try:
            stacks = side.allocations(case.name, calls, sources, kept=metric == RETAINED)
        finally:
            side.timeout = usual
        return replace(Profile.of(case.name, side.memory_profiler, [stacks]), metric=metric) if stacks else None

    found = case.on_each_side(take)
    if len(case.sides) < 2 or not ((base := found[case.sides[0]]) and (head := found[case.sides[1]])):
        return []
    return [replace(base, is_base=True), git_diff.of_head(plan, case.sides[1].side.copy).marked(head)]
