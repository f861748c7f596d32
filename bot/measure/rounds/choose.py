"""Warms up a pair, and chooses how its rounds are taken: by a harness, in turns, as a duet or by counting."""

import pkgutil
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeAlias

from bot.measure.harnesses import HARNESSES, pytest_count
from bot.measure.harnesses.harness import Harness
from bot.measure.plan import Mode, Plan
from bot.measure.process import callgrind
from bot.measure.process.launcher import can_pin
from bot.measure.rounds import duet, turns
from bot.measure.rounds.suite import HarnessPair
from bot.measure.workspace.pair import Pair
from bot.measure.workspace.side import OUT, SideSetup, writes_results
from bot.model import InputError, Run

TIMED_DUET = "Base and head ran at once on one core and were compared by CPU time, so waiting was not measured."
WRITTEN_DUET = (
    "Base and head ran at once on one core. That is sound only if the harness counts CPU seconds: "
    "a clock also runs while the other side has the core."
)

Say: TypeAlias = Callable[[str], None]


@dataclass(frozen=True)
class Method:
    mode: Mode
    # Takes the round of this number, from 1 on. A suite measures only the benchmarks named, or all for None.
    take_round: Callable[[int, Collection[str] | None], tuple[Run, Run]]
    warnings: tuple[str, ...] = ()
    suite: HarnessPair | None = None

    @property
    def layout_allowance(self) -> float:
        return self.suite.layout_allowance if self.suite else 0.0


def check(plan: Plan) -> None:
    """Refuse what can't work, before anything slow."""
    if plan.harness and writes_results(plan.command):
        raise InputError(f"--harness collects the results itself. Leave {OUT} out of the command.")
    if plan.mode == "duet" and plan.harness:
        raise InputError("With --harness, base and head take turns. Leave out --mode duet.")
    if plan.mode == "duet" and not can_pin():
        raise InputError("A duet pins both sides to one core, which only Linux allows. Use --mode alternate.")
    if plan.mode == "count":
        if plan.harness not in (None, "pytest") or writes_results(plan.command):
            raise InputError(f"--mode count is for --harness pytest, or for a whole command without {OUT}.")
        callgrind.require_valgrind()


def choose(plan: Plan, pair: Pair, say: Say, only: Collection[str] | None = None) -> Method:
    """`only` limits a harness to the benchmarks of these names."""
    if plan.harness:
        return _by_harness(plan, pair, say, only)
    pair.warm_up(lambda side: side.result(side.launcher.run(side.command(probed=True)), duet=False), say)
    if plan.mode == "count":
        say("Counting instructions under valgrind")
        return Method("count", lambda *_: (_count(pair.base), _count(pair.head)), (callgrind.BLIND,))
    mode, warnings = _duet_or_not(plan, pair, say)
    return Method(mode, lambda number, _: pair.measure(number, duet=mode == "duet"), tuple(warnings))


def _count(side: SideSetup) -> Run:
    # A forked process starts with its parent's count, unless that was written out just before.
    side.launcher.run(callgrind.counting(side.command(), side.output, "--dump-before=fork"))
    return Run((callgrind.instructions(side.title, [callgrind.take_count(side.output)]),))


def _duet_or_not(plan: Plan, pair: Pair, say: Say) -> tuple[Mode, list[str]]:
    """Returns the mode, and warnings about it."""
    written = writes_results(plan.command)
    if plan.mode == "alternate" or (plan.mode is None and (written or not can_pin())):
        say("Measuring in turns")
        return "alternate", []
    blind_spot = duet.blind_spot(pair.sides)
    if blind_spot and plan.mode is None:
        say(f"Measuring in turns, not as a duet, since {blind_spot}")
        return "alternate", []
    say("Measuring as a duet: both at once on one core, by CPU time")
    warnings = [WRITTEN_DUET if written else TIMED_DUET]
    if blind_spot:
        warnings.append(f"A duet may misjudge this, since {blind_spot}. Use --mode alternate.")
    return "duet", warnings


def _by_harness(plan: Plan, pair: Pair, say: Say, only: Collection[str] | None) -> Method:
    counted = plan.mode == "count"
    kind = pytest_count.CountingPytest if counted else pkgutil.resolve_name(HARNESSES[plan.harness or ""])
    base: Harness = kind(pair.base, plan.benchmark_timeout)
    head: Harness = kind(pair.head, plan.benchmark_timeout)

    def try_out(side: SideSetup) -> None:
        if side is pair.head:
            head.discover(only)
            return
        try:
            base.discover(only)
        except InputError as error:  # as in the pull request that adds the first benchmark
            say(str(error))
            base.failures[side.title] = str(error).partition(" Its output")[0]

    pair.warm_up(try_out, say)
    if not head.paces:
        raise InputError(_nothing_works(head))
    if not (base.paces or base.failures):
        base.failures[pair.base.title] = "it skipped every benchmark"
    suite = HarnessPair(base, head, pytest_count.schedule if counted else turns.schedule)
    benchmarks = f"{len(suite.names)} benchmark{'s' if len(suite.names) != 1 else ''}"
    if counted:
        say(f"Counting the instructions of {benchmarks} under valgrind")
        return Method("count", suite.measure, (callgrind.BLIND,), suite)
    if not suite.layout_allowance:
        say(f"Measuring {benchmarks} in turns, with another layout in each round")
        return Method("alternate", suite.measure, (), suite)
    say(f"Measuring {benchmarks} in turns")
    allowance = (
        f"Code layout could not be varied, and can move a time by itself, so {suite.layout_allowance:.0%} was allowed "
        "for it. A smaller slowdown is shown, but is no regression."
    )
    return Method("alternate", suite.measure, (allowance,), suite)


def _nothing_works(harness: Harness) -> str:
    if not harness.failures:
        return f"On {harness.side.name}, every benchmark was skipped. Check the command's options."
    reasons = [f"{name}: {why}" for name, why in harness.failures.items()]
    return "\n".join([f"On {harness.side.name}, every benchmark failed:", *reasons[:10]])
