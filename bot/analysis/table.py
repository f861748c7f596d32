"""Statistics down the columns of a table that has holes (NaN). numpy's own nan-functions are far slower."""

import numpy as np
from numpy.typing import NDArray

from bot.model import Samples

Mask = NDArray[np.bool_]


def count(table: Samples) -> NDArray[np.intp]:
    present: NDArray[np.intp] = (table == table).sum(axis=0)
    return present


def median(table: Samples) -> Samples:
    """NaN for an empty column."""
    if not len(table):
        return np.full(table.shape[1], np.nan)
    ordered, size, columns = np.sort(table, axis=0), count(table), np.arange(table.shape[1])
    middle: Samples = ordered[(size - 1) // 2, columns] / 2 + ordered[size // 2, columns] / 2
    return middle


def total(table: Samples) -> Samples:
    summed: Samples = np.where(table == table, table, 0).sum(axis=0)
    return summed


def mean(table: Samples) -> Samples:
    return total(table) / count(table)


def highest(table: Samples) -> Samples:
    top: Samples = np.fmax.reduce(table, axis=0, initial=np.nan)
    return top


def lowest(table: Samples) -> Samples:
    return -highest(-table)
