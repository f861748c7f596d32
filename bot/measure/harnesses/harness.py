"""What a harness must offer, so that base and head can take short turns at each of its benchmarks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from bot.measure.process.launcher import Command
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark

# What the placement of machine code may add to a time, where it can't be varied. docs/run.md has the measurements.
LAYOUT_ALLOWANCE = 0.05


class BenchmarkError(Exception):
    """One benchmark failed, crashed or hung. The message says how, and the other benchmarks go on."""


@dataclass(frozen=True)
class Pace:
    """How one benchmark is best measured."""

    seconds: float  # of one turn, with any set-up that it repeats
    iterations: int = 1  # in one turn; 1 also if the tool chooses the number itself
    one_core: bool = True  # False if it runs threads in parallel
    waits: bool = True  # False if it is known never to sleep, so that CPU time is a limit for its time
    repeats: bool = True  # False if a process may call it only once
    restart: float = math.inf  # seconds that another process for it would cost, if a round can have several


class Turns(Protocol):
    """One benchmark of one side, ready to be measured. Both methods may raise BenchmarkError."""

    def take(self) -> None:
        """Measure one turn. Between turns, the side uses no CPU."""

    def finish(self) -> Sequence[Benchmark]:
        """Each metric, with one sample for each turn taken."""


class Harness(ABC):
    """One side's benchmarks, under the names that the tool's own result file gives them."""

    layout_allowance = 0.0  # above zero if the rounds don't vary the layout of the code

    def __init__(self, side: SideSetup, timeout: float) -> None:
        self.side = side
        self.timeout = timeout  # seconds for one turn
        self.paces: dict[str, Pace] = {}
        self.failures: dict[str, str] = {}  # why a benchmark, or a whole file or package, can't be measured

    def discover(self, only: Collection[str] | None = None) -> None:
        """Build, list and try the benchmarks, to fill `paces` and `failures`. Skipped ones are in neither."""
        self.paces, self.failures = {}, {}
        names = [name for name in self.list_benchmarks() if only is None or name in only]
        with self.round(names, seed=1):
            for name in names:
                try:
                    if pace := self.try_out(name):
                        self.paces[name] = pace
                except BenchmarkError as error:
                    self.failures[name] = str(error)

    @abstractmethod
    def list_benchmarks(self) -> list[str]:
        """Raises InputError if the command itself fails."""

    @abstractmethod
    def try_out(self, name: str) -> Pace | None:
        """None if the benchmark is skipped."""

    @contextmanager
    def round(self, names: Sequence[str], seed: int) -> Iterator[None]:
        """Within the block, each of `names` is measured once, in this order. Both sides get the same seed."""
        yield

    @abstractmethod
    def turns(self, name: str, pace: Pace, count: int) -> AbstractContextManager[Turns]:
        """Get ready for at most `count` turns."""

    @abstractmethod
    def alone(self, name: str, iterations: int, seed: int) -> Command:
        """A command that runs only this benchmark and ends, for a profiler. Not every tool obeys `iterations`."""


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
