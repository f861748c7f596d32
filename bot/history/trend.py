"""Lasting changes for the worse in one suite's history: steps and drifts, in plain or in paired results."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bot.analysis.benchmark_rules import Subject, levels_of, subjects_of, with_units
from bot.analysis.comparison import DEFAULT
from bot.analysis.forecast.weights import MOST_RUNS
from bot.analysis.matching import like_newest
from bot.analysis.policy import Policy
from bot.analysis.result import Alert
from bot.analysis.rows import numbers
from bot.analysis.stats import nan_arrays
from bot.analysis.stats.nan_arrays import Positions
from bot.analysis.validate import as_runs, check_policy
from bot.history.drift import rising
from bot.history.paired import Chains
from bot.history.plain import PlainSeries
from bot.history.series import OUTSIDE, Series
from bot.history.streaks import StreakFinder
from bot.model import InputError, Key, Run, Samples
from bot.model.history import History
from bot.model.timeline import Drawn, Timeline, Track, has_stopped

# The shares of the false-alarm budget for each run's test for drift. Consecutive tests mostly agree, so false drifts
# are several times rarer than this. Paired results get less, to stay under one false issue in 200 pushes in all.
PLAIN_DRIFT = 0.2
PAIRED_DRIFT = 0.04


@dataclass(eq=False)
class Trend:
    """What one suite's history shows. A column is a position in `subjects`."""

    suite: str
    history: History
    subjects: Sequence[Subject]
    steps: list[Alert] = field(default_factory=list)  # all steps, also those that are only a piece of a drift
    alerts: list[Alert] = field(default_factory=list)  # the drifts, and the other steps
    streaks: dict[int, int] = field(default_factory=dict)  # by column, how many of the latest runs are worse
    noise_and_floor: Samples = field(default_factory=lambda: np.empty((2, 0)))  # a row of noises, and one of floors
    drawn: dict[Drawn, Samples] = field(default_factory=dict)  # the timeline's tables, with a row for each run
    bases: Sequence[str | None] = ()  # of paired runs, the commit from which each one's change counts
    series_at: Callable[[int], Series] | None = None

    @cached_property
    def columns(self) -> dict[Key, int]:
        return {subject.key: j for j, subject in enumerate(self.subjects)}

    def series(self, key: Key) -> Series | None:
        """Made on demand, since few are needed. None for a benchmark that is ignored, or not in the history."""
        return self.series_at(self.columns[key]) if self.series_at and key in self.columns else None

    def gating(self, alerts: Sequence[Alert]) -> list[Alert]:
        return [alert for alert in alerts if self.subjects[self.columns[alert.name, alert.metric]].gates]


def track(runs: Sequence[Run], *, policy: Policy = DEFAULT, drift: bool = False) -> list[Alert]:
    """Find the steps for the worse that lasted `policy.streak` runs, and with `drift`, slow creep too.

    Whether and when an alert is confirmed never depends on a later run. A drift is given once, with its whole rise so
    far. Report-only benchmarks get no alerts.
    """
    found = trend(as_runs(runs, "runs"), policy)
    return found.gating(found.alerts if drift else found.steps)


@np.errstate(all="ignore")  # NaN marks what is absent or can't be computed
def trend(
    runs: Sequence[Run],
    policy: Policy = DEFAULT,
    suite: str = "",
    *,
    suites: int = 1,
    line: Sequence[str] = (),
    settled: Mapping[Key, int] | None = None,
) -> Trend:
    """`suites` suites share the false-alarm budget. Paired runs need the `line` of all commits, oldest first.

    `settled` has the run at which a benchmark's level was accepted.
    """
    check_policy(policy)
    if len(runs) > MOST_RUNS:
        raise InputError(f"{len(runs):,} runs are too many to track. Pass the latest {MOST_RUNS:,} at most.")
    policy = replace(policy, false_alarms=policy.false_alarms / suites)
    (history,) = with_units([like_newest(runs)], policy, suite)
    found = Trend(suite, history, subjects_of([history], policy, suite))
    if found.subjects and history.is_paired:
        _add_paired(found, Chains(suite, found.subjects, history, line), policy, settled or {})
    elif found.subjects:
        _add_plain(found, policy, settled or {})
    for alerts in found.steps, found.alerts:
        alerts.sort(key=lambda alert: (alert.confirmed, alert.name, alert.metric))
    return found


