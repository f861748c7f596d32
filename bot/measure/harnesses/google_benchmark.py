"""Google Benchmark. The program can't be paused between repetitions, so each turn is a process of its own."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from bot.formats import load
from bot.measure.harnesses.harness import (
    LAYOUT_ALLOWANCE,
    BenchmarkError,
    Harness,
    Pace,
    ProcessTurns,
    Schedule,
    SkippedError,
)
from bot.measure.process.launcher import Command, CommandError
from bot.measure.profilers.native import Callgrind, Perf
from bot.measure.profilers.profiler import Profiler
from bot.measure.reach.edits import SuiteFiles
from bot.model import Benchmark, InputError

TURN_SECONDS = 0.002
TRIES = 8
SPECIAL = re.compile(r"[.\[\\()*+?{|^$]")  # in a POSIX extended pattern, which allows no other character to be escaped
# Without these in its name, a benchmark is run on one thread, and its CPU time is that of this thread.
MAY_USE_THREADS = re.compile(r"/(threads:(?!1$)|real_time|manual_time|process_time)")


class GoogleBenchmark(Harness):
    suite_files = SuiteFiles(("*.cc", "*.cpp", "*.cxx", "*.c++"), r"^ *BENCHMARK\w*\(|RegisterBenchmark\(")
    built_by_set_up = True
    equal_work = False
    layout_allowance = LAYOUT_ALLOWANCE
    _warms_up = False  # versions before 1.7 can't

    def list_benchmarks(self, seed: int) -> list[str]:
        with suppress(CommandError):
            self.side.launcher.run(self.side.command("--benchmark_list_tests=true", "--help"))
        self._warms_up = "min_warmup_time" in self.side.launcher.output()
        listing = self.side.scratch / "listing"
        command = self.side.command("--benchmark_list_tests=true")
        # The names go to stdout, and whatever else the program logs to stderr.
        self.side.launcher.run(replace(command, argv=["/bin/sh", "-c", 'exec "$@" >"$0"', str(listing), *command.argv]))
        if names := list(dict.fromkeys(filter(None, listing.read_text(errors="replace").splitlines()))):
            return names
        raise self.side.launcher.failure(f"The command on {self.side.name} lists no benchmark of Google Benchmark.")

    def try_out(self, name: str, *, closely: bool) -> Pace:
        started = time.perf_counter()
        if not (measured := self._run_once(name, TURN_SECONDS, watch=True)):
            raise SkippedError  # a line that the program printed by itself
        seconds = time.perf_counter() - started
        call = max(min(each.median for each in measured if each.metric == "time"), 1e-10)
        calls = max(round(TURN_SECONDS / call), 1)
        # Other programs can only make a turn seem to wait, so one turn that doesn't is proof enough.
        turns = chain([measured], (self._run_once(name, TURN_SECONDS) for _ in range(TRIES if seconds < 0.1 else 1)))
        busy = not MAY_USE_THREADS.search(name) and any(map(_never_waits, turns))
        return Pace(call, calls, max(seconds - call * calls, 0), one_core=busy, waits=not busy)

    @contextmanager
    def turns(self, name: str, schedule: Schedule) -> Iterator[ProcessTurns]:
        pace = schedule.pace

        def take() -> list[Benchmark]:
            measured = self._run_once(name, schedule.calls * pace.call, core=schedule.core if pace.one_core else None)
            return measured if pace.waits else _less_interruptions(measured)

        yield ProcessTurns(take)

    def profilers(self, pace: Pace) -> Sequence[Profiler]:
        return [Perf(), Callgrind()]

    def alone(self, name: str, pace: Pace, calls: int, seed: int) -> Command:
        return self._command(name, calls * pace.call)

    def programs(self, name: str) -> Sequence[Path]:
        loaded = {*self.side.launcher.programs, *filter(None, [self.side.program()])}
        return sorted(each for each in loaded if self.side.copy in each.resolve().parents)

    def _command(self, name: str, seconds: float) -> Command:
        pattern = SPECIAL.sub(r"\\\g<0>", name)
        return self.side.command(
            f"--benchmark_filter=^{pattern}$",
            f"--benchmark_min_time={seconds:g}",  # without the unit, which versions before 1.8 refuse
            *[f"--benchmark_min_warmup_time={TURN_SECONDS / 4:g}"] * self._warms_up,  # past a slow first call
            "--benchmark_repetitions=1",
            f"--benchmark_out={self.side.output / 'results.json'}",
            "--benchmark_out_format=json",
        )

    def _run_once(self, name: str, seconds: float, *, core: int | None = None, watch: bool = False) -> list[Benchmark]:
        file = self.side.output / "results.json"
        try:
            self.side.launcher.run(replace(self._command(name, seconds), core=core, timeout=self.timeout), watch=watch)
            if not (file.exists() and file.stat().st_size):
                return []
            run = load(file)
        except CommandError as error:
            raise BenchmarkError(f"it {error.ending}") from error
        except InputError as error:
            raise BenchmarkError(str(error).replace(str(file), "its result")) from error
        if run.failures:
            raise BenchmarkError(next(iter(run.failures.values())))
        return list(run.benchmarks)


def _never_waits(measured: list[Benchmark]) -> bool:
    """A benchmark whose own thread waits may be waiting for other threads, which need other cores."""
    seconds = {benchmark.metric: benchmark.median for benchmark in measured}
    return seconds.get("CPU time", 0) >= 0.98 * seconds.get("time", 0)


def _less_interruptions(measured: list[Benchmark]) -> list[Benchmark]:
    """If a benchmark never waits, any real time beyond its CPU time went to other programs."""
    cpu = {benchmark.name: benchmark.samples for benchmark in measured if benchmark.metric == "CPU time"}
    return [
        replace(each, samples=cpu.get(each.name, each.samples)) if each.metric == "time" else each for each in measured
    ]
