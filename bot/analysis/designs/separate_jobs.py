"""The separate design: one or more CI jobs, against what the default branch's history predicts for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bot.analysis.estimate import FOUR_IN_FIVE, RANGE_TAIL, Budget, Estimate, suspicious
from bot.analysis.history import cpu_models
from bot.analysis.history.forecast import TAILS, Forecast, forecast
from bot.analysis.stats import nan_arrays, student_t
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Mask, Positions
from bot.analysis.subjects import Subject
from bot.model import Samples, Sides

FEWEST_RUNS = 5  # of base and its history; with fewer there is nothing to learn from

# The bars, in multiples of what the t distribution asks for. These three are fitted to real histories.
ONE_JOB = 1.48
SEVERAL_JOBS = 0.95  # a spike seldom comes twice
SUSPECT = 0.97

SHARED = 0.25  # the share of an error's variance that more jobs don't average away, since it lies in the level
AGREEMENT = 0.65  # the share of a bar that head must clear against the base run alone, and in its weakest job
PLAIN = 1.5  # how much noisier a benchmark is without the other benchmarks' help, the machine's speed apart
WHOLE_SUITE = 0.05  # the share of the budget for a change that slows everything


@dataclass(frozen=True)
class Jobs:
    """What the jobs under judgement measured. The first axis goes over the jobs; the names are Forecast's."""

    level: Samples
    plain_error: Samples
    error: Samples
    common: Samples
    dispersion: Samples

    @classmethod
    def of(cls, rows: Forecast) -> "Jobs":
        return cls(rows.level, rows.plain_error, rows.error, rows.common, rows.dispersion)


class SeparateJobs:
    """One suite's jobs. `past` has the levels of the history and of base, and `head` those of head's jobs."""

    def __init__(
        self, sides: Sides, subjects: Sequence[Subject], scale: Scale, past: Samples, head: Samples, timed: Mask
    ) -> None:
        self.sides, self.subjects, self.scale, self.timed = sides, subjects, scale, timed
        self.past, self.head = scale.forward(past), scale.forward(head)
        self.has_history = (nan_arrays.count(past) >= FEWEST_RUNS) & bool(sides.history)

    def estimate(self, budget: Budget, without_history: Callable[[Budget], Estimate]) -> Estimate:
        """`without_history` judges the benchmarks that have too few runs for a forecast."""
        if not self.has_history.any():
            return self._young(without_history(budget))
        heads = self.forecast()
        estimate = weigh(replace(Jobs.of(heads), level=self.head), heads.merged(), budget)
        if self.has_history.all():
            return estimate
        return estimate.where(self.has_history, self._young(without_history(budget)))

    def forecast(self) -> Forecast:
        """One row for each of head's jobs."""
        earlier, runs = [*self.sides.history, *self.sides.base], len(self.past)
        levels = np.vstack([self.past, self.head])
        added = cpu_models.offsets(levels, [run.cpu for run in (*earlier, *self.sides.head)], runs) * self.timed
        heads = forecast(levels - added, runs, self.subjects, self.scale, ask_peers=True)[runs:]
        if cpu_models.is_strange(self.sides.head, earlier):
            return cpu_models.on_strange_model(heads, self.timed)
        return heads

    def _young(self, estimate: Estimate) -> Estimate:
        return with_base_run(estimate, nan_arrays.mean(self.past[len(self.sides.history) :]) - estimate.reference)


def weigh(jobs: Jobs, known: Forecast, budget: Budget) -> Estimate:
    """Look at each benchmark twice: with the machine's speed taken out, and plainly, in case everything slowed."""
    size = np.maximum(nan_arrays.count(jobs.error), 1)
    shrink = np.sqrt(SHARED + (1 - SHARED) / size)
    safe_noise = np.where(size > 1, known.core, known.safe_noise)
    dispersion = nan_arrays.median(jobs.dispersion)
    machine = known.loading * nan_arrays.median(jobs.common)
    margin, bar, suspect_bar = _reaches(safe_noise * dispersion * shrink, known.tails, size, budget)
    # The next job will have its own dispersion, and so its own bar; the fewer benchmarks, the more that varies.
    varies = np.minimum(np.sqrt(budget.benchmark / budget.suite), 0.3) * (known.loading > 0)
    power_margin = FOUR_IN_FIVE * np.hypot(known.noise * shrink * dispersion, varies * bar)
    rise, fall = known.loading * known.common_rise, known.loading * known.common_fall
    noise, level = np.hypot(known.noise, rise), nan_arrays.median(jobs.level)

    # A faster machine is no ground for blaming a benchmark that took no longer than before, nor the reverse.
    bars = np.maximum(bar, -machine), np.maximum(suspect_bar, -machine), np.maximum(bar, machine)
    shift = nan_arrays.median(jobs.error)
    own = Estimate(level - shift, shift, margin, margin, *bars, power_margin, noise, machine)
    own = _with_jobs(with_base_run(own, known.latest), jobs.error)

    chances = [RANGE_TAIL, budget.suite * WHOLE_SUITE, budget.suite]
    t_margin, t_bar, t_suspect = (t * shrink for t in student_t.critical(chances, TAILS))
    wider = np.where(known.loading > 0, PLAIN, dispersion)
    margin, bar, suspect_bar = _reaches(safe_noise * wider * shrink, known.tails, size, budget)
    margin = np.hypot(margin, t_margin * rise)
    bars = (
        np.hypot(bar, t_bar * rise),
        np.hypot(suspect_bar, t_suspect * rise),
        np.hypot(bar, t_bar * fall),
    )
    shift, power_margin = nan_arrays.median(jobs.plain_error), np.hypot(power_margin, FOUR_IN_FIVE * shrink * rise)
    plain = Estimate(level - shift, shift, margin, margin, *bars, power_margin, noise, np.zeros_like(shift))
    plain = _with_jobs(with_base_run(plain, known.plain_latest), jobs.plain_error)

    worse = _alarm(plain) - _alarm(own)
    all_slower, all_faster = machine > t_suspect * rise, -machine > t_bar * fall
    return plain.where((worse > 0) | (all_slower & (worse == 0)) | all_faster, own)


