"""The textbook figures over two sides' pooled samples: medians, the bootstrap interval and Welch's test.

They are shown beside each verdict. They take every sample as independent, so no verdict rests on them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bot.analysis.stats import nan_arrays, student_t
from bot.model import Benchmark, Samples

# Resamples spread evenly over the possible ones, which makes them more precise than 5,000 random ones.
RESAMPLES = 2000


@dataclass(frozen=True)
class Pool:
    """One side's samples. One value a benchmark in each array."""

    samples: Sequence[Samples]
    median: Samples
    mean: Samples
    deviation: Samples  # NaN for a single value
    scatter: Samples  # the deviation estimated from the quartiles, which a cold first sample can't inflate
    size: Samples
    extremes: Samples  # two rows: lowest and highest
    tenths: Samples  # likewise, without a tenth of the samples at each end
    summarised: nan_arrays.Mask  # the tool kept no samples, and reported the deviation itself


def pool(benchmarks: Sequence[Sequence[Benchmark]]) -> Pool:
    """Each entry is one benchmark, as each run of the side measured it."""
    samples = [runs[0].samples if len(runs) == 1 else np.concatenate([b.samples for b in runs]) for runs in benchmarks]
    figures = np.empty((9, len(samples)))
    for positions, batch in nan_arrays.batches(samples):
        figures[:, positions] = _describe(np.sort(batch, axis=0))
    median, mean, deviation, scatter, size = figures[:5]
    summarised = np.zeros(len(samples), dtype=bool)
    for position, (only, *others) in enumerate(benchmarks):
        if only.spread is not None and not others and len(only.samples) == 1:
            deviation[position] = scatter[position] = only.spread
            size[position], summarised[position] = only.count or 1, True
    return Pool(samples, median, mean, deviation, scatter, size, figures[5:7], figures[7:], summarised)


def _describe(ordered: Samples) -> list[Samples]:
    size, width = ordered.shape
    median = ordered[(size - 1) // 2] / 2 + ordered[size // 2] / 2
    centred = ordered - median  # so that constant samples have a deviation of exactly zero
    deviation = centred.std(axis=0, ddof=1) if size > 1 else np.full(width, np.nan)
    quarter = (size + 1) // 4
    scatter = (ordered[-1 - quarter] - ordered[quarter]) / 1.35 if size > 3 else nan_arrays.filled(deviation)
    tenth = max(size // 10, 1) if size > 3 else 0
    ends = ordered[[0, -1, tenth, -1 - tenth]]
    return [median, median + centred.mean(axis=0), deviation, scatter, np.full(width, size), *ends]


def welch(base: Pool, head: Pool, signs: Samples) -> Samples:
    """Three rows: t, which is positive when base's mean is the larger, its degrees of freedom, and p."""
    before, after = base.deviation**2 / base.size, head.deviation**2 / head.size
    total = before + after
    t = (base.mean - head.mean) / np.sqrt(total)
    df = 1 / ((before / total) ** 2 / (base.size - 1) + (after / total) ** 2 / (head.size - 1))
    p = np.full_like(t, np.nan)
    if (known := np.isfinite(t) & (df > 0)).any():
        p[known] = student_t.tail(-(signs * t)[known], df[known])
    return np.array([t, df, p])


def median_difference(base: Pool, head: Pool) -> Samples:
    """Three rows: head's median minus base's, and the ends of its 95% bootstrap interval."""
    interval = np.full((2, len(base.samples)), np.nan)
    several = [j for j, pair in enumerate(zip(base.samples, head.samples, strict=True)) if min(map(len, pair)) > 1]
    for group, before in nan_arrays.batches([base.samples[j] for j in several]):
        positions = np.take(several, group)
        for members, after in nan_arrays.batches([head.samples[j] for j in positions]):
            interval[:, positions[members]] = _interval(np.sort(before.T[members]), np.sort(after.T))
    return np.vstack([head.median - base.median, interval])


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
