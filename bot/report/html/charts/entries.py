"""The report's list: each benchmark's range against zero and its floor, all on one axis."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from bot.analysis import Range, Row
from bot.model import Identity
from bot.report.html.charts.axis import Axis
from bot.report.html.charts.labels import told_apart
from bot.report.html.frame import benchmark_id
from bot.report.words import limits, wording

NAME_LENGTH = 200
_LONGEST = 10_000  # no reader takes a longer name
_SOUGHT = 3_000_000  # characters of whole names that one page carries for its filter
_MARGIN = 6  # per cent of the width, so that a mark at either end is whole
_HUGE = 1e99  # in place of infinity, where the script sorts


@dataclass(frozen=True, slots=True)
class Entry:
    row: Row
    rank: int  # 0 is the most notable
    anchor: str
    name: str  # as it is listed
    worse: Range | None  # the relative change, positive towards worse
    sought: str = ""  # the whole name for the filter, where `name` is cut


@dataclass(frozen=True)
class RangePlot:
    """Where the list draws its ranges. Positions are in per cent of the width."""

    scale: Axis

    def x(self, change: float) -> float:
        return _across(self.scale.at(change))

    @cached_property
    def zero(self) -> float:
        return self.x(0)

    def width(self, change: float) -> float:
        """From zero."""
        return round(self.x(change) - self.zero, 1)

    def ticks(self) -> list[tuple[str, float]]:
        return [(label, _across(place)) for label, place in self.scale.ticks(None, gap=0.17)]


def _across(place: float) -> float:
    return round(_MARGIN + (100 - 2 * _MARGIN) * place, 1)


def entries_of(ranked: Sequence[Row]) -> list[Entry]:
    names = told_apart((row.name for row in ranked), _without_middle, NAME_LENGTH)
    cut = [row.name if names[row.name] != row.name and len(row.name) <= _LONGEST else "" for row in ranked]
    sought = [name if total <= _SOUGHT else "" for name, total in zip(cut, accumulate(map(len, cut)), strict=True)]
    return [
        Entry(row, rank, anchor_of(row), names[row.name], _worsening(row), sought[rank])
        for rank, row in enumerate(ranked)
    ]


def anchor_of(row: Row) -> str:
    """The same in every report, so that a shared link finds its benchmark after a push."""
    return f"b-{benchmark_id(row.identity)}"


def _without_middle(name: str) -> str:
    half = NAME_LENGTH // 2
    return name if len(name) <= NAME_LENGTH else f"{name[: half - 1]}…{name[-half:]}"


def range_axis(entries: Sequence[Entry]) -> RangePlot:
    floors = [floor for entry in entries if (floor := wording.floor(entry.row)) is not None]
    ends = [end for entry in entries if entry.worse for end in entry.worse]
    return RangePlot(Axis.of_changes(floors + ends))


def base_level(row: Row) -> float | None:
    """The level that head is compared with."""
    if row.reference is not None:
        return row.reference
    return row.base.median if row.base else None


def _worsening(row: Row) -> Range | None:
    """Infinite from zero. None where the analysis compared nothing, as with one side or two units."""
    level = base_level(row)
    if level is None:
        return None
    if row.change and level > 0:
        return wording.worse_range(row)
    if not row.difference:
        return None
    found = [_share(part, level) for part in row.difference]
    if level > 0:  # down to zero, which for a rate is endlessly slower
        return wording.worse_range(replace(row, change=Range(*found)))
    estimate, *ends = found if row.better == "lower" else [-part for part in found]
    return Range(estimate, min(ends), max(ends))


def _share(difference: float, level: float) -> float:
    if level:
        return difference / abs(level)
    return math.copysign(math.inf, difference) if difference else 0.0


class Plot(NamedTuple):
    """In per cent of the width."""

    floor: float  # the width of its bar
    low: float
    estimate: float
    high: float
    under: bool  # the range goes on beyond the axis
    over: bool


class Line(NamedTuple):
    """What a row of the list shows while it is closed. A template would take too long over thousands of rows."""

    entry: Entry
    kind: str
    levels: tuple[str, str]
    outcome: str
    standing: str  # the verdict, whether it counts, and the range
    floor: str
    plot: Plot | None
    orders: tuple[str, str]  # its change and its floor as numbers to sort by; empty where it has none


def line_of(entry: Entry, axis: RangePlot, accepted: Collection[Identity]) -> Line:
    row, worse = entry.row, entry.worse
    kind, change, floor = wording.verdict(row), wording.change(row), wording.floor(row)
    if limits.is_broken(row):
        outcome, facts = f"{limits.side(row)} its limit", [wording.excuse(row, accepted), limits.standing(row), change]
    else:
        outcome = change or kind
        facts = [change and kind, wording.excuse(row, accepted), wording.span(row), limits.standing(row)]
    return Line(
        entry,
        kind,
        wording.levels(row),
        outcome,
        ", ".join(filter(None, facts)),
        wording.floor_size(floor),
        _plot(worse, floor, axis) if worse else None,
        (_order(worse.estimate if worse else None), _order(floor)),
    )


def _plot(worse: Range, floor: float | None, axis: RangePlot) -> Plot:
    places = axis.x(worse.low), axis.x(worse.estimate), axis.x(worse.high)
    return Plot(axis.width(floor) if floor else 0, *places, worse.low < axis.scale.low, worse.high > axis.scale.high)


def _order(value: float | None) -> str:
    return "" if value is None else f"{max(min(value, _HUGE), -_HUGE):.3g}"
