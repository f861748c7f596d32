"""criterion.rs under `cargo bench`. Each turn is a process of its own, as short as the version of criterion allows."""

import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from bot.formats import load
from bot.measure.harnesses.harness import LAYOUT_ALLOWANCE, BenchmarkError, Harness, Pace, ProcessTurns
from bot.measure.harnesses.recorder import Recorder
from bot.measure.process.launcher import Command, CommandError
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
    layout_allowance = LAYOUT_ALLOWANCE

    def __init__(self, side: SideSetup, timeout: float) -> None:
        super().__init__(side, timeout)
        self._programs: dict[str, Command] = {}  # of each benchmark
        self._seconds: dict[str, tuple[str, str]] = {}  # for each program

    def list_benchmarks(self) -> list[str]:
        self._programs = {}
        for program in self._build():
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

    def _build(self) -> list[Command]:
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
        return recorder.commands(command.title)

    def _accepts(self, program: Command, option: str) -> bool:
        with suppress(CommandError):
            self.side.launcher.run(replace(program, argv=[program.argv[0], "--bench", "--list", option]))
        return not re.search(r"^error: (Unrecognized option|Invalid value)", self.side.launcher.output(), re.MULTILINE)

    def try_out(self, name: str) -> Pace:
        started = time.perf_counter()
        self._run_once(name)
        return Pace(time.perf_counter() - started, one_core=False)

    @contextmanager
    def turns(self, name: str, pace: Pace, count: int) -> Iterator[ProcessTurns]:
        yield ProcessTurns(lambda: self._run_once(name))

    def alone(self, name: str, iterations: int, seed: int) -> Command:
        return self._command(name, f"--profile-time={max(round(iterations * self.paces[name].seconds), 1)}")

    def _command(self, name: str, *options: str) -> Command:
        program = self._programs[name]
        self.side.clear_output()
        pattern = SPECIAL.sub(r"\\\g<0>", name)
        environment = {**program.environment, "CRITERION_HOME": str(self.side.output)}
        return replace(program, argv=[program.argv[0], "--bench", *options, f"^{pattern}$"], environment=environment)

    def _run_once(self, name: str) -> list[Benchmark]:
        warm_up, measuring = self._seconds[self._programs[name].argv[0]]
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
