"""Student's t distribution."""

from numpy.typing import ArrayLike
from scipy import special

from bot.model import Samples


def tail(t: ArrayLike, df: ArrayLike) -> Samples:
    """The chance of a value above `t`."""
    return special.stdtr(df, -1 * t)  # type: ignore


def critical(chance: ArrayLike, df: ArrayLike) -> Samples:
    """The value that is exceeded with the given chance."""
    return -special.stdtrit(df, chance)  # type: ignore
