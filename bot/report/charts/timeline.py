"""The large chart of one benchmark's runs. Places are percentages, so one drawing fits every screen."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from bot.model import Samples
from bot.model.timeline import Track
from bot.report import figures, wording
from bot.report.charts.bands import bands_of

COLOURS = 4  # for CPU models; rarer ones share a fifth
_LEAST_SPAN = 0.06  # of a timing's level, so that a quiet benchmark looks quiet
_LIMIT_REACH = 0.5  # of the level; a limit that is further off would flatten the line
_DATES = 7
_HUGE = 1e300  # the distance between two larger numbers can overflow


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    def y(self, value: float) -> float:
        """From the top."""
        return round(100 * min(max((self.high - value) / (self.high - self.low), 0), 1), 2)

    def ticks(self, unit: str) -> list[tuple[float, str]]:
        factor, name = figures.scale_of(max(-self.low, self.high), unit)
        rough = (self.high - self.low) / factor / 8
        power = math.floor(math.log10(rough))
        step = next(digit * 10.0**power for digit in (1, 2, 5, 10) if digit * 10.0**power >= rough)
        counts = range(math.ceil(self.low / factor / step), math.floor(self.high / factor / step) + 1)
        decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
        style = f",.{decimals}f" if decimals < 9 and step < 1e12 else ".6g"
        name = name if len(name) < 5 else ""  # a long unit is in the caption
        return [(self.y(count * step * factor), f"{count * step:{style}} {name}".rstrip()) for count in counts]


@dataclass
class Trace:
    """The runs on one CPU model, as paths."""

    model: str
    line: str = ""
    dots: str = ""


@dataclass(frozen=True)
class TimelineChart:
    axis: Axis
    count: int  # of places along it, one for each run of the suite
    traces: list[Trace]
    band: str
    whiskers: str
    limits: list[tuple[float, float]]  # those that fit, each with its height
    dates: list[tuple[float, str]]

    def x(self, run: float) -> float:
        return _x(run, self.count)


def chart_of(
    track: Track,
    values: Samples,
    cpus: Sequence[str | None],
    dates: Sequence[datetime | None],
    *,
    noise: float | None = None,
    margins: Samples | None = None,
    steps: Collection[int] = (),
) -> TimelineChart | None:
    """None if no run has a number. `steps` are the runs at which the benchmark is known to have moved."""
    runs, count = np.flatnonzero(np.isfinite(values)), len(values)
    if not len(runs):
        return None
    present = np.clip(values[runs], -_HUGE, _HUGE)
    reach = np.zeros(len(runs)) if margins is None else np.clip(np.nan_to_num(margins[runs]), 0, np.abs(present))
    models = [cpus[run] or "" for run in runs.tolist()]
    # The noise leaves out what the CPU model explains, so a band around a mix of models would be too narrow.
    bands = bands_of(runs, present, noise, steps) if noise and len(set(models)) == 1 else []
    extent = [(present - reach).min(), (present + reach).max(), *(edge for band in bands for edge in band[2:])]
    low, high = float(max(min(extent), -_HUGE)), float(min(max(extent), _HUGE))
    room = max(_LIMIT_REACH * max(-low, high), high - low)
    limits = [each for each in (track.min, track.max) if each is not None and low - room <= each <= high + room]
    axis = _axis(min([low, *limits]), max([high, *limits]), _LEAST_SPAN if wording.is_speed(track) else 0)

    places = [f"{_x(run, count)} {axis.y(value)}" for run, value in zip(runs.tolist(), present.tolist(), strict=True)]
    return TimelineChart(
        axis,
        count,
        traces=_traces(runs.tolist(), models, places),
        band="".join(
            f"M{_x(first - 0.5, count)} {axis.y(upper)}V{axis.y(lower)}H{_x(last + 0.5, count)}V{axis.y(upper)}z"
            for first, last, lower, upper in bands
        ),
        whiskers="".join(
            f"M{_x(run, count)} {axis.y(value - margin)}V{axis.y(value + margin)}"
            for run, value, margin in zip(runs.tolist(), present.tolist(), reach.tolist(), strict=True)
            if margin
        ),
        limits=[(limit, axis.y(limit)) for limit in limits],
        dates=_dates(dates),
    )


def _x(run: float, count: int) -> float:
    return round(100 * min(max((run + 0.5) / count, 0), 1), 2)


def _traces(runs: Sequence[int], models: Sequence[str], places: Sequence[str]) -> list[Trace]:
    """A line through runs on different models would only zigzag. One breaks where the benchmark has no result."""
    named = [model for model, _ in Counter(models).most_common(COLOURS)]
    traces = {model: Trace(model) for model in named}
    begun: set[str] = set()
    for index, (model, place) in enumerate(zip(models, places, strict=True)):
        if runs[index] != runs[index - 1] + 1:
            begun.clear()
        trace = traces.get(model) or traces.setdefault("Others", Trace("Others"))
        trace.line += ("L" if trace.model in begun else "M") + place
        trace.dots += f"M{place}h0"
        begun.add(trace.model)
    return list(traces.values())


def _axis(low: float, high: float, least_share: float) -> Axis:
    size = max(-low, high)
    span = max(high - low, least_share * size)
    if span <= max(size * 1e-12, 1 / _HUGE):
        span = max(size * _LEAST_SPAN, 1 / _HUGE) if size else 1
    middle = low / 2 + high / 2
    bottom = middle - 0.58 * span
    return Axis(max(bottom, -0.03 * span) if low >= 0 else bottom, middle + 0.58 * span)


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
