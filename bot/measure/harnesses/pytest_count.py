"""`--mode count` for pytest: the plugin's turns, under callgrind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from bot.measure.harnesses.harness import BenchmarkError, Pace
from bot.measure.harnesses.pytest import Pytest, RunningPytest, Test
from bot.measure.process import callgrind
from bot.measure.rounds import turns
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark

SLOWER = 50  # times, under callgrind
MOST_ITERATIONS = 50
# The plugin calls these two functions of the C library around what it measures. While callgrind skips the stubs
# that lead into shared libraries, it fails to zero their cost, and the set-up would leak into the count.
OPTIONS = ("--instr-atstart=no", "--zero-before=getpgrp", "--dump-before=getppid", "--skip-plt=no")


def schedule(paces: Sequence[Pace], seconds: float) -> turns.Schedule:
    """The same in every round, so that the counts can repeat exactly."""
    pace = turns.common_pace(paces)
    return turns.Schedule(replace(pace, iterations=min(pace.iterations, MOST_ITERATIONS)), int(pace.repeats), 1)


class CountingPytest(Pytest):
    @contextmanager
    def round(self, names: Sequence[str], seed: int) -> Iterator[None]:
        with super().round(names, callgrind.HASH_SEED):
            yield

    @contextmanager
    def turns(self, name: str, pace: Pace, count: int) -> Iterator["CountedTest"]:
        test = self._start(name, self.timeout * SLOWER)
        test.iterations = pace.iterations
        yield CountedTest(test, self.side)

    def _launch(self) -> RunningPytest:
        if self._discovering:  # finding the pace needs real time
            return super()._launch()
        command = callgrind.counting(self._command(self._waiting, counted=True), self.side.output, *OPTIONS)
        return RunningPytest(self.side.launcher, command, self._folder)


class CountedTest:
    def __init__(self, test: Test, side: SideSetup) -> None:
        self._test, self._folder, self._pid = test, side.output, test.session.greeting["pid"]
        self._counts: list[float] = []
        callgrind.switch(self._pid, "on")

    def take(self) -> None:
        callgrind.take_count(self._folder, f"{self._pid}.*")  # any that a benchmark left when it failed
        self._test.take()
        if not (count := callgrind.take_count(self._folder, f"{self._pid}.*")):
            raise BenchmarkError("valgrind counted nothing. Is Python linked to the C library statically?")
        self._counts.append(count / self._test.iterations)

    def finish(self) -> list[Benchmark]:
        callgrind.switch(self._pid, "off")
        self._test.finish()
        return [callgrind.instructions(self._test.name, self._counts)]
