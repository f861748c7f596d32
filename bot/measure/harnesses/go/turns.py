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
from bot.measure.process.supervisor import state_of, threads
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark

TURN_SECONDS = 0.0006  # Go spends about as long between two turns, so shorter ones gain nothing
LONGEST_TURN_SECONDS = 1.0  # Go's own default
SLOW_ATTEMPT = 0.01  # seconds, from which the iterations rise in smaller steps
MOST_ITERATIONS = 10**9  # Go's own limit
# Go collects garbage before each turn, so a turn must allocate this much to bear its share of collections.
TURN_BYTES = 8e6
ALLOCATING_TURN_SECONDS = 0.005  # at most. The run of ordinary length sees what that leaves out.
# Of a turn, at most, for set-up that a benchmark does not keep out of its time, by whether the change may reach it.
SET_UP_SHARE = {True: 0.02, False: 0.3}
SAMPLING, FEWEST_READINGS = 0.003, 8  # seconds between two readings of a long turn
BLOCKING_SECONDS = 0.0003  # in which the program gets from one write to the next
COLD = 5  # times slower than the others, that a single iteration must be to show a cold start
WAITING_SHARE = 0.05
WAITING = 1.1  # times its CPU time, that even the least disturbed turn takes


@dataclass(frozen=True)
class Attempt:
    """The best of a few turns."""

    timed: float  # seconds that Go counted
    elapsed: float  # seconds in all, with the set-up that Go repeats for each turn
    allocated: float  # bytes for each iteration
    waits: bool = False


def find_pace(attempt: Callable[[int], Attempt], *, closely: bool = True, listed: float = 0.0) -> Pace:
    """How many iterations give the figure that a whole second would give. `attempt` takes turns of so many.

    `listed` is an iteration's time in a brief run. It can show a cold start that only some runs have.
    """
    first = last = attempt(1)
    iterations = 1
    enough = min(max(3 * first.timed, TURN_SECONDS / 2), LONGEST_TURN_SECONDS / 4)
    while last.timed < enough and iterations < MOST_ITERATIONS:
        flat = iterations > 1 and last.timed < 1.5 * first.timed  # so far, it is all set-up
        factor = (20 if last.elapsed < SLOW_ATTEMPT else 8) if flat else 4
        iterations *= min(max(math.ceil(TURN_SECONDS / last.timed), factor), 10_000)
        last = attempt(iterations := min(iterations, MOST_ITERATIONS))
    if iterations == 1 or last.timed < enough:  # slow, or its time does not depend on b.N
        return Pace(first.elapsed, waits=first.waits, paused=max(first.elapsed - first.timed, 0.0))

    each, untimed, paused = _parts(first, last, iterations)
    # A slow set-up varies, and that can pass for work in each iteration. More iterations tell the two apart.
    while closely and each < paused < 4 * untimed / iterations and iterations * 8 * each < LONGEST_TURN_SECONDS:
        last = attempt(iterations := iterations * 8)
        each, untimed, paused = _parts(first, last, iterations)
    timed_set_up = first.timed - each if first.timed > 3 * each else 0.0  # any less may be noise
    timed_set_up = max(timed_set_up, listed - each if listed > COLD * each > 0 else 0.0)
    return replace(pace_of(last, each + paused, untimed, timed_set_up / SET_UP_SHARE[closely]), paused=paused)


def _parts(first: Attempt, last: Attempt, iterations: int) -> tuple[float, float, float]:
    """The seconds of an iteration, of the untimed set-up, and of an iteration's work after StopTimer."""
    untimed = max(min(first.elapsed - first.timed, last.elapsed - last.timed), 0.0)
    paused = max(last.elapsed - last.timed - 2 * untimed - last.timed, 0.0) / iterations
    return max(last.timed - first.timed, 1e-9) / (iterations - 1), untimed, paused


