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

# Rules of psql and Markdown, psql's count of rows, and comments.
_DECORATION = re.compile(r"[-+=:|` ]*|\(\d+ \w+\)|#.*")
_ESCAPED = ("'=", "'+", "'-", "'@", "''", "'\t", "'\r")  # how the export keeps a name from becoming a formula


class Group(NamedTuple):
    """Rows that are samples of one benchmark in one job."""

    name: str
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


def read(content: str, header: Header) -> dict[Group, Rows]:
    columns = header.columns
    present = [column for column in Group._fields if column in columns]
    key_of = itemgetter(*(columns[column] for column in present))
    value, time, process = columns["value"], columns.get("time"), columns.get("process")
    table: dict[Group, Rows] = {}
    seen: dict[object, Rows] = {}
    for line, cells in _records(content, header):
        if (number := numbers.split(cells[value])) is None:
            raise InputError(
                f"line {line} has {cells[value][:40]!r} under {header.cells[value]!r}, which is not a number. "
                "Correct it, or leave the cell empty."
            )
        digits, unit = number
        key = key_of(cells), unit
        if (rows := seen.get(key)) is None:
            group = _group({column: cells[columns[column]] for column in present}, unit, line, header)
            rows = seen[key] = table.setdefault(group, Rows("" if time is None else cells[time]))
            limits.check(len(seen), limits.RESULTS, "results")
        rows.lines.append(line)
        rows.digits.append(digits)
        rows.processes.append("" if process is None else cells[process])
    return table


def _records(content: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    body = islice(lines(content), header.line, None)
    reader = csv.reader(map(_bounded, body), delimiter=header.separator, skipinitialspace=True, strict=True)
    needed, width, value = max(header.columns.values()) + 1, len(header.cells), header.columns["value"]
    line = header.line + 1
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
                yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} can't be read ({error}). Check its quotes.") from None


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
    return group._replace(better=group.better.lower(), unit=unit or group.unit or header.unit)
