"""From a branch's stored results to each suite's steps and drifts. Pure; these functions run in a child process."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.analysis import Policy
from bot.analysis.chain import Change, Link
from bot.analysis.trend import SuiteHistory, TrackedSuite, trends
from bot.jobs.default_branch import paired
from bot.jobs.results.load import Measured
from bot.jobs.results.read import levels_of, one_run
from bot.jobs.results.suite_names import family_of, realigned, shard_homes
from bot.model import Key, Run
from bot.store.records import Identity


@dataclass(frozen=True)
class History:
    line: Sequence[str]  # every commit, oldest first
    past: Sequence[Measured]  # newest first
    paired: Mapping[tuple[str, str], bytes]  # by commit and suite
    policy: Policy
    settled: Mapping[Identity, int]  # the place on the line at which a benchmark's level was last accepted


@dataclass
class Suite:
    """Each list has an entry for each commit that measured the suite, oldest first."""

    commits: list[str] = field(default_factory=list)
    places: list[int] = field(default_factory=list)  # on the line
    runs: list[Run] = field(default_factory=list)
    links: list[Link | None] = field(default_factory=list)
    bases: list[int] = field(default_factory=list)  # the place from which a paired run's change is news

    def position(self, place: int) -> int:
        """Of the latest run at or before that place, or -1."""
        return bisect_right(self.places, place) - 1


def tracked(history: History) -> dict[str, tuple[Suite, TrackedSuite]]:
    suites = _suites(history)
    settled: dict[str, dict[Key, int]] = {name: {} for name in suites}
    for (name, benchmark, metric), place in history.settled.items():
        if name in suites:
            settled[name][benchmark, metric] = suites[name].position(place)
    given = {
        name: SuiteHistory(suite.runs, suite.links if suite.links[-1] else (), settled[name])
        for name, suite in suites.items()
    }
    return {name: (suites[name], found) for name, found in trends(given, history.policy, drift=True).items()}


def _suites(history: History) -> dict[str, Suite]:
    at = {commit: place for place, commit in enumerate(history.line)}
    decoded = [{suite: list(map(one_run, blobs)) for suite, blobs in each.suites.items()} for each in history.past]
    homes = shard_homes(*decoded[:3])
    suites: dict[str, Suite] = {}
    foreign: dict[str, int] = {}
    for measured, results in zip(reversed(history.past), reversed(decoded), strict=True):
        place = at[measured.commit]
        for name, jobs in realigned(results, homes).items():
            suite = suites.setdefault(name, Suite())
            base = previous = suite.places[-1] if suite.places else place - 1
            link = None
            if stored := history.paired.get((measured.commit, name)):
                run = paired.JSON.validate_json(stored)
                # A base that is not on the branch is taken for the run before. It keeps that place, so that a fixed
                # base, such as a release, doesn't add its change again with every push.
                if run.base:
                    base = at[run.base] if run.base in at else foreign.setdefault(run.base, previous)
                if base < place:
                    changes = {each.key: each for each in (*_moved_in(history, measured, name, results), *run.changes)}
                    link = Link(changes, suite.position(base), gap=base > previous)
            suite.commits.append(measured.commit)
            suite.places.append(place)
            # A commit counts once in a streak, however often it was measured.
            suite.runs.append(jobs[0] if len(jobs) == 1 else levels_of(jobs))
            suite.links.append(link)
            suite.bases.append(base if link and suite.position(base) == len(suite.runs) - 2 else previous)
    return suites


def _moved_in(history: History, measured: Measured, name: str, results: Mapping[str, Sequence[Run]]) -> list[Change]:
    """The changes of benchmarks that another shard measured then, which may belong to this one now."""
    own = {key for run in results.get(name, ()) for key in run.by_key}
    shards = (other for other in results if other != name and family_of(other) == family_of(name))
    stored = filter(None, (history.paired.get((measured.commit, other)) for other in shards))
    return [each for run in stored for each in paired.JSON.validate_json(run).changes if each.key not in own]
