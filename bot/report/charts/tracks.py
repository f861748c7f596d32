"""The repository page's cards: each benchmark's history with its steps, the most notable first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bot.analysis import Alert, Series
from bot.report.charts.history import LATEST, History, history
from bot.report.context import Timeline
from bot.report.wording import identity


@dataclass(frozen=True, slots=True)
class Track:
    series: Series
    timeline: Timeline
    alerts: Sequence[Alert]  # oldest first
    streak: int  # how many of the latest runs are worse, not yet confirmed

    @property
    def kind(self) -> str:
        if self.alerts:
            return f"confirmed {self.alerts[-1].kind}"
        return "not yet confirmed" if self.streak else "no step"

    @property
    def start(self) -> int:
        """The first run that is drawn."""
        return max(len(self.series.values) - LATEST, 0)

    @property
    def latest(self) -> float | None:
        present = self.series.values[np.isfinite(self.series.values)]
        return float(present[-1]) if len(present) else None

    @property
    def steps(self) -> list[int]:
        """Where the chart marks a step, counted from `start`."""
        steps = (alert.first - self.start for alert in self.alerts if alert.kind == "step")
        return [step for step in steps if step >= 0]

    def chart(self) -> History | None:
        return history(self.series.values[self.start :], self.series.noise, steps=self.steps)


def tracks_of(timelines: Sequence[Timeline]) -> list[Track]:
    """The latest steps first, then streaks, then the noisiest."""
    tracks = []
    for timeline in timelines:
        alerts = defaultdict(list)
        for alert in timeline.trend.alerts:
            alerts[identity(alert)].append(alert)
        streaks = {identity(streak): streak.length for streak in timeline.trend.streaks}
        for series in timeline.trend.series:
            tracks.append(Track(series, timeline, alerts[identity(series)], streaks.get(identity(series), 0)))
    return sorted(tracks, key=_rank)


def _rank(track: Track) -> tuple[float, int, float]:
    age = len(track.series.values) - track.alerts[-1].first if track.alerts else np.inf
    return age, -track.streak, -(track.series.noise or 0)