def pace_of(attempt: Attempt, each: float, untimed: float, least_seconds: float = 0.0) -> Pace:
    collecting = min(each * TURN_BYTES / attempt.allocated, ALLOCATING_TURN_SECONDS) if attempt.allocated else 0.0
    seconds = min(max(TURN_SECONDS, least_seconds, untimed / 2, collecting), LONGEST_TURN_SECONDS)
    return Pace(each, min(math.ceil(seconds / each), MOST_ITERATIONS), untimed, waits=attempt.waits)


class HeldTurns:
    def __init__(self, path: str, schedule: Schedule, side: SideSetup, pipe: HeldPipe, timeout: float) -> None:
        self._path, self._schedule, self._side, self._pipe, self._timeout = path, schedule, side, pipe, timeout
        self._figures: list[str] = []
        self._running = path  # the benchmark whose name was printed last
        self._readings: list[tuple[float, float]] = []  # within this turn: the clock, and the process's CPU time
        self._busy: list[bool] = []  # whether any of its threads was ready to run
        self._cpu = 0.0  # before this turn
        self._limits: list[float] = []  # for one iteration of each turn: the CPU time that it can have had
        self.cpu_seconds: list[float] = []  # of each whole turn

    def take(self) -> None:
        self._readings = []
        if self._figures:
            self._pipe.release()
        if not (line := self._read_on()):
            raise BenchmarkError(NO_RESULT)
        self._figures.append(line)
        iterations = int(line.split()[0])
        timed = seconds_in(line) * iterations
        before, self._cpu = self._cpu, cpu_seconds(self._side.launcher.pid)
        if self._cpu - before < timed:  # the kernel adds a running thread's time only at a tick, or once it blocks
            time.sleep(BLOCKING_SECONDS)
            self._cpu = cpu_seconds(self._side.launcher.pid)
        self.cpu_seconds.append(self._cpu - before)
        self._limits.append(min(self._cpu - before, timed * self._share_of_core(timed)) / iterations)

    def _share_of_core(self, seconds: float) -> float:
        """Go reads the clock, which also runs while another program has the core. The timed part is the turn's end."""
        recent = [each for each in self._readings if each[0] >= self._readings[-1][0] - seconds]
        clock, cpu = np.subtract(recent[-1], recent[0]) if recent else (0, 0)
        # Over only a few of the scheduler's slices, the share could be anything.
        return float(cpu / clock) if cpu > FEWEST_READINGS * SAMPLING and clock > seconds / 2 else 1.0

    @property
    def waits(self) -> bool:
        if len(self._busy) >= FEWEST_READINGS:
            return self._busy.count(False) > WAITING_SHARE * len(self._busy) + 1
        # Other programs can only make a turn seem to wait, so one turn that doesn't is proof enough.
        return all(seconds_in(line) > WAITING * limit for line, limit in zip(self._figures, self._limits, strict=True))

    def finish(self) -> list[Benchmark]:
        readings = len(self._busy)
        self._pipe.release()
        while self._read_on():  # to the end, so that TestMain can clean up
            self._pipe.release()
        del self._busy[readings:]
        benchmarks = read_figures(self._path, self._figures, self._side.scratch)
        if self._schedule.pace.waits or self._schedule.core is None:
            return benchmarks
        return [
            replace(each, samples=np.minimum(each.samples, self._limits))
            if each.metric == "time" and len(each.samples) == len(self._limits)
            else each
            for each in benchmarks
        ]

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
        pid = self._side.launcher.pid
        while time.monotonic() < deadline and not self._pipe.has_write(SAMPLING):
            with suppress(OSError):  # it has just ended
                reading, is_busy = (time.monotonic(), cpu_seconds(pid)), b"R" in map(state_of, threads(pid))
                if not self._pipe.has_write(0):  # otherwise it may be waiting for us
                    self._readings.append(reading)
                    self._busy.append(is_busy)
        return self._pipe.peek(deadline).decode(errors="replace")
