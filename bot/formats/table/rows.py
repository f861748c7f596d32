"""The rows under a header, grouped by everything but their value."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from bot.formats import limits
from bot.formats.table import numbers
from bot.formats.table.header import Header, lines
from bot.formats.text import uncoloured
from bot.model import InputError

# Rules of psql and Markdown, psql's count of rows and its timing, and comments.
_DECORATION = re.compile(r"[-+=:|` \u2500-\u257f]*|\(\d+ \w+\)|Time: [\d.,]+ ms.*|#.*")
_MOMENT = re.compile(r"(?!0?0:)\d\d?:\d\d:\d\d|1\d{9}(\d{3})?(\.\d+)?")  # a time of day, or since 1970
_KEPT_CELLS = 100_000  # how many cells are kept for the checks in pooling.py
_WORK = {"op", "byte", "item", "element", "iteration", "call", "request", "row"}  # beside a time, what was timed
_ESCAPED = ("'=", "'+", "'-", "'@", "''", "'\t", "'\r")  # how the export keeps a name from becoming a formula


class Group(NamedTuple):
    """Rows that are samples of one benchmark in one job."""

    name: str
    case: str = ""
    branch: str = ""
    commit: str = ""
    suite: str = ""
    metric: str = ""
    better: str = ""
    job: str = ""
    unit: str = ""


@dataclass
class Rows:
    """A group's rows, a list for each column, which takes a fraction of the memory of an object for each row."""

    time: str
    lines: list[int] = field(default_factory=list)
    digits: list[str] = field(default_factory=list)
    processes: list[str] = field(default_factory=list)
    first: list[list[str]] = field(default_factory=list)  # all cells of those rows that are near the table's top


def read(content: str, header: Header) -> dict[Group, Rows]:
    columns = header.columns
    present = [column for column in Group._fields if column in columns]
    key_of = itemgetter(*(columns[column] for column in present))
    value, time, process = columns["value"], columns.get("time"), columns.get("process")
    table: dict[Group, Rows] = {}
    seen: dict[object, Rows] = {}
    kept = header.line + _KEPT_CELLS // len(header.cells)
    for line, cells in _records(content, header):
        if (number := numbers.split(cells[value])) is None:
            raise InputError(
                f"line {line} has {cells[value][:40]!r} under {header.cells[value]!r}, which is not a number. "
                "Correct it, or leave the cell empty."
            )
        digits, unit = number
        if not digits and cells[value].lower() == "skipped":
            continue
        key = key_of(cells), unit
        if (rows := seen.get(key)) is None:
            _require_duration(cells[value], line, header)
            group = _group({column: cells[columns[column]] for column in present}, unit, line, header)
            rows = seen[key] = table.setdefault(group, Rows("" if time is None else cells[time]))
            limits.check(len(seen), limits.RESULTS, "results")
        rows.lines.append(line)
        rows.digits.append(digits)
        rows.processes.append("" if process is None else cells[process])
        if line <= kept:
            rows.first.append(cells)
    return table


def _records(content: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    body = islice(lines(content), header.line, None)
    reader = csv.reader(map(_bounded, body), delimiter=header.separator, skipinitialspace=True, strict=True)
    needed, width, value = max(header.columns.values()) + 1, len(header.cells), header.columns["value"]
    untitled = value + 1 < width and not header.cells[value + 1]
    line, usual = header.line + 1, 0
    try:
        for record in reader:
            cells = [*map(str.strip, record)]
            ordinary = len(cells) == width and cells[value][-1:].isdigit()
            if ordinary or not _is_filler(cells, header):
                if len(cells) < needed or any(cells[width:]):
                    raise InputError(
                        f"line {line} has {len(cells)} cells, but the header has {width}. Check that the "
                        f"file is not cut off, and put quotes around any cell that contains {header.separator!r}."
                    )
                usual = usual or len(cells)  # some programs end every row with a separator
                if (untitled or width < len(cells) != usual) and _is_number_beside(cells, value):
                    raise InputError(
                        f"line {line} has a second number beside {cells[value][:40]}. Give each measurement a row, "
                        f"each column a title, and put quotes around any number that contains {header.separator!r}."
                    )
                yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} can't be read ({error}). Check its quotes.") from None


def _is_number_beside(cells: list[str], value: int) -> bool:
    beside = numbers.split(cells[value + 1]) if len(cells) > value + 1 else None
    return bool(beside and beside[0])


def _require_duration(cell: str, line: int, header: Header) -> None:
    title = header.cells[header.columns["value"]]
    if title.lower() == "time" and "unit" not in header.columns and _MOMENT.fullmatch(cell):
        raise InputError(
            f"line {line} has {cell} under {title!r}, which looks like a moment, not a duration. "
            "Call the column of measurements `elapsed`."
        )


def _bounded(line: str) -> str:
    limits.check(len(line), 10 * limits.LINE_CHARACTERS, "characters in one row")
    return line


def _is_filler(cells: list[str], header: Header) -> bool:
    if cells == header.cells:  # two tables were joined
        return True
    value = cells[header.columns["value"]] if len(cells) > header.columns["value"] else ""
    filled = [cell for cell in cells if cell]
    return all(map(_DECORATION.fullmatch, filled)) or (filled[0].startswith("# ") and not numbers.split(value or "?"))


def _group(cells: dict[str, str], unit: str, line: int, header: Header) -> Group:
    group = Group(**{key: uncoloured(cell[1:] if cell.startswith(_ESCAPED) else cell) for key, cell in cells.items()})
    if "\ufffd" in "".join(group):
        raise InputError(f"line {line} is not UTF-8. Save the table as `CSV UTF-8`.")
    for column in ("name", "branch"):
        if column in header.columns and not getattr(group, column):
            title = header.cells[header.columns[column]]
            raise InputError(f"line {line} has nothing under {title!r}. Fill it in, or delete the row.")
    if group.better.lower() not in ("", "lower", "higher"):
        raise InputError(f"line {line} has {group.better[:40]!r} under `better`. Write lower or higher.")
    if header.unit and group.unit in _WORK and "metric" not in header.columns:
        group = group._replace(unit="")
    name = f"{group.name}/{group.case}" if group.case else group.name
    return group._replace(name=name, case="", better=group.better.lower(), unit=unit or group.unit or header.unit)
