"""A whole measurement: prepare both sides, and take rounds until there are enough."""

import math
import platform
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from bot.formats import cpu, limits
from bot.formats.rounds import Manifest
from bot.measure.plan import Plan
from bot.measure.progress import Progress
from bot.measure.rounds import choose, folder
from bot.measure.rounds.choose import Method
from bot.measure.workspace.copies import workspace
from bot.measure.workspace.pair import Pair
from bot.model import MAX_ROUNDS, Run

FIRST_LOOK = 10  # fewer rounds say too little about the noise to stop on
SAME_COUNT = 0.0002  # counts that repeat within this share need no third round

# From base's rounds, head's rounds and the layout allowance, the names of the benchmarks that need more rounds.
Undecided: TypeAlias = Callable[[Sequence[Run], Sequence[Run], float], Collection[str]]


@dataclass(frozen=True)
class MeasuredPair:
    pair: Pair
    method: Method
    manifest: Manifest


@contextmanager
def measured(plan: Plan, undecided: Undecided, progress: Progress) -> Iterator[MeasuredPair]:
    """Fill `plan.out` with rounds. The copies of both sides last until the end of the block."""
    choose.check(plan)
    with workspace(plan) as space:
        progress.say(f"Base is {plan.base}, head is {plan.head}")
        pair = Pair(space.check_out("base", plan.base), space.check_out("head", plan.head))
        started = time.time()
        for side in pair.sides:
            space.set_up(side, progress.say)
        warnings = [*_about_versions(plan), *pair.check_program(started)]
        chosen = choose.choose(plan, pair, progress.say)
        yield record(plan, pair, chosen, warnings, undecided, progress)


def record(
    plan: Plan, pair: Pair, chosen: Method, warnings: Sequence[str], undecided: Undecided, progress: Progress
) -> MeasuredPair:
    """Fill `plan.out` with the rounds of a pair that is ready."""
    manifest = Manifest(
        plan.base.sha,
        plan.head.sha,
        _cpu(),
        chosen.mode,
        warnings=(*warnings, *chosen.warnings),
        harness=plan.harness,
        layout_allowance=chosen.layout_allowance,
    )
    for number, (base, head) in enumerate(take_rounds(plan, chosen, undecided, progress), start=1):
        folder.add_round(plan.out, number, base, head, manifest)
    folder.finish(plan.out, manifest)
    return MeasuredPair(pair, chosen, manifest)


def take_rounds(plan: Plan, chosen: Method, undecided: Undecided, progress: Progress) -> Iterator[tuple[Run, Run]]:
    """Base's and head's run of each round, until the plan's number, its budget, or nothing is undecided."""
    bases, heads = [], []
    started, filled = time.monotonic(), 0.0
    next_look = FIRST_LOOK
    wanted: Collection[str] | None = None
    for number in range(1, (plan.rounds or MAX_ROUNDS) + 1):
        base, head = chosen.take_round(number, wanted)
        yield base, head
        bases.append(base)
        heads.append(head)
        filled += _share_of_limits(base) + _share_of_limits(head)
        seconds = time.monotonic() - started
        if chosen.suite:
            wanted = chosen.suite.comparable(wanted)
        progress.finished_round(number, seconds, None if wanted is None else len(wanted))
        if wanted is not None and not wanted:
            progress.say("Stopped, since no benchmark that is left works on both sides")
            return
        if number % 2:
            continue  # the order is balanced after an even number only
        if filled >= 0.5:
            progress.say(f"Stopped after {number} rounds, near the limit of size for one input")
            return
        if plan.rounds:
            continue
        names: Collection[str] | None = None
        if number == 2 and chosen.mode == "count":
            names = _not_repeated(*bases) | _not_repeated(*heads)
        elif number >= next_look and seconds < plan.budget:
            next_look = number + number // 10  # spaced out, since each look analyses every round so far
            names = undecided(bases, heads, chosen.layout_allowance)
        if names is not None and chosen.suite:
            names = wanted = chosen.suite.comparable(names)
        if names is not None and not names:
            progress.say(f"Decided after {number} rounds")
            return
        if seconds >= plan.budget:
            progress.say(f"Stopped after {number} rounds, at the limit of time that --budget sets")
            return


def _not_repeated(first: Run, second: Run) -> set[str]:
    return {
        key[0] for key, count in second.levels.items() if not math.isclose(count, first.levels[key], rel_tol=SAME_COUNT)
    }


def _share_of_limits(run: Run) -> float:
    samples = sum(len(benchmark.samples) for benchmark in run.benchmarks)
    return max(len(run.benchmarks) / limits.RESULTS, samples / limits.SAMPLES)


def _about_versions(plan: Plan) -> list[str]:
    if plan.base == plan.head:
        return [f"Base and head are the same code ({plan.head}), so any difference is noise."]
    return [f"Head is {plan.head}."] if plan.head.uncommitted else []


def _cpu() -> str:
    with suppress(OSError):
        if model := cpu.model(Path("/proc/cpuinfo").read_text()):
            return model
    return platform.machine()
