"""One benchmark's runs, and where among them its incidents lie. Pure."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from bot.analysis import Alert, Range
from bot.analysis.result import Kind
from bot.jobs.branch.alerts import alert_of
from bot.store.records import Incident, Step, StoredAlert
from bot.web.dashboard.branch import BranchView, IncidentView, Standing


@dataclass(frozen=True, slots=True)
class Point:
    """One run that measured the benchmark."""

    run: int  # its place among its suite's runs
    commit: str
    date: datetime | None
    cpu: str | None
    value: float | None  # None in a paired history, if this run had no base
    measured: float
    change: Alert | None  # that a paired run found since the run before
    previous: str | None  # the commit of the run before


@dataclass(frozen=True)
class Episode:
    """One incident, as far as it concerns the benchmark."""

    incident: IncidentView
    alert: Alert
    recovered: bool
    spans: list[tuple[Kind, float, float]]  # in runs; a step lies between two of them

    @property
    def is_open(self) -> bool:
        return self.incident.state == "open" and not self.recovered


def points_of(view: BranchView, standing: Standing) -> list[Point]:
    timeline, track, values = standing.timeline, standing.track, standing.values.tolist()
    measured = values if timeline.measured is None else timeline.measured[standing.row].tolist()
    points: list[Point] = []
    before = None
    for run, commit in enumerate(timeline.commits):
        if math.isnan(measured[run]):
            continue
        value, change = None if math.isnan(values[run]) else values[run], None
        if timeline.margins is not None and before is not None and value is not None:
            share, margin = (value - before, float(timeline.margins[standing.row, run]))
            ends = share, share - margin, share + margin
            ratio = Range(*(end / before for end in ends)) if before > 0 and math.isfinite(margin) else None
            change = Alert(track.name, track.metric, track.unit, track.better, run, run, before, value, ratio)
        previous = points[-1].commit if points else None
        points.append(Point(run, commit, view.date(commit), timeline.cpus[run], value, measured[run], change, previous))
        before = before if value is None else value
    return points


def episodes_of(view: BranchView, standing: Standing) -> list[Episode]:
    """Oldest first."""
    places = [view.places.get(commit, -1) for commit in standing.timeline.commits]
    episodes = []
    for incident in sorted(view.incidents, key=lambda each: each.record.opened):
        for alert in incident.record.alerts:
            if alert.identity == standing.track.identity:
                spans = list(_spans(incident.record, alert, view.places, places))
                episodes.append(Episode(incident, alert_of(alert), alert.recovered, spans))
    return episodes


def _spans(
    incident: Incident, alert: StoredAlert, at: dict[str, int], places: list[int]
) -> Iterator[tuple[Kind, float, float]]:
    """What is older than the history, or was force-pushed away, has none."""
    steps: list[Step] = [incident] if incident.kind == "step" else []
    # A further step of the incident may be another benchmark's.
    for confirmed in alert.steps:
        begun = [each for each in incident.further if at.get(each.first, math.inf) <= at.get(confirmed, -1)]
        steps += [each for each in sorted(begun, key=lambda each: at[each.first])[-1:] if each not in steps]
    for step in steps:
        if step.first in at and places[0] <= at[step.first] <= places[-1]:
            end = bisect_left(places, at[step.first])
            start = bisect_right(places, at[step.last_good]) if step.last_good in at else end
            yield "step", min(start, end) - 0.5, end - 0.5
    last = alert.last or incident.confirmed
    if alert.kind == "drift" and last in at:
        first = (alert.first or incident.first) if incident.kind == "drift" else incident.confirmed
        yield "drift", bisect_left(places, at.get(first, -1)) - 0.5, bisect_right(places, at[last]) - 0.5


def find(view: BranchView, points: list[Point], typed: str) -> tuple[Point, str]:
    """The run of a commit that someone asks for, or the nearest, with a sentence if it is not the one."""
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
