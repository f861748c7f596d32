"""Statistics of tables that have holes (NaN). numpy's own nan-functions are far slower.

Runs go down a table and benchmarks across. Unless a function says otherwise, it sums up each column.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bot.model import Samples

Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]

BATCH = 64  # few enough benchmarks that the work on them stays in the processor's cache
CELLS = 25_000  # the same, as cells of a table


def blocks(table: Samples) -> list[slice]:
    """The columns, in parts that stay in the processor's cache. That saves time, and a sixth of a push's memory."""
    width = max(CELLS // max(len(table), 1), BATCH)
    return [slice(start, start + width) for start in range(0, table.shape[1], width)]


def by_blocks(function: Callable[..., Sequence[Samples]], *tables: Samples) -> Sequence[Samples]:
    """For a function from tables to tables of the same shape, in which no column depends on another."""
    if len(parts := blocks(tables[0])) < 2:
        return function(*tables)
    results: list[Samples] = []
    for part in parts:
        found = function(*(np.ascontiguousarray(table[:, part]) for table in tables))
        results = results or [np.empty(tables[0].shape, each.dtype) for each in found]
        for result, each in zip(results, found, strict=True):
            result[:, part] = each
    return results


def present(table: Samples) -> Mask:
    """Which cells have a value. Mostly that is the same in all columns, and then one column stands for all."""
    mask: Mask = table == table
    return mask[:, :1] if (mask == mask[:, :1]).all() else mask


def count(table: Samples) -> Positions:
    counts: Positions = (table == table).sum(axis=0)
    return counts


def filled(table: Samples) -> Samples:
    """The table with zeros in its holes."""
    return np.where(table == table, table, 0)


def total(table: Samples) -> Samples:
    summed: Samples = filled(table).sum(axis=0)
    return summed


def running_total(table: Samples) -> Samples:
    """The table must have no holes. For a wide one, numpy's `cumsum` is slow, as it goes column by column."""
    if table.shape[1] < 8 * BATCH:
        return np.cumsum(table, axis=0)
    totals = table.copy()
    for above, row in pairwise(totals):
        row += above
    return totals


def mean(table: Samples) -> Samples:
    return total(table) / count(table)


def highest(table: Samples) -> Samples:
    top: Samples = np.fmax.reduce(table, axis=0, initial=np.nan)
    return top


def ranked(ordered: Samples, rank: Positions) -> Samples:
    """From each column, the value in the row that `rank` names."""
    width = ordered[0].size
    if ordered.ndim == 2 and not ordered.flags.c_contiguous:  # `take` would copy it all
        return ordered[rank, np.arange(width)]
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
    rows = packed_rows(table)
    return ranked(table, rows) if rows.strides[1] else table[rows[:, 0]], rows


def packed_rows(table: Samples) -> Positions:
    """The second result of `packed`. Where all columns move alike, it is a view of one that takes no memory."""
    holes = ~present(table)
    if not (holes[:-1] > holes[1:]).any():
        return np.broadcast_to(np.arange(len(table))[:, None], table.shape)
    return np.broadcast_to(np.argsort(holes, axis=0, kind="stable"), table.shape)


def batches(arrays: Sequence[Samples]) -> Iterator[tuple[list[int], Samples]]:
    """Arrays of equal length side by side, with their positions, so that numpy works on many at once."""
    by_size = defaultdict(list)
    for position, array in enumerate(arrays):
        by_size[len(array)].append(position)
    for positions in by_size.values():
        for start in range(0, len(positions), BATCH):
            batch = positions[start : start + BATCH]
            yield batch, np.array([arrays[position] for position in batch]).T
