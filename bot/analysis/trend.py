"""Lasting changes for the worse along a branch: steps and drifts, in plain or in paired results."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bot.analysis.comparison import DEFAULT
from bot.analysis.drift import rising
from bot.analysis.history.weights import MOST_RUNS
from bot.analysis.levels import OUTSIDE, Levels, PlainLevels
from bot.analysis.links import Chains, Link
from bot.analysis.matching import like_newest
from bot.analysis.policy import Policy
from bot.analysis.result import Alert, Streak, Trend
from bot.analysis.stats import nan_arrays
from bot.analysis.streaks import StreakFinder
from bot.analysis.subjects import Subject, levels_of, subjects_of, with_units
from bot.analysis.validate import as_runs, check_policy
from bot.model import InputError, Key, Run

# The shares of the false-alarm budget for a run's look for drift. Consecutive looks mostly agree, so false drifts are
# several times rarer than this. Paired results get less, to stay under one false issue in 200 pushes in all.
PLAIN_DRIFT = 0.2
PAIRED_DRIFT = 0.04


@dataclass(frozen=True)
class SuiteHistory:
    runs: Sequence[Run]  # oldest first; of a paired run, its head
    links: Sequence[Link | None] = ()  # one for each run, if the newest is paired
    settled: Mapping[Key, int] = field(default_factory=dict)  # the run at which a benchmark's level was accepted


@dataclass(frozen=True, eq=False)
class TrackedSuite(Trend):
    subjects: Sequence[Subject]  # in the order of `series`
    levels: Mapping[Key, Levels]  # also under the former keys
    former: Mapping[Key, Key]  # from what a benchmark was called in earlier runs to what it is called now


def track(runs: Sequence[Run], *, policy: Policy = DEFAULT, drift: bool = False) -> list[Alert]:
    """Find the steps for the worse that lasted `policy.streak` runs, and with `drift`, slow creep too.

    Whether and when an alert is confirmed never depends on a later run. A drift is given once, with its whole rise so
    far. Report-only benchmarks get no alerts.
    """
    found = trends({"": as_runs(runs, "runs")}, policy, drift=drift)[""]
    return [alert for alert in found.alerts if found.levels[alert.name, alert.metric].subject.gates]


def trends(
    suites: Mapping[str, Sequence[Run] | SuiteHistory], policy: Policy = DEFAULT, *, drift: bool = False
) -> dict[str, TrackedSuite]:
    """Track several suites under one false-alarm budget."""
    histories = {name: each if isinstance(each, SuiteHistory) else SuiteHistory(each) for name, each in suites.items()}
    return {name: trend(name, each, policy, drift=drift, suites=len(suites)) for name, each in histories.items()}


@np.errstate(all="ignore")  # NaN marks what is absent or can't be computed
def trend(name: str, history: SuiteHistory, policy: Policy, *, drift: bool = False, suites: int = 1) -> TrackedSuite:
    """Track one suite, where `suites` suites share the false-alarm budget."""
    check_policy(policy)
    if len(history.runs) > MOST_RUNS:
        raise InputError(f"{len(history.runs):,} runs are too many to track. Pass the latest {MOST_RUNS:,} at most.")
    policy = replace(policy, false_alarms=policy.false_alarms / suites)
    runs = with_units(like_newest(history.runs), policy, name)
    subjects = subjects_of(runs[::-1], policy, name)
    if not subjects:
        return TrackedSuite((), (), (), (), {}, {})
    renamed = _new_keys(history.runs, runs)
    distinct = {id(keys): keys for keys in renamed}.values()
    former = {old: new for keys in distinct for old, new in keys.items() if old not in runs[-1].by_key}
    history = SuiteHistory(
        runs,
        [link and replace(link, renamed=keys) for link, keys in zip(history.links, renamed, strict=False)],
        {former.get(key, key): at for key, at in sorted(history.settled.items(), key=lambda each: each[1])},
    )
    found, levels = (_paired if history.links else _plain)(name, subjects, history, policy, drift)
    alerts = sorted(found.alerts, key=lambda alert: (alert.confirmed, alert.name, alert.metric))
    columns = {subject.key: j for j, subject in enumerate(subjects)}
    former = {old: new for old, new in former.items() if new in columns and old not in columns}
    columns |= {old: columns[new] for old, new in former.items()}
    return TrackedSuite(tuple(alerts), found.streaks, found.series, subjects, _ByKey(columns, levels), former)


class _ByKey(Mapping[Key, Levels]):
    """Makes a benchmark's levels when they are asked for, which few are."""

    def __init__(self, columns: Mapping[Key, int], levels: Callable[[int], Levels]) -> None:
        self._columns, self._levels = columns, levels

    def __getitem__(self, key: Key) -> Levels:
        return self._levels(self._columns[key])

    def __iter__(self) -> Iterator[Key]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def _new_keys(given: Sequence[Run], renamed: Sequence[Run]) -> list[dict[Key, Key]]:
    """For each run, the keys that changed. Runs that share their benchmarks share these too."""
    found: dict[int, dict[Key, Key]] = {}
    for before, after in zip(given, renamed, strict=True):
        if id(before.benchmarks) not in found:
            pairs = zip(before.benchmarks, after.benchmarks, strict=True) if before is not after else ()
            found[id(before.benchmarks)] = {old.key: new.key for old, new in pairs if old.name != new.name}
    return [found[id(run.benchmarks)] for run in given]


