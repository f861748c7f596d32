"""The rounds of a harness. In each, base and head take turns at one benchmark after another."""

import math
import random
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from bot.measure.harnesses.harness import BenchmarkError, Harness, Pace, Turns
from bot.measure.rounds import turns
from bot.measure.rounds.turns import Schedule
from bot.model import Benchmark, Run

LARGEST_SEED = 2**31 - 1


class HarnessPair:
    def __init__(self, base: Harness, head: Harness, schedule: Callable[[Sequence[Pace], float], Schedule]) -> None:
        self.base, self.head = self._sides = base, head
        self.layout_allowance = max(base.layout_allowance, head.layout_allowance)
        self._schedule = schedule
        self._failures = {side: dict(side.failures) for side in self._sides}
        self.names = list(dict.fromkeys([*head.paces, *base.paces]))
        self._ratios: dict[str, list[float]] = {name: [] for name in self.names}  # logarithms, of each round's times

    def comparable(self, names: Collection[str] | None) -> list[str]:
        """Those of the benchmarks, or of all for None, that work on both sides."""
        return [name for name in self._among(names) if len(self._sides_with(name)) == 2]

    def measure(self, number: int, names: Collection[str] | None) -> tuple[Run, Run]:
        """One round. A benchmark that fails is reported in this round, and left out on that side from then on."""
        order = self._sides if number % 2 else self._sides[::-1]
        chosen = self._among(names)
        measured: dict[Harness, list[Benchmark]] = {side: [] for side in self._sides}
        seed = random.randint(2, LARGEST_SEED)
        with ExitStack() as stack:
            for side in order:
                stack.enter_context(side.round([name for name in chosen if side in self._sides_with(name)], seed))
            for name, seconds in turns.shares({name: self._ratios[name] for name in chosen}).items():
                sides = [side for side in order if side in self._sides_with(name)]
                for side, benchmarks in self._measure_one(name, sides, seconds).items():
                    measured[side] += benchmarks
        base, head = (Run(tuple(measured[side]), dict(self._failures[side])) for side in self._sides)
        for name in chosen:
            before, after = (run.levels.get((name, "time"), 0) for run in (base, head))
            if min(before, after) > 0:
                self._ratios[name].append(math.log(after / before))
        # The analysis reports head's failures. Without this, what failed on base would just look new.
        warnings = [f"{name} failed on base: {why}" for name, why in base.failures.items() if name not in head.failures]
        return replace(base, warnings=tuple(warnings)), head

    def _among(self, names: Collection[str] | None) -> list[str]:
        wanted = set(self.names if names is None else names)
        return [name for name in self.names if name in wanted]

    def _sides_with(self, name: str) -> list[Harness]:
        return [side for side in self._sides if name in side.paces and name not in self._failures[side]]

    def _measure_one(self, name: str, sides: Sequence[Harness], seconds: float) -> dict[Harness, list[Benchmark]]:
        schedule = self._schedule([side.paces[name] for side in sides], seconds)
        parts = [self._take_turns(name, self._working(name, sides), schedule) for _ in range(schedule.processes)]
        joined = {side: turns.joined([part[side] for part in parts]) for side in self._working(name, sides)}
        return dict(zip(joined, turns.levels(list(joined.values())), strict=True))

    def _take_turns(self, name: str, sides: Sequence[Harness], schedule: Schedule) -> dict[Harness, list[Benchmark]]:
        count = schedule.warm_up + schedule.kept
        ready: dict[Harness, Turns] = {}
        results = {}
        with ExitStack() as stack:
            for side in sides:
                with self._noting_failure(name, side):
                    ready[side] = stack.enter_context(side.turns(name, schedule.pace, count))
            for _ in range(count):
                for side in self._working(name, ready):
                    with self._noting_failure(name, side):
                        ready[side].take()
            for side in self._working(name, ready):
                with self._noting_failure(name, side):
                    metrics = ready[side].finish()
                    results[side] = [replace(each, samples=each.samples[-schedule.kept :]) for each in metrics]
        return results

    def _working(self, name: str, sides: Collection[Harness]) -> list[Harness]:
        return [side for side in sides if name not in self._failures[side]]

    @contextmanager
    def _noting_failure(self, name: str, side: Harness) -> Iterator[None]:
        try:
            yield
        except BenchmarkError as error:
            self._failures[side][name] = str(error)
