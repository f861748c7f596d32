"""One benchmark's samples: a strip of dots for each side, on one linear axis 300 wide."""

from dataclasses import dataclass

from bot.analysis import Row
from bot.report.html.charts.axis import Axis
from bot.report.stored import evenly_ranked

_LEFT, _RIGHT = 44, 294
_MIDDLES = {"base": 22, "head": 60}
_SCATTER = 23  # the height over which dots are spread, so that equal ones stay apart


@dataclass(frozen=True, slots=True)
class Strip:
    side: str
    y: int
    dots: str
    median: int


@dataclass(frozen=True, slots=True)
class Strips:
    strips: list[Strip]
    axis: Axis
    thinned: bool  # the dots stand for more samples than there are dots
    clipped: bool  # outliers are drawn at the ends of the axis


def strips(row: Row, most: int) -> Strips | None:
    sides = {name: side for name, side in (("base", row.base), ("head", row.head)) if side}
    if not sides:
        return None
    shown = {name: evenly_ranked(side.values, most).tolist() for name, side in sides.items()}
    medians = [side.median for side in sides.values()]
    axis = Axis(*_limits(list(shown.values()), medians))

    def across(value: float) -> int:
        return round(_LEFT + axis.at(value) * (_RIGHT - _LEFT))

    return Strips(
        [
            Strip(name, _MIDDLES[name], _dots([across(v) for v in shown[name]], _MIDDLES[name]), across(side.median))
            for name, side in sides.items()
        ],
        axis,
        thinned=any(side.count > len(shown[name]) for name, side in sides.items()),
        clipped=any(values[0] < axis.low or values[-1] > axis.high for values in shown.values()),
    )


def _limits(sides: list[list[float]], medians: list[float]) -> tuple[float, float]:
    """The ends of the samples, short of outliers that would squeeze the others into one spot."""
    lower = min(*medians, *(values[len(values) // 10] for values in sides))
    upper = max(*medians, *(values[-1 - len(values) // 10] for values in sides))
    reach = 1.5 * (upper - lower) or float("inf")
    inside = [value for values in (medians, *sides) for value in values if lower - reach <= value <= upper + reach]
    return min(inside), max(inside)


def _dots(positions: list[int], middle: int) -> str:
    """Each dot is a line of no length with a round end: a fifth of the bytes of a circle."""
    moves = []
    x, y = 0, 0
    for index, position in enumerate(positions):
        height = middle + (index * 9 + _SCATTER // 2) % _SCATTER - _SCATTER // 2
        moves.append(f"m{position - x} {height - y}h0")
        x, y = position, height
    return "".join(moves).replace(" -", "-")
