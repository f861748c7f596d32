"""A differential flame graph. A box is as wide as its function's cost in head, and coloured by what it added."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from bot.analysis import Row
from bot.analysis.causes.result import Frame
from bot.model.profile import Function
from bot.report.words.wording import worsening

ROW = 20  # pixels
_MOST_BOXES = 1_500
_SHADES = ((0.6, "up3"), (0.25, "up2"), (0.05, "up1"), (-0.05, "level"))  # by the share of all the added cost


@dataclass(frozen=True, slots=True)
class Box:
    function: Function
    depth: int
    x: float  # percent
    width: float
    growth: float | None  # head / base - 1; None where base has no such call
    shade: str


@dataclass(frozen=True)
class Flame:
    boxes: list[Box]

    @property
    def height(self) -> int:
        return ROW * (max(box.depth for box in self.boxes) + 1)

    def differs_from(self, row: Row) -> bool:
        """Whether the whole grew by clearly more or less than the benchmark did, which needs a note for the reader."""
        growth = self.boxes[0].growth
        return growth is not None and not math.isclose(growth, worsening(row), rel_tol=0.15)


def of_tree(root: Frame) -> Flame:
    all_added = max(root.head - root.base, 0.01)

    def boxes(frame: Frame, depth: int, x: float) -> Iterator[Box]:
        added = (frame.head - frame.base) / all_added
        shade = next((name for least, name in _SHADES if added >= least), "down")
        growth = frame.head / frame.base - 1 if frame.base else None
        yield Box(frame.function, depth, 100 * x / root.head, 100 * frame.head / root.head, growth, shade)
        for callee in frame.callees:
            yield from boxes(callee, depth + 1, x)
            x += callee.head

    return Flame(sorted(boxes(root, 0, 0), key=lambda box: (-box.width, box.depth))[:_MOST_BOXES])
