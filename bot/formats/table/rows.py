"""The rows under a header, grouped by everything but their value."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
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
    branch: str
    commit: str
    suite: str
    metric: str
    better: str
    job: str
    unit: str


class Row(NamedTuple):
    line: int
    digits: str
    unit: str
    process: str


class Table(NamedTuple):
    groups: dict[Group, list[Row]]
    times: dict[Group, str]


def read(content: str, header: Header) -> Table:
    table = Table({}, {})
    columns = header.columns
    positions = [columns.get(column) for column in Group._fields]
    seen: dict[tuple[str, ...], Group] = {}
    for line, cells in _records(content, header):
        key = tuple("" if position is None else cells[position] for position in positions)
        if (group := seen.get(key)) is None:
            group = seen[key] = _group(key, line, header)
            limits.check(len(seen), limits.RESULTS, "results")
            table.times.setdefault(group, cells[columns["time"]] if "time" in columns else "")
        if (number := numbers.split(cells[columns["value"]])) is None:
            raise InputError(
                f"line {line} has {cells[columns['value']][:40]!r} under {header.cells[columns['value']]!r}, which is "
                "not a number. Correct it, or leave the cell empty."
            )
        process = cells[columns["process"]] if "process" in columns else ""
        table.groups.setdefault(group, []).append(Row(line, *number, process))
    return table


def _records(content: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    body = islice(lines(content), header.line, None)
    reader = csv.reader(map(_bounded, body), delimiter=header.separator, skipinitialspace=True, strict=True)
    needed = max(header.columns.values()) + 1
    line = header.line + 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if not _is_filler(cells, header):
                if len(cells) < needed or any(cells[len(header.cells) :]):
                    raise InputError(
                        f"line {line} has {len(cells)} cells, but the header has {len(header.cells)}. Check that the "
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
    if value[-1:].isdigit():
        return False
    filled = [cell for cell in cells if cell]
    return all(map(_DECORATION.fullmatch, filled)) or (filled[0].startswith("# ") and not numbers.split(value or "?"))


def _group(cells: tuple[str, ...], line: int, header: Header) -> Group:
    group = Group(*(uncoloured(cell[1:] if cell.startswith(_ESCAPED) else cell) for cell in cells))
    if "\ufffd" in "".join(group):
        raise InputError(f"line {line} is not UTF-8. Save the table as `CSV UTF-8`.")
    for column in ("name", "branch"):
        if column in header.columns and not getattr(group, column):
            title = header.cells[header.columns[column]]
            raise InputError(f"line {line} has nothing under {title!r}. Fill it in, or delete the row.")
    if group.better.lower() not in ("", "lower", "higher"):
        raise InputError(f"line {line} has {group.better[:40]!r} under `better`. Write lower or higher.")
    return group._replace(better=group.better.lower())
