"""How much an acceptance covers: the regression as it was reported. It ends if that clearly grows."""

import math
from typing import NamedTuple, Protocol, TypeAlias

from bot.analysis.estimate import JOB_ALLOWANCE
from bot.analysis.result import Row
from bot.model import Better

Bounds: TypeAlias = tuple[float, float, float]  # estimate, low and high


class Size(NamedTuple):
    """The size of a regression. Both figures are None if head has no result for the benchmark."""

    change: Bounds | None  # None if base was zero
    difference: Bounds | None


class HasSize(Protocol):
    @property
    def change(self) -> Bounds | None: ...
    @property
    def difference(self) -> Bounds | None: ...


def size_of(row: Row) -> Size:
    if row.difference or not row.head:
        return Size(row.change, row.difference)
    # A new benchmark that breaks a limit has no change. Use its level instead, so that later growth is noticed.
    level = row.head.median
    return Size(None, (level, level * (1 - JOB_ALLOWANCE), level * (1 + JOB_ALLOWANCE)))


def has_outgrown(now: HasSize, accepted: HasSize, better: Better, min_change: float) -> bool:
    if now.change and accepted.change:
        new, old, least = _logs(now.change), _logs(accepted.change), math.log1p(min_change)
    elif now.difference and accepted.difference:  # from zero, there is no ratio
        new, old, least = now.difference, accepted.difference, abs(accepted.difference[0]) * min_change
    else:  # an accepted slowdown doesn't cover a failure, and an accepted failure doesn't cover a slowdown
        return bool(now.change or now.difference) != bool(accepted.change or accepted.difference)
    growth = (new[0] - old[0]) * (1 if better == "lower" else -1)
    # Both figures are uncertain, so combine their margins as independent errors.
    return growth > max(least, math.hypot(new[2] - new[1], old[2] - old[1]) / 2)


def _logs(change: Bounds) -> Bounds:
    estimate, low, high = (math.log(max(1 + each, 1e-9)) for each in change)
    return estimate, low, high
