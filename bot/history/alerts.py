"""A suite's alerts with commits in place of positions, and the series of the benchmarks in open incidents."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from bot.analysis import Alert
from bot.history.series import OUTSIDE, Series
from bot.history.trend import Trend
from bot.model import Identity
from bot.model.incident import Incident, StoredAlert
from bot.model.timeline import has_stopped


@dataclass
class Tracking:
    # Each alert as an incident of its own, which the branch may have already. The steps come first, oldest first.
    found: list[Incident] = field(default_factory=list)
    # The benchmarks of those and of the branch's incidents, unless they are retired.
    followed: dict[Identity, Series] = field(default_factory=dict)
    names: dict[Identity, Identity] = field(default_factory=dict)  # from an incident's earlier name to today's

    def add(self, other: "Tracking") -> None:
        self.found = sorted([*self.found, *other.found], key=lambda each: each.kind == "drift")
        self.followed |= other.followed
        self.names |= other.names


def tracking_of(
    found: Trend,
    incidents: Sequence[Incident],
    *,
    line: Sequence[str],
    ran: Sequence[str],
    news: Collection[str],
    settled: dict[Identity, int],
    streak: int,
) -> Tracking:
    """`ran` has the commits that the suite's workflow measured, newest first.

    An alert is returned only if it rests on a commit of `news`, and begins after its benchmark's `settled` place.
    """
    history, tracking = found.history, Tracking()
    commits, at = history.commits, {commit: place for place, commit in enumerate(line)}
    age_of = {commit: age for age, commit in enumerate(ran)}
    ages = np.array([age_of[commit] for commit in commits])

    def is_removed(series: Series) -> bool:
        """A monorepo measures only some benchmarks each time, and a benchmark that failed was not removed."""
        key, values = series.subject.key, found.drawn.get("measured", found.drawn["values"])
        seen = np.isfinite(values[:, found.columns[key]])
        if not seen[-1] or ages[-1]:
            seen |= [key[0] in run.failures for run in history.runs]
        return not seen.any() or has_stopped(int(ages[seen][-1]), int(-np.diff(ages[seen]).min(initial=0)))

    def follow(identity: Identity) -> Series | None:
        if identity not in tracking.followed:
            series = found.series(identity[1:])
            if series and series.subject.gates and not is_removed(series):
                tracking.followed[identity] = series
        return tracking.followed.get(identity)

    for incident in incidents:
        for identity in (alert.identity for alert in incident.alerts if alert.suite == found.suite):
            if identity[1:] in history.former:
                tracking.names[identity] = (found.suite, *history.former[identity[1:]])
            if incident.state == "open" or history.is_paired:
                follow(tracking.names.get(identity, identity))
    for alert in found.alerts:
        identity = found.suite, alert.name, alert.metric
        is_news = any(each in news for each in commits[alert.first : max(alert.confirmed, alert.last) + 1])
        if is_news and at[commits[alert.first]] > settled.get(identity, OUTSIDE) and (series := follow(identity)):
            first, last_good = commits[alert.first], _last_good(alert, series, found, line)
            own = _stored(alert, recovered=series.has_recovered(alert, streak))
            if alert.kind == "drift":
                own.first, own.last = first, commits[alert.last]
            tracking.found.append(
                Incident(
                    id="",
                    opened=datetime.min,  # these two are set if it turns out to be new
                    kind=alert.kind,
                    alerts=[own],
                    first=first,
                    last_good=last_good,
                    confirmed=commits[alert.confirmed],
                    unmeasured=max(at[first] - at[last_good] - 1, 0),
                    paired=series.is_paired(alert),
                    to_comment=alert.kind == "step",
                )
            )
    return tracking


def _last_good(alert: Alert, series: Series, found: Trend, line: Sequence[str]) -> str:
    commits, earlier = series.commits, series.runs[series.runs < alert.first]
    if len(earlier) and not series.is_paired(alert):
        return commits[int(earlier[-1])]
    if found.bases and (base := found.bases[alert.first]) and base in line:
        return base
    return commits[alert.first - 1] if alert.first else line[max(line.index(commits[0]) - 1, 0)]


def _stored(alert: Alert, *, recovered: bool) -> StoredAlert:
    shared = {name: getattr(alert, name) for name in ("suite", "name", "metric", "unit", "better", "kind")}
    return StoredAlert(**shared, before=alert.before, after=alert.after, change=alert.change, recovered=recovered)


def placed(alert: StoredAlert, series: Series, first: str = "", last: str = "") -> Alert:
    """With the positions that these commits have in today's history."""
    start, end = (series.commits.index(each) if each in series.commits else OUTSIDE for each in (first, last))
    figures = alert.before, alert.after, alert.change
    return Alert(alert.name, alert.metric, alert.unit, alert.better, start, end, *figures, alert.suite, alert.kind)
