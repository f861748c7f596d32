"""The rounds of a whole command: in turns, as a duet, or by counting instructions."""

import time
from collections.abc import Callable, Collection, Sequence

from bot.measure.plan import Mode, Plan
from bot.measure.process import callgrind
from bot.measure.process.launcher import MANY_CORES, can_pin, cores_wanted, run_together, share_waiting
from bot.measure.rounds.strategy import Strategy
from bot.measure.workspace.proof import Pair
from bot.measure.workspace.side import SideSetup, writes_results
from bot.model import InputError, Run, Sides
from bot.model.survey import Survey, Trace

READINGS = 100
RUNS = 10  # at most, to get that many readings of a short command
WAITING = 0.1  # share of the time
WRITTEN_DUET = (
    "Base and head ran at once on one core. That is sound only if the harness counts CPU seconds: "
    "a clock also runs while the other side has the core."
)


class WholeCommand(Strategy):
    fewest_rounds = 10  # fewer rounds say too little about the noise to stop on

    def __init__(self, plan: Plan, pair: Pair, say: Callable[[str], None]) -> None:
        super().__init__(plan, pair)
        self._round_seconds = 0.0
        say("Warming up")
        pair.try_out(self._warm_up, say)
        self.warnings, self._is_shared = pair.shared_build()
        self.mode = self._choose(say)

    def _warm_up(self) -> None:
        failures = []
        for side in self.pair.sides:
            try:
                usage = side.launcher.run(side.command(probed=True), watch=True)
                side.result(usage, duet=False)
            except InputError as error:
                failures.append(error)
        if failures:
            raise failures[0]

    def _choose(self, say: Callable[[str], None]) -> Mode:
        asked, written = self.plan.mode, writes_results(self.plan.command)
        if asked == "count":
            say("Counting instructions under valgrind")
            self.warnings.append(callgrind.BLIND)
            return "count"
        if asked == "alternate" or (asked is None and (written or not can_pin())):
            say("Measuring in turns")
            return "alternate"
        unfit = blind_spot(self.pair.sides)
        if unfit and asked is None:
            say(f"Measuring in turns, not as a duet, since {unfit}")
            return "alternate"
        say("Measuring as a duet: both at once on one core")
        self.warnings += [WRITTEN_DUET] * written
        if unfit:
            self.warnings.append(f"A duet may misjudge this, since {unfit}. Use --mode alternate.")
        return "duet"

    def take_round(self, names: Collection[str] | None) -> None:
        """Over any two in a row each side goes first once, so that steady drift cancels."""
        started, step = time.monotonic(), -1 if len(self.rounds) % 2 else 1
        order, duet = self.pair.sides[::step], self.mode == "duet"
        for side in order:
            side.files.move_programs(side.launcher.programs)
        if self.mode == "count":
            runs = [*map(_count, order)]
        else:
            commands = [(side.launcher, side.command()) for side in order]
            usages = run_together(commands) if duet else [launcher.run(command) for launcher, command in commands]
            runs = [side.result(usage, duet=duet) for side, usage in zip(order, usages, strict=True)]
        base, head = runs[::step]
        self.rounds.append((base, head))
        self._round_seconds = time.monotonic() - started

    def sides(self) -> Sides:
        base, head = zip(*self.rounds, strict=True)
        traces = {each.name: Trace(obstacle="shared-build") for each in head[0].benchmarks}
        survey = Survey(traces) if self._is_shared else None
        return Sides(base, head, "paired", survey=survey, duet=self.mode == "duet")

    def may_stop(self) -> bool:
        return len(self.rounds) % 2 == 0  # the order is balanced after an even number only

    def next_round_seconds(self) -> float:
        return 1.5 * self._round_seconds  # they come in twos, and one run of the command may go over


def _count(side: SideSetup) -> Run:
    # A forked process starts with its parent's count, unless that was written out just before.
    side.launcher.run(callgrind.counting(side.command(), side.output, "--dump-before=fork"))
    return Run((callgrind.instructions(side.title, [callgrind.take_count(side.output)]),))


def blind_spot(sides: Sequence[SideSetup]) -> str | None:
    """Watch the command on each side, and say what makes it unfit for a duet, which has only one core."""
    for side in sides:
        readings: list[tuple[float, int]] = []
        for _ in range(RUNS):
            readings += side.launcher.run(side.command(), watch=True).readings
            if len(readings) >= READINGS:
                break
        if habit := describe(readings):
            return f"on {side.name} the command {habit}"
    return None


def describe(readings: Sequence[tuple[float, int]]) -> str | None:
    if len(readings) < RUNS:
        return "ends before the scheduler could interleave two of it"
    if (waiting := share_waiting(readings)) > WAITING:
        return f"waits for about {waiting:.0%} of its time"
    cores = cores_wanted(readings)
    return f"would use about {cores:.1f} cores" if cores > MANY_CORES else None