def _add_plain(found: Trend, policy: Policy, settled: Mapping[Key, int]) -> None:
    suite, subjects, commits = found.suite, found.subjects, found.history.commits
    found.drawn["values"] = levels_of(found.history, subjects)
    finder = StreakFinder(suite, subjects, found.drawn["values"], found.history.cpus, policy.false_alarms)
    scale, measured, corrected = finder.scale, finder.forecast.measured[:-1], finder.forecast.plain.value[:-1]

    def series(j: int) -> PlainSeries:
        runs = np.flatnonzero(np.isfinite(corrected[:, j]))
        return PlainSeries(suite, subjects[j], scale[[j]], commits, runs, corrected[runs, j], measured[runs, j])

    found.steps = list(finder.alerts(policy.streak))
    found.noise_and_floor, found.series_at = finder.noise_and_floor(), series
    found.streaks = {j: length for j, _, length in finder.streaks(policy.streak, found.steps)}
    del finder  # its forecast is most of the memory

    steps = defaultdict(list)
    for step in found.steps:
        steps[step.name, step.metric].append(step)
    starts = [settled.get(subject.key, OUTSIDE) for subject in subjects]
    chances = policy.false_alarms * PLAIN_DRIFT / np.maximum(nan_arrays.count(measured.T), 1)
    windows = rising(np.where(np.arange(len(corrected))[:, None] >= starts, corrected, np.nan), chances)
    for j, (subject, longest) in enumerate(zip(subjects, windows.max(axis=0), strict=True)):
        if longest or subject.key in steps:
            found.alerts += series(j).with_drifts(steps[subject.key], windows[:, j], starts[j])


def _add_paired(found: Trend, chains: Chains, policy: Policy, settled: Mapping[Key, int]) -> None:
    # Chains has all that is needed of the paired figures, which are most of the memory.
    found.history = replace(found.history, tables={"value": found.history.values})
    found.steps, found.drawn, found.bases = list(chains.steps()), chains.drawn(), chains.bases
    if chains.has_gaps:
        _bridge_gaps(found, chains, policy)
    found.alerts = [*found.steps, *chains.drifts(policy.false_alarms * PAIRED_DRIFT / len(found.subjects), settled)]
    found.noise_and_floor, found.series_at = chains.noise_and_floor(), chains.series


def _bridge_gaps(found: Trend, chains: Chains, policy: Policy) -> None:
    """Find the changes that no paired run covered, and add them to the chains.

    Take the paired changes out of a history, and only the machines' noise should be left. A change that is still there
    shows as a plain step at a gap.
    """
    flat, cpus = chains.without_moves(), found.history.cpus
    finder = StreakFinder(found.suite, found.subjects, flat, cpus, policy.false_alarms)
    worse = list(finder.alerts(policy.streak))
    found.streaks = {j: length for j, first, length in finder.streaks(policy.streak, worse) if chains.gaps[first, j]}
    del finder  # so that only one forecast is in memory
    mirrored = [replace(each, better="higher" if each.better == "lower" else "lower") for each in found.subjects]
    better = StreakFinder(found.suite, mirrored, flat, cpus, policy.false_alarms).alerts(policy.streak)
    for step in [*worse, *better]:
        j = found.columns[step.name, step.metric]
        if chains.gaps[step.first, j]:
            rise = chains.series(j).rise_of(step)
            chains.add_move(j, step.first, rise)
            if rise.size > 0:
                found.steps.append(chains.series(j).step_in_gap(step))


def timeline_of(found: Trend, measured: Sequence[str]) -> Timeline:
    """What is stored for the dashboard, so that a visit needs no analysis.

    `measured` has the commits that any suite of the branch measured, newest first.
    """
    history, age_of = found.history, {commit: age for age, commit in enumerate(measured)}
    tracks = dict(_tracks(found, np.array([age_of[commit] for commit in history.commits]))) if found.subjects else {}
    drawn = found.drawn or {"values": np.empty((len(history), 0))}
    kept = slice(None) if len(tracks) == len(found.subjects) else list(tracks)
    tables = {name: table.T[kept] for name, table in drawn.items()}
    return Timeline(found.suite, history.commits, history.cpus, list(tracks.values()), **tables, bases=found.bases)


def _tracks(found: Trend, ages: Positions) -> Iterator[tuple[int, Track]]:
    """Each with its column."""
    history, values = found.history, found.drawn["values"]
    measured = found.drawn.get("measured", values)
    present = np.isfinite(measured)
    counts, lasts = present.sum(axis=0).tolist(), len(ages) - 1 - present[::-1].argmax(axis=0)
    level, own = nan_arrays.ranked(values, lasts), nan_arrays.ranked(measured, lasts)
    latest = np.where(level == level, level, own).tolist()
    noises, floors = map(numbers, found.noise_and_floor)
    former: dict[Key, list[Key]] = defaultdict(list)
    for old, new in history.former.items():
        former[new].append(old)
    for j, (subject, count, last) in enumerate(zip(found.subjects, counts, lasts.tolist(), strict=True)):
        if not count:
            continue
        age, missing = int(ages[last]), last < len(ages) - 1
        track = Track(
            found.suite,
            *subject.key,
            unit=subject.unit,
            better=subject.better,
            gates=subject.gates,
            paired=history.is_paired,
            noise=noises[j],
            floor=floors[j],
            min=subject.min,
            max=subject.max,
            latest=latest[j],
            last=last,
            runs=count,
            age=age,
            missing=missing,
            stale=age > 0 and has_stopped(age, int(-np.diff(ages[present[:, j]]).min(initial=0))),
            streak=found.streaks.get(j, 0),
            error=history.runs[-1].failures.get(subject.key[0]) if missing else None,
            former=former.get(subject.key, ()),
        )
        yield j, track
