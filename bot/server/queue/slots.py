"""How many jobs a worker may run at once. A job that is only waiting gives its slot to another."""

import asyncio
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

GRACE = 0.5  # seconds for which a job keeps its slot whatever it does
LONGEST_PAUSE = 15  # seconds
JOBS_PER_SLOT = 6  # including those that wait. By default that makes 96 jobs; GitHub allows 100 requests at once.


@dataclass(eq=False)
class _RunningJob:
    changed: Callable[[], None]
    lane: str = ""
    began: float = field(default_factory=time.monotonic)
    is_old: bool = False
    computations: int = 0

    @property
    def waits(self) -> bool:
        return self.is_old and not self.computations


_current: ContextVar[_RunningJob | None] = ContextVar("job", default=None)


class Slots:
    """`allow` is told how many jobs may be under way, whenever that may have changed."""

    def __init__(self, count: int, allow: Callable[[int], None]) -> None:
        self._count = count
        self._allow = allow
        self._running: set[_RunningJob] = set()

    def pause_for(self, lane: str) -> float | None:
        """The seconds by which to put off a job of this lane, or None if it may start.

        While many jobs are waiting, each lane may run only one, so that a few stalled repositories can't take all
        slots. The longer a lane has been stalled, the longer its other jobs are put off.
        """
        ages = [time.monotonic() - job.began for job in self._running if job.lane == lane]
        if not ages or self._waiting() < self._count:
            return None
        return min(1 + max(ages), LONGEST_PAUSE) * random.uniform(1, 2)

    @contextmanager
    def hold(self, lane: str) -> Iterator[None]:
        job = _RunningJob(self._changed, lane)

        def age() -> None:
            job.is_old = True
            self._changed()

        timer, token = asyncio.get_running_loop().call_later(GRACE, age), _current.set(job)
        self._running.add(job)
        try:
            yield
        finally:
            timer.cancel()
            _current.reset(token)
            self._running.remove(job)
            self._changed()

    def _waiting(self) -> int:
        return sum(job.waits for job in self._running)

    def _changed(self) -> None:
        self._allow(min(self._count + self._waiting(), self._count * JOBS_PER_SLOT))


@contextmanager
def computing() -> Iterator[None]:
    """The job keeps its slot in this block: while all child processes are busy, more jobs would only use memory."""
    job = _current.get() or _RunningJob(lambda: None)  # an operator's command has none
    job.computations += 1
    job.changed()
    try:
        yield
    finally:
        job.computations -= 1
        job.changed()
