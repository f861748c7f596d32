"""How the rounds of one pair are taken: of a whole command, or of each benchmark of a suite."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping

from bot.measure.plan import Mode, Plan
from bot.measure.workspace.proof import Pair
from bot.model import Run, Sides


class Strategy(ABC):
    mode: Mode
    fewest_rounds = 1  # the first round after which it may stop

    def __init__(self, plan: Plan, pair: Pair) -> None:
        self.plan, self.pair = plan, pair
        self.warnings: list[str] = []
        self.rounds: list[tuple[Run, Run]] = []
        self.started = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def left(self) -> float:
        """Of the budget."""
        return self.plan.seconds - self.elapsed

    @abstractmethod
    def take_round(self, names: Collection[str] | None) -> None:
        """Adds to `rounds`. A suite measures only the benchmarks named, or all for None."""

    @abstractmethod
    def sides(self) -> Sides:
        """All that the rounds so far show."""

    def worth_measuring(self, undecided: Mapping[str, bool] | None) -> Collection[str] | None:
        """Of the undecided benchmarks, each with whether it may be a regression. None stands for all."""
        return undecided

    def finish(self) -> None:  # noqa: B027
        """After the last round."""

    def next_round_seconds(self) -> float:
        """The least time that is worth starting another round for."""
        return 0.0

    def may_stop(self) -> bool:
        return True

    def is_out_of_time(self) -> bool:
        return math.isfinite(self.left) and self.left < self.next_round_seconds()
