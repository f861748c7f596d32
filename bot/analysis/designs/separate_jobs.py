"""The separate design: one or more CI jobs, against what the default branch's history predicts for them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from bot.analysis.benchmark_rules import Subject
from bot.analysis.estimate import JOB_ALLOWANCE, RANGE_TAIL, Budget, Estimate
from bot.analysis.forecast import cpu_models, judging
from bot.analysis.forecast.prediction import Forecast, forecast
from bot.analysis.stats import nan_arrays, student_t
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Mask
from bot.model import Samples, Sides
from bot.model.history import History, one_spelling

MOST_MODEL_RATIO = 5  # no benchmark of the public histories differs that much between two CPU models


class SeparateJobs:
    """One suite's jobs. `past` has the levels of the history and of base, and `head` those of head's jobs."""

    def __init__(self, sides: Sides, subjects: Sequence[Subject], scale: Scale, past: Samples, head: Samples) -> None:
        self.sides, self.subjects, self.scale = sides, subjects, scale
        self.levels, self.learned = scale.forward(np.vstack([past, head])), len(past)
        self.cpus = one_spelling(run.cpu for run in (*History.of(sides.history).runs, *sides.base, *sides.head))
        if not (any(self.cpus[: self.learned]) and any(self.cpus[self.learned :])):  # then they can't be compared
            self.cpus = [None] * len(self.cpus)
        self.has_history = (nan_arrays.count(past) >= judging.FEWEST_RUNS) & bool(sides.history)

    @cached_property
    def forecast(self) -> Forecast:
        return forecast(self.levels, self.cpus, self.subjects, self.scale, self.learned)

    @cached_property
    def predictable(self) -> Mask:
        """The benchmarks with enough history, on the CPU model of one of head's jobs."""
        if not self.has_history.any():
            return self.has_history
        judged = nan_arrays.count(self.forecast.plain.value[self.learned :]) > 0
        predictable: Mask = judged & (self.forecast.runs[self.learned] >= judging.FEWEST_RUNS)
        return predictable

    @property
    def across_models(self) -> Mask:
        """The benchmarks that have to be compared across CPU models without knowing how those differ."""
        return ~self.predictable & cpu_models.depend_on_model(self.subjects) & (len(set(self.cpus)) > 1)

    def estimate(self, budget: Budget, without_history: Callable[[Budget], Estimate]) -> Estimate:
        """`without_history` judges the benchmarks that aren't predictable."""
        if not self.predictable.any():
            return self._with_safeguards(without_history(budget))
        heads = np.arange(self.learned, len(self.levels))[:, None]
        estimate = judging.weigh(self.forecast.at(heads), budget)
        if self.predictable.all():
            return estimate
        return estimate.where(self.predictable, self._with_safeguards(without_history(budget)))

    def _with_safeguards(self, estimate: Estimate) -> Estimate:
        base = nan_arrays.mean(self.levels[len(self.sides.history) : self.learned])
        estimate = estimate.where(~self.across_models, _widened_for_models(estimate))
        return judging.with_base_run(estimate, base - estimate.reference)


def _widened_for_models(estimate: Estimate) -> Estimate:
    """An unknown CPU model can hide a slowdown or fake one, however many runs the other models have."""
    margin = np.maximum(estimate.above, student_t.critical(RANGE_TAIL, student_t.NORMAL) * JOB_ALLOWANCE)
    bar = np.maximum(estimate.bar, np.log(MOST_MODEL_RATIO))
    return replace(
        estimate,
        below=margin,
        above=margin,
        bar=bar,
        suspect_bar=np.maximum(estimate.suspect_bar, JOB_ALLOWANCE),
        better_bar=bar,
        noise=np.full_like(bar, np.nan),
    )
