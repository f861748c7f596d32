"""`go test -bench`. Each side runs one benchmark with `-count`, and is paused after each line of figures."""

import math
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from bot.measure.harnesses.go import held_pipe
from bot.measure.harnesses.go.build import Linker, Program, build
from bot.measure.harnesses.go.held_pipe import HeldPipe
from bot.measure.harnesses.go.memory import ALLOCATED, IN_USE, Heap, watched
from bot.measure.harnesses.go.output import (
    BRIEFLY,
    FIGURES,
    Listing,
    covered,
    exactly,
    read_figures,
    reason,
    seconds_in,
    usable_cores,
)
from bot.measure.harnesses.go.turns import TURN_SECONDS, WAITING_SHARE, Attempt, HeldTurns, find_pace, pace_of
from bot.measure.harnesses.harness import (
    LAYOUT_ALLOWANCE,
    BenchmarkError,
    Harness,
    Memory,
    Pace,
    ProcessTurns,
    Schedule,
    Turns,
)
from bot.measure.process import launcher
from bot.measure.process.launcher import Command, CommandError, Usage
from bot.measure.profilers.allocations import with_lines
from bot.measure.profilers.go import GoProfile, Pprof, located
from bot.measure.profilers.profiler import Profiler
from bot.measure.profilers.sources import Sources
from bot.measure.reach.change import Footprint
from bot.measure.reach.edits import SuiteFiles
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark, InputError
from bot.model.profile import Stacks

OUR_FLAGS = re.compile(
    r"-test\.(run|skip|bench|benchtime|count|cpu|v|timeout|testlogfile|\w+profile|trace|gocoverdir)="
)
QUICK_SECONDS, SLOW_SECONDS = 0.0001, 0.005  # of an iteration
PARALLEL_SECONDS = 0.05  # of an iteration that is too slow to get a long run besides
WATCHED_SECONDS = 0.06
RARE_COLLECTIONS = {"GOGC": "2000", "GOMEMLIMIT": "1GiB"}  # since a collection makes any benchmark look parallel
ALONE, WITH_SIBLINGS, WITH_ALL = range(3)  # of the benchmarks before it
NEEDS_COMPANY, FAR_SLOWER = 2.5, 20  # times slower after them than alone
_BUILDING = threading.Lock()  # one side at a time, so that the second finds the shared packages in Go's cache


@dataclass(frozen=True)
class Case:
    """One benchmark or sub-benchmark, at one value of -cpu."""

    program: Program
    path: str  # BenchmarkParse/large
    cpu: str  # empty for the default
    listed: dict[str, float]  # the seconds of an iteration of each in its package, when they ran in order

    def earlier(self, company: int) -> list[str]:
        paths = list(self.listed) if company else [self.path]
        family = self.path.partition("/")[0] + "/"
        return [path for path in paths[: paths.index(self.path)] if company == WITH_ALL or path.startswith(family)]

    def command(self, length: int | float, count: int, *flags: str, company: int = ALONE) -> Command:
        """`length` is a number of iterations, or of seconds."""
        # Its pattern also selects a sibling whose name has a slash, such as "large/nested".
        ambiguous = any(other.startswith(f"{self.path}/") for other in self.listed)
        benchtime = f"{length}x" if isinstance(length, int) else f"{length:f}s"
        flags = (f"-test.benchtime={benchtime}", f"-test.count={count}", f"-test.cpu={self.cpu}", *flags)
        pattern = "|".join(map(exactly, [*self.earlier(company), self.path]))
        return _selecting(self.program, pattern, [f"{exactly(self.path)}/."] * ambiguous, *flags)

    def scheduled(self, pace: Pace, calls: int, count: int, *flags: str) -> Command:
        """Earlier benchmarks may be far slower, so they can't be given the same number of iterations."""
        return self.command(calls * pace.call if pace.company else calls, count, *flags, company=pace.company)


