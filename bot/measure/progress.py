"""What a measurement is doing, on stderr: one changing line on a terminal, an occasional plain one in a log."""

import sys
import time
from collections.abc import Callable
from typing import Self

from rich.console import Console

from bot.measure.plan import Plan

LINE_INTERVAL = 5  # seconds


class Progress:
    def __init__(self, plan: Plan, visible: Callable[[str], str]) -> None:
        """`visible` escapes a line, so that a terminal or a CI runner only shows it."""
        self.rounds = 0
        self._plan, self._visible = plan, visible
        self._console = Console(stderr=True, force_terminal=sys.stderr.isatty())
        self._status = self._console.status("", refresh_per_second=2)  # seldom, so as not to add noise
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._status.stop()

    def silent(self) -> "Progress":
        quiet = Progress(self._plan, self._visible)
        quiet._console.quiet = True
        return quiet

    def say(self, message: str) -> None:
        """It may quote names and output. Behind a bar, a line can't start a CI runner's ::command."""
        self.show("\n  | ".join(map(self._visible, message.expandtabs(4).split("\n"))))

    def show(self, text: str) -> None:
        """For text that is escaped already."""
        self._last_line = time.monotonic()
        self._console.out(text, highlight=False)

    def finished_round(self, number: int, seconds: float, left: int | None) -> None:
        """`left` is how many benchmarks of a harness are still being measured."""
        self.rounds = number
        if self._plan.rounds:
            self.status(f"Round {number} of {self._plan.rounds}, {seconds:.0f} s")
        else:
            undecided = f", {left} benchmark{'' if left == 1 else 's'} undecided" if left else ""
            self.status(f"Round {number}, {seconds:.0f} s of a budget of {self._plan.seconds:g} s{undecided}")

    def status(self, line: str) -> None:
        """The text must hold no names, since it is not escaped."""
        if self._console.is_interactive:
            self._status.update(line)
        elif time.monotonic() - self._last_line >= LINE_INTERVAL:
            self.say(line)
