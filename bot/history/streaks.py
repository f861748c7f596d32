"""Finds streaks of worse runs in one suite's plain results."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import groupby

import numpy as np

from bot.analysis import rows, verdicts
from bot.analysis.benchmark_rules import Subject, signs_of
from bot.analysis.estimate import Budget, Estimate
from bot.analysis.forecast import judging
from bot.analysis.forecast.prediction import TAIL_DF, Forecast, forecast
from bot.analysis.forecast.smoothing import RECENT
from bot.analysis.result import Alert
from bot.analysis.stats import nan_arrays, student_t
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Mask, Positions
from bot.model import Samples

PER_RUN = 0.175  # the share of the false-alarm budget that a run of the branch gets, since an alert opens an issue


class StreakFinder:
    """In its tables each benchmark has only the runs that measured it, so that a streak skips holes."""

    def __init__(
        self, suite: str, subjects: Sequence[Subject], values: Samples, cpus: Sequence[str | None], chance: float
    ) -> None:
        self.suite, self.subjects, self.values, self.chance = suite, subjects, values, chance
        self.scale = Scale.fit_start(values, judging.FEWEST_RUNS, signs_of(subjects))
        levels = self.scale.forward(values)
        # A further, empty run shows what a pull request would be judged by now.
        self.forecast = forecast(np.vstack([levels, levels[:1] * np.nan]), [*cpus, cpus[-1]], subjects, self.scale)
        corrected = self.forecast.plain.value[:-1]
        self.runs, self.size = nan_arrays.packed_rows(corrected), nan_arrays.count(corrected)
        noisy = np.array([subject.gates and not subject.exact for subject in subjects])
        self.checks = np.maximum((noisy & (levels == levels)).sum(axis=1), 1)

    def alerts(self, streak: int) -> Iterator[Alert]:
        if len(self.runs) < streak:
            return
        for part in nan_arrays.blocks(self.values):
            columns, starts = np.nonzero(self._may_be_worse(part, streak).T)
            if len(starts):
                yield from self._alerts_among(starts, columns + part.start, streak)

    def _may_be_worse(self, part: slice, streak: int) -> Mask:
        """A quick first test: every run must be above the level, and one by more than the lowest possible bar."""
        known, columns = self.forecast, np.arange(len(self.subjects))[part]
        cells = self.runs[:, part] * len(self.subjects) + columns
        within = [slice(offset, len(cells) - streak + 1 + offset) for offset in range(streak)]
        first = cells[within[0]]
        least = student_t.critical(self.chance * PER_RUN / self.checks, TAIL_DF)[self.runs[: len(first), part]]
        least *= known.allowance.take(first)
        found = np.zeros(first.shape, bool)
        for series in known.plain, known.adjusted:
            values, level = series.value.take(cells), series.level.take(first)
            lowest, highest = (reduce(pick, (values[each] for each in within)) for pick in (np.minimum, np.maximum))
            found |= (lowest > level) & (highest - level >= least)
        return found

    def _alerts_among(self, starts: Positions, columns: Positions, streak: int) -> Iterator[Alert]:
        """Each of `starts` is where a streak may begin for the benchmark in `columns`. They are sorted by that."""
        runs = self.runs[starts + np.arange(streak)[:, None], columns]
        estimate, worse = self._weigh(self.forecast.at(runs, columns), self.checks[runs[0]], PER_RUN, columns)
        scale = self.scale[columns]
        change = verdicts.ranges(estimate, scale)[1]
        before, after = scale.back(estimate.reference), scale.back(estimate.reference + estimate.shift)
        owners: list[int] = columns.tolist()
        for j, cells in groupby(np.flatnonzero(worse).tolist(), key=lambda cell: owners[cell]):
            subject: Subject = self.subjects[j]
            cell_of = {int(starts[cell]): cell for cell in cells}
            for first, start in self._steps(j, cell_of, estimate, streak):
                yield Alert(
                    *subject.key,
                    unit=subject.unit,
                    better=subject.better,
                    first=int(self.runs[first, j]),
                    confirmed=int(self.runs[start + streak - 1, j]),
                    before=float(before[cell_of[start]]),
                    after=float(after[cell_of[start]]),
                    change=rows.ranges(change[:, cell_of[start], None])[0],
                    suite=self.suite,
                )

    def from_each_run(self, streak: int, worse_by: float = 0) -> Mask:
        """Whether the `streak` runs that begin at each run are worse. `worse_by` adds a step there, for a backtest."""
        runs = np.array([self.runs[offset : len(self.runs) - streak + 1 + offset] for offset in range(streak)])
        return self._weigh(self.forecast.at(runs).worse_by(worse_by), self.checks[runs[0]], PER_RUN)[1]

    def _steps(self, j: int, cells: Mapping[int, int], estimate: Estimate, streak: int) -> Iterator[tuple[int, int]]:
        """For each of a benchmark's streaks that is a separate step: the step's first run, and the streak's.

        `cells` has each streak's place in `estimate`, by its start.
        """
        levels = self.forecast.plain.value[self.runs[:, j], j]
        last, last_after, last_halfway = -RECENT - streak, np.nan, np.nan
        for start, cell in cells.items():
            if start < last + streak:
                continue
            reference, shift = self.forecast.plain.level[self.runs[start, j], j], estimate.shift[cell]
            after, halfway = reference + shift, reference + shift / 2
            if start < last + RECENT:  # the reference may still stand at the level before the last step
                went_further = after - last_after > estimate.bar[cell]
                came_back = (levels[start - streak : start] < last_halfway).all()
                if not (went_further or came_back):
                    continue
            first = start
            while first > max(start - RECENT // 2, last + streak) and levels[first - 1] > halfway:
                first -= 1  # the step's first runs weren't enough by themselves
            yield first, start
            last, last_after, last_halfway = start, after, halfway

    def streaks(self, streak: int, alerts: Sequence[Alert]) -> Iterator[tuple[int, int, int]]:
        """Where the latest runs are worse, but too few for an alert: the column, the first run and their number."""
        lengths = np.zeros_like(self.size)
        for length in range(1, min(streak, len(self.runs))):
            runs = np.take_along_axis(self.runs, np.maximum(self.size - length + np.arange(length)[:, None], 0), axis=0)
            lengths[self._weigh(self.forecast.at(runs), self.checks[-1], 1)[1]] = length
        # Just after a step, the recent runs still stand partly at the old level.
        settled = {(alert.name, alert.metric): alert.confirmed + RECENT // 2 for alert in alerts}
        for j in np.flatnonzero(lengths * np.isfinite(self.values[-1])).tolist():
            subject, first = self.subjects[j], int(self.runs[self.size[j] - lengths[j], j])
            if first > settled.get(subject.key, -1):
                yield j, first, int(lengths[j])

    def _weigh(
        self, runs: Forecast, checks: Positions, share: float, columns: Positions | None = None
    ) -> tuple[Estimate, Mask]:
        """Compare consecutive runs with what was known before the first of them, and say where all are worse.

        `share` is of the false-alarm budget. `columns` has the benchmark of each cell, unless each has a column.
        """
        jobs, chance = judging.by_level_alone(runs), self.chance * share
        scale, subjects = self.scale, self.subjects
        if columns is not None:
            scale, subjects = scale[columns], [subjects[j] for j in columns.tolist()]
        estimate = judging.weigh(jobs, Budget(chance, chance, chance / checks))
        plain, adjusted = (series.value - series.level[0] for series in (jobs.plain, jobs.adjusted))
        errors = np.where(estimate.excused == 0, plain, adjusted)  # those that the estimate rests on
        # A first run that is nearer to the old level was noise, and would get the wrong commit named.
        all_worse = (errors > 0).all(axis=0) & (errors[0] > estimate.shift / 2)
        proven = (estimate.shift > estimate.bar) & (jobs.runs[0] >= judging.FEWEST_RUNS)
        return estimate, all_worse & proven & verdicts.is_large(estimate, scale, subjects)

    def noise_and_floor(self) -> Samples:
        """A row with each benchmark's noise, and one with its floor for a pull request that is measured once."""
        estimate = judging.expected_estimate(
            self.forecast, 1, Budget(self.chance, self.chance, self.chance / self.checks[-1])
        )
        known = (self.size >= judging.FEWEST_RUNS) & self.scale.logarithmic
        figures = estimate.noise, verdicts.floor_of(estimate, self.scale, self.subjects)
        return np.where(known, figures, np.nan)
