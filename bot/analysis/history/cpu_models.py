"""Hosted runners mix several CPU models, which makes a history jump between levels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bot.analysis.estimate import JOB_ALLOWANCE, PROCESS_ALLOWANCE
from bot.analysis.history.forecast import Forecast
from bot.analysis.stats import nan_arrays
from bot.model import Run, Samples

FEWEST_RUNS = 3  # on one model, to learn how it differs


def offsets(levels: Samples, cpus: Sequence[str | None], learned: int) -> Samples:
    """What each run's CPU model adds to each benchmark, beside the commonest model of the first `learned` runs."""
    added = np.zeros_like(levels)
    models = _familiar(cpus[:learned])
    if len(models) < 2 or not set(cpus[learned:]) <= set(models):  # on an unknown model, the jumps are noise
        return added
    usual = np.flatnonzero([cpu == models[0] for cpu in cpus[:learned]])
    for model in models[1:]:
        on_model = np.array([cpu == model for cpu in cpus])
        rows = np.flatnonzero(on_model[:learned])
        neighbours = usual[np.abs(rows[:, None] - usual).argmin(axis=1)]  # which ran nearly the same code
        added[on_model] = nan_arrays.filled(nan_arrays.median(levels[rows] - levels[neighbours]))
    return added


def is_strange(head: Sequence[Run], past: Sequence[Run]) -> bool:
    """Whether every head job ran on a model that the history knows too little about."""
    models = _familiar([run.cpu for run in past])
    return bool(models) and all(run.cpu and run.cpu not in models for run in head)


def on_strange_model(known: Forecast, timed: nan_arrays.Mask) -> Forecast:
    """Fall back on the allowances. Where no common speed is taken out, each benchmark has to carry the larger one."""
    own = np.where(known.loading > 0, PROCESS_ALLOWANCE, JOB_ALLOWANCE * timed)
    return replace(
        known,
        safe_noise=np.hypot(known.safe_noise, own),
        core=np.hypot(known.core, own),
        common_rise=np.maximum(known.common_rise, JOB_ALLOWANCE),
        common_fall=np.maximum(known.common_fall, JOB_ALLOWANCE),
    )


def differ(base: Sequence[Run], head: Sequence[Run]) -> bool:
    before, after = models_of(base), models_of(head)
    return bool(before and after) and before != after


def models_of(runs: Sequence[Run]) -> list[str]:
    return sorted({run.cpu for run in runs if run.cpu})


def _familiar(cpus: Sequence[str | None]) -> list[str]:
    """The commonest first."""
    return [cpu for cpu, runs in Counter(cpus).most_common() if cpu and runs >= FEWEST_RUNS]
