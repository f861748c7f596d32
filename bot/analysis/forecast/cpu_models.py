"""Hosted runners mix several CPU models, and each benchmark has its own ratio between any two of them.

The ratios are learned wherever two consecutive runs had different models, since those ran nearly the same code.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from bot.analysis.benchmark_rules import Subject
from bot.analysis.stats import nan_arrays
from bot.analysis.stats.nan_arrays import Mask
from bot.model import Run, Samples
from bot.model.history import one_spelling

FIRST_RUNS = 3  # on a new model; they set its offset, and are not judged
SWITCHES = 8  # a model's offset is the median over this many of the latest switches to or from it


@dataclass(frozen=True)
class OnOneModel:
    """One value for each run and benchmark."""

    levels: Samples  # as if all had run on the first model; NaN for the FIRST_RUNS on each further one
    # In a run that follows a switch: how much lower and higher its level is by the latest two switches alone.
    below: Samples
    above: Samples


class _Model:
    """One value a benchmark in each array."""

    def __init__(self, benchmarks: int) -> None:
        self.offset = np.full(benchmarks, np.nan)  # what the model adds; NaN until the benchmark has run on it
        self.observed: deque[Samples] = deque(maxlen=SWITCHES)
        self.to_wait = np.full(benchmarks, FIRST_RUNS, float)
        self.runs = 0

    def observe(self, offset: Samples) -> None:
        self.observed.append(offset)
        median = nan_arrays.median(np.array(self.observed))
        self.offset = np.where(median == median, median, self.offset)

    def disagreement(self, sign: int) -> Samples:
        """How far the latest two observations, which are one visit's, lie above the offset, or for -1 below it."""
        latest = np.array([self.offset, *list(self.observed)[-2:]])
        return nan_arrays.filled(nan_arrays.highest(sign * (latest - self.offset)))


def on_one_model(
    levels: Samples, cpus: Sequence[str | None], subjects: Sequence[Subject], learned: int | None
) -> OnOneModel:
    """Take each run's CPU model out of `levels`, which are on their Scale. No row depends on a later one.

    Only the first `learned` runs are learned from. Runs that record no model count as a model of their own.
    """
    if len(set(cpus)) < 2:
        return OnOneModel(levels, *np.broadcast_to(0.0, (2, *levels.shape)))
    corrected, offset_errors = levels.copy(), np.zeros((2, *levels.shape))
    models = {cpu: _Model(len(subjects)) for cpu in set(cpus)}
    before = models[cpus[0]]
    departure = latest = before.offset  # each benchmark's last level in the visit before, and in any visit
    for cpu, rows in _visits(cpus, len(cpus) if learned is None else learned):
        model, visit = models[cpu], levels[rows]
        first = nan_arrays.packed(visit)[0][:FIRST_RUNS]
        learns = learned is None or rows.start < learned
        is_new = np.isnan(model.offset) & np.isfinite(first[0]) & learns
        if is_new.any():  # the whole jump is attributed to the model; a benchmark's first model adds nothing
            model.offset = np.where(is_new, nan_arrays.filled(nan_arrays.median(first) - latest), model.offset)
            model.to_wait[is_new & np.isnan(latest)] = 0
        moved = visit - model.offset
        seen = nan_arrays.running_total((visit == visit).astype(float))
        corrected[rows] = np.where((seen - 1) * learns >= model.to_wait, moved, np.nan)
        # The more common of the two models is the reference, and the rarer one is measured against it.
        rarer, sign = (model, 1) if model.runs <= before.runs else (before, -1)
        if model is not before:
            offset_errors[:, rows.start] = rarer.disagreement(sign), rarer.disagreement(-sign)
        if learns:
            rarer.observe(rarer.offset + sign * np.where(is_new, 0, first[0] - model.offset - departure))
            before, departure = model, nan_arrays.latest(moved)
            latest = np.where(departure == departure, departure, latest)
            model.to_wait -= seen[-1]
            model.runs += len(visit)
    same_on_all = ~depend_on_model(subjects)
    corrected[:, same_on_all], offset_errors[..., same_on_all] = levels[:, same_on_all], 0
    return OnOneModel(corrected, *offset_errors)


def depend_on_model(subjects: Sequence[Subject]) -> Mask:
    return np.array([subject.timed or subject.counts_cpu_events for subject in subjects])


def _visits(cpus: Sequence[str | None], learned: int) -> Iterator[tuple[str | None, slice]]:
    """The stretches of consecutive runs on one model. None reaches across the end of the first `learned` runs."""
    for (cpu, _), group in groupby(range(len(cpus)), key=lambda run: (cpus[run], run < learned)):
        runs = list(group)
        yield cpu, slice(runs[0], runs[-1] + 1)


def differ(base: Sequence[Run], head: Sequence[Run]) -> bool:
    cpus = one_spelling(run.cpu for run in (*base, *head))
    before, after = set(cpus[: len(base)]) - {None}, set(cpus[len(base) :]) - {None}
    return bool(before and after) and before != after


def models_of(runs: Sequence[Run]) -> list[str]:
    return sorted(filter(None, set(one_spelling(run.cpu for run in runs))))
