"""The two charts that put the benchmarks side by side: the degradation chart and the open-close chart.

Heights are in pixels. Widths follow the page, so they are in per cent.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import ceil

from bot.analysis import Verdict
from bot.report.html.charts.axis import Axis
from bot.report.html.charts.entries import Entry, base_level
from bot.report.html.charts.labels import chart_labels, width_of

HEIGHT = 200
_MARGIN = 16
_LABELLED = 18  # the most names that fit side by side on a phone
_MARKED = 48
_WIDEST_BOX = 5
_COLUMNS = 400  # of each kind, changed or not; more would be narrower than a pixel


@dataclass(frozen=True, slots=True)
class Bar:
    entry: Entry
    x: float
    width: float
    base: float
    head: float
    whisker: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    bars: Sequence[Bar]
    ticks: Sequence[tuple[str, float]]  # label and height
    unit: str | None = None  # None where the axis is the change
    clipped: bool = False  # some change is off the scale, and drawn at its edge
    left_out: int = 0  # benchmarks that have no bar

    @property
    def widened(self) -> bool:
        return len({bar.width for bar in self.bars}) > 1

    @property
    def height(self) -> int:
        """With the room that the slanted names take."""
        return HEIGHT + round(5.9 * max((width_of(name) + 1 for _, name in self.labels()), default=0))

    def line(self, side: str) -> str:
        """The path of "base" or "head", run out to both edges so that a single benchmark has a line too."""
        points = " ".join(f"{bar.x:g} {getattr(bar, side):g}" for bar in self.bars)
        return f"M0 {getattr(self.bars[0], side):g} {points}H100"

    def gaps(self, verdict: Verdict) -> str:
        """The area between the two lines, in the bars with this verdict."""
        return "".join(self._gap(index) for index, _ in self._with(verdict))

    def boxes(self, verdict: Verdict) -> str:
        paths = []
        for _, bar in self._with(verdict):
            width = min(0.6 * bar.width, _WIDEST_BOX)
            paths.append(f"M{bar.x - width / 2:.2f} {bar.base:g}h{width:.2f}V{bar.head:g}h-{width:.2f}z")
        return "".join(paths)

    def whiskers(self) -> str:
        return "".join(f"M{c.x:g} {c.whisker[0]:g}V{c.whisker[1]:g}" for c in self.marked() if c.whisker)

    def marked(self) -> list[Bar]:
        """Every bar while there is room, and after that the most notable of those that changed."""
        ranked = sorted(self.bars, key=lambda bar: bar.entry.rank)
        if len(ranked) <= _MARKED:
            return ranked
        return [bar for bar in ranked if bar.entry.row.has_changed][:_MARKED]

    def labels(self) -> list[tuple[Bar, str]]:
        """As many names as fit, the most notable first."""
        chosen: list[Bar] = []
        for bar in self.marked():
            if all(abs(bar.x - other.x) > 99 / _LABELLED for other in chosen):
                chosen.append(bar)
        names = chart_labels([bar.entry.row for bar in chosen], [bar.entry.row for bar in self.bars])
        return list(zip(chosen, names, strict=True))

    def _with(self, verdict: Verdict) -> list[tuple[int, Bar]]:
        return [(index, bar) for index, bar in enumerate(self.bars) if bar.entry.row.verdict == verdict]

    def _gap(self, index: int) -> str:
        here = self.bars[index]
        left_base, left_head = self._edge(index, -1)
        right_base, right_head = self._edge(index, 1)
        head, base = f"{here.x:g} {here.head:g}", f"{here.x:g} {here.base:g}"
        return f"M{left_head} {head} {right_head} {right_base} {base} {left_base}z"

    def _edge(self, index: int, direction: int) -> tuple[str, str]:
        """The points of base and head at one edge of a bar, or where the lines cross if that comes first."""
        here = self.bars[index]
        x, base, head = here.x + direction * here.width / 2, here.base, here.head
        if 0 <= index + direction < len(self.bars):
            other = self.bars[index + direction]
            way = here.width / (here.width + other.width)
            gap, other_gap = here.head - here.base, other.head - other.base
            if gap * other_gap < 0:
                way = min(way, gap / (gap - other_gap))
            x = here.x + way * (other.x - here.x)
            base += way * (other.base - here.base)
            head += way * (other.head - here.head)
        return f"{x:.2f} {base:.1f}", f"{x:.2f} {head:.1f}"


def relative(entries: Sequence[Entry]) -> Chart:
    """Each benchmark against its own base, worse upwards: the one axis that nanoseconds and bytes can share."""
    changes = [(entry, entry.worse) for entry in entries if entry.worse]
    changes.sort(key=lambda change: -change[1].estimate)
    scale = Axis.of_changes([part for _, worse in changes for part in worse])
    total = len(changes)
    changes = [changes[index] for index in _drawn([entry for entry, _ in changes])]
    bars = []
    for (entry, worse), (x, width) in zip(changes, _places([entry for entry, _ in changes]), strict=True):
        whisker = _height(scale, worse.low), _height(scale, worse.high)
        bars.append(Bar(entry, x, width, _height(scale, 0), _height(scale, worse.estimate), whisker))
    clipped = not all(scale.holds(worse.estimate) for _, worse in changes)
    return Chart(bars, _ticks(scale, None), clipped=clipped, left_out=total - len(bars))


def measured(entries: Sequence[Entry]) -> list[Chart]:
    """One chart a unit, the commonest first, with the benchmarks in order of size."""
    by_unit: dict[str, list[tuple[float, float, Entry]]] = defaultdict(list)
    for entry in entries:
        if entry.row.difference and (base := base_level(entry.row)) is not None:
            # Not head's median: over several runs, that can lie on the other side of base than the verdict does.
            by_unit[entry.row.unit].append((base, base + entry.row.difference.estimate, entry))
    charts = []
    for unit, every in sorted(by_unit.items(), key=lambda item: -len(item[1])):
        every.sort(key=lambda level: level[0])
        levels = [every[index] for index in _drawn([entry for _, _, entry in every])]
        scale = Axis.of_values([value for base, head, _ in levels for value in (base, head)])
        places = _places([entry for _, _, entry in levels])
        bars = [
            Bar(entry, x, width, _height(scale, base), _height(scale, head))
            for (base, head, entry), (x, width) in zip(levels, places, strict=True)
        ]
        charts.append(Chart(bars, _ticks(scale, unit), unit, left_out=len(every) - len(levels)))
    return charts


def _drawn(entries: Sequence[Entry]) -> list[int]:
    """The places of those that get a bar: the most notable, the last, and others at even distances."""
    changed = [index for index, entry in enumerate(entries) if entry.row.has_changed]
    others = [index for index, entry in enumerate(entries) if not entry.row.has_changed]
    chosen = {index for index in changed if entries[index].rank < _MARKED}
    for kind in filter(None, (changed, others)):
        chosen.update(kind[:: ceil(len(kind) / _COLUMNS)], kind[-1:])
    return sorted(chosen)


def _places(entries: Sequence[Entry]) -> list[tuple[float, float]]:
    """Each bar's middle and width. Those that changed get more room, or three in 2,000 would be invisible."""
    changed = sum(entry.row.has_changed for entry in entries)
    wide = (len(entries) - changed) / max(_LABELLED - changed, changed)  # together, half of the chart at most
    weights = [max(wide, 1) if entry.row.has_changed else 1 for entry in entries]
    total = sum(weights)
    return [
        (round(100 * (end - weight / 2) / total, 2), 100 * weight / total)
        for weight, end in zip(weights, accumulate(weights), strict=True)
    ]


def _height(scale: Axis, value: float) -> float:
    return _down(scale.at(value))


def _down(place: float) -> float:
    return round(HEIGHT - _MARGIN - (HEIGHT - 2 * _MARGIN) * place, 1)


def _ticks(scale: Axis, unit: str | None) -> list[tuple[str, float]]:
    return [(label, _down(place)) for label, place in scale.ticks(unit, gap=0.14)]
