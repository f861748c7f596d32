"""What a profiler must offer."""

from abc import ABC, abstractmethod
from pathlib import Path

from bot.measure.process.launcher import Command
from bot.measure.profilers.sources import Sources
from bot.model.profile import Stacks


class ProfilerError(Exception):
    """The message says what went wrong, and how to mend it."""


class Profiler(ABC):
    name: str
    sample = 0.0  # nanoseconds between samples; 0 if it sees every call
    counts_cpu = True  # it doesn't count the time in which the other side has the core
    repeats_exactly = False  # one round is enough
    live_round = 0.004  # seconds of the slower side's calls in one turn of a live program, without the profiler

    @abstractmethod
    def attached(self, command: Command, folder: Path) -> Command:
        """The command under this profiler, which writes into the empty folder."""

    @abstractmethod
    def read(self, folder: Path, sources: Sources) -> Stacks:
        """Empty if the command ran nothing that this profiler can see."""
