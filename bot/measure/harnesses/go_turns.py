"""The turns of a live Go program. A line of figures is left unread in its pipe, which blocks it until its next turn."""

import time
from collections import deque
from dataclasses import replace

import numpy as np

from bot.measure.harnesses.go_output import FIGURES, NO_RESULT, read_figures, reason
from bot.measure.harnesses.harness import BenchmarkError, Pace
from bot.measure.harnesses.held_pipe import HeldPipe
from bot.measure.process.launcher import CommandError, cpu_seconds, too_long
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark


class HeldTurns:
    def __init__(self, name: str, pace: Pace, side: SideSetup, pipe: HeldPipe, timeout: float) -> None:
        self._name, self._pace, self._side, self._pipe, self._timeout = name, pace, side, pipe, timeout
        self._figures: list[str] = []
        self._cpu_seconds = [0.0]  # of the process, before each turn and after the last

    def take(self) -> None:
        if self._figures:
            self._pipe.release()
        if not (line := self._read_on()):
            raise BenchmarkError(NO_RESULT)
        self._figures.append(line)
        self._cpu_seconds.append(cpu_seconds(self._side.launcher.pid))

    def finish(self) -> list[Benchmark]:
        self._pipe.release()
        while self._read_on():  # to the end, so that TestMain can clean up
            self._pipe.release()
        benchmarks = read_figures(self._name, self._figures, self._side.scratch)
        if self._pace.waits:
            return benchmarks
        # Go reads the clock, which also runs while another program has the core.
        most = np.diff(self._cpu_seconds) / self._pace.iterations
        return [
            replace(each, samples=np.minimum(each.samples, most))
            if each.metric == "time" and len(each.samples) == len(most)
            else each
            for each in benchmarks
        ]

    def _read_on(self) -> str:
        """The next line of figures, or nothing if the program ends well without one."""
        deadline, printed = time.monotonic() + self._timeout, deque[str](maxlen=20)
        try:
            while text := self._pipe.peek(deadline).decode(errors="replace"):
                if FIGURES.fullmatch(text):
                    return text
                printed.append(text)
                self._pipe.release()
            self._side.launcher.finish("Go")
        except TimeoutError:
            raise BenchmarkError(f"it {too_long(self._timeout)}") from None
        except CommandError as error:
            raise BenchmarkError(reason("\n".join([*printed, self._side.launcher.output()]), error.ending)) from error
        return ""