def outlook(known: Forecast, jobs: int, budget: Budget) -> Estimate:
    """The estimate that this many ordinary jobs would give, if they met their forecast."""
    nothing = np.zeros((jobs, len(known.level)))
    ordinary = Jobs(nothing + known.level - known.plain_error, nothing, nothing, nothing, nothing + 1)
    return weigh(ordinary, without_base_run(known), budget)


def without_base_run(known: Forecast) -> Forecast:
    """Give the latest run no more say than the other recent ones."""
    return replace(known, latest=np.zeros_like(known.level), plain_latest=np.zeros_like(known.level))


def _reaches(error: Samples, tails: Samples, size: Positions, budget: Budget) -> tuple[Samples, Samples, Samples]:
    """The margin, the bar and the suspect bar."""
    margin = student_t.critical(RANGE_TAIL, TAILS) * error
    # Real tails fall off more slowly than the t distribution's, which tells in large suites and tight budgets.
    further = np.maximum(0.002 / budget.benchmark, 1) ** 0.07
    bar = student_t.critical(budget.benchmark, TAILS) * error * np.where(size > 1, SEVERAL_JOBS, ONE_JOB * tails)
    bar = np.maximum(bar * further, margin)
    suspect_bar = student_t.critical(suspicious(budget.benchmark), TAILS) * error * SUSPECT * tails * further
    return margin, bar, np.minimum(suspect_bar, bar)


def _alarm(estimate: Estimate) -> Positions:
    return (estimate.shift > estimate.bar).astype(np.intp) + (estimate.shift > estimate.suspect_bar)


def _with_jobs(estimate: Estimate, errors: Samples) -> Estimate:
    """Let no verdict rest on one job of several. From five jobs on, the odd one out is passed over."""
    if len(errors) == 1:
        return estimate
    ordered, last = np.sort(errors, axis=0), np.maximum(nan_arrays.count(errors) - 1, 0)
    middle = nan_arrays.median(errors)
    down, up = middle - nan_arrays.ranked(ordered, last // 4), nan_arrays.ranked(ordered, last - last // 4) - middle
    widened = replace(estimate, below=np.maximum(estimate.below, down), above=np.maximum(estimate.above, up))
    return _raised(widened, down, up)


def with_base_run(estimate: Estimate, latest: Samples) -> Estimate:
    """Blame nobody for a step that the base run, which is `latest` worse than the reference, has already taken.

    One run can't show whether it is a step or a spike. So go by the level nearer to head, with a range for both.
    """
    step = np.where(np.abs(latest) > estimate.below, latest, 0)
    moved = np.where(np.abs(estimate.shift - step) < np.abs(estimate.shift), step, 0)
    below, above = estimate.below + np.maximum(step, 0), estimate.above - np.minimum(step, 0)
    raised = _raised(replace(estimate, below=below, above=above), latest, -latest)
    return replace(
        raised,
        reference=raised.reference + moved,
        shift=raised.shift - moved,
        below=raised.below - moved,
        above=raised.above + moved,
        bar=raised.bar - moved,
        suspect_bar=raised.suspect_bar - moved,
        better_bar=raised.better_bar + moved,
    )


def _raised(estimate: Estimate, down: Samples, up: Samples) -> Estimate:
    """Most of each bar must be cleared even by a shift that is `down` lower, or for an improvement `up` higher."""

    def raised(bar: Samples, by: Samples) -> Samples:
        return np.maximum(bar, AGREEMENT * bar + by)

    return replace(
        estimate,
        bar=np.maximum(raised(estimate.bar, down), estimate.below),
        suspect_bar=raised(estimate.suspect_bar, down),
        better_bar=np.maximum(raised(estimate.better_bar, up), estimate.above),
    )
