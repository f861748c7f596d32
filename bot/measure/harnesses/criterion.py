"""criterion.rs under `cargo bench`. Each turn is a process of its own, as short as the version of criterion allows."""

import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from bot.formats import load
from bot.measure.harnesses.harness import LAYOUT_ALLOWANCE, BenchmarkError, Harness, Pace, ProcessTurns, Schedule
from bot.measure.harnesses.recorder import Recorder
from bot.measure.process.launcher import Command, CommandError
from bot.measure.profilers.native import Callgrind, Perf
from bot.measure.profilers.profiler import Profiler
from bot.measure.reach.edits import SuiteFiles
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark, InputError

LISTED = re.compile(r"^(.+): bench(?:mark)?$", re.MULTILINE)
HOST = re.compile(r"^host: (\S+)", re.MULTILINE)
PANIC = re.compile(r"^thread .* panicked at .*(?:\n(?!note:).+)?", re.MULTILINE)
SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
# Seconds of warm-up and of measuring. Before version 0.4, criterion takes only whole seconds.
SHORT, WHOLE = ("0.002", "0.01"), ("1", "1")
# The fewest that it accepts without a warning. Its own statistics are of no use to us.
QUICK = ("--noplot", "--sample-size=10", "--nresamples=1001")


class Criterion(Harness):
    suite_files = SuiteFiles(("*.rs",), r"criterion_(group|main)!|&mut Criterion")
    equal_work = False
    layout_allowance = LAYOUT_ALLOWANCE

    def __init__(self, side: SideSetup, timeout: float) -> None:
        super().__init__(side, timeout)
        self._programs: dict[str, Command] = {}  # of each benchmark
        self._built: list[Command] = []
        self._seconds: dict[str, tuple[str, str]] = {}  # for each program

    def list_benchmarks(self, seed: int) -> list[str]:
        self._programs, self.failures = {}, {}
        for program in self._built:
            executable = program.argv[0]
            # Cargo also runs the library's own test program, which knows none of criterion's options.
            if not self._accepts(program, "--noplot"):
                continue
            self._seconds[executable] = SHORT if self._accepts(program, f"--warm-up-time={SHORT[0]}") else WHOLE
            try:
                self.side.launcher.run(replace(program, argv=[*program.argv, "--list"]))
            except CommandError as error:
                self.failures[_target(program)] = self._reason(error)
            for name in LISTED.findall(self.side.launcher.output()):
                if self._programs.setdefault(name, program) is not program:
                    self.failures[f"{name} in {_target(program)}"] = "another target has a benchmark of this name"
        if not self._programs and not self.failures:
            raise InputError(
                f"The command on {self.side.name} ran no benchmark of criterion. Give one like `cargo bench`."
            )
        return list(self._programs)

    def build(self) -> None:
        """Run the user's command, with a recorder as cargo's runner."""
        recorder = Recorder(self.side.scratch / "cargo", "*/deps/*", run_them=False)
        command = self.side.command()
        try:
            version = subprocess.run(
                ["rustc", "-vV"], env=command.environment, cwd=self.side.folder, capture_output=True
            )
        except FileNotFoundError:
            raise InputError("rustc was not found. Install Rust, or put it on PATH.") from None
        hosts = HOST.findall(version.stdout.decode(errors="replace"))
        runners = {f"CARGO_TARGET_{re.sub('[-.]', '_', host).upper()}_RUNNER": str(recorder.script) for host in hosts}
        self.side.launcher.run(replace(command, environment={**command.environment, **runners}))
        self._built = recorder.commands(command.title)

    def _accepts(self, program: Command, option: str) -> bool:
        with suppress(CommandError):
            self.side.launcher.run(replace(program, argv=[program.argv[0], "--bench", "--list", option]))
        return not re.search(r"^error: (Unrecognized option|Invalid value)", self.side.launcher.output(), re.MULTILINE)

    def try_out(self, name: str, *, closely: bool) -> Pace:
        started = time.perf_counter()
        call = max(self._run_once(name)[0].median, 1e-10)
        calls = max(round(float(SHORT[1]) / call), 1)
        return Pace(call, calls, max(time.perf_counter() - started - call * calls, 0), one_core=False)

    @contextmanager
    def turns(self, name: str, schedule: Schedule) -> Iterator[ProcessTurns]:
        yield ProcessTurns(lambda: self._run_once(name, schedule.calls * schedule.pace.call))

    def profilers(self, pace: Pace) -> Sequence[Profiler]:
        return [Perf(), Callgrind()]

    def alone(self, name: str, pace: Pace, calls: int, seed: int) -> Command:
        return self._command(name, f"--profile-time={max(round(calls * pace.call), 1)}")

    def programs(self, name: str) -> Sequence[Path]:
        return [Path(self._programs[name].argv[0])]

    def _command(self, name: str, *options: str) -> Command:
        program = self._programs[name]
        self.side.clear_output()
        pattern = SPECIAL.sub(r"\\\g<0>", name)
        environment = {**program.environment, "CRITERION_HOME": str(self.side.output)}
        return replace(program, argv=[program.argv[0], "--bench", *options, f"^{pattern}$"], environment=environment)

    def _run_once(self, name: str, seconds: float = 0) -> list[Benchmark]:
        warm_up, measuring = self._seconds[self._programs[name].argv[0]]
        if seconds > float(measuring):
            measuring = f"{seconds:.3f}" if (warm_up, measuring) == SHORT else f"{seconds:.0f}"
        command = self._command(name, *QUICK, f"--warm-up-time={warm_up}", f"--measurement-time={measuring}")
        try:
            self.side.launcher.run(replace(command, timeout=self.timeout))
        except CommandError as error:
            raise BenchmarkError(self._reason(error)) from error
        if not any(self.side.output.rglob("sample.json")):
            raise BenchmarkError("it left no samples in CRITERION_HOME. Does it set an `output_directory`?")
        return list(load(self.side.output).benchmarks)

    def _reason(self, error: CommandError) -> str:
        panic = PANIC.search(self.side.launcher.output())
        return " ".join(panic[0].split()) if panic else f"it {error.ending}"


def _target(program: Command) -> str:
    return Path(program.argv[0]).name.rpartition("-")[0]  # less cargo's hash
