"""One suite along a watched branch, as the dashboard shows it."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.model.run import Key, Samples
from bot.model.units import Better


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
    latest: float  # as it was measured
    last: int  # the run that `latest` is from
    runs: int  # that measured it
    age: int  # measured commits since `last`
    missing: bool  # from its suite's latest run
    stale: bool  # it has gone unmeasured for far longer than it used to
    streak: int  # how many of its latest runs are worse, short of an alert
    error: str | None  # why the suite's latest run has no number for it
    former: Sequence[Key]  # what earlier runs called it

    @property
    def identity(self) -> tuple[str, str, str]:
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
    values: Samples  # of paired runs, their changes added up
    # Only of paired runs: head's own level, which depends on its machine, and half the 95% range of its change.
    measured: Samples | None = None
    margins: Samples | None = None
