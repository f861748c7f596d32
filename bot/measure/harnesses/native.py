"""What the native tools share. Each turn is a process of its own, whose clocks are those of preload.c."""

import sys
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bot.measure.harnesses import layout
from bot.measure.harnesses.harness import LAYOUT_ALLOWANCE, BenchmarkError, Harness, Pace, ProcessTurns, Schedule
from bot.measure.process import callgrind, preload
from bot.measure.process.launcher import Command, CommandError, Usage
from bot.measure.profilers.native import Perf, Sampler
from bot.measure.profilers.profiler import Profiler
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark

TURN_SECONDS, START_SECONDS = 0.002, 0.005  # to measure, and to start a program and read its result
TRIAL_SECONDS = 0.01  # the kernel adds up the time of other threads only every few milliseconds
WARM_UP, PROFILED_WARM_UP = 0.2, 0.005  # shares. The calls of a warm-up are not reported, and would blur a profile.
INSTRUCTIONS = 5e9  # in a second, roughly
# A benchmark may stop its timer in each call, and under valgrind that takes a millisecond.
MOST_COUNTED, FEWEST_INSTRUCTIONS = 5000, 1e6


@dataclass(frozen=True)
class Result:
    """Of one process."""

    benchmarks: Sequence[Benchmark]  # each metric for one call
    spans: Sequence[float]  # the nanoseconds of each stretch that the tool timed
    calls: float  # in all, less the warm-up

    def is_marked(self, speed: int = 1) -> bool:
        """Whether it was timed by our marked clock, and then neither waited nor had help from other threads."""
        return sum(round(span / speed) % preload.MARKS == 0 for span in self.spans) > 0.75 * len(self.spans)

    def seconds(self, metric: str = "time") -> float:
        """Of one call. A tool that has no such metric has only a time."""
        found = {each.metric: each.median for each in self.benchmarks}
        return max(found.get(metric, found["time"]), 1e-10)


