"""Finding a table's header, whatever its separator."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from bot.formats.limits import LINE_CHARACTERS
from bot.formats.results import Unread
from bot.formats.table.columns import assign, require_distinct, title
from bot.model import NoResults

_SEPARATORS = ",;\t|│"
_TITLE_LINES = 50
_WRAPPED_LINES = 10
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_QUERY = re.compile(r"(\S+[=-][#>] )?\s*select\s", re.IGNORECASE)  # psql echoes it, and it lists the columns too


@dataclass(frozen=True)
class Header:
    line: int  # its last, counted from 1
    separator: str
    cells: list[str]
    columns: dict[str, int]
    unit: str  # of the values, where no row says otherwise
    certain: bool  # False for a header that other data could have too, such as `name,value`


def lines(content: str, start: int = 0) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(content, start))


def find(content: str) -> Header | None:
    for number, separator, cells in candidates(content):
        titles = [*map(title, cells)]
        columns = assign(titles)
        if "name" in columns and "value" in columns:
            (name, _), (value, unit) = titles[columns["name"]], titles[columns["value"]]
            require_distinct(cells, titles, columns, number)
            certain = name != "name" or value not in ("value", "time") or "branch" in columns
            is_jmeter = {"timestamp", "elapsed", "responsecode"} <= {each.word for each in titles}
            usual = "" if value == "value" else "ms" if is_jmeter else "s"
            return Header(number, separator, cells, columns, unit or usual, certain)
    return None


def explain_absence(content: str) -> None:
    """Say what is missing from something that was evidently meant as a table."""
    for number, _, cells in candidates(content):
        titles = [*map(title, cells)]
        columns = assign(titles)
        if columns.keys() & {"name", "value", "branch"} and (number == 1 or len(columns) > 1):
            missing = "`elapsed`" if "name" in columns else "`test_name`"
            meant = number == 1 and "name" in columns and titles[columns["name"]].word != "name"
            raise (Unread if meant else NoResults)(
                f"the header on line {number} has no {missing} column. "
                "A table needs `test_name` and `elapsed`, and one row for each measurement."
            )


def candidates(content: str) -> Iterator[tuple[int, str, list[str]]]:
    """The line number, separator and cells of each way to read a line near the top as a header."""
    top = [line if len(line) <= LINE_CHARACTERS else "\n" for line in islice(lines(content), _TITLE_LINES)]
    for start, line in enumerate(top):
        for separator in _SEPARATORS:
            if separator in line and not _QUERY.match(line):
                length, cells = _first_record(top[start : start + _WRAPPED_LINES], separator)
                yield start + length, separator, [cell.strip() for cell in cells]


def _first_record(rows: list[str], separator: str) -> tuple[int, list[str]]:
    """How many lines it takes, and its cells. A quoted title may wrap, but a lone quote must not join rows."""
    reader = csv.reader(rows, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return 1, next(csv.reader(rows[:1], delimiter=separator, skipinitialspace=True))
    return reader.line_num, cells