class Go(Harness):
    suite_files = SuiteFiles(("*_test.go",), r"^func Benchmark")
    traced = ".go"
    sees_memory = True
    memory_profiler = "Go's heap profile"

    def __init__(self, side: SideSetup, timeout: float) -> None:
        super().__init__(side, timeout)
        self._programs: list[Program] = []
        self._cases: dict[str, Case] = {}
        self._linker = Linker(side)
        self._own_core = launcher.next_core() if launcher.can_pin() else None  # the sides learn their pace at once
        self._allocates: dict[str, bool] = {}  # of each benchmark, when it was last tried
        self._cold: dict[str, float] = {}  # the seconds of a run of one iteration, where that was tried
        self._watched = 0, 0  # the calls of the benchmark that has begun, and the bytes in use after so many

    def build(self) -> None:
        with _BUILDING:
            self._programs, self.failures = build(self.side)

    def list_benchmarks(self, seed: int) -> list[str]:
        self._cases = {}
        for program in self._programs:
            self._list_package(program)
        if not self._cases and not self.failures:
            raise self.side.launcher.failure(f"On {self.side.name}, `go test` found no benchmark.")
        if not all(case.program.link for case in self._cases.values()):
            self.layout_allowance = LAYOUT_ALLOWANCE
        return list(self._cases)

    def _list_package(self, program: Program) -> None:
        """Only running a benchmark reveals its sub-benchmarks. After a crash, run again without those seen so far."""
        cpus = _flag(program, "cpu").split(",")
        flags = (f"-test.benchtime={BRIEFLY}s", f"-test.cpu={cpus[0]}", "-test.v=true")
        seen: list[str] = []
        while True:
            skipped = [*map(exactly, sorted(seen, key=len)), *filter(None, [_flag(program, "skip")])]
            listing = self._list_once(_selecting(program, _flag(program, "bench") or ".", skipped, *flags))
            prefix = f"{listing.package}." if listing.package and not listing.package.startswith("_/") else ""
            self.failures |= {prefix + path: why for path, why in listing.failures.items()}
            for path in listing.measured:
                for cpu in cpus:
                    suffix = f"-{cpu}" if len(cpus) > 1 and cpu != "1" else ""
                    self._cases[prefix + path + suffix] = Case(program, path, cpu, listing.measured)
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

    def trace(self, name: str, *, traced: bool) -> Footprint:
        case, profile = self._cases[name], self.side.scratch / "go-coverage"
        if traced and (program := self._covered.get(case.program.command.folder)):
            with suppress(BenchmarkError, OSError):
                self._run(replace(case, program=program).command(BRIEFLY, 1, f"-test.coverprofile={profile}"))
                return Footprint(covered(profile.read_text(errors="replace")))
        return Footprint(complete=False)

    @cached_property
    def _covered(self) -> dict[Path | None, Program]:
        with suppress(InputError):
            return {program.command.folder: program for program in build(self.side, covered=True)[0]}
        return {}

    def try_out(self, name: str, *, closely: bool) -> Pace:
        case, problem = self._cases[name], None
        closely |= case.cpu not in ("", "1")
        try:
            alone = self._pace_alone(name, closely=closely)
        except BenchmarkError as error:
            alone, problem = Pace(0), error
        listed = case.listed[case.path]
        cold = self._cold.get(name, 0) / max(BRIEFLY / listed, 1)  # what a cold start adds to the listing's figure
        # It may work on what an earlier benchmark has left. A busy machine can also have made it slow in the listing.
        for company, factor in ((WITH_SIBLINGS, NEEDS_COMPANY if closely else FAR_SLOWER), (WITH_ALL, FAR_SLOWER)):
            is_new = case.earlier(company) != case.earlier(company - 1)
            if is_new and listed > max(factor * alone.call, NEEDS_COMPANY * cold):
                with suppress(BenchmarkError):
                    # A run as brief as the listing may be slower by itself, for its cold start.
                    brief = 0.0 if problem else max(self._pace_in_company(name, ALONE, max).call, alone.call)
                    if listed <= NEEDS_COMPANY * brief:
                        break
                    if (pace := self._pace_in_company(name, company)).call > NEEDS_COMPANY * brief:
                        return replace(pace, one_core=alone.one_core, waits=alone.waits)
        if problem:
            raise problem
        return alone

    def _pace_alone(self, name: str, *, closely: bool) -> Pace:
        case = self._cases[name]
        try:
            pace = self._pace(name, closely=closely, one_core=True)
        except BenchmarkError:  # its name, or whether it is skipped, may depend on the number of cores
            return replace(self._pace(name, closely=closely, one_core=False), one_core=False, waits=True)
        if not closely:
            return pace
        # Go's scheduler must say what is parallel. The kernel would also count the runtime's own threads.
        command = case.command(math.ceil(WATCHED_SECONDS / pace.call), 1)
        command = replace(command, environment={**RARE_COLLECTIONS, **command.environment})
        usage = self._run(_debugging(command, "schedtrace=1"), watch=True)
        readings = usable_cores(self.side.launcher.output())
        # The trace is densest at the start, where Go collects garbage on all cores, and for longer under load.
        parallel = launcher.cores_wanted(readings[len(readings) * 2 // 3 :]) > launcher.MANY_CORES
        waits = launcher.share_waiting(usage.readings) > WAITING_SHARE or (parallel and case.cpu not in ("", "1"))
        return replace(pace, one_core=not parallel, waits=waits)

    def _pace(self, name: str, *, closely: bool, one_core: bool) -> Pace:
        case = self._cases[name]
        listed = case.listed[case.path]
        if listed >= 1:  # Go itself would make only one call
            return Pace(listed, waits=closely or self._attempt(name, 1, 1, one_core).waits)
        if listed < QUICK_SECONDS and not closely:  # then a set-up within its time is slight
            calls = math.ceil(TURN_SECONDS / listed)
            found = self._attempt(name, calls, 3, one_core)
            return pace_of(found, found.timed / calls, max(found.elapsed - found.timed, 0))
        # One interrupted turn must not set the pace for all rounds, so a quick benchmark gets several tries.
        count = 3 if listed < SLOW_SECONDS else 2 if closely else 1
        return find_pace(lambda calls: self._attempt(name, calls, count, one_core), closely=closely, listed=listed)

    def _pace_in_company(self, name: str, company: int, pick: Callable[..., float] = min) -> Pace:
        started, count = time.perf_counter(), 3
        self._run(self._cases[name].command(BRIEFLY, count, company=company))
        call = pick(map(seconds_in, FIGURES.findall(self.side.launcher.output())[-count:]), default=math.inf)
        overhead = (time.perf_counter() - started) / count
        return Pace(call, max(round(BRIEFLY / call), 1), overhead, company=company)

    def _attempt(self, name: str, calls: int, count: int, one_core: bool) -> Attempt:
        elapsed = []
        schedule = Schedule(Pace(0, one_core=one_core), calls, count, core=self._own_core)
        with self.turns(name, schedule, "-test.benchmem=true") as turns:
            for _ in range(count):
                started = time.perf_counter()
                turns.take()
                elapsed.append(time.perf_counter() - started)
            least = {benchmark.metric: float(benchmark.samples.min()) for benchmark in turns.finish()}
        self._allocates[name] = bool(least.get("B/op", True))
        if calls == 1:
            self._cold[name] = least.get("time", 0)
        waits = not isinstance(turns, HeldTurns) or turns.waits
        seconds = min(turns.cpu_seconds if isinstance(turns, HeldTurns) and not waits else elapsed)
        return Attempt(
            max(min(least.get("time", math.inf) * calls, seconds), 1e-9), seconds, least.get("B/op", 0), waits
        )

    @contextmanager
    def round(self, names: Sequence[str], seed: int) -> Iterator[None]:
        self._linker.start({self._cases[name].program for name in names}, seed)
        yield
        self._linker.finish()

    def begin(self, name: str, *, traced: bool) -> None:
        self._linker.finish()
        self._watched = 0, 0

    @contextmanager
    def turns(self, name: str, schedule: Schedule, *flags: str) -> Iterator[Turns]:
        case, pace = self._cases[name], schedule.pace
        if not held_pipe.AVAILABLE:
            yield ProcessTurns(lambda: self._run_once(name, case.scheduled(pace, schedule.calls, 1, *flags)))
            return
        command = case.scheduled(pace, schedule.calls, schedule.turns, *flags)
        # Short turns show a parallel benchmark's work best on one core. A long run shows what the other cores gain.
        if not pace.one_core and (pace.waits or schedule.long or pace.call > PARALLEL_SECONDS):
            schedule = replace(schedule, core=None)
        if not schedule.long:
            # After the collection before each turn, Go would give pages back, and the turn would pay to get them again.
            # After each pause, its monitor thread wakes every 20 µs for a while.
            command = replace(_debugging(command, "madvdontneed=0"), batch=schedule.core is not None and not pace.waits)
        with HeldPipe(self.side.scratch / "go-output") as pipe:
            command = replace(command, pipe=pipe.path, core=schedule.core)
            with self.side.launcher.running(command):
                yield HeldTurns(case.path, schedule, self.side, pipe, self.timeout)

    def memory(self, name: str, calls: int, *, closely: bool) -> Memory | None:
        """A process can't be asked for more calls, so a new one makes the earlier calls too, and no others."""
        if not closely and not self._allocates.get(name, True):
            return Memory(0, 0)
        earlier, before = self._watched
        if not (heap := self._heap(name, earlier + calls)):
            return None
        self._watched = earlier + calls, heap.in_use
        return Memory(heap.peak, self._watched[1] - before)

    def allocations(self, name: str, calls: int, sources: Sources, *, kept: bool) -> Stacks:
        heap = self._heap(name, calls)
        samples = heap.samples(IN_USE if kept else ALLOCATED) if heap else None
        return with_lines(located(samples, sources), sources) if samples else {}

    def _heap(self, name: str, calls: int) -> Heap | None:
        case, profile = self._cases[name], self.side.scratch / "go-heap"
        calls += case.listed[case.path] < 1  # Go warms up only if it is asked for more than one call
        profile.unlink(missing_ok=True)
        with suppress(BenchmarkError, OSError, EOFError):  # its timings hold all the same
            self._run(watched(case.command(calls, 1), profile))
            return Heap(self.side.launcher.output(), Pprof(profile))
        return None

    def profilers(self, pace: Pace) -> Sequence[Profiler]:
        return [GoProfile()]

    def alone(self, name: str, pace: Pace, calls: int, seed: int) -> Command:
        return self._cases[name].scheduled(pace, calls, 1)

    def _run_once(self, name: str, command: Command) -> list[Benchmark]:
        self._run(command)
        return read_figures(name, FIGURES.findall(self.side.launcher.output())[-1:], self.side.scratch)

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


def _debugging(command: Command, *settings: str) -> Command:
    """With more settings for the runtime. The user's own come last, and so prevail."""
    joined = ",".join(filter(None, [*settings, command.environment.get("GODEBUG")]))
    return replace(command, environment={**command.environment, "GODEBUG": joined})


def _flag(program: Program, name: str) -> str:
    values = [word.partition("=")[2] for word in program.command.argv if word.startswith(f"-test.{name}=")]
    return values[-1] if values else ""
