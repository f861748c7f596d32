"""A branch's alerts, with commits in place of positions. Pure; `track` runs in a child process."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from bot.analysis import Alert, Range, Streak
from bot.analysis.levels import OUTSIDE, Levels
from bot.jobs.acceptances import bounds
from bot.jobs.default_branch.history import History, Suite, tracked
from bot.jobs.results.suite_names import workflow_of
from bot.store.records import Identity, Incident, StoredAlert

ABSENT = 20  # commits in a row without a benchmark, at the least, before it counts as removed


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
    names: dict[Identity, Identity]  # for the incidents' benchmarks, what they are called today


def track(history: History, incidents: Sequence[Incident], news: Collection[str]) -> Tracking:
    """An alert is returned only if it rests on a commit of `news`."""
    suites = tracked(history)
    followed: dict[Identity, Followed] = {}

    def today(identity: Identity) -> Identity:
        levels = suites[identity[0]][1].levels.get(identity[1:]) if identity[0] in suites else None
        return (identity[0], *levels.subject.key) if levels else identity

    def follow(identity: Identity) -> bool:
        """False for a benchmark that is ignored, report-only or no longer measured."""
        name, key = identity[0], identity[1:]
        levels = suites[name][1].levels.get(key) if name in suites else None
        if levels and levels.subject.gates and not _has_stopped(levels, suites[name][0], history):
            followed[identity] = Followed(levels, suites[name][0].commits)
        return identity in followed

    names = {each.identity: today(each.identity) for incident in incidents for each in incident.alerts}
    settled = {today(identity): place for identity, place in sorted(history.settled.items(), key=lambda each: each[1])}
    for incident in incidents:
        for each in incident.alerts if incident.state == "open" else ():
            follow(names[each.identity])
    located = []
    for suite, found in suites.values():
        for alert in found.alerts:
            identity = alert.suite, alert.name, alert.metric
            is_news = any(each in news for each in suite.commits[alert.first : max(alert.confirmed, alert.last) + 1])
            if is_news and suite.places[alert.first] > settled.get(identity, OUTSIDE) and follow(identity):
                located.append(_located(alert, suite, followed[identity].levels, history))
    located.sort(key=lambda each: each.alert.kind == "drift")
    streaks = [
        each
        for suite, found in suites.values()
        for each in found.streaks
        if suite.commits[-1] == history.past[0].commit and found.levels[each.name, each.metric].subject.gates
    ]
    runs = {name: len(suite.runs) for name, (suite, _) in suites.items()}
    return Tracking(located, streaks, followed, runs, names)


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
    earlier = levels.runs[levels.runs < alert.first]
    is_paired = levels.is_paired(alert)
    last_good = suite.bases[alert.first] if is_paired or not len(earlier) else suite.places[earlier[-1]]
    result = stored(alert)
    result.recovered = levels.has_recovered(alert, history.policy.streak)
    first, confirmed, last = (suite.commits[position] for position in (alert.first, alert.confirmed, alert.last))
    return LocatedAlert(result, history.line[max(last_good, 0)], first, confirmed, last, is_paired)


def _has_stopped(levels: Levels, suite: Suite, history: History) -> bool:
    """Whether its workflow has long been running without it. A monorepo's measures only some benchmarks each time."""
    workflow, (name, _) = workflow_of(levels.suite), levels.subject.key
    commits = [each.commit for each in history.past if workflow in map(workflow_of, each.suites)]
    runs = zip(suite.commits, suite.runs, strict=True)
    tried = {commit for commit, run in runs if levels.subject.key in run.by_key or name in run.failures}
    ages = [age for age, commit in enumerate(commits) if commit in tried]
    longest_gap = max((older - newer for newer, older in pairwise(ages)), default=0)
    return not ages or ages[0] >= max(ABSENT, 3 * longest_gap)
