"""Lasting steps along the default branch."""

from collections.abc import Mapping, Sequence

import numpy as np

from bot.analysis.comparison import DEFAULT
from bot.analysis.history.weights import MOST_RUNS
from bot.analysis.policy import Policy
from bot.analysis.result import Alert, Trend
from bot.analysis.streaks import StreakFinder
from bot.analysis.subjects import levels_of, subjects_of, with_units
from bot.analysis.validate import as_runs, check_policy
from bot.model import InputError, Run


def track(runs: Sequence[Run], *, policy: Policy = DEFAULT) -> list[Alert]:
    """Find the steps for the worse that lasted `policy.streak` runs. No alert depends on a run after its last."""
    return list(trends({"": as_runs(runs, "runs")}, policy)[""].alerts)


@np.errstate(all="ignore")  # NaN marks what is absent or can't be computed
def trends(suites: Mapping[str, Sequence[Run]], policy: Policy = DEFAULT) -> dict[str, Trend]:
    """Track several suites under one false-alarm budget."""
    check_policy(policy)
    found = {}
    for name, given in suites.items():
        if len(given) > MOST_RUNS:
            raise InputError(f"{len(given):,} runs are too many to track. Pass the latest {MOST_RUNS:,} at most.")
        runs = with_units(list(given), policy, name)
        subjects = subjects_of(runs[::-1], policy, name)
        if not subjects:
            found[name] = Trend((), (), ())
            continue
        cpus = [run.cpu for run in runs]
        finder = StreakFinder(name, subjects, levels_of(runs, subjects), cpus, policy.false_alarms / len(suites))
        alerts = sorted(finder.alerts(policy.streak), key=lambda alert: (alert.confirmed, alert.name, alert.metric))
        found[name] = Trend(tuple(alerts), tuple(finder.streaks(policy.streak, alerts)), tuple(finder.series()))
    return found


def has_recovered(alert: Alert, levels: Sequence[float], streak: int) -> bool:
    """Whether the last `streak` values are all nearer to the level before the step than to the one after it."""
    latest = [level for level in levels if level == level][-streak:]
    halfway = alert.before / 2 + alert.after / 2
    return len(latest) == streak and all((level - halfway) * (alert.after - alert.before) < 0 for level in latest)
