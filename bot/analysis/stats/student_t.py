"""Student's t distribution.

scipy.special has it too, but importing that takes longer than comparing a thousand benchmarks.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from bot.model import Samples

# Exp-sinh quadrature (Takahasi and Mori, 1974): points and weights for an integral from zero to infinity.
_STEPS = np.linspace(-3.5, 3.5, 85)
_POINTS = np.exp(np.pi / 2 * np.sinh(_STEPS))
_WEIGHTS = _POINTS * np.cosh(_STEPS)

NORMAL = 1000  # degrees of freedom from which more make no difference


def tail(t: ArrayLike, df: ArrayLike) -> Samples:
    """The chance of a value above `t`."""
    t, df = np.asarray(t, dtype=float), np.asarray(df, dtype=float)
    beyond = _area(np.minimum(np.abs(t), 1e100), df) / _area(np.zeros_like(t), df) / 2
    return np.where(t > 0, beyond, 1 - beyond)


def _area(start: Samples, df: Samples) -> Samples:
    """The area under the density from `start` on, up to a factor that depends on `df` alone."""
    width = (df + start**2) / ((df + 1) * (start + 1))  # over which the density falls by a good part
    x = start[..., None] + width[..., None] * _POINTS
    density = np.exp(-(df[..., None] + 1) / 2 * np.log1p(x**2 / df[..., None]))
    area: Samples = width * (density * _WEIGHTS).sum(axis=-1)
    return area


def critical(chance: ArrayLike, df: ArrayLike) -> Samples:
    """The value that is exceeded with the given chance, which is under a half. `df` is rounded down."""
    if isinstance(df, int) and 1 <= df <= NORMAL:  # a table of chances has few different ones
        distinct = np.unique(np.asarray(chance))
        return np.array([_critical(each, df) for each in distinct.tolist()])[np.searchsorted(distinct, chance)]
    whole = np.clip(np.nan_to_num(np.asarray(df) + 1e-6, nan=1), 1, NORMAL).astype(int)
    return np.asarray(_each_critical(chance, whole), dtype=float)


@lru_cache(maxsize=10_000)
def _critical(chance: float, df: int) -> float:
    low, high = -7.0, 60.0  # logarithms
    for _ in range(8):
        grid = np.linspace(low, high, 17)
        above = int(np.clip((tail(np.exp(grid), df) > chance).sum(), 1, 16))
        low, high = grid[above - 1], grid[above]
    return float(np.exp(high))


_each_critical = np.frompyfunc(_critical, 2, 1)


def critical_at_any_time(chance: float, df: Samples, size: Samples) -> Samples:
    """Like `critical`, but `chance` is that of ever exceeding it, however often a growing sample is tested.

    It is where the Bayes factor for an effect of about one standard deviation reaches 1 / (2 * chance). That factor
    is a martingale while there is no effect, so Ville's inequality bounds the chance (Lai, 1976).
    """
    needed = (np.sqrt(size + 1) / (2 * chance)) ** (2 / (df + 1))
    bound = np.sqrt(df * (needed - 1) / np.maximum(1 - needed / (size + 1), 0))
    # No value is enough in the first few rounds, so each of those gets a small part of the chance for a plain test.
    return np.where(np.isfinite(bound), bound, critical(chance / 50, df))
