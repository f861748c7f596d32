"""Looks for streaks of worse runs in one suite of the default branch."""

from collections.abc import Iterator, Sequence

import numpy as np

from bot.analysis import rows, verdicts
from bot.analysis.estimate import Budget, Estimate
from bot.analysis.history import judging
from bot.analysis.history.forecast import RECENT, Forecast, forecast
from bot.analysis.result import Alert, Series, Streak
from bot.analysis.stats import nan_arrays
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Mask, Positions
from bot.analysis.subjects import Subject, signs_of
from bot.model import Samples

PER_RUN = 0.175  # the share of the false-alarm budget that a run of the branch gets, since an alert opens an issue


class StreakFinder:
    """In its tables each benchmark has only the runs that measured it, so that a streak passes over holes."""

    def __init__(
        self, suite: str, subjects: Sequence[Subject], values: Samples, cpus: Sequence[str | None], chance: float
    ) -> None:
        self.suite, self.subjects, self.values, self.chance = suite, subjects, values, chance
        self.scale = Scale.fit_start(values, judging.FEWEST_RUNS, signs_of(subjects))
        levels = self.scale.forward(values)
        # A further, empty run shows what a pull request would be judged by now.
        self.forecast = forecast(np.vstack([levels, levels[:1] * np.nan]), [*cpus, cpus[-1]], subjects, self.scale)
        self.levels, self.runs = nan_arrays.packed(self.forecast.plain.value[:-1])
        self.size = nan_arrays.count(self.levels)
        noisy = [subject.gates and not subject.exact for subject in subjects]
        self.checks = np.maximum(nan_arrays.count(np.where(noisy, levels, np.nan).T), 1)

    def alerts(self, streak: int) -> Iterator[Alert]:
        if len(self.runs) < streak:
            return
        estimate, worse = self.from_each_run(streak)
        change = verdicts.ranges(estimate, self.scale)[1]
        before, after = self.scale.back(estimate.reference), self.scale.back(estimate.reference + estimate.shift)
        for j in np.flatnonzero(worse.any(axis=0)).tolist():
            subject = self.subjects[j]
            for first, start in self._steps(j, np.flatnonzero(worse[:, j]).tolist(), estimate, streak):
                yield Alert(
                    *subject.key,
                    unit=subject.unit,
                    better=subject.better,
                    first=int(self.runs[first, j]),
                    confirmed=int(self.runs[start + streak - 1, j]),
                    before=float(before[start, j]),
                    after=float(after[start, j]),
                    change=rows.ranges(change[:, start, j, None])[0],
                    suite=self.suite,
                )

    def from_each_run(self, streak: int, worse_by: float = 0) -> tuple[Estimate, Mask]:
        """Judge the `streak` runs that begin at each run. `worse_by` adds a step there, for a backtest."""
        runs = np.array([self.runs[offset : len(self.runs) - streak + 1 + offset] for offset in range(streak)])
        return self._weigh(self.forecast.at(runs).worse_by(worse_by), self.checks[runs[0]], self.chance * PER_RUN)

    def _steps(self, j: int, starts: list[int], estimate: Estimate, streak: int) -> Iterator[tuple[int, int]]:
        """Of one benchmark's streaks, those that are a step of their own: its first run, and the streak's."""
        levels, shift = self.levels[:, j], estimate.shift[:, j]
        reference = self.forecast.plain.level[self.runs[:, j], j][: len(shift)]
        after, halfway = reference + shift, reference + shift / 2
        last = -RECENT - streak
        for start in starts:
            if start < last + streak:
                continue
            if start < last + RECENT:  # the reference may still stand at the level before the last step
                went_further = after[start] - after[last] > estimate.bar[start, j]
                came_back = (levels[start - streak : start] < halfway[last]).all()
                if not (went_further or came_back):
                    continue
            first = start
            while first > max(start - RECENT // 2, last + streak) and levels[first - 1] > halfway[start]:
                first -= 1  # the step's first runs weren't enough by themselves
            yield first, start
            last = start

    def streaks(self, streak: int, alerts: Sequence[Alert]) -> Iterator[Streak]:
        """The benchmarks whose latest runs are beyond noise, though too few for an alert."""
        lengths = np.zeros_like(self.size)
        for length in range(1, min(streak, len(self.runs))):
            runs = np.take_along_axis(self.runs, np.maximum(self.size - length + np.arange(length)[:, None], 0), axis=0)
            lengths[self._weigh(self.forecast.at(runs), self.checks[-1], self.chance)[1]] = length
        # Just after a step, the recent runs still stand partly at the old level.
        settled = {(alert.name, alert.metric): alert.confirmed + RECENT // 2 for alert in alerts}
        for j in np.flatnonzero(lengths * np.isfinite(self.values[-1])).tolist():
            subject, first = self.subjects[j], int(self.runs[self.size[j] - lengths[j], j])
            if first > settled.get(subject.key, -1):
                yield Streak(*subject.key, first=first, length=int(lengths[j]), suite=self.suite)

    def _weigh(self, runs: Forecast, checks: Positions, chance: float) -> tuple[Estimate, Mask]:
        """Hold consecutive runs against what was known before the first of them, and say where all are worse."""
        jobs = judging.by_level_alone(runs)
        estimate = judging.weigh(jobs, Budget(chance, chance, chance / checks))
        plain, adjusted = (series.value - series.level[0] for series in (jobs.plain, jobs.adjusted))
        errors = np.where(estimate.excused == 0, plain, adjusted)  # those that the estimate rests on
        # A first run that is nearer to the old level was noise, and would get the wrong commit named.
        all_worse = (errors > 0).all(axis=0) & (errors[0] > estimate.shift / 2)
        proven = (estimate.shift > estimate.bar) & (jobs.runs[0] >= judging.FEWEST_RUNS)
        return estimate, all_worse & proven & verdicts.is_large(estimate, self.scale, self.subjects)

    def series(self) -> Iterator[Series]:
        estimate = judging.outlook(self.forecast, 1, Budget(self.chance, self.chance, self.chance / self.checks[-1]))
        known = (self.size >= judging.FEWEST_RUNS) & self.scale.logarithmic
        figures = estimate.noise, verdicts.floor_of(estimate, self.scale, self.subjects)
        noise, floor = (rows.numbers(np.where(known, figure, np.nan)) for figure in figures)
        for j, subject in enumerate(self.subjects):
            yield Series(*subject.key, subject.unit, subject.better, self.values[:, j], noise[j], floor[j], self.suite)
