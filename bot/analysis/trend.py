"""Lasting changes for the worse along a branch: steps and drifts, in plain or in paired results."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bot.analysis.chain import Chain, Link
from bot.analysis.comparison import DEFAULT
from bot.analysis.drift import rising
from bot.analysis.history.weights import MOST_RUNS
from bot.analysis.levels import OUTSIDE, Levels, PlainLevels
from bot.analysis.matching import like_newest
from bot.analysis.policy import Policy
from bot.analysis.result import Alert, Series, Streak, Trend
from bot.analysis.stats import nan_arrays
from bot.analysis.streaks import StreakFinder
from bot.analysis.subjects import levels_of, subjects_of, with_units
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
    levels: Mapping[Key, Levels]  # also under the names that benchmarks had in earlier runs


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
    check_policy(policy)
    shared = replace(policy, false_alarms=policy.false_alarms / max(len(suites), 1))
    return {
        name: _tracked(name, given if isinstance(given, SuiteHistory) else SuiteHistory(given), shared, drift)
        for name, given in suites.items()
    }


@np.errstate(all="ignore")  # NaN marks what is absent or can't be computed
def _tracked(name: str, history: SuiteHistory, policy: Policy, drift: bool) -> TrackedSuite:
    if len(history.runs) > MOST_RUNS:
        raise InputError(f"{len(history.runs):,} runs are too many to track. Pass the latest {MOST_RUNS:,} at most.")
    runs = with_units(like_newest(history.runs), policy, name)
    subjects = subjects_of(runs[::-1], policy, name)
    if not subjects:
        return TrackedSuite((), (), (), {})
    finder = StreakFinder(name, subjects, levels_of(runs, subjects), [run.cpu for run in runs], policy.false_alarms)
    renamed = [_new_keys(given, run) for given, run in zip(history.runs, runs, strict=True)]
    former = {old: new for keys in renamed for old, new in keys.items() if old not in runs[-1].by_key}
    history = SuiteHistory(
        runs,
        [link and link.renamed(keys) for link, keys in zip(history.links, renamed, strict=False)],
        {former.get(key, key): at for key, at in sorted(history.settled.items(), key=lambda each: each[1])},
    )
    found = (_paired if history.links else _plain)(finder, history, policy.streak, drift)
    alerts = sorted(found.alerts, key=lambda alert: (alert.confirmed, alert.name, alert.metric))
    aliases = {old: found.levels[new] for old, new in former.items() if new in found.levels}
    return replace(found, alerts=tuple(alerts), levels={**aliases, **found.levels})


def _new_keys(given: Run, renamed: Run) -> dict[Key, Key]:
    pairs = zip(given.benchmarks, renamed.benchmarks, strict=True) if given is not renamed else ()
    return {old.key: new.key for old, new in pairs if old.key != new.key}


def _plain(finder: StreakFinder, history: SuiteHistory, streak: int, drift: bool) -> TrackedSuite:
    measured = finder.scale.forward(finder.values)
    corrected = finder.forecast.plain.value[:-1]
    levels = {}
    for j, subject in enumerate(finder.subjects):
        runs = np.flatnonzero(np.isfinite(corrected[:, j]))
        levels[subject.key] = PlainLevels(
            finder.suite, subject, finder.scale[[j]], runs, corrected[runs, j], measured[runs, j]
        )
    alerts = list(finder.alerts(streak))
    streaks = tuple(finder.streaks(streak, alerts))
    if drift:
        settled = [history.settled.get(key, OUTSIDE) for key in levels]
        chances = finder.chance * PLAIN_DRIFT / np.maximum(nan_arrays.count(measured.T), 1)
        windows = rising(np.where(np.arange(len(corrected))[:, None] >= settled, corrected, np.nan), chances)
        steps, alerts = _by_benchmark(alerts), []
        for j, (key, each) in enumerate(levels.items()):
            if key in steps or windows[:, j].any():
                alerts += each.with_drifts(steps[key], windows[:, j], settled[j])
    return TrackedSuite(tuple(alerts), streaks, tuple(finder.series()), levels)


def _paired(finder: StreakFinder, history: SuiteHistory, streak: int, drift: bool) -> TrackedSuite:
    chains = {
        subject.key: Chain.of(finder.suite, subject, finder.scale[[j]], finder.values[:, j], history.links)
        for j, subject in enumerate(finder.subjects)
    }
    alerts = [alert for chain in chains.values() for alert in chain.steps()]
    streaks: list[Streak] = []
    if any(chain.gaps[1:].any() for chain in chains.values()):
        in_gaps, streaks = _bridge_gaps(chains, finder, [run.cpu for run in history.runs], streak)
        alerts += in_gaps
    chance = finder.chance * PAIRED_DRIFT / len(chains)
    for key, chain in chains.items() if drift else ():
        alerts += chain.drifts(chance, history.settled.get(key, OUTSIDE))
    series = (_chained_series(chain, history.links) for chain in chains.values())
    return TrackedSuite(tuple(alerts), tuple(streaks), tuple(series), chains)


def _bridge_gaps(
    chains: dict[Key, Chain], finder: StreakFinder, cpus: Sequence[str | None], streak: int
) -> tuple[list[Alert], list[Streak]]:
    """Add to the chains the changes that no paired run covered, and return those for the worse.

    Less its paired changes, a history is flat but for the machines' noise. So these show as plain steps at a gap.
    """
    flat = np.full_like(finder.values, np.nan)
    for j, chain in enumerate(chains.values()):
        flat[chain.runs, j] = chain.scale.back(chain.heads - np.cumsum(chain.moves))
    mirrored = [replace(each, better="higher" if each.better == "lower" else "lower") for each in finder.subjects]
    worse, better = (
        StreakFinder(finder.suite, each, flat, cpus, finder.chance) for each in (finder.subjects, mirrored)
    )

    def is_at_gap(found: Alert | Streak) -> bool:
        chain = chains[found.name, found.metric]
        return bool(chain.gaps[chain.runs == found.first].any())

    steps, alerts = list(worse.alerts(streak)), []
    for step in filter(is_at_gap, [*steps, *better.alerts(streak)]):
        key = step.name, step.metric
        rise = chains[key].rise_of(step)
        chains[key] = chains[key].with_move(step.first, rise)
        if rise.size > 0:
            alerts.append(chains[key].step_in_gap(step))
    return alerts, list(filter(is_at_gap, worse.streaks(streak, steps)))


def _chained_series(chain: Chain, links: Sequence[Link | None]) -> Series:
    """The chained levels, as on a machine of the usual speed."""
    subject, levels, values = chain.subject, np.cumsum(chain.moves), np.full(len(links), np.nan)
    values[chain.runs] = chain.scale.back(levels + np.median(chain.heads - levels))
    latest = links[-1].changes.get(subject.key) if links[-1] else None
    floor = latest.floor if latest else None
    noise = float(np.median(chain.margins)) / 1.96 if latest and chain.scale.logarithmic[0] else None
    return Series(*subject.key, subject.unit, subject.better, values, noise, floor, chain.suite)


def _by_benchmark(alerts: Iterable[Alert]) -> dict[Key, list[Alert]]:
    found = defaultdict(list)
    for alert in alerts:
        found[alert.name, alert.metric].append(alert)
    return found
