"""A branch's alerts, with commits in place of positions. Pure; `track` runs in a child process."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise

from bot.analysis import Alert, Range, Streak
from bot.analysis.acceptance import bounds
from bot.analysis.levels import OUTSIDE, Levels
from bot.analysis.trend import TrackedSuite
from bot.jobs.branch.findings import Findings, findings_of
from bot.jobs.branch.history import History, SuiteRuns, tracked
from bot.model import Key
from bot.model.past import once_per_list
from bot.results.suite_names import workflow_of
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


@dataclass
class Tracking:
    located: list[LocatedAlert] = field(default_factory=list)  # each suite's steps, oldest first; then the drifts
    streaks: list[Streak] = field(default_factory=list)  # of the suites that the newest commit measured
    # The benchmarks of the alerts above and of open incidents, unless retired.
    followed: dict[Identity, Followed] = field(default_factory=dict)
    runs: dict[str, int] = field(default_factory=dict)  # by suite
    names: dict[Identity, Identity] = field(default_factory=dict)  # today's, where an incident has a former one
    findings: Findings = field(default_factory=Findings)  # of the newest commit

    def add(self, other: "Tracking") -> None:
        self.located = sorted([*self.located, *other.located], key=lambda each: each.alert.kind == "drift")
        self.streaks += other.streaks
        self.followed |= other.followed
        self.runs |= other.runs
        self.names |= other.names
        self.findings += other.findings


def track(history: History, incidents: Sequence[Incident], news: Collection[str]) -> Tracking:
    """An alert is returned only if it rests on a commit of `news`."""
    tracking = Tracking(findings=findings_of(history))
    for name, suite, found in tracked(history):
        tracking.add(of_suite(name, suite, found, history, incidents, news))
    return tracking


def of_suite(
    name: str,
    suite: SuiteRuns,
    found: TrackedSuite,
    history: History,
    incidents: Sequence[Incident],
    news: Collection[str],
) -> Tracking:
    followed: dict[Identity, Followed] = {}
    has_stopped = _stopped(name, suite, history)

    def today(identity: Identity) -> Identity:
        return (name, *found.former.get(identity[1:], identity[1:]))

    def follow(identity: Identity) -> bool:
        """False for a benchmark that is ignored, report-only or no longer measured."""
        levels = found.levels.get(identity[1:])
        if levels and levels.subject.gates and not has_stopped(levels):
            followed[identity] = Followed(levels, suite.commits)
        return identity in followed

    known = [(incident, each.identity) for incident in incidents for each in incident.alerts if each.suite == name]
    for incident, identity in known:
        if incident.state == "open":
            follow(today(identity))
    places = sorted(history.settled.items(), key=lambda each: each[1])
    settled = {today(identity): place for identity, place in places if identity[0] == name}
    located = []
    for alert in found.alerts:
        identity = name, alert.name, alert.metric
        is_news = any(each in news for each in suite.commits[alert.first : max(alert.confirmed, alert.last) + 1])
        if is_news and suite.places[alert.first] > settled.get(identity, OUTSIDE) and follow(identity):
            located.append(_located(alert, suite, followed[identity].levels, history))
    is_current = suite.commits[-1] == next(iter(history.workflows))
    streaks = [each for each in found.streaks if is_current and found.levels[each.name, each.metric].subject.gates]
    names = {identity: today(identity) for _, identity in known if identity[1:] in found.former}
    return Tracking(located, streaks, followed, {name: len(suite.runs)}, names)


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


def _located(alert: Alert, suite: SuiteRuns, levels: Levels, history: History) -> LocatedAlert:
    earlier = levels.runs[levels.runs < alert.first]
    is_paired = levels.is_paired(alert)
    last_good = suite.bases[alert.first] if is_paired or not len(earlier) else suite.places[earlier[-1]]
    result = stored(alert)
    result.recovered = levels.has_recovered(alert, history.policy.streak)
    first, confirmed, last = (suite.commits[position] for position in (alert.first, alert.confirmed, alert.last))
    return LocatedAlert(result, history.line[max(last_good, 0)], first, confirmed, last, is_paired)


def _stopped(name: str, suite: SuiteRuns, history: History) -> Callable[[Levels], bool]:
    """Whether its workflow has long been running without a benchmark. A monorepo's measures only some each time."""
    commits = [commit for commit, workflows in history.workflows.items() if workflow_of(name) in workflows]
    age_of = {commit: age for age, commit in enumerate(commits)}
    latest = {each.key for each in suite.runs[-1].benchmarks}

    @cache
    def keys() -> list[set[Key]]:
        return once_per_list(lambda benchmarks: {each.key for each in benchmarks}, suite.runs)

    def has_stopped(levels: Levels) -> bool:
        key = levels.subject.key
        if key in latest and age_of[suite.commits[-1]] < ABSENT:
            return False
        runs = zip(suite.commits, suite.runs, keys(), strict=True)
        ages = [age_of[commit] for commit, run, own in runs if key in own or key[0] in run.failures][::-1]
        longest_gap = max((older - newer for newer, older in pairwise(ages)), default=0)
        return not ages or ages[0] >= max(ABSENT, 3 * longest_gap)

    return has_stopped
