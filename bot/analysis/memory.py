"""The rows that a harness adds to a suite's own: memory, and the time to import a package."""

from bot.analysis.result import Row
from bot.model.memory import IMPORT_TIME, MEMORY

COUNTERS = ("B/op", "allocs/op")  # Go's own


def is_added(row: Row) -> bool:
    """Such a row is measured only once, and says nothing of whether the suite was measured.

    Unlike these, a suite's own benchmark of memory has a range.
    """
    exact = not row.difference or row.difference.low == row.difference.high
    return is_import(row) or (bool(row.trace) and row.metric in MEMORY and exact)


def is_import(row: Row) -> bool:
    return bool(row.trace) and row.metric == IMPORT_TIME


def is_memory(row: Row) -> bool:
    return row.metric in (*MEMORY, *COUNTERS)
