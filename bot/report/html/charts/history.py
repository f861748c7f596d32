"""One benchmark's runs along a branch: large on its own page, and small in a report's row or a list."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bot.analysis import Row
from bot.analysis.worsening import is_speed
from bot.model import Samples
from bot.model.timeline import Track
from bot.report.html.charts.axis import HUGE, QUIET, Axis

COLOURS = 4  # for CPU models; rarer ones share a fifth
LATEST = 200  # runs in a small chart; more would be closer than a pixel
_SMALL, _LARGE = 64, 1000  # steps of height. Small charts have few, since a page can hold thousands of them.
_LIMIT_REACH = 0.5  # of the level; a limit that is further off would flatten the line
_DATES = 7
_DEVIATIONS = 2
_WINDOW = 9


@dataclass(frozen=True, slots=True)
class ModelLine:
    """The runs on one CPU model. A line through runs on different models would only zigzag."""

    model: str
    points: list[list[int]]  # the run, its height, and how many breaks the line has had

    @property
    def line(self) -> str:
        """Broken at gaps, and where runs lack the benchmark. Each piece starts with a dot, so that a lone run shows."""
        moves = [
            f" {run - before} {height - previous}" if absent == earlier else f"M{run} {height}l0 0"
            for (before, previous, earlier), (run, height, absent) in pairwise([[0, 0, -1], *self.points])
        ]
        return "".join(moves).replace(" -", "-")

    @property
    def dots(self) -> str:
        return "".join(f"M{run} {height}h0" for run, height, _ in self.points)


@dataclass(frozen=True, slots=True)
class HistoryChart:
    """Paths lie in `box`, and count runs across. Other places are percentages, so one drawing fits every screen."""

    axis: Axis
    count: int  # of places along it, one for each run of the suite
    height: int
    traces: list[ModelLine]
    band: str = ""
    whiskers: str = ""
    limits: Sequence[float] = ()  # those that fit
    dates: Sequence[tuple[float, str]] = ()

    @property
    def box(self) -> str:
        return f"-.5 0 {self.count} {self.height}"

    def x(self, run: float) -> float:
        return _x(run, self.count)

    def y(self, value: float) -> float:
        """From the top."""
        return round(100 - 100 * self.axis.at(value), 2)

    def ticks(self, unit: str) -> list[tuple[str, float]]:
        return [(label, round(100 - 100 * place, 2)) for label, place in self.axis.ticks(unit, gap=1 / 8)]


def of_row(row: Row) -> HistoryChart | None:
    """The earlier runs, then base. The last place is left for head's mark."""
    if row.history is None or not len(row.history):
        return None
    values = np.append(row.history[-LATEST:], [row.base.median if row.base else np.nan, np.nan])
    return small(values, also=[row.head.median] if row.head else [])


def small(values: Samples, *, also: Collection[float] = (), gaps: Sequence[int] = ()) -> HistoryChart | None:
    """`values` has NaN for a run without this benchmark. The chart makes room for `also`."""
    runs = np.flatnonzero(np.isfinite(values))
    if not len(runs):
        return None
    extent = [float(values[runs].min()), float(values[runs].max()), *also]
    axis = Axis(min(extent), max(extent))
    return HistoryChart(axis, len(values), _SMALL, [ModelLine("", _points(runs, values[runs], axis, _SMALL, gaps))])


def large(
    track: Track,
    values: Samples,
    cpus: Sequence[str | None],
    dates: Sequence[datetime | None],
    *,
    noise: float | None = None,
    margins: Samples | None = None,
    steps: Collection[int] = (),
    gaps: Sequence[int] = (),
) -> HistoryChart | None:
    """None if no run has a number. `steps` are the runs at which the benchmark is known to have moved.

    `gaps` are those, in order, that are not joined to the run before.
    """
    runs, count = np.flatnonzero(np.isfinite(values)), len(values)
    if not len(runs):
        return None
    present = np.clip(values[runs], -HUGE, HUGE)
    reach = np.zeros(len(runs)) if margins is None else np.clip(np.nan_to_num(margins[runs]), 0, np.abs(present))
    models = [cpus[run] or "" for run in runs.tolist()]
    # The noise leaves out what the CPU model explains, so a band around a mix of models would be too narrow.
    bands = bands_of(runs, present, noise, steps) if noise and len(set(models)) == 1 else []
    extent = [(present - reach).min(), (present + reach).max(), *(edge for band in bands for edge in band[2:])]
    low, high = float(max(min(extent), -HUGE)), float(min(max(extent), HUGE))
    room = max(_LIMIT_REACH * max(-low, high), high - low)
    limits = [each for each in (track.min, track.max) if each is not None and low - room <= each <= high + room]
    whole = bool((present == np.rint(present)).all()) and track.unit != "s"
    axis = Axis.around(min([low, *limits]), max([high, *limits]), QUIET if is_speed(track) else 0, whole=whole)

    def y(value: float) -> int:
        return round(_LARGE * (1 - axis.at(value)))

    return HistoryChart(
        axis,
        count,
        _LARGE,
        traces=_traces(models, _points(runs, present, axis, _LARGE, gaps)),
        band="".join(
            f"M{first - 0.5} {y(top)}V{y(bottom)}H{last + 0.5}V{y(top)}z" for first, last, bottom, top in bands
        ),
        whiskers="".join(
            f"M{run} {y(value - margin)}V{y(value + margin)}"
            for run, value, margin in zip(runs.tolist(), present.tolist(), reach.tolist(), strict=True)
            if margin
        ),
        limits=limits,
        dates=_dates(dates),
    )


def _x(run: float, count: int) -> float:
    return round(100 * min(max((run + 0.5) / count, 0), 1), 2)


def _points(
    runs: np.typing.NDArray[np.intp], values: Samples, axis: Axis, height: int, gaps: Sequence[int]
) -> list[list[int]]:
    heights = np.rint(height * (1 - axis.places(values))).astype(np.intp)
    breaks = runs - np.arange(len(runs)) + np.searchsorted(gaps, runs, side="right")
    points: list[list[int]] = np.array([runs, heights, breaks]).T.tolist()
    return points


def _traces(models: Sequence[str], points: Sequence[list[int]]) -> list[ModelLine]:
    traces = {model: ModelLine(model, []) for model, _ in Counter(models).most_common(COLOURS)}
    for model, point in zip(models, points, strict=True):
        (traces.get(model) or traces.setdefault("Others", ModelLine("Others", []))).points.append(point)
    return list(traces.values())


def _dates(dates: Sequence[datetime | None]) -> list[tuple[float, str]]:
    """Runs are evenly spaced, so these are the dates of evenly spaced runs."""
    known = list(filter(None, dates))
    if not known:
        return []
    days = (max(known) - min(known)).days
    style = " %b %Y" if days > 300 else " %b" if days > 6 else " %b %H:%M"
    labels: dict[str, float] = {}
    for run in sorted({int((number + 0.5) * len(dates) / _DATES) for number in range(_DATES)}):
        if date := dates[run]:
            labels.setdefault(f"{date.day}{date:{style}}", _x(run, len(dates)))
    return [(x, label) for label, x in labels.items()]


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