def _plain(
    suite: str, subjects: Sequence[Subject], history: SuiteHistory, policy: Policy, drift: bool
) -> tuple[Trend, Callable[[int], Levels]]:
    cpus = [run.cpu for run in history.runs]
    finder = StreakFinder(suite, subjects, levels_of(history.runs, subjects), cpus, policy.false_alarms)
    scale, measured, corrected = finder.scale, finder.forecast.measured[:-1], finder.forecast.plain.value[:-1]

    def levels(j: int) -> PlainLevels:
        runs = np.flatnonzero(np.isfinite(corrected[:, j]))
        return PlainLevels(suite, subjects[j], scale[[j]], runs, corrected[runs, j], measured[runs, j])

    alerts = list(finder.alerts(policy.streak))
    streaks, series = tuple(finder.streaks(policy.streak, alerts)), tuple(finder.series())
    del finder  # its forecast is most of the memory
    if drift:
        settled = [history.settled.get(subject.key, OUTSIDE) for subject in subjects]
        chances = policy.false_alarms * PLAIN_DRIFT / np.maximum(nan_arrays.count(measured.T), 1)
        windows = rising(np.where(np.arange(len(corrected))[:, None] >= settled, corrected, np.nan), chances)
        steps, alerts = _by_benchmark(alerts), []
        for j, (subject, longest) in enumerate(zip(subjects, windows.max(axis=0), strict=True)):
            if longest or subject.key in steps:
                alerts += levels(j).with_drifts(steps[subject.key], windows[:, j], settled[j])
    return Trend(tuple(alerts), streaks, series), levels


def _paired(
    suite: str, subjects: Sequence[Subject], history: SuiteHistory, policy: Policy, drift: bool
) -> tuple[Trend, Callable[[int], Levels]]:
    chains = Chains(suite, subjects, levels_of(history.runs, subjects), history.links)
    alerts = list(chains.steps())
    streaks: list[Streak] = []
    if chains.has_gaps:
        in_gaps, streaks = _bridge_gaps(chains, [run.cpu for run in history.runs], policy)
        alerts += in_gaps
    if drift:
        alerts += chains.drifts(policy.false_alarms * PAIRED_DRIFT / len(subjects), history.settled)
    return Trend(tuple(alerts), tuple(streaks), tuple(chains.series())), chains.chain


def _bridge_gaps(chains: Chains, cpus: Sequence[str | None], policy: Policy) -> tuple[list[Alert], list[Streak]]:
    """Add to the chains the changes that no paired run covered, and return those for the worse.

    Less its paired changes, a history is flat but for the machines' noise. So these show as plain steps at a gap.
    """
    flat, columns = chains.without_moves(), {subject.key: j for j, subject in enumerate(chains.subjects)}

    def plain_steps(subjects: Sequence[Subject]) -> tuple[list[Alert], list[Streak]]:
        finder = StreakFinder(chains.suite, subjects, flat, cpus, policy.false_alarms)
        steps = list(finder.alerts(policy.streak))
        return steps, list(finder.streaks(policy.streak, steps))

    def is_at_gap(found: Alert | Streak) -> bool:
        return bool(chains.gaps[found.first, columns[found.name, found.metric]])

    mirrored = [replace(each, better="higher" if each.better == "lower" else "lower") for each in chains.subjects]
    (worse, streaks), (better, _) = plain_steps(chains.subjects), plain_steps(mirrored)
    alerts = []
    for step in filter(is_at_gap, [*worse, *better]):
        j = columns[step.name, step.metric]
        rise = chains.chain(j).rise_of(step)
        chains.add_move(j, step.first, rise)
        if rise.size > 0:
            alerts.append(chains.chain(j).step_in_gap(step))
    return alerts, list(filter(is_at_gap, streaks))


def _by_benchmark(alerts: Iterable[Alert]) -> dict[Key, list[Alert]]:
    found = defaultdict(list)
    for alert in alerts:
        found[alert.name, alert.metric].append(alert)
    return found
