"""One benchmark's runs, and where among them its incidents lie. Pure."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from bot.analysis import Alert, Range
from bot.model.incident import Incident, IncidentState, Places, StoredAlert
from bot.model.run import Kind
from bot.server.web.dashboard.branch import BranchView, Standing


@dataclass(frozen=True, slots=True)
class Point:
    """One run that measured the benchmark."""

    run: int  # its place among its suite's runs
    commit: str
    date: datetime | None
    cpu: str | None
    value: float | None  # None in a paired history, if this run had no base
    measured: float
    change: Alert | None  # that a paired run found since `previous`
    previous: str | None  # the commit of the run before, or a paired run's base
    follows_gap: bool  # the change in some commits before `previous` is not known


@dataclass(frozen=True)
class Episode:
    """One incident, as far as it concerns the benchmark."""

    incident: Incident
    alert: StoredAlert
    spans: list[tuple[Kind, float, float]]  # in runs; a step lies between two of them

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    @property
    def state(self) -> IncidentState:
        if all(each.identity != self.alert.identity for each in self.incident.alerts):
            return "retired"
        return "recovered" if self.alert.recovered else self.incident.state


def points_of(view: BranchView, standing: Standing) -> list[Point]:
    timeline, track, values = standing.timeline, standing.track, standing.values.tolist()
    measured = values if timeline.measured is None else timeline.measured[standing.row].tolist()
    points: list[Point] = []
    gaps = set(standing.gaps)
    for run, commit in enumerate(timeline.commits):
        if math.isnan(measured[run]):
            continue
        value, change, previous = None if math.isnan(values[run]) else values[run], None, None
        if timeline.margins is not None and timeline.starts is not None and value is not None:
            start, margin = (float(table[standing.row, run]) for table in (timeline.starts, timeline.margins))
            before, previous = values[run - 1] if math.isnan(start) else start, timeline.bases[run]
            ends = value, value - margin, value + margin
            ratio = Range(*(end / before - 1 for end in ends)) if before > 0 and math.isfinite(margin) else None
            change = Alert(track.name, track.metric, track.unit, track.better, run, run, before, value, ratio)
        previous = previous or (points[-1].commit if points else None)
        about = run, commit, view.date(commit), timeline.cpus[run]
        points.append(Point(*about, value, measured[run], change, previous, run in gaps))
    return points


def episodes_of(view: BranchView, standing: Standing) -> list[Episode]:
    """Oldest first."""
    places = [view.places.get(commit, -1) for commit in standing.timeline.commits]
    return [
        Episode(incident, alert.current, list(_spans(incident, alert, view.places, places)))
        for incident in sorted(view.incidents, key=lambda each: each.opened)
        for alert in (*incident.alerts, *incident.retired)
        if alert.identity == standing.track.identity
    ]


def _spans(
    incident: Incident, alert: StoredAlert, at: Places, places: list[int]
) -> Iterator[tuple[Kind, float, float]]:
    """A step or drift has no span if it is older than the history, or was force-pushed away."""
    for step in incident.steps_of(alert, at):
        if step.first in at and places[0] <= at[step.first] <= places[-1]:
            end = bisect_left(places, at[step.first])
            start = bisect_right(places, at[step.last_good]) if step.last_good in at else end
            yield "step", min(start, end) - 0.5, end - 0.5
    last = alert.last or incident.confirmed
    if alert.kind == "drift" and last in at:
        first = (alert.first or incident.first) if incident.kind == "drift" else incident.confirmed
        yield "drift", bisect_left(places, at.get(first, -1)) - 0.5, bisect_right(places, at[last]) - 0.5


def find(view: BranchView, points: list[Point], typed: str) -> tuple[Point, str]:
    """The run of a commit that someone asks for, or the nearest, with a notice if it is not that commit's."""
    start = typed.lower()
    if not start:
        return points[-1], ""
    found = [commit for commit in view.places if commit.startswith(start)]
    if len(found) > 1:
        return points[-1], f"Several commits start with `{start}`. Give more of the hash."
    if not found:
        return points[-1], f"This branch's history has no commit or tag `{typed[:40]}`. The latest run is selected."
    later = next((each for each in points if view.places.get(each.commit, -1) >= view.places[found[0]]), None)
    if later and later.commit == found[0]:
        return later, ""
    nearest = "The first run that includes it" if later else "The latest run, which is older,"
    return later or points[-1], f"`{found[0][:7]}` has no result for this benchmark. {nearest} is selected."
