"""Builds and lists both sides' suites at the same time. A base that has no working suite is no error."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from bot.measure.harnesses.harness import Harness
from bot.measure.process.launcher import at_once, summary_of
from bot.measure.reach.edits import Overlay
from bot.model import InputError


@dataclass(frozen=True)
class Listing:
    names: list[str]
    failures: dict[str, str]


class Discovery:
    def __init__(self, base: Harness, head: Harness, overlay: Overlay | None, say: Callable[[str], None]) -> None:
        self._base, self._head, self._overlay, self._say = base, head, overlay, say
        self._unbuilt = self._on([base, head], lambda side: side.build())
        if self._gives_up_overlay(self._unbuilt):
            self._unbuilt = self._on([base], lambda side: side.build())

    def list_benchmarks(self, seed: int, seconds: float) -> tuple[Listing, Listing]:
        names: dict[Harness, list[str]] = {}

        def find(side: Harness) -> None:
            names[side] = side.list_benchmarks(seed)

        problem = self._on([self._head] if self._unbuilt else [self._base, self._head], find, seconds) or self._unbuilt
        if self._gives_up_overlay(problem):
            problem = self._on([self._base], lambda side: side.build()) or self._on([self._base], find, seconds)
        head = Listing(names[self._head], dict(self._head.failures))
        if not problem:
            return Listing(names[self._base], dict(self._base.failures)), head
        self._say(str(problem))  # as in the pull request that adds the first benchmark
        return Listing([], {self._base.side.title: summary_of(problem)}), head

    def _gives_up_overlay(self, problem: InputError | None) -> bool:
        if not (self._overlay and self._overlay.active):
            return False
        if not problem and self._base.failures.keys() <= self._head.failures.keys():
            return False
        self._say("Head's version of the benchmarks does not work on base, which gets its own back")
        self._overlay.undo(set_up_again=self._base.built_by_set_up)
        return True

    def _on(
        self, sides: Sequence[Harness], work: Callable[[Harness], None], seconds: float = math.inf
    ) -> InputError | None:
        """Head's error is raised, and base's is returned."""

        def attempt(side: Harness) -> InputError | None:
            try:
                work(side)
            except InputError as error:
                return error
            return None

        tasks = {side.side.launcher: partial(attempt, side) for side in sides}
        try:
            errors = dict(zip(sides, at_once(tasks, seconds if seconds < math.inf else None), strict=True))
        except TimeoutError:
            advice = "Raise --budget to several times what the tool needs to list them."
            raise InputError(f"The budget ended before the benchmarks were found. {advice}") from None
        if error := errors.get(self._head):
            if self._base in errors and (also := errors[self._base]):
                self._say(str(also))
            raise error
        return errors.get(self._base)
