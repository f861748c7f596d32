"""The column of measurements, a block of cells at a time.

How a cell is read depends only on its shape, which is the same for `1.25 ms` and `7.31 ms`. Millions of cells have a
few dozen shapes, so the patterns of numbers.py see each shape and not each cell.
"""

import re
from array import array
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.formats.table import numbers
from bot.model import Samples

_ONES = str.maketrans("\x01023456789", "0111111111")


class Figures(NamedTuple):
    """Cells, taken apart."""

    digits: list[str]
    units: list[str]
    shapes: set[str]  # of the digits

    @classmethod
    def of(cls, digits: list[str], units: list[str]) -> "Figures":
        return cls(digits, units, set(_shapes(digits)))


def split(cells: list[str]) -> Figures:
    """The digits and the unit of each cell, up to the first that is nonsense."""
    shapes = _shapes(cells)
    readings = {shape: _reading(shape) for shape in set(shapes)}
    if all(reading == (len(shape), "") for shape, reading in readings.items()):
        return Figures(cells, [""] * len(cells), set(readings))
    if all(readings.values()):
        part = {shape: slice(reading[0]) for shape, reading in readings.items() if reading}
        unit = {shape: reading[1] for shape, reading in readings.items() if reading}
        digits = [cell[part[shape]] for cell, shape in zip(cells, shapes, strict=True)]
        return Figures(digits, [*map(unit.__getitem__, shapes)], {shape[part[shape]] for shape in part})
    digits, units = [], []
    for cell, reading in zip(cells, map(readings.__getitem__, shapes), strict=True):
        found = (cell[: reading[0]], reading[1]) if reading else numbers.split(cell)
        if found is None:
            break
        digits.append(found[0])
        units.append(found[1])
    return Figures.of(digits, units)


class Column:
    """Keeps digits as text, since only the whole column tells which mark is the decimal one."""

    def __init__(self) -> None:
        self._blocks: list[tuple[Sequence[int], str, str]] = []  # lines, digits and distinct shapes

    def add(self, lines: Sequence[int], figures: Figures) -> None:
        lines = lines if isinstance(lines, range) else array("i", lines)
        self._blocks.append((lines, "\n".join(figures.digits), "\n".join(figures.shapes)))

    def values(self, groups: NDArray[np.int32], separator: str) -> Samples:
        """Takes each row's group. The column is empty afterwards."""
        examples = ((line, digits) for _, line, digits in sorted(self._examples(groups)))
        mark = numbers.decimal_mark(examples, separator)
        values, end = np.empty(len(groups)), len(groups)
        while self._blocks:
            cells = numbers.plain(self._blocks.pop()[1], mark).split("\n")
            values[end - len(cells) : end] = np.array(
                [cell or "nan" for cell in cells] if "" in cells else cells, float
            )
            end -= len(cells)
        return values

    def _examples(self, groups: NDArray[np.int32]) -> Iterable[tuple[int, int, str]]:
        """The group, line and digits of the first cell of each shape, where the first group comes first."""
        found: dict[str, tuple[int, int, str]] = {}
        start = 0
        for lines, block, distinct in self._blocks:
            owners, start = groups[start : start + len(lines)], start + len(lines)
            lowest = int(owners.min())
            if all(shape in found and found[shape][0] <= lowest for shape in distinct.split("\n")):
                continue
            shapes = _shape(block).split("\n")
            backwards = owners.argsort(kind="stable")[::-1].tolist()
            cells: list[str] = []
            for shape, at in dict(zip(map(shapes.__getitem__, backwards), backwards, strict=True)).items():
                if shape not in found or owners[at] < found[shape][0]:
                    cells = cells or block.split("\n")
                    found[shape] = int(owners[at]), lines[at], cells[at]
        return found.values()


def _shapes(cells: list[str]) -> list[str]:
    shapes = _shape("\n".join(cells)).split("\n")
    return shapes if len(shapes) == len(cells) else [*map(_shape, cells)]


def _shape(text: str) -> str:
    """Every digit becomes 1, except for a leading zero, which rules out a thousands separator."""
    text = f"\n{text}".replace("\x01", "\x02")
    for before in "\n+-":
        text = text.replace(f"{before}0", f"{before}\x01") if before in text else text
    return text.translate(_ONES)[1:]


@lru_cache(maxsize=4096)
def _reading(shape: str) -> tuple[int, str] | None:
    """How many characters of such a cell are its digits, and its unit. None if the shape doesn't tell."""
    digits, unit = numbers.split(shape) or ("", "")
    return (len(digits), unit) if digits and shape.startswith(digits) and not re.search(r"\d", unit) else None
