"""criterion.rs, from 0.4 on, under `cargo bench`."""

import json
import re
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from bot.formats import load
from bot.measure.harnesses.harness import BenchmarkError
from bot.measure.harnesses.native import TRIAL_SECONDS, WARM_UP, NativeHarness, Result
from bot.measure.harnesses.recorder import Recorder
from bot.measure.process.launcher import Command, CommandError
from bot.measure.reach.edits import SuiteFiles
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark, InputError

MARK = b"is a Criterion.rs benchmark"  # in its help
LISTED = re.compile(r"^(.+): bench(?:mark)?$", re.MULTILINE)
CUT_SHORT = re.compile(r"(.{25,})\.\.\.(?: #\d+)?")  # after 100 bytes
HOST = re.compile(r"^host: (\S+)", re.MULTILINE)
PANIC = re.compile(r"^thread .* panicked at .*(?:\n(?!note:|stack backtrace:).+)?", re.MULTILINE)
THREAD_NUMBER = re.compile(r"(?<=') \(\d+\)(?= panicked)")
PLANNED = re.compile(r": (?:Warming up for|Collecting (\d+) samples in estimated) ([\d.]+) (m?s)(?: \((\d+) it)?")
SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
# Its own statistics are of no use to us.
QUICK = ("--noplot", "--sample-size=10", "--nresamples=10")
PATIENCE = 1.0  # seconds to wait for it to say how long it plans to take


class Criterion(NativeHarness):
    suite_files = SuiteFiles(("*.rs",), r"criterion_(group|main)!|&mut Criterion")

    def __init__(self, side: SideSetup, timeout: float) -> None:
        super().__init__(side, timeout)
        self._built: list[Command] = []
        self._programs: dict[str, Command] = {}  # of each benchmark
        self._first: dict[str, Benchmark] = {}

    @classmethod
    def prepare(cls, side: SideSetup) -> None:
        super().prepare(side)
        for profile in ("BENCH", "RELEASE"):  # so that a cause has a file and a line
            side.variables |= {f"CARGO_PROFILE_{profile}_DEBUG": "1", f"CARGO_PROFILE_{profile}_STRIP": "none"}

    def build(self) -> None:
        """Run the user's command, with a recorder as cargo's runner."""
        recorder = Recorder(self.side.scratch / "cargo", "*' --bench '*", run_them=False, arguments=True)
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
        self.layouts.prepare([each for each in map(_executable, self._built) if MARK in each.read_bytes()])

    def list_benchmarks(self, seed: int) -> list[str]:
        self._programs, self.failures = {}, {}
        for program in self._built:
            try:
                self._list(program)
            except CommandError as error:
                self.failures[_target(program)] = self.reason(error)
        if not self._programs:
            reasons = (f" {target}: {why}." for target, why in self.failures.items())
            advice = "".join(reasons) or " Give one like `cargo bench`."
            raise InputError(f"The command on {self.side.name} ran no benchmark of criterion.{advice}")
        return list(self._programs)

    def _list(self, program: Command) -> None:
        executable = _executable(program)
        content = executable.read_bytes()
        if MARK not in content:
            if b"RUST_TEST_THREADS" in content:  # Cargo also runs the unit tests' program, which seldom has benchmarks
                self.side.launcher.run(replace(program, argv=[*program.argv, "--list"]))
                if not LISTED.search(self.side.launcher.output()):
                    return
            self.failures[_target(program)] = "it does not use criterion"
            return
        if b"discard-baseline" not in content:  # an option that came with 0.4
            self.failures[_target(program)] = "it needs criterion 0.4 or newer, to take turns of under a second"
            return
        loaded, _ = self.watch(replace(program, argv=[*program.argv, "--list"]))
        for name in self._in_full(program, LISTED.findall(self.side.launcher.output())):
            if self._programs.setdefault(name, program) is program:
                self.loaded[name] = loaded | {executable}
            else:
                self.failures[f"{name} in {_target(program)}"] = "another target has a benchmark of this name"

    def _in_full(self, program: Command, titles: list[str]) -> list[str]:
        """The list cuts long names short. Only a result has the whole name."""
        starts = {title: found[1] for title in titles if (found := CUT_SHORT.fullmatch(title))}
        starts = {title: start for title, start in starts.items() if len(start.encode()) > 96}
        names = [title for title in titles if title not in starts]
        for start in dict.fromkeys(starts.values()):
            try:
                self.side.launcher.run(self._selecting(program, f"^{_escaped(start)}.", 1e-6, WARM_UP))
            except CommandError as error:
                self.failures[f"{start}..."] = self.reason(error)
            found_in = sorted(self.side.output.rglob("new/benchmark.json"))
            names += [json.loads(file.read_bytes())["full_id"] for file in found_in]
        return list(dict.fromkeys(names))

    def command(self, name: str, seconds: float, warm_up: float = WARM_UP) -> Command:
        return self._selecting(self._programs[name], f"^{_escaped(name)}$", seconds, warm_up)

    def _selecting(self, program: Command, pattern: str, seconds: float, warm_up: float) -> Command:
        self.side.clear_output()
        times = f"--warm-up-time={seconds * warm_up:.9f}", f"--measurement-time={seconds:.9f}"
        environment = {**program.environment, "CRITERION_HOME": str(self.side.output)}
        return replace(program, argv=[program.argv[0], "--bench", *QUICK, *times, pattern], environment=environment)

    def own_seconds(self, name: str) -> float:
        """A group's settings prevail over the command line, and show only in what it prints."""
        with suppress(CommandError):
            self.side.launcher.run(replace(self.command(name, TRIAL_SECONDS), timeout=PATIENCE))
        plans = PLANNED.findall(self.side.launcher.output())
        # With one call in each sample, it is the calls that are slow.
        times = [float(time) / (1000 if unit == "ms" else 1) for n, time, unit, calls in plans if not n or n != calls]
        return longest if (longest := max(times, default=0)) > 5 * TRIAL_SECONDS else 0

    def result(self, name: str) -> Result:
        if not (file := next(self.side.output.rglob("new/sample.json"), None)):
            raise BenchmarkError("it left no samples in CRITERION_HOME. Does it set an `output_directory`?")
        sample = json.loads(file.read_bytes())
        if name not in self._first:
            self._first[name] = load(self.side.output).benchmarks[0]
        call = sum(sample["times"]) / sum(sample["iters"]) / 1e9  # a median would leave out a cost that is rare
        benchmark = replace(self._first[name], samples=np.array([call]), processes=())
        return Result([benchmark], sample["times"], sum(sample["iters"]))

    def plain_seconds(self, name: str) -> float:
        return 8.0  # three to warm up, and five to measure

    def reason(self, error: CommandError) -> str:
        panic = PANIC.search(self.side.launcher.output())
        return THREAD_NUMBER.sub("", " ".join(panic[0].split())) if panic else super().reason(error)


def _escaped(name: str) -> str:
    return SPECIAL.sub(r"\\\g<0>", name)


def _executable(program: Command) -> Path:
    return Path(program.folder or "", program.argv[0]).resolve()


def _target(program: Command) -> str:
    return re.sub(r"-[0-9a-f]{16}$", "", Path(program.argv[0]).name)  # less cargo's hash
