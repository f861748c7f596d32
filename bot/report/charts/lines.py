"""What each row of the report's list shows while it is closed. A template would take too long over thousands."""

from collections.abc import Collection
from typing import NamedTuple

from bot.analysis import Range, Row
from bot.report import limits, wording
from bot.report.charts.entries import Entry, RangePlot

_HUGE = 1e99  # in place of infinity, where the script sorts


class Plot(NamedTuple):
    """In per cent of the width."""

    floor: float  # the width of its bar
    low: float
    estimate: float
    high: float
    under: bool  # the range goes on beyond the axis
    over: bool


class Line(NamedTuple):
    entry: Entry
    kind: str
    levels: tuple[str, str]
    outcome: str
    standing: str  # the verdict, whether it counts, and the range
    floor: str
    plot: Plot | None
    orders: tuple[str, str]  # its change and its floor as numbers to sort by; empty where it has none


def line_of(entry: Entry, axis: RangePlot, accepted: Collection[tuple[str, str, str]]) -> Line:
    row, worse = entry.row, entry.worse
    kind, change, floor = wording.verdict(row), wording.change(row), wording.floor(row)
    if limits.is_broken(row):
        outcome, facts = f"{limits.side(row)} its limit", [_excuse(row, accepted), limits.standing(row), change]
    else:
        outcome = change or kind
        facts = [change and kind, _excuse(row, accepted), wording.span(row), limits.standing(row)]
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


def _excuse(row: Row, accepted: Collection[tuple[str, str, str]]) -> str:
    if not row.gates:
        return "report only"
    return "accepted" if row.counts_against and row.identity in accepted else ""


def _plot(worse: Range, floor: float | None, axis: RangePlot) -> Plot:
    places = axis.x(worse.low), axis.x(worse.estimate), axis.x(worse.high)
    return Plot(axis.width(floor) if floor else 0, *places, worse.low < axis.scale.low, worse.high > axis.scale.high)


def _order(value: float | None) -> str:
    return "" if value is None else f"{max(min(value, _HUGE), -_HUGE):.3g}"
