"""A lasting change for the worse on a branch. Its issue, the checks, the dashboard and `export` all read this.

These are stored, so a new field needs a default.
"""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from bot.model.run import Identity, Kind, Range
from bot.model.units import Better

Places: TypeAlias = Mapping[str, int]  # of each commit on its branch, oldest first
IncidentState: TypeAlias = Literal["open", "recovered", "accepted", "retired"]


class StoredAlert(BaseModel):
    """One benchmark's part in an incident."""

    suite: str
    name: str
    metric: str
    unit: str
    better: Better
    before: float
    after: float
    change: Range | None  # None if `before` is zero
    recovered: bool = False
    kind: Kind = "step"  # "drift" if any part of its rise is a drift
    # The commits that its figures span, where those differ from the incident's `first` and `confirmed`.
    first: str | None = None
    last: str | None = None
    steps: dict[str, float] = {}  # once it has risen again: the size of each step, by the commit that confirmed it
    # What is left of it, once it has come part of the way back.
    after_now: float | None = None
    change_now: Range | None = None

    @property
    def identity(self) -> Identity:
        return self.suite, self.name, self.metric

    @property
    def difference(self) -> Range:
        return Range(*[self.after - self.before] * 3)

    @property
    def current(self) -> Self:
        """With the figures to show. One that has recovered shows what it recovered from."""
        if self.after_now is None or self.recovered:
            return self
        return self.model_copy(update={"after": self.after_now, "change": self.change_now})


class Step(BaseModel):
    """Where on a branch something got worse."""

    first: str  # the first commit that measured worse
    last_good: str
    confirmed: str
    unmeasured: int  # commits between `last_good` and `first`
    paired: bool = False  # a paired run measured these very commits, so the place is certain
    pull: int | None = None
    to_comment: bool = False  # on the pull request that caused it


class Incident(Step):
    """The alerts that have one cause, and their issue."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    id: str
    opened: datetime
    kind: Kind = "step"
    alerts: list[StoredAlert] = Field(alias="drops")
    retired: list[StoredAlert] = []  # their benchmarks were removed, ignored or made report-only
    further: list[Step] = []  # later steps of the same benchmarks, while it was open
    until: str | None = None  # the latest commit that any alert's figures reach
    state: Literal["open", "recovered", "accepted"] = "open"
    issue: int | None = None
    issue_digest: str | None = None
    to_announce: bool = False

    @property
    def steps(self) -> list[Step]:
        """Those that can be blamed on a commit."""
        return [self, *self.further] if self.kind == "step" else list(self.further)

    @property
    def shown_state(self) -> IncidentState:
        return self.state if self.alerts else "retired"

    @property
    def has_recovered(self) -> bool:
        """Also if all its benchmarks are retired."""
        return all(alert.recovered for alert in self.alerts)

    @property
    def crept_until(self) -> str | None:
        """For a drift, the commit that it has risen up to."""
        return self.until or self.confirmed if self.kind == "drift" else None

    def span(self, alert: StoredAlert) -> tuple[str, str]:
        return alert.first or self.first, alert.last or self.confirmed

    def end(self, at: Places) -> str:
        """The latest commit with which anything got worse."""
        drifts = [self.span(alert)[1] for alert in self.alerts if alert.kind == "drift"]
        return max([self.first, *(step.first for step in self.further), *drifts], key=lambda each: at.get(each, -1))

    def steps_of(self, alert: StoredAlert, at: Places) -> list[Step]:
        """A further step of the incident may be another benchmark's."""
        steps: list[Step] = [self] if self.kind == "step" else []
        for confirmed in alert.steps:
            begun = [each for each in self.further if at.get(each.first, math.inf) <= at.get(confirmed, -1)]
            steps += [each for each in sorted(begun, key=lambda each: at[each.first])[-1:] if each not in steps]
        return steps
