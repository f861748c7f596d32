"""From a branch's stored results to each suite's steps and drifts. Pure; these functions run in a child process."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.analysis import Policy
from bot.analysis.links import Link
from bot.analysis.trend import SuiteHistory, TrackedSuite, trend
from bot.jobs.branch import paired
from bot.model import Run
from bot.results.load import MeasuredCommit, StoredSides
from bot.results.read import combined, runs_of
from bot.results.shards import Homes, Suites, realigned
from bot.store.records import Identity


@dataclass(frozen=True)
class History:
    """Of one suite, or of shards that have exchanged benchmarks."""

    line: Sequence[str]  # every commit, oldest first
    workflows: Mapping[str, Collection[str]]  # those that measured each commit, of any suite; newest first
    past: Sequence[MeasuredCommit]  # newest first
    paired: Mapping[tuple[str, str], bytes]  # by commit and suite
    policy: Policy
    settled: Mapping[Identity, int]  # the place on the line at which a benchmark's level was last accepted
    suites: int = 1  # of the whole branch, which share the false-alarm budget
    homes: Homes = field(default_factory=dict)
    newest: StoredSides | None = None  # the newest commit against the earlier ones, if it should have these suites

    @cached_property
    def runs(self) -> dict[str, Suites]:
        """`past` decoded, by commit."""
        return dict(zip((each.commit for each in self.past), runs_of(each.suites for each in self.past), strict=True))


@dataclass
class SuiteRuns:
    """Each list has an entry for each commit that measured the suite, oldest first."""

    commits: list[str] = field(default_factory=list)
    places: list[int] = field(default_factory=list)  # on the line
    runs: list[Run] = field(default_factory=list)
    links: list[Link | None] = field(default_factory=list)
    bases: list[int] = field(default_factory=list)  # the place from which a paired run's change is news

    def position(self, place: int) -> int:
        """Of the latest run at or before that place, or -1."""
        return bisect_right(self.places, place) - 1


def tracked(history: History) -> Iterator[tuple[str, SuiteRuns, TrackedSuite]]:
    suites = _suites(history)
    for name in list(suites):
        suite = suites.pop(name)
        settled = {each[1:]: suite.position(place) for each, place in history.settled.items() if each[0] == name}
        given = SuiteHistory(suite.runs, suite.links if suite.links[-1] else (), settled)
        yield name, suite, trend(name, given, history.policy, drift=True, suites=history.suites)


def _suites(history: History) -> dict[str, SuiteRuns]:
    at = {commit: place for place, commit in enumerate(history.line)}
    past, decode = history.past[::-1], paired.decoder()
    suites: dict[str, SuiteRuns] = {}
    foreign: dict[str, int] = {}
    for measured, results in zip(past, realigned([*history.runs.values()][::-1], history.homes), strict=True):
        place = at[measured.commit]
        pairs = {
            name: decode(blob) for name in measured.suites if (blob := history.paired.get((measured.commit, name)))
        }
        for name, jobs in results.items():
            suite = suites.setdefault(name, SuiteRuns())
            base = previous = suite.places[-1] if suite.places else place - 1
            link = None
            if run := pairs.get(name):
                # A base that is not on the branch is taken for the run before. It keeps that place, so that a fixed
                # base, such as a release, doesn't add its change again with every push.
                if run.base:
                    base = at[run.base] if run.base in at else foreign.setdefault(run.base, previous)
                if base < place:
                    # What another shard measured then may belong to this one now.
                    changes = [*(each.changes for each in pairs.values() if each is not run), run.changes]
                    link = Link(changes, suite.position(base), gap=base > previous)
            suite.commits.append(measured.commit)
            suite.places.append(place)
            # A commit counts once in a streak, however often it was measured.
            suite.runs.append(jobs[0] if len(jobs) == 1 else combined(jobs))
            suite.links.append(link)
            suite.bases.append(base if link and suite.position(base) == len(suite.runs) - 2 else previous)
    return suites
