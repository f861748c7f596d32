"""A small chart of one benchmark along a branch. It is 300 wide."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bot.analysis import Row
from bot.model import Samples

LATEST = 200  # runs drawn; more would be closer than a pixel
_LEFT, _RIGHT = 4, 296
_TOP, _BOTTOM = 18, 82


@dataclass(frozen=True, slots=True)
class HistoryChart:
    """Paths count runs across and pixels down; `transform` stretches them to the chart's width."""

    line: str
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


def of_row(row: Row) -> HistoryChart | None:
    """The earlier runs, then base. The last place on the axis is left for head's mark."""
    if row.history is None or not len(row.history):
        return None
    values = np.append(row.history[-LATEST:], [row.base.median if row.base else np.nan, np.nan])
    return history(values, also=[row.head.median] if row.head else [])


def history(values: Samples, *, also: Collection[float] = ()) -> HistoryChart | None:
    """`values` has NaN for a run without this benchmark. The chart makes room for `also`."""
    runs = np.flatnonzero(np.isfinite(values))
    if not len(runs):
        return None
    present = values[runs]
    extent = [float(present.min()), float(present.max()), *also]
    low, high = min(extent), max(extent)
    return HistoryChart(_line(runs.tolist(), _heights(present, low, high).tolist()), low, high, len(values))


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
