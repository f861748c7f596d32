"""Numbers as people and spreadsheets write them. A whole column decides whether `,` or `.` is the decimal mark."""

import re
from array import array
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from bot.model import InputError, Samples
from bot.model.units import normalise

Mark = Literal[".", ","]
Shape = tuple[bytes, bool]

_MOST_SHAPES = 10_000
_ONES = bytes.maketrans(b"0123456789", b"1" * 10)
_GAPS = " '’\u00a0\u202f\u2009"


def _form(mark: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_GAPS}{thousands}]\d{{3}})+"
    indian = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    ungrouped = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    return re.compile(rf"[-+]?(?:{ungrouped}|(?:{grouped}|{indian})(?:[{mark}]\d*)?)")


_FORMS: dict[Mark, re.Pattern[str]] = {".": _form(".", ","), ",": _form(",", ".")}
_PLAIN = re.compile(r"[0-9]{1,30}(?:\.[0-9]{1,30})?(?:e-[0-9]+)?")  # nearly every cell, so it takes a short cut
_WITH_UNIT = re.compile(r"(.{0,99}\d)\s*([^\W\d][\w/]*|%)")
_DURATION = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")
_ABSENT = {
    "", "-", "–", "—", "nan", "na", "n/a", "#n/a", "null", "none", "\\n", "inf", "infinity", "error", "failed", "fail",
    "timeout", "skipped", "#div/0!", "#value!", "#num!", "#ref!",
}  # fmt: skip


def split(cell: str) -> tuple[str, str] | None:
    """The digits and the unit of a cell such as `1,5 ms`. The digits of `n/a` are empty. None for nonsense."""
    if _PLAIN.fullmatch(cell):
        return cell, ""
    cell = cell.removeprefix("'").replace("−", "-")
    if cell.lower() in _ABSENT:
        return "", ""
    if len(cell) > 100:
        return None
    if marks_of(cell):
        return cell, ""
    if (match := _WITH_UNIT.fullmatch(cell)) and marks_of(match[1]):
        return (match[1], match[2]) if match[2] == "%" or normalise(match[2]).better else None
    if match := _DURATION.fullmatch(cell):  # a PostgreSQL interval. Written with an exponent, it needs no decimal mark.
        seconds = int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))
        return f"{round(seconds * 1e9)}e-9", "s"
    return None


class _Reading(NamedTuple):
    """How to read all cells of one shape."""

    length: int  # of the digits, which come first
    unit: str
    mark: Mark
    is_doubtful: bool  # the mark may turn out to separate thousands


class Column:
    """A column of measurements. Only all of it tells whether `1,234` has decimals or thousands.

    Cells that differ only in their digits, as `1.25 ms` and `7.31 ms` do, have one shape. Millions of cells have a few
    dozen shapes, so only the first cell of each is examined.
    """

    def __init__(self) -> None:
        self._values = array("d")
        self._doubtful = {".": array("i"), ",": array("i")}  # the positions of numbers such as `1,234`, by their mark
        self._readings: dict[Shape, _Reading] = {}
        self._examples: dict[Shape, tuple[int, str]] = {}  # the line and the digits of each shape's first cell

    def add(self, cell: str, line: int) -> str | None:
        """Gives the cell's unit, or None if the cell is nonsense."""
        shape = cell.encode().translate(_ONES), cell.startswith(("0", "-0", "+0"))  # `0,125` can't be in thousands
        if reading := self._readings.get(shape):
            digits = cell[: reading.length]
        elif found := split(cell):
            digits, reading = found[0], self._examine(cell, *found, shape, line)
        else:
            return None
        _, unit, mark, is_doubtful = reading
        if is_doubtful:
            self._doubtful[mark].append(len(self._values))
        try:
            self._values.append(float(digits if mark == "." else digits.replace(".", "").replace(",", ".")))
        except ValueError:  # it is absent, or has thousands separators
            self._values.append(_value(digits, mark))
        return unit

    def _examine(self, cell: str, digits: str, unit: str, shape: Shape, line: int) -> _Reading:
        marks = marks_of(digits)
        mark: Mark = marks[0] if len(marks) == 1 else "," if "," in digits else "."
        reading = _Reading(len(digits), unit, mark, len(marks) > 1 and mark in digits)
        self._examples.setdefault((digits.encode().translate(_ONES), len(marks) > 1), (line, digits))
        if cell.startswith(digits) and not any(map(str.isdigit, unit)) and len(self._readings) < _MOST_SHAPES:
            self._readings[shape] = reading
        return reading

    def finish(self, separator: str) -> Samples:
        values = np.asarray(self._values)
        thousands = np.asarray(self._doubtful["," if _decimal_mark(self._examples.values(), separator) == "." else "."])
        values[thousands] = np.round(values[thousands] * 1000)
        return values


def _decimal_mark(numbers: Iterable[tuple[int, str]], separator: str) -> Mark:
    """The mark of a column, from its line numbers and digits."""
    evidence: dict[Mark, tuple[int, str]] = {}
    doubtful: dict[str, tuple[int, str]] = {}
    hundreds = False
    for line, digits in numbers:
        fitting = marks_of(digits)
        if len(fitting) == 1:
            evidence.setdefault(fitting[0], (line, digits))
        elif "," in digits or "." in digits:
            doubtful.setdefault("," if "," in digits else ".", (line, digits))
        elif len(digits) == 3:
            hundreds = True

    if len(evidence) == 2:
        (one, point), (other, comma) = evidence["."], evidence[","]
        raise InputError(f"line {one} has {point} but line {other} has {comma}. Use one decimal mark throughout.")
    if evidence:
        return next(iter(evidence))
    # Spreadsheets use semicolons only in countries where the comma is the decimal mark.
    usual: Mark = "," if separator == ";" else "."
    unusual = doubtful.get("." if usual == "," else ",")
    if hundreds and separator != ",":  # beside 980, 1.210 may well be in the thousands
        unusual = unusual or doubtful.get(usual)
    if unusual:
        raise InputError(
            f"{unusual[1]} on line {unusual[0]} could have decimals or a thousands separator. "
            "Save the numbers without thousands separators, or with more or fewer than three decimals."
        )
    return usual


def commonest_mark(numbers: Iterable[str]) -> Mark:
    """The decimal mark of a tool's own file: the point, unless more of its numbers need a comma."""
    lead = sum(bool(_FORMS[","].fullmatch(each)) - bool(_FORMS["."].fullmatch(each)) for each in numbers)
    return "," if lead > 0 else "."


def value_as_written(digits: str, usual: Mark) -> float:
    """With the `usual` mark, unless only the other one can read these digits."""
    other: Mark = "," if usual == "." else "."
    return _value(digits, usual if _FORMS[usual].fullmatch(digits) else other)


def _value(digits: str, mark: Mark) -> float:
    if mark == "." and _PLAIN.fullmatch(digits):
        return float(digits)
    for separator in (*_GAPS, "," if mark == "." else "."):
        digits = digits.replace(separator, "")
    return float(digits.replace(",", ".") or "nan")


def marks_of(digits: str) -> list[Mark]:
    """Those with which the digits can be read."""
    return [mark for mark, form in _FORMS.items() if form.fullmatch(digits)]
