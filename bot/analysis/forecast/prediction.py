"""Predicts every run from the runs before it, and says how far off it may be. docs/method.md has the equations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bot.analysis.benchmark_rules import Subject
from bot.analysis.estimate import COUNT_ALLOWANCE, JOB_ALLOWANCE, allowance_weight
from bot.analysis.forecast import cpu_models, machine_speed, weights
from bot.analysis.forecast.smoothing import RECENT, Smoothed, follow_steps, smoothed
from bot.analysis.stats import nan_arrays, student_t
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Positions
from bot.model import Samples

LEAST_COUNT_NOISE = 0.001  # for a count that ought to repeat, but doesn't quite
PRIOR = 4  # the overdispersion and the tail factor start as if they had seen this many ordinary values
MOST_SCATTER = 2.5  # typical sizes; the most that one benchmark adds to the overdispersion, since it may have changed
TAIL_DF = 6  # degrees of freedom of the t distribution that errors are taken to follow
WORST_CHANCE = 0.15  # the tail factor compares each run's worst error with the value that it exceeds this often
MOST_TAIL = 2  # the most that one run adds to the tail factor, since some of the worst errors were changes of code


@dataclass(frozen=True)
class Forecast:
    """One value for each run and benchmark."""

    measured: Samples
    runs: Positions  # earlier ones that have the benchmark
    plain: Smoothed  # without the CPU model
    adjusted: Smoothed  # without the machine's effect as well
    model_below: Samples  # see OnOneModel
    model_above: Samples
    allowance: Samples  # a standard deviation that is added to the noise; large while the history is short
    overdispersion: Samples  # how many times noisier than usual the run's other benchmarks are
    tail_factor: Samples  # how far out the suite's worst errors have been, against the t distribution's

    def at(self, rows: Positions, columns: Positions | None = None) -> "Forecast":
        """For each benchmark, or each of `columns`, the runs that `rows` names.

        The last axis of `rows` goes over those benchmarks, or has length one.
        """
        cells = rows, np.arange(self.runs.shape[1]) if columns is None else columns
        return Forecast(*(part[cells] for part in vars(self).values()))

    def worse_by(self, shift: float) -> "Forecast":
        """Each cell as if it alone had been worse. That hardly changes the level it is compared with."""
        plain, adjusted = (replace(each, value=each.value + shift) for each in (self.plain, self.adjusted))
        return replace(self, measured=self.measured + shift, plain=plain, adjusted=adjusted)


def forecast(
    levels: Samples, cpus: Sequence[str | None], subjects: Sequence[Subject], scale: Scale, learned: int | None = None
) -> Forecast:
    """`levels` are consecutive runs, on their scale. No row of the result depends on a later run.

    The runs after the first `learned` are head's, which are not used to learn about CPU models.
    """
    timed = np.array([subject.timed for subject in subjects]) & scale.logarithmic
    exact = np.array([subject.exact for subject in subjects])
    gates = np.array([subject.gates for subject in subjects])

    on_one_model = cpu_models.on_one_model(levels, cpus, subjects, learned)
    plain = smoothed(on_one_model.levels)
    adjusted = smoothed(plain.value - machine_speed.machine_effect(plain.value, timed))

    runs = weights.earlier_count(plain.value)
    young = np.outer(allowance_weight(np.arange(len(runs))), [JOB_ALLOWANCE, COUNT_ALLOWANCE])
    allowances = np.hypot(young, [weights.LEAST_NOISE, LEAST_COUNT_NOISE])
    allowance = allowances.take(2 * runs + exact)
    for part in nan_arrays.blocks(levels):
        follow_steps(plain[:, part], adjusted[:, part], allowance[:, part], runs[:, part])

    errors = plain.value - plain.level
    errors[~(timed & (plain.noise > 0))] = np.nan
    overdispersion = _overdispersion(errors)
    del errors

    excess = np.empty(levels.shape)
    for part in nan_arrays.blocks(levels):
        own, earlier = adjusted[:, part], runs[:, part]
        noise = np.sqrt(own.noise**2 + allowance[:, part] ** 2) * overdispersion[:, part]
        on_record = (gates & ~exact)[part] & (earlier >= RECENT)  # at first, the allowance makes any error look small
        excess[:, part] = np.where(on_record, (own.value - np.maximum(own.level, own.previous)) / noise, np.nan)
    offset_errors = on_one_model.below, on_one_model.above
    return Forecast(levels, runs, plain, adjusted, *offset_errors, allowance, overdispersion, _tail_factor(excess))


def _overdispersion(errors: Samples) -> Samples:
    """How far the run's other benchmarks are scattered about their common error, against how far they usually are.

    It takes the plain errors, since a slowdown of one benchmark shifts the adjusted errors of the others.
    """
    common = machine_speed.common_to(errors)

    def against_usual(errors: Samples) -> list[Samples]:
        scatter = np.abs(errors - common)
        return [np.minimum((scatter + weights.LEAST_NOISE) / weights.typical_size(scatter), MOST_SCATTER)]

    (ratios,) = nan_arrays.by_blocks(against_usual, errors)
    others = nan_arrays.count(ratios.T)[:, None] - 1
    mean: Samples = nan_arrays.total(ratios.T)[:, None] - ratios
    mean += PRIOR
    mean /= others + PRIOR
    mean[ratios != ratios] = 1
    return mean


def _tail_factor(scores: Samples) -> Samples:
    expected = student_t.critical(WORST_CHANCE / np.maximum(nan_arrays.count(scores.T), 1), TAIL_DF)
    worst = np.clip(nan_arrays.highest(scores.T) / expected, 0, MOST_TAIL)[:, None]
    return np.broadcast_to(np.sqrt(weights.earlier_mean(worst**2, PRIOR)), scores.shape)
