"""One suite along a watched branch, as the dashboard shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

from bot.model.run import Identity, Key, Samples
from bot.model.units import Better

Drawn: TypeAlias = Literal["values", "measured", "margins", "starts", "proven"]  # a timeline's tables

ABSENT = 20  # commits in a row without results, at the least, before a benchmark or a workflow counts as stopped
RECENT = 40  # runs that `Timeline.recent` keeps. The list of benchmarks is drawn from those.


def has_stopped(absent: int, longest_pause: int) -> bool:
    """Both are in commits. A monorepo, or a nightly workflow, has pauses all the time."""
    return absent >= max(ABSENT, 3 * longest_pause)


@dataclass(slots=True)
class Track:
    """One metric of one benchmark, and how it stands at the branch's latest measured commit."""

    suite: str
    name: str
    metric: str
    unit: str
    better: Better
    gates: bool
    paired: bool
    noise: float | None
    floor: float | None
    min: float | None  # its limits
    max: float | None
    latest: float  # where its line ends
    last: int  # the run that `latest` is from
    runs: int  # how many measured it
    age: int  # measured commits since `last`
    missing: bool  # from its suite's latest run
    stale: bool  # it has gone unmeasured for far longer than it used to
    streak: int  # how many of its latest runs are worse, but too few for an alert
    error: str | None  # why the suite's latest run has no number for it
    former: Sequence[Key]  # what earlier runs called it

    @property
    def identity(self) -> Identity:
        return self.suite, self.name, self.metric

    @property
    def is_current(self) -> bool:
        return not self.missing and not self.stale

    @property
    def passed_limit(self) -> float | None:
        """The limit that the latest run is beyond, if any."""
        if self.is_current and self.max is not None and self.latest > self.max:
            return self.max
        return self.min if self.is_current and self.min is not None and self.latest < self.min else None


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each table has a row for each track and a column for each run, with NaN for no number."""

    suite: str
    commits: Sequence[str]  # one for each run, oldest first
    cpus: Sequence[str | None]
    tracks: Sequence[Track]
    values: Samples  # of paired runs, their changes added up, as on a machine of the usual speed
    # Only of paired runs:
    measured: Samples | None = None  # head's own level, which depends on its machine
    margins: Samples | None = None  # half the 95% range of the run's change
    starts: Samples | None = None  # the level of its base, where the line doesn't have that: after a gap
    proven: Samples | None = None  # 1 where the change is beyond noise
    bases: Sequence[str | None] = ()  # the commit from which each run's change counts

    def recent(self) -> Self:
        starts = None if self.starts is None else self.starts[:, -RECENT:]
        return replace(self, values=self.values[:, -RECENT:], starts=starts, measured=None, margins=None, proven=None)
