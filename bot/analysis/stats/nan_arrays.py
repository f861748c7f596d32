"""Statistics of tables that have holes (NaN). numpy's own nan-functions are far slower.

Runs go down a table and benchmarks across. Unless a function says otherwise, it sums up each column.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bot.model import Samples

Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]

BATCH = 64  # few enough benchmarks that the work on them stays in the processor's cache


def count(table: Samples) -> Positions:
    present: Positions = (table == table).sum(axis=0)
    return present


def filled(table: Samples) -> Samples:
    """The table with zeros in its holes."""
    return np.where(table == table, table, 0)


def total(table: Samples) -> Samples:
    summed: Samples = filled(table).sum(axis=0)
    return summed


def mean(table: Samples) -> Samples:
    return total(table) / count(table)


def highest(table: Samples) -> Samples:
    top: Samples = np.fmax.reduce(table, axis=0, initial=np.nan)
    return top


def clip(table: Samples, limit: Samples | float) -> Samples:
    clipped: Samples = np.minimum(np.maximum(table, -limit), limit)
    return clipped


def ranked(ordered: Samples, rank: Positions) -> Samples:
    """From each column, the value in the row that `rank` names."""
    width = ordered[0].size
    chosen: Samples = ordered.take(rank * width + np.arange(width).reshape(ordered.shape[1:]))
    return chosen


def quantile(table: Samples, share: float) -> Samples:
    """NaN for an empty column."""
    if not len(table):
        return np.full(table.shape[1:], np.nan)
    if len(table) == 1:
        return np.array(table[0])
    ordered, last = np.sort(table, axis=0), np.maximum(count(table) - 1, 0)
    rank = (last * share).astype(np.intp)
    below, above = ranked(ordered, rank), ranked(ordered, np.minimum(rank + 1, last))
    between: Samples = below + (above - below) * (last * share - rank)
    return between


def median(table: Samples) -> Samples:
    return quantile(table, 0.5)


def latest(table: Samples) -> Samples:
    return ranked(table, len(table) - 1 - (table == table)[::-1].argmax(axis=0))


def packed(table: Samples) -> tuple[Samples, Positions]:
    """Each column with its holes moved to the end, and the row that each cell came from."""
    rows = np.argsort(table != table, axis=0, kind="stable")
    return ranked(table, rows), rows


def median_of_others(table: Samples) -> Samples:
    """For each cell, the median of the rest of its row, so that a benchmark is never compared with itself."""
    ordered, size = np.sort(table, axis=1).T, count(table.T)
    last = np.maximum(size - 1, 0)
    low, middle, high = ranked(ordered, np.clip(size // 2 + [[-1], [0], [1]], 0, last))[..., None]
    even = np.where(table > low, low, middle)
    odd = (np.where(table < middle, middle, low) + np.where(table > middle, middle, high)) / 2
    medians: Samples = np.where(size[:, None] % 2, odd, even)
    return medians


def batches(arrays: Sequence[Samples]) -> Iterator[tuple[list[int], Samples]]:
    """Arrays of equal length side by side, with their positions, so that numpy works on many at once."""
    by_size = defaultdict(list)
    for position, array in enumerate(arrays):
        by_size[len(array)].append(position)
    for positions in by_size.values():
        for start in range(0, len(positions), BATCH):
            batch = positions[start : start + BATCH]
            yield batch, np.array([arrays[position] for position in batch]).T
