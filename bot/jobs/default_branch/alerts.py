"""A branch's alerts, with commits in place of positions. Pure; `track` runs in a child process."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from bot.analysis import Alert, Range, Streak
from bot.analysis.levels import OUTSIDE, Levels
from bot.jobs.acceptances import bounds
from bot.jobs.default_branch.history import History, Suite, tracked
from bot.jobs.results.suite_names import workflow_of
from bot.store.records import Identity, Incident, StoredAlert


@dataclass(frozen=True)
class LocatedAlert:
    alert: StoredAlert
    last_good: str
    first: str
    confirmed: str
    last: str
    paired: bool  # so its place is certain


@dataclass(frozen=True)
class Followed:
    """One benchmark's levels, to hold its stored alerts against."""

    levels: Levels
    commits: Sequence[str]

    def has_recovered(self, alert: StoredAlert, first: str, last: str, streak: int) -> bool:
        return self.levels.has_recovered(self._placed(alert, first, last), streak)

    def whole_rise(self, alert: StoredAlert, first: str, last: str, latest: LocatedAlert) -> StoredAlert:
        """From the level before `alert` to the one after `latest`."""
        later = self._placed(latest.alert, latest.first, latest.last)
        return stored(self.levels.whole_rise(self._placed(alert, first, last), later))

    def size(self, alert: StoredAlert) -> float:
        return self.levels.rise_of(alert_of(alert)).size

    def _placed(self, alert: StoredAlert, first: str, last: str) -> Alert:
        start, end = (self.commits.index(each) if each in self.commits else OUTSIDE for each in (first, last))
        return replace(alert_of(alert), first=start, confirmed=end)


@dataclass(frozen=True)
class Tracking:
    located: list[LocatedAlert]  # steps, oldest first, then drifts
    streaks: list[Streak]  # of the suites that the newest commit measured
    followed: dict[Identity, Followed]  # the benchmarks of the alerts above and of open incidents, unless retired
    runs: dict[str, int]  # by suite


def track(history: History, incidents: Sequence[Incident], news: Collection[str]) -> Tracking:
    """An alert is returned only if it rests on a commit of `news`."""
    suites = tracked(history)
    followed: dict[Identity, Followed] = {}

    def follow(identity: Identity) -> bool:
        """False for a benchmark that is ignored, report-only or no longer measured."""
        name, key = identity[0], identity[1:]
        levels = suites[name][1].levels.get(key) if name in suites else None
        if levels and levels.subject.gates and not _has_stopped(levels, suites[name][0], history):
            followed[identity] = Followed(levels, suites[name][0].commits)
        return identity in followed

    for incident in incidents:
        for each in incident.alerts if incident.state == "open" else ():
            follow(each.identity)
    located = []
    for suite, found in suites.values():
        for alert in found.alerts:
            identity = alert.suite, alert.name, alert.metric
            is_news = any(each in news for each in suite.commits[alert.first : max(alert.confirmed, alert.last) + 1])
            if is_news and suite.places[alert.first] > history.settled.get(identity, OUTSIDE) and follow(identity):
                located.append(_located(alert, suite, followed[identity].levels, history))
    located.sort(key=lambda each: each.alert.kind == "drift")
    streaks = [
        each
        for suite, found in suites.values()
        for each in found.streaks
        if suite.commits[-1] == history.past[0].commit and found.levels[each.name, each.metric].subject.gates
    ]
    return Tracking(located, streaks, followed, {name: len(suite.runs) for name, (suite, _) in suites.items()})


def alert_of(alert: StoredAlert) -> Alert:
    """Without positions, which mean nothing once the history has moved on."""
    change = Range(*alert.change) if alert.change else None
    figures = alert.before, alert.after, change
    return Alert(alert.name, alert.metric, alert.unit, alert.better, 0, 0, *figures, alert.suite, alert.kind)


def stored(alert: Alert) -> StoredAlert:
    difference = alert.after - alert.before
    return StoredAlert(
        suite=alert.suite,
        name=alert.name,
        metric=alert.metric,
        better=alert.better,
        change=bounds(alert.change),
        difference=(difference, difference, difference),
        unit=alert.unit,
        before=alert.before,
        after=alert.after,
        kind=alert.kind,
    )


def _located(alert: Alert, suite: Suite, levels: Levels, history: History) -> LocatedAlert:
    link = suite.links[alert.first] if suite.links[-1] else None
    change = link.changes.get((alert.name, alert.metric)) if link else None
    earlier = levels.runs[levels.runs < alert.first]
    is_paired = bool(change and (change.proven or alert.kind == "drift"))
    last_good = suite.bases[alert.first] if is_paired or not len(earlier) else suite.places[earlier[-1]]
    result = stored(alert)
    result.recovered = levels.has_recovered(alert, history.policy.streak)
    commits = (suite.commits[position] for position in (alert.first, alert.confirmed, alert.last))
    first, confirmed, last = commits
    return LocatedAlert(result, history.line[max(last_good, 0)], first, confirmed, last, is_paired)


def _has_stopped(levels: Levels, suite: Suite, history: History) -> bool:
    """Whether its workflow has measured `streak` commits in a row without it."""
    workflow = workflow_of(levels.suite)
    latest = [each.commit for each in history.past if workflow in map(workflow_of, each.suites)][
        : history.policy.streak
    ]
    runs = (run for commit, run in zip(suite.commits, suite.runs, strict=True) if commit in latest)
    return not any(levels.subject.key in run.by_key for run in runs)
