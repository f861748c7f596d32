"""Predicts every run from the runs before it. How far off that has been is the noise that a new run is judged by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bot.analysis.estimate import COUNT_ALLOWANCE, JOB_ALLOWANCE, fading
from bot.analysis.history import correlated
from bot.analysis.history.machine_speed import MachineSpeed, machine_speed
from bot.analysis.history.weights import Past
from bot.analysis.stats import nan_arrays, student_t
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Positions
from bot.analysis.subjects import Subject
from bot.model import Samples

RECENT = 8  # runs that a level is taken from
STEP = 4  # typical sizes; a larger error that lasts was a change of code
FREAK = 30  # typical sizes; a larger error that doesn't last was a change that got reverted
LEAST_NOISE = 0.01  # even the quietest timing has the odd bad run
TAILS = 10  # degrees of freedom of the t distribution that errors are taken to follow, until their record is heard
EXTREME = 0.15  # the share of runs whose worst benchmark shows how heavy the tails really are
CORE = 3  # typical sizes; a larger error is a spike
BLOCK = 256  # benchmarks at a time, where the work takes RECENT times the memory


@dataclass(frozen=True)
class Forecast:
    """One value for each run and benchmark."""

    level: Samples
    runs: Samples  # earlier ones that have the benchmark
    plain_error: Samples  # how much worse the run is than the recent ones
    error: Samples  # the same, less what the other benchmarks put down to the machine
    latest: Samples  # how much worse the run before it is than the recent ones
    plain_latest: Samples  # the same with the machine left in
    slowness: Samples  # see MachineSpeed
    loading: Samples
    common: Samples  # how much slower the machine seems than in the recent runs
    common_rise: Samples  # the standard deviation of `common`, judging by its rises
    common_fall: Samples
    noise: Samples  # the standard deviation of `error`
    safe_noise: Samples  # the same, but never less than is prudent
    core: Samples  # the same without the spikes, which seldom hit two jobs
    dispersion: Samples  # how much noisier than usual the run's other benchmarks show it to be
    tails: Samples  # how much further out the suite's worst errors have been than the t distribution has them

    def _each(self, change: Callable[[Samples], Samples]) -> "Forecast":
        return Forecast(**{name: change(values) for name, values in vars(self).items()})

    def __getitem__(self, rows: int | slice) -> "Forecast":
        return self._each(lambda values: values[rows])

    def ranked(self, rows: Positions) -> "Forecast":
        """For each benchmark, the rows that its column of `rows` names."""
        return self._each(lambda values: nan_arrays.ranked(values, rows))

    def merged(self) -> "Forecast":
        """One row for several candidates, which know the same but may each lack some benchmarks."""
        return self[0] if len(self.level) == 1 else self._each(nan_arrays.mean)


def forecast(
    levels: Samples, learned: int, subjects: Sequence[Subject], scale: Scale, *, ask_peers: bool = False
) -> Forecast:
    """The first `learned` rows of `levels` are consecutive runs. Each further row is a candidate for the next one.

    No row depends on a later one, except that with `ask_peers` the consecutive runs all inform each other.
    """
    timed = np.array([subject.timed for subject in subjects]) & scale.logarithmic
    exact = np.array([subject.exact for subject in subjects])
    gates = np.array([subject.gates for subject in subjects])

    past = Past(np.minimum(np.arange(len(levels)), learned))
    machine, runs = machine_speed(levels, past, timed), past.count(levels)
    blocks = (slice(start, start + BLOCK) for start in range(0, len(subjects), BLOCK))
    parts = [_against_recent(levels[:, block], runs[:, block], machine[block], past) for block in blocks]
    error, latest, next_error, common, plain_move = np.concatenate(parts, axis=2)
    plain_error = error + machine.loading * common
    if ask_peers and timed.sum() > 1:
        error = error - correlated.explained(np.where(timed, error, np.nan), past.typical(error), learned) * timed

    # Whether an error lasted shows only in the run after it, so the latest run is not learned from yet.
    settled, usual = past.without_latest(), past.typical(error)
    by_chance = _without_steps(error, latest, next_error, usual)
    noise = _noise(by_chance, usual, settled)
    young = np.where(exact, COUNT_ALLOWANCE, JOB_ALLOWANCE) * fading(runs)
    doubt = 1 + (6.5 / np.maximum(runs, 1)) ** 2  # a few runs easily look quieter than they are
    least = np.where(exact, LEAST_NOISE / 10, LEAST_NOISE)
    safe_noise = np.sqrt((doubt * noise) ** 2 + young**2 + least**2)
    calm = _noise(nan_arrays.clip(by_chance, CORE * usual), usual, settled)
    core = np.sqrt((doubt * calm) ** 2 + young**2 + 2 * least**2)  # slight drifts last, so more jobs don't remove them
    moving = timed & (noise > 0)
    dispersion = _dispersion(np.where(moving, error / safe_noise, np.nan))
    dispersion = np.hypot(dispersion, 0.25 * np.fmax(machine.loading * common, 0) / safe_noise)
    on_record = gates & ~exact & (runs >= RECENT - 1)  # before that, the safe_noise would make any error look small
    tails = _tails(np.where(on_record, by_chance / (safe_noise * dispersion), np.nan), settled)
    rise, fall = _common_noise(np.where(moving, common, np.nan), settled)
    return Forecast(
        level=levels,
        runs=runs.astype(float),
        plain_error=plain_error,
        error=error,
        latest=latest,
        plain_latest=plain_error - plain_move,
        slowness=machine.slowness,
        loading=machine.loading,
        common=common,
        common_rise=np.broadcast_to(rise, levels.shape),
        common_fall=np.broadcast_to(fall, levels.shape),
        noise=noise,
        safe_noise=safe_noise,
        core=core,
        dispersion=dispersion,
        tails=np.broadcast_to(tails, levels.shape),
    )


def _against_recent(levels: Samples, runs: Positions, machine: MachineSpeed, past: Past) -> Samples:
    """Five tables: `error`, `latest`, the next run against the latest, `common`, and this run against the latest."""
    width = levels.shape[1]
    present, rows = nan_arrays.packed(levels)
    padding = np.full((RECENT, width), np.nan)
    lags = np.arange(RECENT)[:, None, None]
    recent = (runs + RECENT - 1 - lags) * width + np.arange(width)  # cells, the latest run first
    slower = machine.slowness - np.vstack([padding, nan_arrays.ranked(machine.slowness, rows)]).take(recent)
    moves = levels - np.vstack([padding, present]).take(recent)
    errors = moves - machine.loading * slower

    error, of_last_three = nan_arrays.median(errors), nan_arrays.median(errors[:3])
    usual = past.typical(error)
    latest_agrees = np.abs(errors[0] - of_last_three) < np.abs(errors[0] - error)
    error = np.where(latest_agrees & (np.abs(of_last_three - error) > 2 * usual), of_last_three, error)
    # Lean towards the later runs, and those on a machine of like speed, but not across a step.
    likeness = 0.85**lags / (np.abs(slower) + usual) / (1 + ((errors - error) / usual / 8) ** 4)
    error += nan_arrays.total(likeness * nan_arrays.clip(errors - error, 3 * usual)) / nan_arrays.total(likeness)
    next_error = np.vstack([errors[1, 1:], padding[:1]])
    return np.array([error, error - errors[0], next_error, nan_arrays.median(slower), moves[0]])


def _without_steps(error: Samples, latest: Samples, next_error: Samples, usual: Samples) -> Samples:
    size = np.minimum(np.abs(error), np.abs(error - latest))  # small again as soon as a step is one run old
    is_step = (size > STEP * usual) & (next_error * np.sign(error) > size / 2)
    return np.where(is_step, np.nan, np.sign(error) * size)


def _noise(errors: Samples, usual: Samples, past: Past) -> Samples:
    sizes = np.where(np.abs(errors) > FREAK * usual, np.nan, np.abs(errors))
    return 1.2 * np.sqrt(past.mean(sizes**2, 0, 1e-9))  # each error was the smaller of two


def _dispersion(scores: Samples) -> Samples:
    usual = 0.65  # the mean size of a score
    # A large score is likelier a real change, which must not hide the others.
    sizes = np.where(np.abs(scores) > 3, 1, np.minimum(np.abs(scores), 2.5) / usual)
    others, guessed = nan_arrays.count(sizes.T)[:, None] - 1, 4
    mean = (nan_arrays.total(sizes.T)[:, None] - sizes + guessed) / (others + guessed)
    return np.where(sizes == sizes, np.maximum(mean, 0.6), 1)


def _tails(scores: Samples, past: Past) -> Samples:
    expected = student_t.critical(EXTREME / np.maximum(nan_arrays.count(scores.T), 1), TAILS)
    worst = (nan_arrays.highest(scores.T) / expected)[:, None]
    runs = past.count(worst)
    # A high power, because only the worst runs raise false alarms; capped, because some of those were real changes.
    cap = np.maximum(3 * past.typical(np.maximum(worst, 0)), 2)
    record = past.mean(np.clip(worst, 0, cap) ** 4, 0.5, 1) ** (1 / 4)
    return np.maximum(record, record ** (runs / (runs + 10)))  # a short record can't lower the bar by much


def _common_noise(common: Samples, past: Past) -> tuple[Samples, Samples]:
    suite = nan_arrays.median(common.T)[:, None]
    squares = nan_arrays.clip(suite, 6 * past.typical(suite)) ** 2
    overall = past.mean(squares, 0, 1e-9)
    rise, fall = (past.mean(np.where(side * suite > 0, squares, np.nan), overall, 3) for side in (1, -1))
    return np.sqrt(rise), np.sqrt(fall)
