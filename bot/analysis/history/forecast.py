"""Predicts every run from the runs before it, and says how far off it may be. docs/method.md has the equations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bot.analysis.estimate import COUNT_ALLOWANCE, JOB_ALLOWANCE, fading
from bot.analysis.history import cpu_models, machine_speed, weights
from bot.analysis.stats import nan_arrays, student_t
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Positions
from bot.analysis.subjects import Subject
from bot.model import Samples

RECENT = 8  # runs that a level is taken from
DISCOUNT = 0.8  # the weight of a run in the level, against that of the run after it
MEAN_MOVE = 1.128  # of two normal values, in standard deviations: the d2 of control charts
LEAST_COUNT_NOISE = 0.001  # for a count that ought to repeat, but doesn't quite
PRIOR = 4  # ordinary benchmarks or runs that the overdispersion and the tail factor start from
MOST_SCATTER = 2.5  # typical sizes; all that one benchmark adds to the overdispersion, since it may really have changed
TAIL_DF = 6  # degrees of freedom of the t distribution that errors are taken to follow
WORST_CHANCE = 0.15  # the tail factor holds each run's worst error against the value that it exceeds this often
MOST_TAIL = 2  # all that one run adds to the tail factor, since some of the worst errors were changes of code


@dataclass(frozen=True)
class Smoothed:
    """A series, and what its earlier runs say about each run. One value for each run and benchmark."""

    value: Samples
    previous: Samples  # the value of the run before
    level: Samples  # the value to expect
    noise: Samples  # the standard deviation from run to run

    def at(self, rows: Positions) -> "Smoothed":
        return Smoothed(*(nan_arrays.ranked(table, rows) for table in vars(self).values()))


@dataclass(frozen=True)
class Forecast:
    """One value for each run and benchmark."""

    measured: Samples
    runs: Samples  # earlier ones that have the benchmark
    plain: Smoothed  # without the CPU model
    adjusted: Smoothed  # without the machine's effect as well
    model_below: Samples  # see OnOneModel
    model_above: Samples
    allowance: Samples  # a standard deviation that is added to the noise; large while the history is short
    overdispersion: Samples  # how many times noisier than usual the run's other benchmarks are
    tail_factor: Samples  # how far out the suite's worst errors have been, against the t distribution's

    def at(self, rows: Positions) -> "Forecast":
        """For each benchmark, the runs that `rows` names. Its last axis goes over the benchmarks, or has length one."""
        parts = {
            name: part.at(rows) if isinstance(part, Smoothed) else nan_arrays.ranked(part, rows)
            for name, part in vars(self).items()
        }
        return Forecast(**parts)  # type: ignore[arg-type]

    def worse_by(self, shift: float) -> "Forecast":
        """Each cell as if it alone had been worse. It has next to no say in what it is held against."""
        plain, adjusted = (replace(each, value=each.value + shift) for each in (self.plain, self.adjusted))
        return replace(self, measured=self.measured + shift, plain=plain, adjusted=adjusted)


def forecast(
    levels: Samples, cpus: Sequence[str | None], subjects: Sequence[Subject], scale: Scale, learned: int | None = None
) -> Forecast:
    """`levels` are consecutive runs, on their scale. No row of the result depends on a later run.

    The runs after the first `learned` are head's, which teach nothing about CPU models.
    """
    timed = np.array([subject.timed for subject in subjects]) & scale.logarithmic
    exact = np.array([subject.exact for subject in subjects])
    gates = np.array([subject.gates for subject in subjects])

    on_one_model = cpu_models.on_one_model(levels, cpus, subjects, learned)
    plain = _smoothed(on_one_model.levels)
    adjusted = _smoothed(plain.value - machine_speed.machine_effect(plain.value, timed))

    runs = weights.earlier_count(plain.value)
    young = np.where(exact, COUNT_ALLOWANCE, JOB_ALLOWANCE) * fading(runs)
    allowance = np.hypot(young, np.where(exact, LEAST_COUNT_NOISE, weights.LEAST_NOISE))
    noise = np.hypot(adjusted.noise, allowance)
    overdispersion = _overdispersion(np.where(timed & (plain.noise > 0), plain.value - plain.level, np.nan))
    excess = adjusted.value - np.maximum(adjusted.level, adjusted.previous)
    on_record = gates & ~exact & (runs >= RECENT)  # before that, the allowance makes any error look small
    tail_factor = _tail_factor(np.where(on_record, excess / noise / overdispersion, np.nan))
    doubts = on_one_model.below, on_one_model.above
    return Forecast(levels, runs.astype(float), plain, adjusted, *doubts, allowance, overdispersion, tail_factor)


def _smoothed(values: Samples) -> Smoothed:
    previous = weights.previous(values)
    moves = np.abs(values - previous)
    limit = weights.OUTLIER * weights.typical_size(moves)
    noise = weights.earlier_mean(np.where(moves > limit, limit, moves)) / MEAN_MOVE
    return Smoothed(values, previous, _level(values, limit), noise)


def _level(values: Samples, limit: Samples) -> Samples:
    """A weighted mean of the recent runs, without those that are further than `limit` from their median."""
    padded = np.vstack([np.full((RECENT, values.shape[1]), np.nan), nan_arrays.packed(values)[0]])
    ages = np.arange(RECENT)[:, None, None]
    recent = nan_arrays.ranked(padded, weights.earlier_count(values) + RECENT - 1 - ages)
    median = nan_arrays.median(recent)
    weight = DISCOUNT**ages * (np.abs(recent - median) <= limit)
    level: Samples = median + nan_arrays.filled(nan_arrays.total(weight * (recent - median)) / weight.sum(axis=0))
    return level


def _overdispersion(errors: Samples) -> Samples:
    """How far the run's other benchmarks are scattered about their common error, against how far they usually are.

    It takes the plain errors, since a slowdown of one benchmark shifts the adjusted errors of the others.
    """
    scatter = np.abs(errors - machine_speed.common_to(errors))
    ratios = np.minimum((scatter + weights.LEAST_NOISE) / weights.typical_size(scatter), MOST_SCATTER)
    others = nan_arrays.count(ratios.T)[:, None] - 1
    mean = (nan_arrays.total(ratios.T)[:, None] - ratios + PRIOR) / (others + PRIOR)
    return np.where(ratios == ratios, mean, 1)


def _tail_factor(scores: Samples) -> Samples:
    expected = student_t.critical(WORST_CHANCE / np.maximum(nan_arrays.count(scores.T), 1), TAIL_DF)
    worst = np.clip(nan_arrays.highest(scores.T) / expected, 0, MOST_TAIL)[:, None]
    return np.sqrt(weights.earlier_mean(worst**2, PRIOR)) * np.ones_like(scores)
