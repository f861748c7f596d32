"""Numbers as people and spreadsheets write them. A whole column decides whether `,` or `.` is the decimal mark."""

import re
from collections.abc import Iterable
from typing import Literal

from bot.model import InputError
from bot.model.units import normalise

Mark = Literal[".", ","]

_GAPS = " '’\u00a0\u202f\u2009"


def _form(mark: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_GAPS}{thousands}]\d{{3}})+"
    indian = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    return re.compile(rf"[-+]?(?:(?:\d+|{grouped}|{indian})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")


_FORMS: dict[Mark, re.Pattern[str]] = {".": _form(".", ","), ",": _form(",", ".")}
_PLAIN = re.compile(r"[0-9]{1,30}(?:\.[0-9]{1,30})?(?:e-[0-9]+)?")  # nearly every cell, so it takes a short cut
_WITH_UNIT = re.compile(r"(.{0,99}\d)\s*([^\W\d][\w/]*|%)")
_DURATION = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)")
_ABSENT = {
    "", "-", "–", "—", "nan", "na", "n/a", "#n/a", "null", "none", "\\n", "inf", "infinity", "error", "failed", "fail",
    "timeout", "skipped", "#div/0!", "#value!", "#num!", "#ref!",
}  # fmt: skip


def split(cell: str) -> tuple[str, str] | None:
    """The digits and the unit of a cell such as `1,5 ms`. No digits stand for no measurement; None for nonsense."""
    if _PLAIN.fullmatch(cell):
        return cell, ""
    cell = cell.removeprefix("'").replace("−", "-")
    if cell.lower() in _ABSENT:
        return "", ""
    if len(cell) > 100:
        return None
    if _is_number(cell):
        return cell, ""
    if (match := _WITH_UNIT.fullmatch(cell)) and _is_number(match[1]):
        return (match[1], match[2]) if match[2] == "%" or normalise(match[2]).better else None
    if match := _DURATION.fullmatch(cell):  # a PostgreSQL interval. With an exponent, either mark can read it.
        seconds = int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))
        return f"{round(seconds * 1e9)}e-9", "s"
    return None


def decimal_mark(numbers: Iterable[tuple[int, str]], separator: str) -> Mark:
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
    # Spreadsheets separate cells with semicolons just where the comma is the decimal mark.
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
    """The mark of a tool's own file, whose other columns may hold anything. The point, unless more show a comma."""
    lead = sum(bool(_FORMS[","].fullmatch(each)) - bool(_FORMS["."].fullmatch(each)) for each in numbers)
    return "," if lead > 0 else "."


def value_as_written(digits: str, usual: Mark) -> float:
    """With the `usual` mark, unless only the other one can read these digits."""
    other: Mark = "," if usual == "." else "."
    return value(digits, usual if _FORMS[usual].fullmatch(digits) else other)


def value(digits: str, mark: Mark) -> float:
    if not digits:
        return float("nan")
    if mark == "." and _PLAIN.fullmatch(digits):
        return float(digits)
    return float(plain(digits, mark))


def plain(digits: str, mark: Mark) -> str:
    """As `float` takes them. It may be given many numbers, a line each."""
    for separator in (*_GAPS, "," if mark == "." else "."):
        digits = digits.replace(separator, "")
    return digits.replace(",", ".")


def marks_of(digits: str) -> list[Mark]:
    """Those with which the digits can be read."""
    return [mark for mark, form in _FORMS.items() if form.fullmatch(digits)]


def _is_number(text: str) -> bool:
    return any(form.fullmatch(text) for form in _FORMS.values())
