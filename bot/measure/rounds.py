"""A whole measurement: prepare both sides, choose the mode, and take rounds until there are enough."""

import platform
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bot.formats import limits
from bot.formats.rounds import Manifest
from bot.measure import duet, folder, isolation
from bot.measure.pair import Pair, checked_out
from bot.measure.plan import MAX_ROUNDS, Mode, Plan
from bot.measure.process import can_pin
from bot.measure.progress import Progress
from bot.measure.side import is_harness
from bot.model import InputError, Run

FIRST_LOOK = 10  # fewer rounds say too little about the noise to stop on
TIMED_DUET = "Base and head ran at once on one core and were compared by CPU time, so waiting was not measured."
HARNESS_DUET = (
    "Base and head ran at once on one core. That is sound only if the harness counts CPU seconds: "
    "a clock also runs while the other side has the core."
)

Decided = Callable[[Sequence[Run], Sequence[Run]], bool]


def measure(plan: Plan, decided: Decided, progress: Progress) -> None:
    """Fill `plan.out` with rounds. `decided` is given those of base and head so far."""
    if plan.mode == "duet" and not can_pin():
        raise InputError("A duet pins both sides to one core, which only Linux allows. Use --mode alternate.")
    isolation.check_setup(plan.setup or "")
    progress.say(f"Base is {plan.base}, head is {plan.head}")
    with checked_out(plan) as pair:
        warnings = [*_about_versions(plan), *pair.set_up(plan.setup, progress.say)]
        pair.warm_up(progress.say)
        mode, doubts = _choose_mode(plan, pair, progress)
        manifest = Manifest(plan.base.sha, plan.head.sha, _cpu(), mode, plan.rounds is None, (*warnings, *doubts))
        for number, (base, head) in enumerate(_rounds(plan, pair, mode, decided, progress), start=1):
            folder.add_round(plan.out, number, base, head, manifest)
        folder.finish(plan.out, manifest)


def _rounds(plan: Plan, pair: Pair, mode: Mode, decided: Decided, progress: Progress) -> Iterator[tuple[Run, Run]]:
    bases, heads = [], []
    started, next_look, filled = time.monotonic(), FIRST_LOOK, 0.0
    for number in range(1, (plan.rounds or MAX_ROUNDS) + 1):
        base, head = pair.measure(number, duet=mode == "duet")
        yield base, head
        bases.append(base)
        heads.append(head)
        filled += _share_of_limits(base) + _share_of_limits(head)
        seconds = time.monotonic() - started
        progress.finished_round(number, seconds)
        if number % 2:
            continue  # the order is balanced after an even number only
        if filled >= 0.5:
            progress.say(f"Stopped after {number} rounds, near the limit of size for one input")
            return
        if plan.rounds:
            continue
        if seconds >= plan.budget:
            progress.say(f"Stopped after {number} rounds, at the limit of time that --budget sets")
            return
        if number >= next_look:
            next_look = number + number // 10  # spaced out, since each look analyses every round so far
            if decided(bases, heads):
                progress.say(f"Decided after {number} rounds")
                return


def _share_of_limits(run: Run) -> float:
    samples = sum(len(benchmark.samples) for benchmark in run.benchmarks)
    return max(len(run.benchmarks) / limits.RESULTS, samples / limits.SAMPLES)


def _choose_mode(plan: Plan, pair: Pair, progress: Progress) -> tuple[Mode, list[str]]:
    """Returns the mode, and warnings about it."""
    harness = is_harness(plan.command)
    if plan.mode == "alternate" or (plan.mode is None and (harness or not can_pin())):
        progress.say("Measuring in turns")
        return "alternate", []
    blind_spot = duet.blind_spot(pair.sides)
    if blind_spot and plan.mode is None:
        progress.say(f"Measuring in turns, not as a duet, since {blind_spot}")
        return "alternate", []
    progress.say("Measuring as a duet: both at once on one core, by CPU time")
    warnings = [HARNESS_DUET if harness else TIMED_DUET]
    if blind_spot:
        warnings.append(f"A duet may misjudge this, since {blind_spot}. Use --mode alternate.")
    return "duet", warnings


def _about_versions(plan: Plan) -> list[str]:
    if plan.base == plan.head:
        return [f"Base and head are the same code ({plan.head}), so any difference is noise."]
    return [f"Head is {plan.head}."] if plan.head.uncommitted else []


def _cpu() -> str:
    with suppress(OSError):
        if model := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return model[1]
    return platform.machine()
