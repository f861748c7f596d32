"""From a watched branch's stored results to its alerts, timelines and newest check. These run in a child process."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median_high

import numpy as np

from bot.analysis import Policy, Row, compare_suites, reasons
from bot.analysis.comparison import HISTORY
from bot.analysis.doubts import Doubt, Tally, doubts_of, tally_of
from bot.analysis.matching import renaming
from bot.history import incidents
from bot.history.alerts import Tracking, tracking_of
from bot.history.paired import with_changes
from bot.history.trend import timeline_of, trend
from bot.model import Key, Run, Sides
from bot.model.history import History, stacked
from bot.model.timeline import Timeline, Track
from bot.report.words import limits, wording
from bot.server.results.load import Blobs, Past, StoredSides, decoded
from bot.server.results.shards import Shards, rows_of, shards_of
from bot.server.results.sides import joined, sides_of
from bot.server.results.suite_names import workflow_of
from bot.server.store import codec, history_codec
from bot.server.store.records import Branch, SuiteSummary

_HIGHEST_FLOOR = 1000.0  # the floor of a rate can be infinite, which JSON can't hold


@dataclass(frozen=True)
class StoredSuites:
    """One suite of a branch, or shards that have exchanged benchmarks."""

    branch: Branch
    workflows: Mapping[str, Collection[str]]  # those that measured each commit, of any suite; newest first
    past: Past
    policy: Policy
    suites: int = 1  # of the whole branch, which share the false-alarm budget
    shards: Shards = field(default_factory=dict)
    newest: Blobs | None = None  # the newest commit's samples, if it should have these suites


@dataclass
class CommitFindings:
    """What the newest commit's own results show, when they are judged as a pull request's are."""

    tally: Tally = field(default_factory=Tally)
    over_limit: list[Row] = field(default_factory=list)
    worse_in_pairs: list[Row] = field(default_factory=list)
    broken: list[Row] = field(default_factory=list)
    streaks: list[Track] = field(default_factory=list)
    runs: dict[str, int] = field(default_factory=dict)  # of each suite's history

    def add(self, other: "CommitFindings") -> None:
        self.tally += other.tally
        self.over_limit += other.over_limit
        self.worse_in_pairs += other.worse_in_pairs
        self.broken += other.broken
        self.streaks += other.streaks
        self.runs |= other.runs

    @property
    def doubts(self) -> Sequence[Doubt]:
        # A pull request isn't blamed for a benchmark that also fails on its base, but the branch must report it.
        failures = self.tally.failed + self.tally.failed_on_both
        doubts = list(doubts_of(replace(self.tally, failed=failures, failed_on_both=0)))
        if self.tally.across_models and not doubts:
            return [Doubt("unknown-cpu", "it ran on a CPU model that the history hardly knows")]
        return doubts


def analyse(stored: StoredSuites) -> tuple[Tracking, CommitFindings, list[tuple[SuiteSummary, bytes, bytes]]]:
    """Each timeline comes with its summary, whole and in its recent form."""
    branch, measured = stored.branch, list(stored.workflows)
    past, at = decoded(stored.past), branch.places
    newest = _newest_sides(stored, past)
    histories = {name: _history_of(rows) for name, rows in rows_of(past, stored.shards).items()}
    del past  # the histories have a copy
    tracking, findings, timelines = Tracking(), CommitFindings(), []
    for name in list(histories):
        history, places = histories.pop(name), incidents.settled(branch.incidents, at)
        settled = {
            (name, *history.former.get(identity[1:], identity[1:])): place
            for identity, place in sorted(places.items(), key=lambda each: each[1])
            if identity[0] == name
        }
        own_places = [at[commit] for commit in history.commits]
        runs = {identity[1:]: bisect_right(own_places, place) - 1 for identity, place in settled.items()}
        found = trend(history, stored.policy, name, suites=stored.suites, line=branch.line, settled=runs)
        del history
        ran = [commit for commit, workflows in stored.workflows.items() if workflow_of(name) in workflows]
        news, streak = set(branch.announced), stored.policy.streak
        tracking.add(
            tracking_of(found, branch.incidents, line=branch.line, ran=ran, news=news, settled=settled, streak=streak)
        )
        timeline = timeline_of(found, measured)
        del found
        findings.runs[name] = len(timeline.commits)
        if timeline.commits[-1] == measured[0]:
            findings.streaks += [track for track in timeline.tracks if track.streak and track.gates]
        if name in newest and timeline.measured is not None:
            newest[name] = _on_usual_machine(newest[name], timeline)
        blobs = history_codec.encode_timeline(timeline), history_codec.encode_timeline(timeline.recent())
        timelines.append((_summary(timeline, measured.index(timeline.commits[-1])), *blobs))
        del timeline
    findings.add(_findings(newest, stored))
    return tracking, findings, timelines


def _history_of(rows: Sequence[Sequence[History]]) -> History:
    """Uses the newest commit's names. A commit counts once in a streak, however often it was measured."""
    newest = stacked([row for row in rows if row[0].commits == rows[-1][0].commits])
    return stacked(rows, renaming(newest.benchmarks)).by_commit()


