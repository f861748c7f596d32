"""Google Benchmark. The program can't be paused between repetitions, so each turn is a process of its own."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

from bot.formats import load
from bot.measure.harnesses.harness import LAYOUT_ALLOWANCE, BenchmarkError, Harness, Pace, ProcessTurns
from bot.measure.process import launcher
from bot.measure.process.launcher import Command, CommandError
from bot.model import Benchmark, InputError

TURN_SECONDS = 0.002
TRIES = 8
SPECIAL = re.compile(r"[.\[\\()*+?{|^$]")  # in a POSIX extended pattern, which allows no other character to be escaped
# Without these in its name, a benchmark is run on one thread, and its CPU time is that of this thread.
MAY_USE_THREADS = re.compile(r"/(threads:(?!1$)|real_time|manual_time|process_time)")


class GoogleBenchmark(Harness):
    layout_allowance = LAYOUT_ALLOWANCE

    def list_benchmarks(self) -> list[str]:
        listing = self.side.scratch / "listing"
        command = self.side.command("--benchmark_list_tests=true")
        # The names go to stdout, and whatever else the program logs to stderr.
        self.side.launcher.run(replace(command, argv=["/bin/sh", "-c", 'exec "$@" >"$0"', str(listing), *command.argv]))
        if names := list(dict.fromkeys(filter(None, listing.read_text(errors="replace").splitlines()))):
            return names
        raise self.side.launcher.failure(f"The command on {self.side.name} lists no benchmark of Google Benchmark.")

    def try_out(self, name: str) -> Pace | None:
        started = time.perf_counter()
        if not (measured := self._run_once(name, None)):
            return None  # a line that the program printed by itself
        seconds = time.perf_counter() - started
        # Other programs can only make a turn seem to wait, so one turn that doesn't is proof enough.
        turns = chain([measured], (self._run_once(name, None) for _ in range(TRIES if seconds < 1 else 0)))
        busy = not MAY_USE_THREADS.search(name) and any(map(_never_waits, turns))
        return Pace(seconds, one_core=busy, waits=not busy)

    @contextmanager
    def turns(self, name: str, pace: Pace, count: int) -> Iterator[ProcessTurns]:
        core = launcher.quietest_core() if pace.one_core and launcher.can_pin() else None

        def take() -> list[Benchmark]:
            measured = self._run_once(name, core)
            return measured if pace.waits else _less_interruptions(measured)

        yield ProcessTurns(take)

    def alone(self, name: str, iterations: int, seed: int) -> Command:
        return self._command(name, iterations * TURN_SECONDS)

    def _command(self, name: str, seconds: float) -> Command:
        pattern = SPECIAL.sub(r"\\\g<0>", name)
        return self.side.command(
            f"--benchmark_filter=^{pattern}$",
            f"--benchmark_min_time={seconds:g}",  # without the unit, which versions before 1.8 refuse
            "--benchmark_repetitions=1",
            f"--benchmark_out={self.side.output / 'results.json'}",
            "--benchmark_out_format=json",
        )

    def _run_once(self, name: str, core: int | None) -> list[Benchmark]:
        file = self.side.output / "results.json"
        try:
            self.side.launcher.run(replace(self._command(name, TURN_SECONDS), core=core, timeout=self.timeout))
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
