"""What a harness must offer: it lists a suite, starts it, and takes turns. The rounds decide which, and when."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np

from bot.measure.harnesses import HARNESSES
from bot.measure.process.launcher import Command
from bot.measure.profilers.profiler import Profiler
from bot.measure.profilers.sources import Sources
from bot.measure.reach.change import Footprint, Places
from bot.measure.reach.edits import SuiteFiles
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark
from bot.model.profile import Stacks

# What the placement of machine code may add to a time, where it can't be varied.
LAYOUT_ALLOWANCE = 0.05
# The speed of a shared machine changes from one millisecond to the next. Turns this short meet the same speed.
TURN_SECONDS = 0.001


class BenchmarkError(Exception):
    """One benchmark failed, crashed or hung. The message says how, and the other benchmarks go on."""


class SkippedError(BenchmarkError):
    """The tool itself would not measure it either."""


class OwnToolOnlyError(BenchmarkError):
    """It fails when it takes turns, but works when its own tool runs it."""


@dataclass(frozen=True)
class Pace:
    """How one benchmark is best measured."""

    call: float  # seconds, with any set-up that each call repeats
    calls: int = 1  # in the shortest turn that gives a true figure
    overhead: float = 0.0  # seconds that a turn takes besides its calls
    one_core: bool = True  # False if it runs threads or processes in parallel
    waits: bool = True  # False if it is known never to sleep, so that CPU time can stand for its time
    most_calls: int | None = None  # that the turns in one process may make
    company: int = 0  # the harness's own code for the earlier benchmarks that must run with it; the higher one wins
    paused: float = 0.0  # the part of `call` that is not timed

    @property
    def turn(self) -> float:
        return self.call * self.calls + self.overhead


@dataclass(frozen=True)
class Schedule:
    """The turns of one side at one benchmark in one round."""

    pace: Pace
    calls: int  # in each turn
    turns: int
    warm_up: int = 0  # how many of the first turns don't count
    core: int | None = None  # the one that both sides use
    duet: bool = False  # both sides take each turn at the same time
    long: bool = False  # of ordinary length, so nothing may be done to steady it that changes its cost


@dataclass(frozen=True)
class Memory:
    """The bytes of some calls in a row, above what was in use before them. None for what the runtime can't tell."""

    peak: float | None = None  # at the height of the first of them
    kept: float | None = None  # still in use after them, once the garbage is collected


class Turns(Protocol):
    """One benchmark of one side, ready to be measured. Both methods may raise BenchmarkError."""

    def take(self) -> None:
        """Measure one turn. Between turns, the side uses no CPU."""

    def finish(self) -> Sequence[Benchmark]:
        """Each metric for one call, with one sample for each turn taken. There may be fewer than scheduled."""


