"""A watched branch as it was stored, put together for a page or the API. Pure; it runs in a child process.

Steps and drifts come from the stored incidents alone, so a page says what the issue says.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import get_args

import numpy as np

from bot.model import Identity, Samples
from bot.model.incident import Incident, StoredAlert
from bot.model.timeline import Timeline, Track
from bot.report.html.frame import benchmark_id
from bot.report.words import wording
from bot.server.store import history_codec
from bot.server.store.records import Branch
from bot.server.web.dashboard.queries import BenchmarksQuery, Status

_WORST_FIRST = {status: place for place, status in enumerate(get_args(Status))}
_NUMBER = re.compile(r"\d+")


class Unknown(LookupError):
    """The branch has no such thing. Its argument says what kind."""


@dataclass(slots=True)
class Standing:
    """One benchmark on the branch."""

    track: Track
    timeline: Timeline
    row: int  # of the timeline's tables
    alert: StoredAlert | None  # of an open incident, unless it has recovered

    @property
    def values(self) -> Samples:
        values: Samples = self.timeline.values[self.row]
        return values

    @property
    def gaps(self) -> list[int]:
        """The paired runs that follow commits for which the change is not known."""
        if self.timeline.starts is None:
            return []
        follows = np.cumsum(np.isfinite(self.values)) > 1
        return list(np.flatnonzero(np.isfinite(self.timeline.starts[self.row]) & follows).tolist())

    @property
    def commit(self) -> str:
        """The latest that measured it."""
        return self.timeline.commits[self.track.last]

    @property
    def status(self) -> Status:
        track = self.track
        if self.alert:
            return "regressed"
        if track.error:
            return "failed"
        if not track.is_current:
            return "missing"
        return "past-limit" if track.passed_limit is not None else "suspect" if track.streak else "steady"


@dataclass(frozen=True)
class BranchView:
    """Decodes its bytes only when they are needed, so that it is cheap to send to a child process."""

    record: bytes
    blobs: Sequence[bytes] = ()  # timelines

    @cached_property
    def branch(self) -> Branch:
        return Branch.model_validate_json(self.record)

    @cached_property
    def places(self) -> dict[str, int]:
        return self.branch.places

    def date(self, commit: str) -> datetime | None:
        return self.branch.dates.get(commit)

    @cached_property
    def incidents(self) -> list[Incident]:
        """The open ones first, and then the newest."""
        newest = sorted(self.branch.incidents, key=lambda each: each.opened, reverse=True)
        return sorted(newest, key=lambda each: each.state != "open")

    def incident(self, wanted: str) -> Incident:
        for each in self.incidents:
            if each.id == wanted:
                return each
        raise Unknown("incident")

    @cached_property
    def standings(self) -> list[Standing]:
        opened = (incident for incident in self.branch.incidents if incident.state == "open")
        worse = {each.identity: each.current for incident in opened for each in incident.alerts if not each.recovered}
        return [
            Standing(track, timeline, row, worse.get(track.identity))
            for timeline in map(history_codec.decode_timeline, self.blobs)
            for row, track in enumerate(timeline.tracks)
        ]

    def benchmarks(self, query: BenchmarksQuery) -> list[Standing]:
        found = [
            each
            for each in self.standings
            if query.status in (None, each.status) and (not query.q or query.finds(" ".join(each.track.identity)))
        ]
        found.sort(key=lambda each: (_naturally(each.track.name), each.track.metric, each.track.suite))
        if query.sort == "floor":
            found.sort(key=lambda each: math.inf if (floor := wording.floor(each.track)) is None else -floor)
        elif query.sort == "status":
            found.sort(key=_by_status)
        return found

    def benchmark(self, wanted: str) -> Standing:
        """By its id: today's, or one that it had under another name or in another suite."""
        name = wanted.partition("-")[0]
        elsewhere = []
        for each in self.standings:
            for identity in _identities(each.track):
                if (own := benchmark_id(identity)) == wanted:
                    return each
                if own.partition("-")[0] == name:
                    elsewhere.append(each)
        if len(elsewhere) != 1:
            raise Unknown("benchmark")
        return elsewhere[0]


def _identities(track: Track) -> Iterator[Identity]:
    yield track.identity
    for name, metric in track.former:
        yield track.suite, name, metric


def _naturally(name: str) -> str:
    """So that size 20 comes before size 100."""
    return _NUMBER.sub(lambda number: number[0].zfill(20), name.casefold())


def _by_status(each: Standing) -> tuple[bool, int, float]:
    is_gone = each.status == "missing"  # last, after all those that are still measured
    return is_gone, _WORST_FIRST[each.status], -wording.worsening(each.alert) if each.alert else 0
