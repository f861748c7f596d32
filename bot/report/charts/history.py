"""One benchmark along the default branch, with the band that its noise explains. The chart is 300 wide."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bot.analysis import Row
from bot.model import Samples

LATEST = 200  # runs drawn; more would be closer than a pixel
_LEFT, _RIGHT = 4, 296
_TOP, _BOTTOM = 18, 82
_DEVIATIONS = 2
_WINDOW = 9


@dataclass(frozen=True, slots=True)
class History:
    """Paths count runs across and pixels down; `transform` stretches them to the chart's width."""

    line: str
    band: str
    low: float
    high: float
    runs: int  # the places along the axis

    @property
    def transform(self) -> str:
        return f"matrix({(_RIGHT - _LEFT) / max(self.runs - 1, 1):.4g} 0 0 1 {self.x(0)} 0)"

    def x(self, run: int) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * (run / (self.runs - 1) if self.runs > 1 else 0.5))

    def y(self, value: float) -> int:
        return int(_heights(np.array([value]), self.low, self.high)[0])


def of_row(row: Row) -> History | None:
    """The earlier runs, then base. The last place on the axis is left for head's mark."""
    if row.history is None or not len(row.history):
        return None
    values = np.append(row.history[-LATEST:], [row.base.median if row.base else np.nan, np.nan])
    return history(values, None, also=[row.head.median] if row.head else [])


def history(
    values: Samples, noise: float | None, *, steps: Collection[int] = (), also: Collection[float] = ()
) -> History | None:
    """`values` has NaN for a run without this benchmark; `steps` are the runs at which it is known to have moved."""
    runs = np.flatnonzero(np.isfinite(values))
    if not len(runs):
        return None
    present = values[runs]
    bands = bands_of(runs, present, noise, steps) if noise else []
    extent = [float(present.min()), float(present.max()), *also, *(edge for band in bands for edge in band[2:])]
    low, high = min(extent), max(extent)
    edges = _heights(np.array([band[2:] for band in bands]), low, high).tolist()
    band = "".join(
        f"M{max(first - 0.5, 0):g} {lower}H{min(last + 0.5, len(values) - 1):g}V{upper}H{max(first - 0.5, 0):g}z"
        for (first, last, _, _), (lower, upper) in zip(bands, edges, strict=True)
    )
    return History(_line(runs.tolist(), _heights(present, low, high).tolist()), band, low, high, len(values))


def _heights(values: Samples, low: float, high: float) -> np.typing.NDArray[np.int64]:
    span = high / 2 - low / 2  # halved, as the distance between two finite numbers can be infinite
    shares = (values / 2 - low / 2) / span if span else np.full(values.shape, 0.5)
    return np.rint(_BOTTOM - shares * (_BOTTOM - _TOP)).astype(np.int64)


def _line(runs: list[int], heights: list[int]) -> str:
    """Broken where runs are missing. Each piece starts with a dot, so that a lone run shows."""
    moves = [
        f" 1 {height - previous}" if run == before + 1 else f"M{run} {height}l0 0"
        for (before, previous), (run, height) in pairwise([(-2, 0), *zip(runs, heights, strict=True)])
    ]
    return "".join(moves).replace(" -", "-")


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