class Harness(ABC):
    """One side's benchmarks, under the names that the tool's own result file gives them.

    In a round, each benchmark gets `begin`, in its first round `trace` and `try_out`, then `turns`, and `end`. All but
    `turns` run in a thread, beside the other side's. Each of them may raise BenchmarkError.
    """

    suite_files: ClassVar[SuiteFiles]
    traced: ClassVar[str] = ""  # the suffix of the source files whose functions `trace` can see
    # Each turn starts from fresh state, so it is a repeat of the others, and never meets a cost that builds up.
    turns_reset: ClassVar[bool] = True
    sets_up_turns: ClassVar[bool] = False  # some set-up may precede each turn, so an ordinary run is a single turn
    least_seconds: ClassVar[float] = 0.0  # of a benchmark's turns in a round, if warming it up costs more than that
    built_by_set_up: ClassVar[bool] = False  # its benchmarks are compiled by --setup, not by the command
    equal_work: ClassVar[bool] = True  # False if the tool chooses the number of calls itself
    can_count: ClassVar[bool] = False
    sees_memory: ClassVar[bool] = False  # it has `memory`
    memory_profiler: ClassVar[str] = ""  # the name of the one behind `allocations`, if it has that
    memory_profiler_slower: ClassVar[int] = 10  # times, that a call may take longer under it
    counting = False  # its turns count instructions, from now on
    can_fork = False  # its program can stay after a round, and give the next one a fork of itself
    forking = False  # and is to do so
    layout_allowance = 0.0  # above zero if the rounds don't vary the layout of the code

    def __init__(self, side: SideSetup, timeout: float) -> None:
        self.side = side
        self.timeout = timeout  # seconds for one turn
        self.failures: dict[str, str] = {}  # why a whole file or package can't be measured, or one benchmark

    @classmethod  # noqa: B027 (most need nothing)
    def prepare(cls, side: SideSetup) -> None:
        """Before the set-up, so that it builds what the harness needs."""

    def build(self) -> None:  # noqa: B027 (most have nothing to build)
        """What the command does before it runs anything. This is set-up, and outside the budget."""

    @abstractmethod
    def list_benchmarks(self, seed: int) -> list[str]:
        """Sets `failures` too. Raises InputError if the command itself fails."""

    @contextmanager
    def round(self, names: Sequence[str], seed: int) -> Iterator[None]:
        """Fresh processes, or a fresh layout, for these benchmarks in this order. Both sides get the same seed."""
        yield

    def has_kept(self, names: Sequence[str]) -> bool:
        """Whether a program has stayed that can fork a round of these benchmarks."""
        return False

    def rest(self) -> None:  # noqa: B027
        """End that program."""

    def begin(self, name: str, *, traced: bool) -> None:  # noqa: B027
        """Set the benchmark up. With `traced`, `trace` is to name the functions that it runs."""

    def trace(self, name: str, *, traced: bool) -> Footprint:
        """What the benchmark's set-up and its first call run."""
        return Footprint(complete=False)

    def trace_later_calls(self, name: str) -> Places | None:
        """What the calls after the first run, if the harness can tell them apart."""
        return None

    @abstractmethod
    def try_out(self, name: str, *, closely: bool) -> Pace:
        """`closely` is for a benchmark that the change may reach, which is worth more time."""

    @abstractmethod
    def turns(self, name: str, schedule: Schedule) -> AbstractContextManager[Turns]:
        """Warm up as the tool itself would, and get ready."""

    def memory(self, name: str, calls: int, *, closely: bool) -> Memory | None:
        """Make so many more calls, and watch their memory. None if it can't. It comes after any turns, before `end`.

        It is asked several times in a row, to tell a leak from a cache that fills. With `closely`, the
        round times nothing, and a full collection of garbage is worth its cost. An empty answer means that this
        process has no calls to spare.
        """
        return None

    def allocations(self, name: str, calls: int, sources: Sources, *, kept: bool) -> Stacks:
        """What allocates the bytes at the height of a call, or else those that so many calls keep."""
        raise NotImplementedError

    def imports(self) -> dict[str, Command]:
        """For each package of the project, a command that imports it, and prints the seconds that this took."""
        return {}

    def end(self, name: str) -> None:  # noqa: B027
        """Let the benchmark check its result, and tidy up."""

    @abstractmethod
    def profilers(self, pace: Pace) -> Sequence[Profiler]:
        """Those that may suit, best first."""

    def alone(self, name: str, pace: Pace, calls: int, seed: int) -> Command:
        """A command that runs only this benchmark and ends, for a profiler. Not every tool obeys `calls`."""
        raise NotImplementedError

    def calls_made(self, name: str, calls: int) -> float:
        """How many calls the command of `alone` really made."""
        return calls

    def plain_seconds(self, name: str) -> float:
        """The least that the tool itself spends on the benchmark."""
        return 1.0

    def programs(self, name: str) -> Sequence[Path]:
        """The built files that hold all of the benchmark's code, if there are such."""
        return ()


def harness_named(name: str) -> type[Harness]:
    kind: type[Harness] = pkgutil.resolve_name(HARNESSES[name])
    return kind


class ProcessTurns:
    """Turns for a tool that can't be paused: each is a process of its own."""

    def __init__(self, run_once: Callable[[], Sequence[Benchmark]]) -> None:
        self._run_once = run_once
        self._turns: list[Sequence[Benchmark]] = []

    def take(self) -> None:
        self._turns.append(self._run_once())

    def finish(self) -> list[Benchmark]:
        medians = [{benchmark.key: benchmark.median for benchmark in turn} for turn in self._turns]
        return [
            replace(benchmark, samples=np.array([turn[benchmark.key] for turn in medians]), spread=None, count=None)
            for benchmark in self._turns[0]
            if all(benchmark.key in turn for turn in medians)
        ]
