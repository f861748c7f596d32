"""Google Benchmark. The command is the built program."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bot.formats import load
from bot.measure.harnesses.harness import BenchmarkError, Schedule, SkippedError
from bot.measure.harnesses.native import WARM_UP, NativeHarness, Result
from bot.measure.process.launcher import Command, CommandError
from bot.measure.reach.edits import SuiteFiles
from bot.model import Benchmark, InputError

SPECIAL = re.compile(r"[.\[\\()*+?{|^$]")  # in a POSIX extended pattern, which allows no other character to be escaped
# Without these in its name, a benchmark is run on one thread, and its CPU time is that of this thread.
MAY_USE_THREADS = re.compile(r"/(threads:(?!1$)|real_time|manual_time|process_time)")
OWN_TIME = re.compile(r"/min(?:_warmup)?_time:(\d+\.?\d*)")
NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
OVERSHOOT = 1.4  # it aims at this many times the least time that it is given


class GoogleBenchmark(NativeHarness):
    suite_files = SuiteFiles(("*.cc", "*.cpp", "*.cxx", "*.c++"), r"^ *BENCHMARK\w*\(|RegisterBenchmark\(")
    built_by_set_up = True
    _warms_up = False  # versions before 1.7 can't

    def build(self) -> None:
        self.layouts.prepare(self._program())

    def _program(self) -> set[Path]:
        """Unless the command is a script."""
        return {program.resolve() for program in [self.side.program()] if program and not _is_script(program)}

    def list_benchmarks(self, seed: int) -> list[str]:
        with suppress(CommandError):
            self.side.launcher.run(self.side.command("--benchmark_list_tests=true", "--help"))
        self._warms_up = "min_warmup_time" in self.side.launcher.output()
        listing = self.side.scratch / "listing"
        command = self.side.command("--benchmark_list_tests=true")
        # The names go to stdout, and whatever else the program logs to stderr.
        loaded, _ = self.watch(replace(command, argv=["/bin/sh", "-c", 'exec "$@" >"$0"', str(listing), *command.argv]))
        names = list(dict.fromkeys(filter(None, listing.read_text(errors="replace").splitlines())))
        if not names:
            raise self.side.launcher.failure(f"The command on {self.side.name} lists no benchmark of Google Benchmark.")
        self.loaded = dict.fromkeys(names, loaded | self._program())
        return names

    def command(self, name: str, seconds: float, warm_up: float = WARM_UP) -> Command:
        pattern = SPECIAL.sub(r"\\\g<0>", name)
        return self.side.command(
            f"--benchmark_filter=^{pattern}$",
            f"--benchmark_min_time={seconds / OVERSHOOT:g}",  # without the unit, which versions before 1.8 refuse
            *[f"--benchmark_min_warmup_time={seconds * warm_up / 2:g}"] * self._warms_up,  # past a slow first call
            "--benchmark_repetitions=1",
            f"--benchmark_out={self.side.output / 'results.json'}",
            "--benchmark_out_format=json",
        )

    def own_seconds(self, name: str) -> float:
        return max(map(float, OWN_TIME.findall(name)), default=0)

    def result(self, name: str) -> Result:
        file = self.side.output / "results.json"
        if not (file.exists() and file.stat().st_size):
            raise SkippedError  # its name is a line that the program printed by itself
        try:
            rows = json.loads(file.read_text(errors="replace"), strict=False)["benchmarks"]
            if all(row.get("skipped") for row in rows):
                raise SkippedError
            run = load(file)
        except (InputError, ValueError) as error:
            raise BenchmarkError(str(error).replace(str(file), "its result")) from error
        if run.failures:
            raise BenchmarkError(next(iter(run.failures.values())))
        clock = "cpu_time" if self.counting else "real_time"
        runs = [row for row in rows if row.get("run_type") == "iteration"]
        spans = [row[clock] * NANOSECONDS[row["time_unit"]] * row["iterations"] for row in runs]
        calls = [row["iterations"] for row in runs] or [1]
        # It finds the number of calls by trying 1, 10, 100 and so on.
        tried = sum(10**power for power in range(12) if 10**power * OVERSHOOT <= calls[0])
        return Result(run.benchmarks, spans, sum(calls) + tried)

    def is_busy(self, name: str, result: Result, speed: int) -> bool:
        if name in self.has_our_clock:
            return super().is_busy(name, result, speed)
        return not MAY_USE_THREADS.search(name) and result.seconds("CPU time") >= 0.98 * result.seconds()

    def take(self, name: str, schedule: Schedule) -> Sequence[Benchmark]:
        measured = super().take(name, schedule)
        if name in self.has_our_clock or schedule.pace.waits:
            return measured
        # If a benchmark never waits, any real time beyond its CPU time went to other programs.
        cpu = next((each.samples for each in measured if each.metric == "CPU time"), None)
        return [replace(each, samples=cpu) if each.metric == "time" and cpu is not None else each for each in measured]


def _is_script(program: Path) -> bool:
    with program.open("rb") as file:
        return file.read(2) == b"#!"
