"""A watched branch's state, in a few hundred bytes. The front page reads one for each repository."""

import math
import uuid
from bisect import bisect_left
from collections.abc import Mapping
from datetime import datetime
from itertools import accumulate
from typing import Self

from pydantic import Field

from bot.model.incident import StoredAlert
from bot.server.store.records import Branch, Record, SuiteSummary


class BranchSummary(Record):
    name: str
    is_default: bool
    version: str  # changes whenever the branch or its timelines do
    has_commits: bool
    suites: list[SuiteSummary] | None
    latest: str | None  # the newest measured commit
    date: datetime | None  # of its run
    troubled: bool  # results are missing from the newest commit with a finished run
    incidents: int  # that are open
    worse: int  # benchmarks of open incidents that have not recovered
    worst: StoredAlert | None
    stopped: dict[str, int] = Field(default={})  # see `Branch.stopped`
    has_issues: bool = False  # that a person may close or reopen

    @property
    def is_pending(self) -> bool:
        """Whether it has results whose timelines are still to be made."""
        return self.has_commits and self.suites is None

    @property
    def benchmarks(self) -> int:
        return sum(each.benchmarks for each in self.suites or ())

    @property
    def floor(self) -> float | None:
        """The median of the suites' floors, weighted by their size. Suites of timings are preferred."""
        known = [each for each in self.suites or () if each.floor is not None]
        suites = sorted([each for each in known if each.timed] or known, key=lambda each: each.floor or 0)
        counts = list(accumulate(each.benchmarks for each in suites))
        return suites[bisect_left(counts, counts[-1] / 2)].floor if suites else None

    @classmethod
    def of(cls, branch: Branch, version: str = "") -> Self:
        opened = [incident for incident in branch.incidents if incident.state == "open"]
        worse = [alert.current for incident in opened for alert in incident.alerts if not alert.recovered]
        latest = min(branch.suites, key=lambda each: each.age).commit if branch.suites else None
        date = branch.dates.get(latest or "")
        return cls(
            name=branch.name,
            is_default=branch.is_default,
            version=version or uuid.uuid4().hex,
            has_commits=bool(branch.line),
            suites=branch.suites,
            latest=latest,
            date=date,
            troubled=bool(latest_problems(branch)[1]),
            incidents=len(opened),
            worse=len({(alert.suite, alert.name) for alert in worse}),
            worst=max(worse, key=_factor, default=None),
            stopped=branch.stopped,
            has_issues=any(each.issue and each.state != "recovered" for each in branch.incidents),
        )


def latest_problems(branch: Branch) -> tuple[str, list[str]]:
    """The newest commit that a run has ended on, and why results of it are missing."""
    commit = next((each for each in reversed(branch.line) if each in branch.problems), "")
    return commit, [problem for problems in branch.problems.get(commit, {}).values() for problem in problems]


def _factor(alert: StoredAlert) -> float:
    low, high = sorted((abs(alert.before), abs(alert.after)))
    return high / low if low else math.inf


_NO_RESULTS = BranchSummary.of(Branch(), "unsaved")


def summaries_of(stored: Mapping[bytes, bytes]) -> list[BranchSummary]:
    """Parses a repository's Redis hash of summaries, in which the default branch has an empty name."""
    found = [BranchSummary.model_validate_json(stored[name]) for name in sorted(stored)]
    return found if b"" in stored else [_NO_RESULTS, *found]
