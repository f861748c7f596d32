"""One benchmark of a suite, on the sides that have it."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from bot.measure.harnesses.harness import BenchmarkError, Harness, OwnToolOnlyError, Pace, Schedule, SkippedError, Turns
from bot.measure.process.launcher import at_once, can_pin, quietest_core
from bot.measure.rounds import turns
from bot.model import Benchmark
from bot.model.survey import Obstacle

Result = TypeVar("Result")
Results = dict[Harness, list[Benchmark]]

TRACE_SLOWER = 2  # times
MOST_LONGER = 30  # times as many calls as the pace suggests, in case each call makes the next one slower
FAR_APART = 1.5  # times, in runs of ordinary length
OVERRUN, OVERRUN_SECONDS = 4, 0.5  # turns end early if they take this many times their plan, and so much more


class Case:
    def __init__(self, name: str, sides: Sequence[Harness]) -> None:
        self.name = name
        self.sides = list(sides)  # those on which it still works, base first
        self.failures: dict[Harness, str] = {}
        self.obstacle: Obstacle | None = "out-of-time"  # until it is begun
        self.paces: dict[Harness, Pace] = {}
        self.evidence = turns.Evidence()
        self.check = 0.0  # seconds, if it is due for a run of ordinary length
        self.set_up = 0.0  # seconds that its latest set-up took, without a trace
        self._time_outs = 0
        self.long_only = False  # short turns were shown to misjudge it
        self._long_calls = 0.0, 0.0  # seconds of each side's call in a run of ordinary length

    @property
    def long_call(self) -> float:
        return max(self._long_calls)

    @property
    def is_comparable(self) -> bool:
        return len(self.sides) == 2 and self.obstacle is None

    @property
    def pace(self) -> Pace:
        """The pace of the slower side."""
        return max(self._paces(), key=lambda pace: pace.call)

    def on_each_side(self, work: Callable[[Harness], Result], *, together: bool = True) -> dict[Harness, Result]:
        """A side on which it fails is left out from then on."""
        results: dict[Harness, Result] = {}

        def attempt(side: Harness) -> None:
            with self._noting_failure(side):
                results[side] = work(side)

        sides = list(self.sides)
        if together and len(sides) > 1:
            at_once({side.side.launcher: partial(attempt, side) for side in sides})
        else:
            for side in sides:
                attempt(side)
        return results

    def forget_failures(self, sides: Sequence[Harness]) -> None:
        """Give these sides another try."""
        self.sides, self.obstacle, self._time_outs = list(sides), None, 0
        self.failures = {side: why for side, why in self.failures.items() if side not in sides}

    def begin(self, *, traced: bool = False) -> None:
        started = time.monotonic()
        self.on_each_side(lambda side: side.begin(self.name, traced=traced))
        self.set_up = (time.monotonic() - started) / (TRACE_SLOWER if traced else 1)

    def end(self) -> None:
        self.on_each_side(lambda side: side.end(self.name))

    def try_out(self, *, closely: bool) -> None:
        self.paces = self.on_each_side(lambda side: side.try_out(self.name, closely=closely))

    def measure(self, seconds: float, deadline: float, *, flipped: bool, long: bool = False) -> Results:
        """One value for each metric."""
        if not self.sides:
            return {}
        reset, paces = self.sides[0].turns_reset, self._paces()
        if long and reset:
            paces = self._long_paces(paces)
        core, seconds = quietest_core() if can_pin() else None, max(seconds, self.sides[0].least_seconds)
        schedules = turns.schedules(paces, seconds, core, long=long, reset=reset or self.sides[0].sets_up_turns)
        if self.sides[0].counting:
            schedules = [turns.counted(self.pace)] * len(paces)
        measured = self.take_turns(schedules, deadline, flipped=flipped)
        # More turns cost less than another round. They depend on the noise alone, so they favour no verdict.
        for _ in range(0 if reset or long or paces[0].most_calls is not None else turns.EXTENSIONS):
            times = [each.samples for found in measured.values() for each in found if each.metric == "time"]
            if len(times) < 2 or turns.error_so_far(*times) < turns.TOLERABLE_ERROR or paces[0].call > 5 * seconds:
                break
            if time.monotonic() < deadline:
                more = self.take_turns(schedules, deadline, flipped=flipped)
                measured = {side: [*map(_joined, measured[side], found)] for side, found in more.items()}
        levels = turns.levels(list(measured.values()), duet=schedules[0].duet, reset=reset)
        self._learn(levels, seconds, schedules[0])
        return dict(zip(measured, levels, strict=True))

    def take_turns(self, schedules: Sequence[Schedule], deadline: float, *, flipped: bool) -> Results:
        """Each metric, with a sample for each turn."""
        own, first = dict(zip(self.sides, schedules, strict=True)), schedules[0]
        planned = sum(each.turns * (each.calls * each.pace.call + each.pace.overhead) for each in schedules)
        if not self.sides[0].turns_reset:  # otherwise the program takes all its turns, wanted or not
            deadline = min(deadline, time.monotonic() + OVERRUN * planned + OVERRUN_SECONDS)
        with ExitStack() as stack:
            ready = self.on_each_side(
                lambda side: stack.enter_context(side.turns(self.name, own[side])), together=False
            )
            for number in range(first.turns):
                if number > first.warm_up and time.monotonic() > deadline:
                    break
                self.take_one(ready, duet=first.duet, flipped=flipped)
            found = self.on_each_side(lambda side: ready[side].finish() if first.turns else (), together=False)
        return {
            side: [replace(each, name=self.name, samples=each.samples[first.warm_up :]) for each in found[side]]
            for side in self.sides
        }

    def take_one(self, ready: dict[Harness, Turns], *, duet: bool, flipped: bool) -> None:
        if duet:
            self.on_each_side(lambda side: ready[side].take())
            return
        for side in self.sides[:: -1 if flipped else 1]:
            with self._noting_failure(side):
                ready[side].take()

    def _paces(self) -> list[Pace]:
        return turns.common([self.paces[side] for side in self.sides], reset=self.sides[0].turns_reset)

    def _long_paces(self, paces: list[Pace]) -> list[Pace]:
        """By what calls cost in the last long run. Sides that are far apart each get the whole time, as usual."""
        if len(paces) < 2 or not self.long_call:
            return paces
        apart = self.long_call > FAR_APART * min(self._long_calls)
        calls = self._long_calls if apart else [self.long_call] * 2
        return [replace(paces[0], call=max(each + paces[0].paused, paces[0].call / MOST_LONGER)) for each in calls]

    def _learn(self, levels: Sequence[Sequence[Benchmark]], seconds: float, schedule: Schedule) -> None:
        times = [each for side in levels for each in side if each.metric == "time" and each.count]
        if len(times) < 2:
            return
        base, head = times
        ratio = math.log(head.median / base.median)
        if schedule.long:
            self.evidence.add_long(ratio, schedule)
            self._long_calls = base.median, head.median
        else:
            error = (head.spread or 0) / head.median / math.sqrt((head.count or 2) / 2)
            self.evidence.add(ratio, error, seconds)

    @contextmanager
    def _noting_failure(self, side: Harness) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        except BenchmarkError as error:
            self.sides.remove(side)
            if isinstance(error, OwnToolOnlyError):
                self.obstacle = "own-tool-only"
            elif not isinstance(error, SkippedError):
                self.failures[side] = str(error)
                self._time_outs += time.monotonic() - started >= side.timeout
            if self._time_outs == 2:  # that is our limit, and no fault of either side
                self.failures, self.obstacle = {}, "out-of-time"


def _joined(first: Benchmark, second: Benchmark) -> Benchmark:
    return replace(first, samples=np.concatenate([first.samples, second.samples]))
