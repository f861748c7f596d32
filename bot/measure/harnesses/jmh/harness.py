"""JMH. In each round, each benchmark gets a fresh JVM on each side. A turn is one of JMH's iterations, but short."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from bot.measure.harnesses.harness import BenchmarkError, Pace, Schedule, SkippedError, Turns
from bot.measure.harnesses.jmh.build import LANGUAGES, Build, Fork
from bot.measure.harnesses.jmh.flight_recorder import FlightRecorder
from bot.measure.harnesses.jmh.threads import Threads
from bot.measure.harnesses.live import SLOW_CALL, LiveHarness
from bot.measure.process.launcher import Command, CommandError
from bot.measure.profilers.profiler import Profiler
from bot.measure.reach.change import Footprint
from bot.measure.reach.edits import SuiteFiles
from bot.model import Benchmark

TURN_SECONDS = 0.005  # JMH takes some hundred microseconds to start and stop an iteration
LONGEST_TURN_SECONDS = 0.1  # where a slow set-up precedes each
WARM_UP_TURN = 0.02
# A JVM is warm once it has run the benchmark so long, and spent under this share of it on compiling and on new pages.
QUIET_SECONDS, QUIET_SHARE = 0.15, 0.05
LONGEST_WARM_UP = 2, 10  # seconds. Between these, the limit is the warm-up that the benchmark asks for.
OWN_BYTES = 2000  # about what JMH allocates for one iteration
EXIT_SECONDS = 2

Turn = dict[str, float]  # the hook's reply, and what the threads used meanwhile


class Jmh(LiveHarness):
    tool = "JMH"
    suite_files = SuiteFiles(tuple(f"*{each}" for each in LANGUAGES), r"^\s*@(org\.openjdk\.[a-z.]*)?Benchmark\b")
    built_by_set_up = True
    equal_work = False
    sets_up_turns = True
    least_seconds = 0.25

    _build: Build
    _forks: dict[str, Fork]
    fork: Fork  # of the benchmark that has begun
    threads: Threads
    _warm_turns: list[Turn]  # the last of its warm-up

    def build(self) -> None:
        self._build = Build(self.side, self.folder)

    def list_benchmarks(self, seed: int) -> list[str]:
        self._forks = self._build.forks()
        return list(self._forks)

    def command(self, settings: dict[str, Any], seed: int) -> Command:
        return self._build.command(self.fork, settings["requests"], settings["replies"])

    @contextmanager
    def round(self, names: Sequence[str], seed: int) -> Iterator[None]:
        with super().round((), seed):
            yield

    def begin(self, name: str, *, traced: bool) -> None:
        self._close()
        self.fork = self._forks[name]
        self.session = self._launch()
        try:
            self.threads = Threads(self.session.greeting["pid"])
        except CommandError as error:
            raise BenchmarkError(f"its JVM {error.ending}") from error
        if self.fork.is_single_shot:
            for _ in range(self.fork.warm_ups):
                self.iterate(0)
        else:
            self._warm_turns = self._settle()

    def _settle(self) -> list[Turn]:
        """The JIT compiles in steps, and the heap grows. Both slow the calls until they are done."""
        left = float(np.clip(self.fork.warm_ups * self.fork.warm_up_nanos / 1e9, *LONGEST_WARM_UP))
        latest: list[Turn] = []
        self.iterate(0)  # with the set-up of the whole trial, which warms nothing
        self.threads.touching_memory()
        while True:
            turn = self.iterate(WARM_UP_TURN) | {"new pages": self.threads.touching_memory()}
            latest.append(turn | {"calling": min(_own(turn), max(turn["timed"], WARM_UP_TURN))})
            left -= _own(turn)
            while len(latest) > 1 and _total(latest[1:])["calling"] > QUIET_SECONDS:
                del latest[0]
            total = _total(latest)
            is_quiet = total["worker"] and total["compiler"] + total["new pages"] < QUIET_SHARE * total["calling"]
            if left <= 0 or (is_quiet and total["calling"] > QUIET_SECONDS):
                return latest

    def iterate(self, seconds: float, **options: object) -> dict[str, Any]:
        turn: dict[str, Any] = self.ask(nanos=round(seconds * 1e9), **options)
        return turn | {"timed": turn["score"] * turn["operations"] / self.fork.threads} | self.threads.used()

    def trace(self, name: str, *, traced: bool) -> Footprint:
        return Footprint(complete=False)

    def try_out(self, name: str, *, closely: bool) -> Pace:
        if self.fork.is_single_shot:  # no shot may be spent on this
            return Pace(SLOW_CALL, one_core=False, most_calls=self.fork.iterations)
        total = _total(turns := self._warm_turns)
        call = max(min(turn["score"] for turn in turns) * self.fork.operations, 1e-10)
        overhead = max(min(_own(turn) - max(turn["timed"], WARM_UP_TURN) for turn in turns), 0)
        return Pace(
            call,
            max(round(min(max(TURN_SECONDS, overhead), LONGEST_TURN_SECONDS) / call), 1),
            overhead,
            one_core=self.fork.threads == 1 and total["busiest"] > 0.9 * total["worker"],
            waits=sum(turn["timed"] - _queued(turn) > 1.1 * _working(turn) for turn in turns) > len(turns) / 2,
        )

    @contextmanager
    def turns(self, name: str, schedule: Schedule) -> Iterator[Turns]:
        self.threads.pin(schedule.core if schedule.pace.one_core else None)
        yield Iterations(self, name, schedule)

    def call(self, name: str, calls: int, **options: Any) -> dict[str, Any]:
        """Only a profile is asked for in this way. JMH goes by time, and not by calls."""
        turn = self.iterate(FlightRecorder.SECONDS, profile=True)
        Path(options["profile"], FlightRecorder.FILE).write_text(json.dumps(turn["stacks"]))
        return turn

    def end(self, name: str) -> None:
        with suppress(SkippedError):
            self.ask(end=True)
        self._close()

    def _close(self) -> None:
        session, self.session = self.session, None
        if session:
            session.close(EXIT_SECONDS)

    def profilers(self, pace: Pace) -> Sequence[Profiler]:
        return [FlightRecorder()]

    def plain_seconds(self, name: str) -> float:
        fork = self._forks[name]
        nanos = fork.warm_ups * fork.warm_up_nanos + fork.iterations * fork.iteration_nanos
        return max(fork.forks, 1) * (1 + nanos / 1e9)


def _total(turns: Sequence[Turn]) -> Turn:
    return {key: sum(turn[key] for turn in turns) for key in turns[0]}


def _working(turn: Turn) -> float:
    return turn["worker"] + turn["collector"]


def _queued(turn: Turn) -> float:
    return turn["worker queued"] + turn["collector queued"]


def _own(turn: Turn) -> float:
    """Its seconds, less those in which others had the core."""
    return min(turn["elapsed"], max(turn["elapsed"] - _queued(turn), _working(turn)))


class Iterations:
    def __init__(self, harness: Jmh, name: str, schedule: Schedule) -> None:
        self._harness, self._name, self._schedule = harness, name, schedule
        self._seconds: list[float] = []
        self._operations: list[float] = []

    def take(self) -> None:
        pace, calls = self._schedule.pace, self._schedule.calls
        self._harness.threads.used()  # a collection may have gone on since the last turn
        turn = self._harness.iterate((calls - 0.5) * pace.call)  # the call that is under way is finished
        seconds = timed = turn["score"] * turn["operations"]
        if pace.one_core:  # JMH reads the clock, which also runs while another program has the core
            share = min(timed / turn["elapsed"], 1) if self._schedule.duet else 1  # the rest is set-up
            seconds = min(timed, max(share * _working(turn), timed - share * _queued(turn)))
        self._seconds.append(seconds)
        self._operations.append(turn["operations"])

    def finish(self) -> list[Benchmark]:
        fork, seconds, operations = self._harness.fork, np.array(self._seconds), np.array(self._operations)
        # Turns differ in their number of calls. So weighted, the mean of the samples is the cost of all the calls.
        cost = seconds.sum() / operations.sum()
        samples = np.maximum(cost + (seconds - cost * operations) / operations.mean(), cost / 100)
        batch = 1 if fork.is_single_shot else fork.batch
        found = [Benchmark(self._name, samples * batch)]
        if fork.allocations and not fork.is_single_shot:
            turn = self._harness.iterate(LONGEST_TURN_SECONDS, allocated=True)
            each = batch * turn["bytes"] / turn["operations"]
            gates = each >= 1 and turn["bytes"] > 100 * OWN_BYTES
            found.append(Benchmark(self._name, np.full(len(samples), each), "B/op", "B", gates=gates))
        return found
