"""`go test -bench`. Each side runs one benchmark with `-count`, and is paused after each line of figures."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bot.measure.harnesses import go_build, held_pipe
from bot.measure.harnesses.go_build import Program
from bot.measure.harnesses.go_output import FIGURES, Listing, exactly, read_figures, reason, usable_cores
from bot.measure.harnesses.go_pace import Attempt, find_pace
from bot.measure.harnesses.go_turns import HeldTurns
from bot.measure.harnesses.harness import LAYOUT_ALLOWANCE, BenchmarkError, Harness, Pace, ProcessTurns, Turns
from bot.measure.harnesses.held_pipe import HeldPipe
from bot.measure.process import launcher
from bot.measure.process.launcher import Command, CommandError, Usage
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark

OUR_FLAGS = re.compile(r"-test\.(run|skip|bench|benchtime|count|cpu|v|timeout|testlogfile|\w+profile|trace)=")
QUICK_SECONDS = 0.03  # for a turn of one iteration
WATCHED_SECONDS = 0.08
RARE_COLLECTIONS = {"GOGC": "2000", "GOMEMLIMIT": "1GiB"}  # since a collection makes any benchmark look parallel
WAITING = 0.05  # share of the time


@dataclass(frozen=True)
class Case:
    """One benchmark or sub-benchmark, at one value of -cpu."""

    program: Program
    path: str  # BenchmarkParse/large
    cpu: str  # empty for the default
    ambiguous: bool  # its pattern also selects a sibling whose name has a slash, such as "large/nested"

    def command(self, iterations: int, count: int, *flags: str) -> Command:
        skipped = [f"{exactly(self.path)}/."] if self.ambiguous else []
        flags = (f"-test.benchtime={iterations}x", f"-test.count={count}", f"-test.cpu={self.cpu}", *flags)
        return _selecting(self.program, exactly(self.path), skipped, *flags)


class Go(Harness):
    def __init__(self, side: SideSetup, timeout: float) -> None:
        super().__init__(side, timeout)
        self._cases: dict[str, Case] = {}
        self._linker = go_build.Linker(side)

    def list_benchmarks(self) -> list[str]:
        programs, self.failures = go_build.build(self.side)
        self._cases = {}
        for program in programs:
            self._list_package(program)
        if not self._cases and not self.failures:
            raise self.side.launcher.failure(f"On {self.side.name}, `go test` found no benchmark.")
        if not all(case.program.link for case in self._cases.values()):
            self.layout_allowance = LAYOUT_ALLOWANCE
        return list(self._cases)

    def _list_package(self, program: Program) -> None:
        """Only running a benchmark reveals its sub-benchmarks. After a crash, run again without those seen so far."""
        cpus = _flag(program, "cpu").split(",")
        flags = ("-test.benchtime=1x", f"-test.cpu={cpus[0]}", "-test.v=true")
        seen: list[str] = []
        while True:
            skipped = [*map(exactly, sorted(seen, key=len)), *filter(None, [_flag(program, "skip")])]
            listing = self._list_once(_selecting(program, _flag(program, "bench") or ".", skipped, *flags))
            prefix = f"{listing.package}." if listing.package and not listing.package.startswith("_/") else ""
            self.failures |= {prefix + path: why for path, why in listing.failures.items()}
            for path in listing.measured:
                ambiguous = any(other.startswith(f"{path}/") for other in listing.measured)
                for cpu in cpus:
                    suffix = f"-{cpu}" if len(cpus) > 1 and cpu != "1" else ""
                    self._cases[prefix + path + suffix] = Case(program, path, cpu, ambiguous)
            new = {*listing.measured, *listing.failures} - {*seen}
            if not (listing.running and new):
                return
            seen += new

    def _list_once(self, command: Command) -> Listing:
        try:
            self.side.launcher.run(replace(command, timeout=self.timeout))
        except CommandError as error:
            output = self.side.launcher.output()
            listing = Listing.read(output)
            # An earlier benchmark may have used up the time, or panicked: Go can start the next before it has died.
            if listing.running and not listing.measured:
                listing.failures.setdefault(
                    listing.running, reason(output.rpartition(listing.running + "\n")[2], error.ending)
                )
            elif not listing.package:  # its init or TestMain failed
                listing.failures[Path(command.argv[0]).stem] = reason(output, error.ending)
            return listing
        return Listing.read(self.side.launcher.output())

    def try_out(self, name: str) -> Pace:
        # One interrupted turn must not set the pace for all rounds, so a quick benchmark gets several tries.
        quick = self._attempt(name, Pace(0, one_core=False)).elapsed < QUICK_SECONDS
        pace = find_pace(lambda iterations: self._attempt(name, Pace(0, iterations, one_core=False), 7 if quick else 2))
        watched = self._cases[name].command(pace.iterations * math.ceil(WATCHED_SECONDS / pace.seconds), 1)
        waits = launcher.share_waiting(self._run(watched, watch=True).looks) > WAITING
        return replace(pace, one_core=not self._is_parallel(watched) and self._runs_on_one_core(name), waits=waits)

    def _is_parallel(self, command: Command) -> bool:
        """Go's scheduler must say. The kernel would also count the runtime's own threads, above all under load."""
        command = replace(command, environment={**RARE_COLLECTIONS, **command.environment})
        self._run(_debugging(command, "schedtrace=1"))
        looks = usable_cores(self.side.launcher.output())
        # The trace is densest at the start, where Go collects garbage on all cores, and for longer under load.
        return launcher.cores_wanted(looks[len(looks) * 2 // 3 :]) > launcher.MANY_CORES

    def _attempt(self, name: str, pace: Pace, count: int = 2) -> Attempt:
        elapsed = []
        with self.turns(name, pace, count, "-test.benchmem=true") as turns:
            for _ in range(count):
                started = time.perf_counter()
                turns.take()
                elapsed.append(time.perf_counter() - started)
            least = {benchmark.metric: float(benchmark.samples.min()) for benchmark in turns.finish()}
        timed = max(least.get("time", 0) * pace.iterations, 1e-9)
        return Attempt(timed, min(elapsed), least.get("B/op", 0), elapsed[0] - min(elapsed))

    def _runs_on_one_core(self, name: str) -> bool:
        """Its name, or whether it is skipped, may depend on the number of cores."""
        try:
            self._attempt(name, Pace(0, one_core=True))
        except BenchmarkError:
            return False
        return True

    @contextmanager
    def round(self, names: Sequence[str], seed: int) -> Iterator[None]:
        self._linker.start({self._cases[name].program for name in names}, seed)
        yield
        self._linker.finish()

    @contextmanager
    def turns(self, name: str, pace: Pace, count: int, *flags: str) -> Iterator[Turns]:
        self._linker.finish()
        case = self._cases[name]
        if not held_pipe.AVAILABLE:
            yield ProcessTurns(lambda: self._run_once(name, case.command(pace.iterations, 1, *flags)))
            return
        with HeldPipe(self.side.scratch / "go-output") as pipe:
            command = _steadied(case.command(pace.iterations, count, *flags), pace)
            with self.side.launcher.running(replace(command, pipe=pipe.path)):
                yield HeldTurns(name, pace, self.side, pipe, self.timeout)

    def alone(self, name: str, iterations: int, seed: int) -> Command:
        self._linker.start([self._cases[name].program], seed)
        self._linker.finish()
        return self._cases[name].command(iterations, 1)

    def _run_once(self, name: str, command: Command) -> list[Benchmark]:
        self._run(command)
        return read_figures(name, FIGURES.findall(self.side.launcher.output()), self.side.scratch)

    def _run(self, command: Command, *, watch: bool = False) -> Usage:
        try:
            return self.side.launcher.run(replace(command, timeout=self.timeout), watch=watch)
        except CommandError as error:
            raise BenchmarkError(reason(self.side.launcher.output(), error.ending)) from error


def _selecting(program: Program, pattern: str, skipped: Sequence[str], *flags: str) -> Command:
    """The program with the user's flags, less those that choose what runs and for how long."""
    executable, *given = program.command.argv
    skip = [f"-test.skip={'|'.join(skipped)}"] if skipped else []  # unknown before Go 1.20
    kept = [word for word in given if not OUR_FLAGS.match(word)]
    return replace(program.command, argv=[executable, "-test.run=^$", f"-test.bench={pattern}", *skip, *flags, *kept])


def _steadied(command: Command, pace: Pace) -> Command:
    """Keeps Go's runtime from disturbing a short turn."""
    # After the collection before each turn, it would give pages back, and the turn would pay to fault them in again.
    settings = ["madvdontneed=0"]
    busy = pace.one_core and not pace.waits
    if busy:  # on one core, a concurrent collection slows the benchmark for as long as it happens to wait for the core
        settings.append("gcstoptheworld=1")
    return replace(
        _debugging(command, *settings),
        core=launcher.quietest_core() if pace.one_core else None,
        batch=busy,  # after each pause, its monitor thread wakes every 20 µs for a while
    )


def _debugging(command: Command, *settings: str) -> Command:
    """With more settings for the runtime. The user's own come last, and so prevail."""
    joined = ",".join(filter(None, [*settings, command.environment.get("GODEBUG")]))
    return replace(command, environment={**command.environment, "GODEBUG": joined})


def _flag(program: Program, name: str) -> str:
    values = [word.partition("=")[2] for word in program.command.argv if word.startswith(f"-test.{name}=")]
    return values[-1] if values else ""
