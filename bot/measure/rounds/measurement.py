"""A whole measurement: prepare both sides, and take rounds until there are enough."""

import math
import platform
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from bot.formats import cpu, limits
from bot.formats.rounds import Manifest
from bot.measure.harnesses.harness import harness_named
from bot.measure.plan import Plan
from bot.measure.process import callgrind
from bot.measure.process.launcher import can_pin
from bot.measure.progress import Progress
from bot.measure.reach.edits import Overlay
from bot.measure.rounds import folder
from bot.measure.rounds.command import WholeCommand
from bot.measure.rounds.strategy import Strategy
from bot.measure.rounds.suite import Suite
from bot.measure.workspace.copies import workspace
from bot.measure.workspace.proof import Pair
from bot.measure.workspace.side import OUT, writes_results
from bot.model import MAX_ROUNDS, InputError, Run, Sides

SAME_COUNT = 0.0002  # counts that repeat within this share need no third round

# From the rounds so far, the benchmarks that need more, each with whether it may be a regression.
Undecided: TypeAlias = Callable[[Sides], Mapping[str, bool]]


@dataclass(frozen=True)
class Measured:
    strategy: Strategy
    manifest: Manifest


def check(plan: Plan) -> None:
    """Refuse what can't work, before anything slow."""
    if plan.harness and writes_results(plan.command):
        raise InputError(f"--harness collects the results itself. Leave {OUT} out of the command.")
    if plan.shard and not plan.harness:
        raise InputError("--shard splits the benchmarks of a suite. Give --harness too.")
    if plan.mode == "duet" and plan.harness:
        raise InputError("With --harness, base and head take turns. Leave out --mode duet.")
    if plan.mode == "duet" and not can_pin():
        raise InputError("A duet pins both sides to one core, which only Linux allows. Use --mode alternate.")
    if plan.mode == "count":
        if (plan.harness and not harness_named(plan.harness).can_count) or writes_results(plan.command):
            tools = "pytest, asv, criterion or google-benchmark"
            raise InputError(f"--mode count is for --harness {tools}, or for a whole command without {OUT}.")
        callgrind.require_valgrind()


@contextmanager
def measured(plan: Plan, undecided: Undecided, progress: Progress) -> Iterator[Measured]:
    """Fill `plan.out` with rounds. The copies of both sides last until the end of the block."""
    check(plan)
    with workspace(plan) as space:
        where = f", where head left {plan.base.left}," if plan.base.left else ","
        progress.say(f"Base is {plan.base}{where} head is {plan.head}")
        base, head = space.check_out("base", plan.base), space.check_out("head", plan.head)
        pair = space.pair(base, head, plan.base.sha, plan.head)
        overlay = None
        if plan.harness:
            overlay = Overlay.of(
                pair, harness_named(plan.harness).suite_files, lambda: space.set_up(base, progress.say)
            )
        if overlay:
            pair = replace(pair, change=pair.change.without(overlay.edits.files))
        space.set_up_both(pair, overlay.set_up if overlay else lambda: space.set_up(base, progress.say), progress.say)
        yield record(
            plan, strategy_for(plan, pair, progress, overlay=overlay), _about_versions(plan), undecided, progress
        )


def strategy_for(
    plan: Plan,
    pair: Pair,
    progress: Progress,
    only: Callable[[Sequence[str]], Collection[str]] = list,
    overlay: Overlay | None = None,
) -> Strategy:
    """`only` picks those of a harness's benchmarks that are to be measured."""
    if plan.harness:
        return Suite(plan, pair, harness_named(plan.harness), progress, only, overlay)
    return WholeCommand(plan, pair, progress.say)


def record(
    plan: Plan, strategy: Strategy, warnings: Sequence[str], undecided: Undecided, progress: Progress
) -> Measured:
    """Fill `plan.out` with the rounds of a pair that is ready."""
    manifest, written = Manifest(plan.base.sha, plan.head.sha, _cpu(), strategy.mode, harness=plan.harness), None
    for sides in take_rounds(plan, strategy, undecided, progress):
        said = (*warnings, *strategy.warnings)
        manifest = replace(manifest, warnings=said, layout_allowance=sides.layout_allowance, survey=sides.survey)
        folder.write_rounds(plan.out, sides, written, manifest)
        written = sides
    folder.finish(plan.out, manifest)
    return Measured(strategy, manifest)


def take_rounds(plan: Plan, strategy: Strategy, undecided: Undecided, progress: Progress) -> Iterator[Sides]:
    """All rounds so far, after each one: until the plan's number, its budget, or nothing is undecided."""
    filled, next_analysis = 0.0, strategy.fewest_rounds
    wanted: Collection[str] | None = None
    for number in range(1, (plan.rounds or MAX_ROUNDS) + 1):
        strategy.take_round(wanted)
        yield (sides := strategy.sides())
        filled += sum(map(_share_of_limits, strategy.rounds[-1]))
        if plan.rounds or (strategy.mode == "count" and number == 1):
            wanted = strategy.worth_measuring(None)
        elif strategy.mode == "count" and number == 2 and not (open_ := _not_repeated(sides)):
            wanted = open_
        elif number >= next_analysis and strategy.may_stop():
            next_analysis = number + number // 10  # spaced out, since each one reads all rounds so far
            wanted = strategy.worth_measuring(undecided(sides))
        progress.finished_round(number, strategy.elapsed, len(wanted or ()) if plan.harness else None)
        if not strategy.may_stop():
            continue
        if wanted is not None and not wanted:
            progress.say(f"Finished after {number} round{'s' * (number > 1)}, in {strategy.elapsed:.0f} s")
            break
        if filled >= 0.5:
            progress.say(f"Stopped after {number} rounds, near the limit of size for one input")
            break
        if strategy.is_out_of_time():
            progress.say(f"Stopped after {number} round{'s' * (number > 1)}, at the limit of time that --budget sets")
            break
    strategy.finish()


def _not_repeated(sides: Sides) -> set[str]:
    return {
        key[0]
        for first, second, *_ in (sides.base, sides.head)
        for key, count in second.levels.items()
        if not math.isclose(count, first.levels.get(key, 0), rel_tol=SAME_COUNT)
    }


def _share_of_limits(run: Run) -> float:
    samples = sum(len(benchmark.samples) for benchmark in run.benchmarks)
    return max(len(run.benchmarks) / limits.RESULTS, samples / limits.SAMPLES)


def _about_versions(plan: Plan) -> list[str]:
    if plan.base == plan.head:
        return [f"Base and head are the same code ({plan.head}), so any difference is noise."]
    found = [f"Head is {plan.head}."] if plan.head.uncommitted else []
    if left := plan.base.left:
        found.append(f"Base is {plan.base}, where head left {left}. To compare with its tip, give --base '{left}^0'.")
    return found


def _cpu() -> str:
    with suppress(OSError):
        if model := cpu.model(Path("/proc/cpuinfo").read_text()):
            return model
    return platform.machine()
