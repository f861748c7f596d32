"""Finds the alerts and streaks in a branch's stored results. Pure; these functions run in a child process."""

import gzip
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from bot.analysis import Alert, Policy, Range, Series, Streak, has_recovered, trends
from bot.jobs.acceptances import bounds
from bot.jobs.results.load import Measured
from bot.jobs.results.read import levels_of, one_run
from bot.jobs.results.suite_names import realigned, shard_homes, workflow_of
from bot.model import Run
from bot.report import page
from bot.report.context import Timeline
from bot.store.records import Identity, Incident, StoredAlert


@dataclass(frozen=True)
class LocatedAlert:
    """An alert, with commits in place of positions."""

    alert: StoredAlert
    last_good: str
    first: str
    confirmed: str


@dataclass(frozen=True)
class Tracking:
    located: list[LocatedAlert]
    streaks: list[Streak]  # of the suites that the newest commit measured
    recovered: set[tuple[str, Identity]]  # by incident id
    retired: set[Identity]  # of the benchmarks above, those now ignored or no longer measured
    runs: int


def track(past: Sequence[Measured], policy: Policy, incidents: Sequence[Incident], news: Collection[str]) -> Tracking:
    """`past` is newest first. An alert is returned only if its streak holds a commit of `news`."""
    timelines = _timelines(past, policy)
    found = {(t.suite, s.name, s.metric): (s, t.commits) for t in timelines for s in t.trend.series}
    located = []
    for timeline in timelines:
        for alert in timeline.trend.alerts:
            if any(commit in news for commit in timeline.commits[alert.first : alert.confirmed + 1]):
                series, commits = found[timeline.suite, alert.name, alert.metric]
                located.append(_located(alert, timeline.suite, series, commits, policy.streak))
    recovered = {
        (incident.id, alert.identity)
        for incident in incidents
        for alert in incident.alerts
        if incident.state == "open"
        and alert.identity in found
        and _is_back(alert, incident.first, *found[alert.identity], policy.streak)
    }
    watched = {alert.identity for incident in incidents if incident.state == "open" for alert in incident.alerts}
    watched |= {each.alert.identity for each in located}
    retired = {
        each for each in watched if each not in found or _has_stopped(*found[each], each[0], past, policy.streak)
    }
    streaks = [streak for t in timelines if t.commits[-1] == past[0].commit for streak in t.trend.streaks]
    return Tracking(located, streaks, recovered, retired, max((len(t.commits) for t in timelines), default=0))


def draw(past: Sequence[Measured], policy: Policy, name: str, branch: str, commit_url: str) -> bytes:
    html = page.repository_page(name, branch, _timelines(past, policy), commit_url=commit_url)
    return gzip.compress(html.encode(), 6)


def alert_of(alert: StoredAlert) -> Alert:
    """Without positions, which mean nothing once the history has moved on."""
    change = Range(*alert.change) if alert.change else None
    return Alert(
        alert.name, alert.metric, alert.unit, alert.better, 0, 0, alert.before, alert.after, change, alert.suite
    )


def _timelines(past: Sequence[Measured], policy: Policy) -> list[Timeline]:
    decoded = [{suite: list(map(one_run, blobs)) for suite, blobs in each.suites.items()} for each in past]
    homes = shard_homes(*decoded[:3])
    commits: dict[str, list[str]] = {}
    runs: dict[str, list[Run]] = {}
    for measured, suites in zip(reversed(past), reversed(decoded), strict=True):
        for suite, jobs in realigned(suites, homes).items():
            commits.setdefault(suite, []).append(measured.commit)
            # A commit counts once in a streak, however often it was measured.
            runs.setdefault(suite, []).append(jobs[0] if len(jobs) == 1 else levels_of(jobs))
    return [Timeline(suite, tuple(commits[suite]), trend) for suite, trend in trends(runs, policy).items()]


def _located(alert: Alert, suite: str, series: Series, commits: Sequence[str], streak: int) -> LocatedAlert:
    difference = alert.after - alert.before
    stored = StoredAlert(
        suite=suite,
        name=alert.name,
        metric=alert.metric,
        better=alert.better,
        change=bounds(alert.change),
        difference=(difference, difference, difference),
        unit=alert.unit,
        before=alert.before,
        after=alert.after,
    )
    stored.recovered = _is_back(stored, commits[alert.first], series, commits, streak)
    last_good = np.flatnonzero(~np.isnan(series.values[: alert.first]))[-1]
    return LocatedAlert(stored, commits[last_good], commits[alert.first], commits[alert.confirmed])


def _has_stopped(series: Series, commits: Sequence[str], suite: str, past: Sequence[Measured], streak: int) -> bool:
    """Whether its workflow has measured `streak` commits in a row without it."""
    latest = [each.commit for each in past if workflow_of(suite) in map(workflow_of, each.suites)][:streak]
    return all(
        commit not in latest for commit, value in zip(commits, series.values, strict=True) if not np.isnan(value)
    )


def _is_back(alert: StoredAlert, first: str, series: Series, commits: Sequence[str], streak: int) -> bool:
    since = series.values[commits.index(first) if first in commits else 0 :]
    return has_recovered(alert_of(alert), since[~np.isnan(since)].tolist(), streak)
