"""The turns of a live Go program. A line of figures is left unread in its pipe, which blocks it until its next turn."""

import math
import re
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from bot.measure.harnesses.go.held_pipe import HeldPipe
from bot.measure.harnesses.go.output import FIGURES, NO_RESULT, read_figures, reason, seconds_in
from bot.measure.harnesses.harness import BenchmarkError, Pace, Schedule
from bot.measure.process.launcher import CommandError, cpu_seconds, too_long
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark

TURN_SECONDS = 0.0006  # Go spends about as long between two turns, so shorter ones gain nothing
LONGEST_TURN_SECONDS = 1.0  # Go's own default
MOST_ITERATIONS = 10**9  # Go's own limit
# Go collects garbage before each turn, so a turn must allocate this much to bear its share of collections.
TURN_BYTES = 8e6
ALLOCATING_TURN_SECONDS = 0.005  # at most. The run of ordinary length sees what that leaves out.
SET_UP_SHARE = 0.02  # of a turn, at most, for set-up that a benchmark does not keep out of its time
SAMPLING = 0.003  # seconds between two readings of the CPU time in a long turn
WAITING = 1.1  # times its CPU time, that even the least disturbed turn takes


@dataclass(frozen=True)
class Attempt:
    """The best of a few turns."""

    timed: float  # seconds that Go counted
    elapsed: float  # seconds in all, with the set-up that Go repeats for each turn
    allocated: float  # bytes for each iteration
    waits: bool = False


def find_pace(attempt: Callable[[int], Attempt]) -> Pace:
    """How many iterations give the figure that a whole second would give. `attempt` takes turns of so many."""
    first = last = attempt(1)
    iterations = 1
    enough = min(max(3 * first.timed, TURN_SECONDS / 2), LONGEST_TURN_SECONDS / 4)
    while last.timed < enough and iterations < MOST_ITERATIONS:
        iterations *= min(max(math.ceil(TURN_SECONDS / (last.timed if iterations > 1 else last.timed / 2)), 4), 10_000)
        last = attempt(iterations := min(iterations, MOST_ITERATIONS))
    if iterations == 1 or last.timed < enough:  # slow, or its time does not depend on b.N
        return Pace(first.elapsed, waits=first.waits)

    each = (last.timed - first.timed) / (iterations - 1)
    timed_set_up = first.timed - each if first.timed > 3 * each else 0.0  # any less may be noise
    untimed = max(min(first.elapsed - first.timed, last.elapsed - last.timed), 0.0)
    # Work between StopTimer and StartTimer, which grows with the iterations.
    paused = max(last.elapsed - last.timed - 2 * untimed - last.timed, 0.0) / iterations
    collecting = min(each * TURN_BYTES / last.allocated, ALLOCATING_TURN_SECONDS) if last.allocated else 0.0
    seconds = min(max(TURN_SECONDS, timed_set_up / SET_UP_SHARE, untimed, collecting), LONGEST_TURN_SECONDS)
    return Pace(each + paused, min(math.ceil(seconds / (each + paused)), MOST_ITERATIONS), untimed, waits=last.waits)


class HeldTurns:
    def __init__(self, path: str, schedule: Schedule, side: SideSetup, pipe: HeldPipe, timeout: float) -> None:
        self._path, self._schedule, self._side, self._pipe, self._timeout = path, schedule, side, pipe, timeout
        self._figures: list[str] = []
        self.cpu_seconds: list[float] = []  # of one iteration of each turn, at most
        self._readings = [(time.monotonic(), 0.0)]  # of this turn: the clock, and the CPU time of the process
        self._is_long = schedule.duet or schedule.calls * schedule.pace.call > 5 * SAMPLING
        self._running = path  # the benchmark whose name was printed last

    def take(self) -> None:
        if self._figures:
            self._readings = [(time.monotonic(), self._readings[-1][1])]
            self._pipe.release()
        if not (line := self._read_on()):
            raise BenchmarkError(NO_RESULT)
        self._figures.append(line)
        self._read_clocks()
        # Go reads the clock, which also runs while another program has the core. The timed part is the turn's end.
        iterations, (clock, cpu) = int(line.split()[0]), zip(*self._readings, strict=True)
        before = np.interp(clock[-1] - seconds_in(line) * iterations, clock, cpu) if len(clock) > 3 else cpu[0]
        self.cpu_seconds.append((cpu[-1] - float(before)) / iterations)

    def finish(self) -> list[Benchmark]:
        self._pipe.release()
        while self._read_on():  # to the end, so that TestMain can clean up
            self._pipe.release()
        benchmarks = read_figures(self._path, self._figures, self._side.scratch)
        if self._schedule.pace.waits or not self._schedule.pace.one_core:
            return benchmarks
        return [
            replace(each, samples=np.minimum(each.samples, self.cpu_seconds))
            if each.metric == "time" and len(each.samples) == len(self.cpu_seconds)
            else each
            for each in benchmarks
        ]

    def _read_clocks(self) -> None:
        self._readings.append((time.monotonic(), cpu_seconds(self._side.launcher.pid)))

    def _read_on(self) -> str:
        """The next line of figures, or nothing if the program ends well without one."""
        deadline, printed = time.monotonic() + self._timeout, deque[str](maxlen=20)
        try:
            while text := self._peek(deadline):
                if self._schedule.pace.company and text.startswith("Benchmark"):
                    self._running = text.split()[0]
                elif FIGURES.fullmatch(text) and self._path in (self._running, re.sub(r"-\d+$", "", self._running)):
                    return text
                printed.append(text)
                self._pipe.release()
            self._side.launcher.finish("Go")
        except TimeoutError:
            raise BenchmarkError(f"it {too_long(self._timeout)}") from None
        except CommandError as error:
            raise BenchmarkError(reason("\n".join([*printed, self._side.launcher.output()]), error.ending)) from error
        return ""

    def _peek(self, deadline: float) -> str:
        while self._is_long and time.monotonic() < deadline and not self._pipe.has_write(SAMPLING):
            with suppress(OSError):  # it has just ended
                self._read_clocks()
        return self._pipe.peek(deadline).decode(errors="replace")
