"""One suite's benchmarks that both sides have, and the estimate that its design gives about them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from bot.analysis.benchmark_rules import Subject, levels_of, measurements_of, signs_of
from bot.analysis.designs import paired, unpaired
from bot.analysis.designs.separate_jobs import SeparateJobs
from bot.analysis.estimate import (
    COUNT_ALLOWANCE,
    JOB_ALLOWANCE,
    PROCESS_ALLOWANCE,
    Budget,
    Estimate,
    allowance_weight,
    symmetric,
)
from bot.analysis.forecast import cpu_models, smoothing
from bot.analysis.stats import means, nan_arrays, welch_bootstrap
from bot.analysis.stats.bimodal import modes_of
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Mask
from bot.model import Benchmark, Samples, Sides
from bot.model.survey import Trace

# A value that no tool marked as a count is taken for one after it repeated in this many samples, or in this many runs.
REPEATED_SAMPLES, REPEATED_RUNS = 5, 10
REACHED_SHARE = 0.75  # of the false-alarm budget
MOST_MOVES = 1 / 3  # the share of commits that may change a count


class SuiteEstimator:
    def __init__(self, sides: Sides, subjects: Sequence[Subject]) -> None:
        other_cpu = cpu_models.differ(sides.base, sides.head)
        may_repeat = [not (other_cpu and subject.counts_cpu_events) for subject in subjects]
        subjects = [each if may else replace(each, exact=False) for each, may in zip(subjects, may_repeat, strict=True)]
        self.sides, self.subjects = sides, subjects
        self.measured = measurements_of(sides.base, subjects), measurements_of(sides.head, subjects)
        self.base, self.head = map(welch_bootstrap.pool, self.measured)
        self.before, self.after = levels_of(sides.base, subjects), levels_of(sides.head, subjects)
        self.modes = modes_of(self.base, self.head)
        if sides.design == "paired":  # if both sides have both speeds, the machine is the cause, and pairing cancels it
            self.modes = {j: modes for j, modes in self.modes.items() if not (subjects[j].is_speed and modes.shared)}
        # Trimming would drop the rarer of two modes.
        self.trim = np.where(np.isin(np.arange(len(subjects)), list(self.modes)), 0, means.TRIM)
        self.exact = self._repeats_exactly() & may_repeat
        self.timed = np.array([subject.timed for subject in subjects]) & ~self.exact

    # These are computed on first use, so that the suites of a matrix don't all hold their history's table at once.

    @cached_property
    def history(self) -> Samples:
        return levels_of(self.sides.history, self.subjects)

    @property
    def past(self) -> Samples:
        return np.vstack([self.history, self.before]) if self.sides.design == "separate" else self.before

    @cached_property
    def scale(self) -> Scale:
        signs = signs_of(self.subjects)
        if self.sides.design == "same-machine":  # where a single sample may be a process
            return Scale.fit(self.base.extremes, self.head.extremes, signs)
        return Scale.fit(np.vstack([self.past, self.base.median]), np.vstack([self.after, self.head.median]), signs)

    @cached_property
    def jobs(self) -> SeparateJobs:
        return SeparateJobs(self.sides, self.subjects, self.scale, self.past, self.after)

    @cached_property
    def traces(self) -> list[Trace | None]:
        known = self.sides.survey.traces if self.sides.survey else {}
        return [known.get(subject.key[0]) for subject in self.subjects]

    @property
    def checks(self) -> int:
        """How many benchmarks could fail the check by chance."""
        return int(np.sum([subject.gates for subject in self.subjects], where=~self.exact))

    def estimate(self, budget: Budget) -> Estimate:
        reference = self.scale.forward(self.base.median)
        if self.sides.design == "paired":
            estimate = self._paired(reference, budget)
        elif self.sides.design == "same-machine":
            estimate = self._same_machine(reference, budget)
        else:
            estimate = self.jobs.estimate(budget, self._without_history)
        nothing = np.zeros((4, len(reference)))
        exactly = symmetric(reference, self.scale.forward(self.head.median) - reference, nothing, nothing[0])
        return estimate.where(~self.exact, exactly)

    def _repeats_exactly(self) -> Mask:
        """The counts and sizes that have no noise: so far, only changes of code have moved them."""
        marked = np.array([subject.exact for subject in self.subjects])
        untimed = np.array([not subject.is_speed for subject in self.subjects])
        if not (marked | untimed).any():
            return np.zeros_like(marked)
        series = nan_arrays.packed(np.vstack([self.history, self.before]))[0]
        moved = np.abs(np.diff(series, axis=0)) > 0
        came_back = (moved[1:] & (series[2:] == series[:-2])).any(axis=0)
        steady = ~came_back & (moved.sum(axis=0) <= np.floor(MOST_MOVES * nan_arrays.count(series) + 0.5))
        for side in self.base, self.head:
            steady &= side.extremes[0] == side.extremes[1]
        sizes = np.minimum([*map(len, self.base.samples)], [*map(len, self.head.samples)])
        repeated = (sizes >= REPEATED_SAMPLES) | (nan_arrays.count(series) >= REPEATED_RUNS)
        exact: Mask = steady & (marked | (untimed & repeated))
        return exact

    def _paired(self, reference: Samples, budget: Budget) -> Estimate:
        base, head = (
            paired.fastest(runs, self.subjects, self.scale, self.timed & (self.trim > 0))
            for runs in (self.sides.base, self.sides.head)
        )
        of_medians = self.scale.forward(self.after) - self.scale.forward(self.before)
        ratios = paired.mean_ratio(of_medians, head - base, self.trim)
        estimate = paired.estimate(reference, ratios, self.timed, budget, sequential=self.sides.sequential)
        enough = ratios.size > 1
        if self.sides.survey:
            errors = paired.errors_of_rounds(*self.measured)
            turns = self.timed & self.scale.logarithmic & np.isfinite(errors)
            estimate = self._by_reach(reference, ratios, errors, budget).where(turns, estimate)
            enough |= turns
        estimate = paired.allowing_for_layout(estimate, np.log1p(self.sides.layout_allowance) * self.timed)
        if self.sides.duet:
            estimate = paired.allowing_for_duet(estimate, self.timed)
        if enough.all():
            return estimate
        # A sequential run may stop after its first round, when the noise is only assumed. So assume more of it.
        cautious = JOB_ALLOWANCE if self.sides.sequential else PROCESS_ALLOWANCE
        return estimate.where(enough, self._by_run(reference, cautious, budget))

    def _by_reach(self, reference: Samples, ratios: means.Mean, errors: Samples, budget: Budget) -> Estimate:
        """What the change reaches gets most of the budget. That is valid, since reach doesn't depend on the timings."""
        counted = np.array([subject.gates for subject in self.subjects]) & ~self.exact
        near = np.array([bool(trace and trace.directly) for trace in self.traces])
        share = max(REACHED_SHARE, np.mean(near, where=counted)) if (near & counted).any() else 0.0
        estimates = [
            paired.of_turns(reference, ratios, errors, replace(budget, benchmark=budget.suite * part / size))
            if (size := (group & counted).sum())
            else paired.of_turns(reference, ratios, errors, budget)
            for group, part in ((near, share), (~near, 1 - share))
        ]
        return estimates[0].where(near, estimates[1])

    def _same_machine(self, reference: Samples, budget: Budget) -> Estimate:
        if cpu_models.differ(self.sides.base, self.sides.head):
            return self._by_run(reference, JOB_ALLOWANCE, budget)
        before, after = (
            [_processes(runs, levels) for runs, levels in zip(side, np.ascontiguousarray(table.T), strict=True)]
            for side, table in zip(self.measured, (self.before, self.after), strict=True)
        )
        base, head = (means.trimmed_means(side, self.scale, self.trim) for side in (before, after))
        return self._unpaired(reference, base, head, PROCESS_ALLOWANCE, budget)

    def _without_history(self, budget: Budget) -> Estimate:
        """Separate jobs with almost no history. What there is counts as more runs of base."""
        past = smoothing.on_one_level(self.scale.forward(self.past), self._allowances(JOB_ALLOWANCE))
        base, head = (means.trimmed_mean(side, self.trim) for side in (past, self.scale.forward(self.after)))
        return self._unpaired(base.value, base, head, JOB_ALLOWANCE, budget)

    def _by_run(self, reference: Samples, allowance: float, budget: Budget) -> Estimate:
        base, head = (means.trimmed_mean(self.scale.forward(side), self.trim) for side in (self.before, self.after))
        return self._unpaired(reference, base, head, allowance, budget)

    def _unpaired(
        self, reference: Samples, base: means.Mean, head: means.Mean, allowance: float, budget: Budget
    ) -> Estimate:
        timed = self.timed & self.scale.logarithmic
        guess = unpaired.guess_error(self.base, self.head, self.scale, timed)
        estimate = unpaired.estimate(reference, base, head, guess, self._allowances(allowance), timed, budget)
        return unpaired.allowing_for_bursts(
            estimate, self.base, self.head, self.scale, timed, allowance_weight(base.df + head.df)
        )

    def _allowances(self, usual: float) -> Samples:
        allowances = np.array([COUNT_ALLOWANCE if subject.exact else usual for subject in self.subjects])
        # Near zero, even a tiny difference is a large multiple of the benchmark's value.
        return np.where(self.scale.logarithmic, allowances, np.maximum(allowances, JOB_ALLOWANCE))


def _processes(runs: Sequence[Benchmark], levels: Samples) -> Samples:
    """The median of each process. `levels` has that of each run of the side, even one that lacks the benchmark."""
    if len(runs) == len(levels) and all(len(each.processes) < 2 for each in runs):
        return levels
    medians = []
    for benchmark in runs:
        samples, sizes = benchmark.samples, benchmark.processes
        if len(sizes) < 2:
            medians.append(np.array([benchmark.median]))
        elif len(set(sizes)) == 1:
            medians.append(samples if sizes[0] == 1 else nan_arrays.median(samples.reshape(len(sizes), -1).T))
        else:
            medians += [
                nan_arrays.median(batch) for _, batch in nan_arrays.batches(np.split(samples, np.cumsum(sizes[:-1])))
            ]
    return np.concatenate(medians)