class NativeHarness(Harness):
    can_count = True

    def __init__(self, side: SideSetup, timeout: float) -> None:
        super().__init__(side, timeout)
        self.loaded: dict[str, set[Path]] = {}  # each benchmark's program and libraries
        self.has_our_clock: set[str] = set()  # the benchmarks whose program has loaded preload.c
        self.layouts = layout.Layouts(side)
        self._seed = 0
        self._own_seconds: dict[str, float] = {}
        self._hurried: set[str] = set()  # a fast clock cuts their own time short

    @abstractmethod
    def command(self, name: str, seconds: float, warm_up: float = WARM_UP) -> Command:
        """Measures only this benchmark, for about so long. The warm-up is a share of that."""

    @abstractmethod
    def result(self, name: str) -> Result:
        """What that command has written."""

    @abstractmethod
    def own_seconds(self, name: str) -> float:
        """The time that the benchmark has set for itself, in place of the one that it is given; or else zero."""

    def reason(self, error: CommandError) -> str:
        return f"it {error.ending}"

    @classmethod
    def prepare(cls, side: SideSetup) -> None:
        if sys.platform == "linux":
            layout.watch_compilers(side)

    def watch(self, command: Command, **settings: int) -> tuple[set[Path], Usage]:
        """Run it, and learn the programs and libraries that it loads."""
        launcher, known = self.side.launcher, self.side.launcher.programs.copy()
        self.side.clear_output()
        command = preload.loaded_into(command, self.side.scratch, programs=self.side.output, **settings)
        usage = launcher.run(command, watch=True)
        launcher.programs |= (loaded := preload.programs(self.side.output))
        static = {each for each in launcher.programs - known if self.side.copy in each.parents}
        return loaded | static, usage

    @contextmanager
    def round(self, names: Sequence[str], seed: int) -> Iterator[None]:
        self._seed = seed
        try:
            yield
        finally:
            self.layouts.restore()

    def begin(self, name: str, *, traced: bool) -> None:
        if not self.counting:
            self.layouts.vary(self._own_programs(name), self._seed)
            if not self.layouts.can_vary(self._own_programs(name)):
                self.layout_allowance = LAYOUT_ALLOWANCE

    def _own_programs(self, name: str) -> list[Path]:
        return sorted(each for each in self.loaded[name] if self.side.copy in each.parents)

    def programs(self, name: str) -> Sequence[Path]:
        own = self._own_programs(name)
        if not (own and preload.library(self.side.scratch)):  # a library that it opens for a moment could be missed
            return ()
        return [*map(self.layouts.bare, own), *sorted(filter(Path.exists, self.loaded[name] - {*own}))]

    def try_out(self, name: str, *, closely: bool) -> Pace:
        self._own_seconds[name] = self.own_seconds(name)
        if (speed := self._speed(name, TRIAL_SECONDS)) > 1:
            with suppress(BenchmarkError):
                if not (pace := self._pace(name, speed)).waits and name in self.has_our_clock:
                    self._hurried.add(name)
                    return pace
        return self._pace(name, 1)

    def _speed(self, name: str, seconds: float) -> int:
        return max(round(self._own_seconds[name] / seconds), 1)

    def _pace(self, name: str, speed: int) -> Pace:
        with self._as_failure():
            command = replace(self.command(name, TRIAL_SECONDS * speed), timeout=self.timeout)
            loaded, usage = self.watch(command, marked=True, speed=speed)
        result = self.result(name)
        self.loaded[name] = self.loaded[name] | loaded
        if not preload.programs(self.side.output).isdisjoint(self._own_programs(name)):
            self.has_our_clock.add(name)
        busy = self.is_busy(name, result, speed)
        call = result.seconds("CPU time" if busy else "time") / speed
        # The clock of a busy machine would overstate it. A tool spends up to as long again on warming up.
        overhead = max((usage.cpu if busy else usage.wall) - 2 * max(TRIAL_SECONDS, call), 0) + START_SECONDS
        calls = max(round(max(TURN_SECONDS, overhead / 2) / call), 1)  # a slow set-up is repeated for each turn
        return Pace(call, calls, overhead, one_core=busy, waits=not busy)

    def is_busy(self, name: str, result: Result, speed: int) -> bool:
        """Whether it runs on one thread, and never waits."""
        return name in self.has_our_clock and result.is_marked(speed)

    @contextmanager
    def turns(self, name: str, schedule: Schedule) -> Iterator[ProcessTurns]:
        yield ProcessTurns(lambda: self._count(name, schedule) if self.counting else self.take(name, schedule))

    def take(self, name: str, schedule: Schedule) -> Sequence[Benchmark]:
        command, speed = self._timed(name, schedule.pace, schedule.calls)
        result = self._run(name, replace(command, core=schedule.core if schedule.pace.one_core else None))
        if speed == 1:
            return result.benchmarks
        # A counter may be a rate, or may not.
        times = [replace(each, samples=each.samples / speed) for each in result.benchmarks if each.unit == "s"]
        return [*times, *(each for each in result.benchmarks if each.gates and each.unit != "s")]

    def _timed(self, name: str, pace: Pace, calls: int, warm_up: float = WARM_UP) -> tuple[Command, int]:
        """With the speed of its clocks. Code that waits keeps the real ones, since the kernel wakes it by those."""
        seconds = calls * pace.call
        speed = self._speed(name, seconds) if name in self._hurried and not pace.waits else 1
        command = self.command(name, seconds * speed, warm_up)
        return preload.loaded_into(command, self.side.scratch, fair=not pace.waits, speed=speed), speed

    def _count(self, name: str, schedule: Schedule) -> list[Benchmark]:
        """The tool's own timer reads the count, so what the tool leaves out of a time is left out here too."""
        seconds = max(min(schedule.calls, MOST_COUNTED) * schedule.pace.call * INSTRUCTIONS, FEWEST_INSTRUCTIONS) / 1e9
        speed = preload.MARKS * self._speed(name, seconds * preload.MARKS)  # so that every span is marked
        command = callgrind.counting(self.command(name, seconds * speed), self.side.output, *preload.COUNTING)
        result = self._run(name, preload.loaded_into(command, self.side.scratch, counts=self.side.output, speed=speed))
        if not (all(result.spans) and result.is_marked()):
            raise BenchmarkError("it can't be counted: it is linked statically, or doesn't use the system's clock")
        return [callgrind.instructions(name, [result.seconds("CPU time") * 1e9 / speed])]

    def _run(self, name: str, command: Command) -> Result:
        with self._as_failure():
            self.side.launcher.run(replace(command, timeout=self.timeout))
        return self.result(name)

    @contextmanager
    def _as_failure(self) -> Iterator[None]:
        try:
            yield
        except CommandError as error:
            raise BenchmarkError(self.reason(error)) from error

    def profilers(self, pace: Pace) -> Sequence[Profiler]:
        return [Sampler(one_thread=pace.one_core, timed_only=True), Perf()]

    def alone(self, name: str, pace: Pace, calls: int, seed: int) -> Command:
        self.layouts.restore()  # only what was built has debug information
        return self._timed(name, pace, calls, PROFILED_WARM_UP)[0]

    def calls_made(self, name: str, calls: int) -> float:
        return self.result(name).calls