def _newest_sides(stored: StoredSuites, past: Sequence[Mapping[str, Sequence[History]]]) -> dict[str, Sides]:
    if stored.newest is None:
        return {}
    commit, at = next(iter(stored.workflows)), stored.branch.places
    distances = {each: at[commit] - 1 - place for each, place in at.items()}
    earlier = [jobs for jobs in past if next(iter(jobs.values()))[0].commits != [commit]][:HISTORY]
    found = sides_of(StoredSides(stored.newest, stored.branch.name, distances=distances), earlier)
    return {suite: each.sides for suite, each in found.items()}


def _on_usual_machine(sides: Sides, timeline: Timeline) -> Sides:
    """Scale to the level that the chart and the issue show, so that one runner's speed can't break a limit."""
    assert timeline.measured is not None
    factors = {
        (track.name, track.metric): track.latest / measured
        for track, measured in zip(timeline.tracks, timeline.measured[:, -1].tolist(), strict=True)
        if (track.min is not None or track.max is not None) and measured > 0 and track.latest > 0
    }

    def scaled(runs: Sequence[Run]) -> list[Run]:
        return [run.scaled(np.array([factors.get(each.key, 1) for each in run.benchmarks])) for run in runs]

    return replace(sides, base=scaled(sides.base), head=scaled(sides.head)) if factors else sides


def _findings(suites: Mapping[str, Sides], stored: StoredSuites) -> CommitFindings:
    if not suites:
        return CommitFindings()
    # As in tracking, each suite gets an equal share.
    comparison = compare_suites({**suites}, stored.policy, share=len(suites) / max(stored.suites, len(suites)))
    rows = [row for row in comparison.rows if row.gates]
    paired = (row for row in rows if suites[row.suite].design != "separate" and not limits.is_broken(row))
    return CommitFindings(
        tally_of(comparison),
        [row for row in rows if row.limit and row.limit.state in ("broken", "inherited")],
        [row for row in paired if row.looks_worse],
        [row for row in rows if row.why == reasons.BROKEN],
    )


def _summary(timeline: Timeline, age: int) -> SuiteSummary:
    current = [track for track in timeline.tracks if not track.stale]
    gating = [track for track in current if track.gates]
    floors = [(floor, wording.is_speed(track)) for track in gating if (floor := wording.floor(track)) is not None]
    timed = [floor for floor, is_speed in floors if is_speed]  # counts have tiny floors, which would lower the median
    return SuiteSummary(
        name=timeline.suite,
        commit=timeline.commits[-1],
        age=age,
        benchmarks=len({track.name for track in current}),
        floor=min(median_high(timed or [floor for floor, _ in floors]), _HIGHEST_FLOOR) if floors else None,
        timed=bool(timed),
        streaks=len({track.name for track in gating if track.streak and track.is_current}),
        failed=len({track.name for track in timeline.tracks if track.error and track.gates}),
        past_limit=len({track.name for track in gating if track.passed_limit is not None}),
        paired=bool(timeline.bases),
        bases=sorted(set(filter(None, timeline.bases)) - set(timeline.commits)),
    )


def latest_shards(latest: Past) -> Shards:
    return shards_of(*decoded(latest))


def shards_now(name: str, past: Past, today: Mapping[Key, str]) -> set[str]:
    """The shards that now hold the benchmarks which this shard once had."""
    lists = {job.benchmarks for jobs in decoded(past) for job in jobs[name]}
    return {today.get(each.key, name) for each in set().union(*lists)}


def judge_paired(suite: str, blobs: Sequence[bytes], policy: Policy, suites: int) -> bytes:
    """One commit's paired runs, as a history of one run. Those with the first one's base add their rounds."""
    attempts = [each for each in map(codec.decode, blobs) if isinstance(each, Sides)]
    levels = stacked([[History.of(each.head).as_one_run()] for each in attempts]).as_one_run()
    sides = joined([each for each in attempts if each.base_commit == attempts[0].base_commit])
    return history_codec.encode(with_changes(levels, suite, sides, policy, suites))
