"""Lasting steps along the default branch."""

from collections.abc import Mapping, Sequence

import numpy as np

from bot.analysis import table
from bot.analysis.arguments import as_runs, check_policy
from bot.analysis.comparison import DEFAULT
from bot.analysis.policy import Policy
from bot.analysis.result import Alert, Range, Series, Streak, Trend
from bot.analysis.subjects import levels_of, subjects_of, with_units
from bot.model import Run


def track(runs: Sequence[Run], *, policy: Policy = DEFAULT) -> list[Alert]:
    """Find the steps for the worse that lasted `policy.streak` runs."""
    return list(trends({"": as_runs(runs, "runs")}, policy)[""].alerts)


def trends(suites: Mapping[str, Sequence[Run]], policy: Policy = DEFAULT) -> dict[str, Trend]:
    check_policy(policy)
    with np.errstate(all="ignore"):
        return {suite: _trend(suite, with_units(runs, policy, suite), policy) for suite, runs in suites.items()}


def has_recovered(alert: Alert, levels: Sequence[float], streak: int) -> bool:
    """Whether the last `streak` values are all nearer to the level before the step than to the one after it."""
    latest = [level for level in levels if level == level][-streak:]
    halfway = alert.before / 2 + alert.after / 2
    return len(latest) == streak and all((level - halfway) * (alert.after - alert.before) < 0 for level in latest)


def _trend(suite: str, runs: Sequence[Run], policy: Policy) -> Trend:
    subjects = subjects_of(runs[::-1], policy, suite)
    alerts, streaks, series = [], [], []
    for s, values in zip(subjects, levels_of(runs, subjects).T, strict=True):
        at = np.flatnonzero(values > 0)
        logs, start, length, noise = s.sign * np.log(values[at]), 0, 0, None
        for i in range(5, len(at)):
            first = i - length
            level = table.median(logs[max(start, first - 10) : first, None])[0]
            noise = float(np.abs(np.diff(logs[max(0, first - 30) : first])).mean())
            length = length + 1 if logs[i] - level > max(2.5 * noise, np.log1p(s.min_change)) else 0
            if length == policy.streak:
                before, after = float(np.exp(s.sign * level)), float(np.median(values[at[first : i + 1]]))
                change = Range(*(float(after / before * np.exp(k * noise) - 1) for k in (0, -1.5, 1.5)))
                alerts.append(Alert(*s.key, s.unit, s.better, int(at[first]), int(at[i]), before, after, change, suite))
                start, length = first, 0
        if length:
            streaks.append(Streak(*s.key, int(at[-length]), length, suite))
        series.append(Series(*s.key, s.unit, s.better, values, noise, noise and max(4 * noise, s.min_change), suite))
    return Trend(tuple(sorted(alerts, key=lambda alert: alert.confirmed)), tuple(streaks), tuple(series))
