"""The band around a benchmark's level that its noise explains."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bot.model import Samples

_DEVIATIONS = 2
_WINDOW = 9


def bands_of(
    runs: np.typing.NDArray[np.intp], values: Samples, noise: float, steps: Collection[int]
) -> list[tuple[int, int, float, float]]:
    """The first and last run of each level, and the band's edges there."""
    known = {0, len(runs), *np.searchsorted(runs, list(steps)).tolist()}
    cuts = known | {start + move for start, end in pairwise(sorted(known)) for move in _moves(values[start:end], noise)}
    bands = []
    for start, end in pairwise(sorted(cuts)):
        level = float(np.sort(values[start:end])[(end - start) // 2])
        reach = _DEVIATIONS * noise * abs(level)
        lower, upper = np.nan_to_num([level - reach, level + reach]).tolist()
        bands.append((int(runs[start]), int(runs[end - 1]), lower, upper))
    return bands


def _moves(values: Samples, noise: float) -> list[int]:
    """Where the running median leaves the band. Improvements raise no alert, but the band must follow them too."""
    if len(values) <= _WINDOW:
        return []
    medians = np.sort(sliding_window_view(values, _WINDOW))[:, _WINDOW // 2].tolist()
    moves: list[int] = []
    level, settled = medians[0], 0
    for index, median in enumerate(medians):
        if index >= settled and abs(median - level) > _DEVIATIONS * noise * abs(level):
            moves.append(index + _WINDOW // 2)
            settled = min(index + _WINDOW // 2, len(medians) - 1)  # the first window wholly after the move
            level = medians[settled]
    return moves
