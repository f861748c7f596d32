"""The textbook figures over two sides' pooled samples: medians, the bootstrap interval and Welch's test.

They are shown beside each verdict. They take every sample as independent, so no verdict rests on them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bot.analysis import student
from bot.model import Samples

# Resamples spread evenly over the possible ones, which makes them more precise than 5,000 random ones.
RESAMPLES = 2000
BATCH = 64  # benchmarks resampled at once: few enough to stay in the processor's cache


@dataclass(frozen=True)
class Figures:
    """One value a benchmark in each array, NaN where it can't be computed."""

    base_median: Samples
    head_median: Samples
    low: Samples  # the 95% interval of head's median less base's
    high: Samples
    t: Samples  # positive when base's mean is the larger
    df: Samples
    p: Samples


@dataclass(frozen=True, slots=True)
class Pool:
    """One side's samples of one benchmark."""

    values: Samples
    summary: tuple[float, int] | None = None  # standard deviation and count, where the tool kept no samples


def figures(base: Sequence[Pool], head: Sequence[Pool], signs: Samples) -> Figures:
    by_size = defaultdict(list)
    for position, (before, after) in enumerate(zip(base, head, strict=True)):
        by_size[len(before.values), len(after.values)].append(position)
    moments = np.empty((2, 4, len(base)))
    interval = np.full((2, len(base)), np.nan)
    for sizes, positions in by_size.items():
        for start in range(0, len(positions), BATCH):
            batch = positions[start : start + BATCH]
            tables = [np.sort([side[position].values for position in batch]) for side in (base, head)]
            moments[:, :, batch] = [_moments(table) for table in tables]
            if min(sizes) > 1:
                interval[:, batch] = _interval(*tables)
    for side, pools in enumerate((base, head)):
        for position, pool in enumerate(pools):
            if pool.summary:
                moments[side, 2:, position] = pool.summary
    t, df = _welch(moments[:, 1], moments[:, 2], moments[:, 3])
    return Figures(moments[0, 0], moments[1, 0], interval[0], interval[1], t, df, student.tail(-signs * t, df))


def _moments(ordered: Samples) -> list[Samples]:
    """Each row's median, mean, standard deviation and size."""
    rows, size = ordered.shape
    median = ordered[:, (size - 1) // 2] / 2 + ordered[:, size // 2] / 2
    centred = ordered - median[:, None]  # so that constant samples have a deviation of exactly zero
    deviation = centred.std(axis=1, ddof=1) if size > 1 else np.full(rows, np.nan)
    return [median, median + centred.mean(axis=1), deviation, np.full(rows, size)]


def _welch(mean: Samples, deviation: Samples, size: Samples) -> tuple[Samples, Samples]:
    variance = deviation**2 / size
    total = np.where(variance.sum(axis=0) > 0, variance.sum(axis=0), np.nan)
    return (mean[0] - mean[1]) / np.sqrt(total), 1 / ((variance / total) ** 2 / (size - 1)).sum(axis=0)


def _interval(base: Samples, head: Samples) -> Samples:
    differences = _resampled_medians(head, side=1)
    differences -= _resampled_medians(base, side=0)
    differences.sort()
    beyond = RESAMPLES // 40
    return differences[:, [beyond, -1 - beyond]].T


def _resampled_medians(ordered: Samples, side: int) -> Samples:
    lower, upper, choice = _middle_ranks(ordered.shape[1], side)
    return (ordered[:, lower] / 2 + ordered[:, upper] / 2).take(choice, axis=1)


@lru_cache(maxsize=64)
def _middle_ranks(size: int, side: int) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """The distinct pairs of ranks that resamples have in their middle, and which pair each resample has.

    Resampling picks rank floor(size * U) for `size` uniform values U. The k-th smallest of those follows
    Beta(k, size + 1 - k), so the middle can be drawn without drawing the rest, whatever the size.
    """
    steps = np.sqrt([[2, 7], [3, 13]])[side]  # multiples of unrelated irrational numbers fill a cube evenly
    first, second = (np.outer(steps, np.arange(RESAMPLES)) + 0.5) % 1
    k = (size + 1) // 2
    reach = min(0.5, 3 / np.sqrt(size))  # six standard deviations
    edges = np.linspace(0.5 - reach, 0.5 + reach, 1025)
    grid = (edges[1:] + edges[:-1]) / 2
    mass = np.append(0, np.cumsum(np.exp((k - 1) * np.log(2 * grid) + (size - k) * np.log(2 - 2 * grid))))
    lower = np.interp(first, mass / mass[-1], edges)
    upper = lower if size % 2 else 1 - (1 - lower) * second ** (1 / k)
    pairs, choice = np.unique((size * lower).astype(int) * size + (size * upper).astype(int), return_inverse=True)
    return pairs // size, pairs % size, choice
