"""A table's rows, grouped by everything but their value. They are kept as arrays, since there may be millions."""

import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.formats import limits
from bot.formats.input.text import uncoloured
from bot.formats.table import numbers, records, totals
from bot.formats.table.header import Header
from bot.model import InputError, Samples

# Rules of psql and Markdown, psql's count of rows and its timing, and comments.
_DECORATION = re.compile(r"[-+=:|` \u2500-\u257f]*|\(\d+ \w+\)|Time: [\d.,]+ ms.*|#.*")
_MOMENT = re.compile(r"(?!0?0:)\d\d?:\d\d:\d\d|1\d{9}(\d{3})?(\.\d+)?")  # a time of day, or since 1970
_KEPT_CELLS = 100_000  # of the first rows, to see whether a column that isn't read tells benchmarks apart
_WORK = {"op", "byte", "item", "element", "iteration", "call", "request", "row"}  # as a time's unit, what was timed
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


@dataclass(slots=True)
class Rows:
    """The rows of one group."""

    line: int  # of the first
    time: str
    values: Samples
    processes: NDArray[np.int64] | None  # a hash of each one's label, or 0 if it has none
    first: Sequence[list[str]] = ()  # all cells of those that are near the table's top


class Table:
    """Reads the rows under a header. A row's key is the cells that decide its group, as they are written."""

    def __init__(self, content: str, header: Header) -> None:
        self._header = header
        self._titles = [column for column in Group._fields if column in header.columns]
        # A key is joined into one text, which takes far less memory than a tuple. No decoded text has U+D800.
        self._glue = "\ud800" if "\0" in content else "\0"
        self._may_be_moments = header.cells[header.columns["value"]].lower() == "time" and "unit" not in header.columns
        self._keys: dict[str, int] = {}  # numbered as they come
        self._first_lines = array("i")  # of each key
        self._first_times: dict[int, str] = {}
        self._owners = array("i")  # the number of each row's key
        self._values = numbers.Column()
        self._processes = array("q")
        self._top: list[list[str]] = []
        self._read(content)

    def _read(self, content: str) -> None:
        header = self._header
        width, value, process = len(header.cells), header.columns["value"], header.columns.get("process")
        untitled = value + 1 < width and not header.cells[value + 1]
        key_cells = itemgetter(*(header.columns[title] for title in self._titles), -1)
        last_kept = header.line + _KEPT_CELLS // width if len(header.columns) < width else 0
        add_value, keys, owners = self._values.add, self._keys, self._owners
        usual = 0  # the cells of the first row: some programs end every row with a separator
        for line, cells in records.below(header.line, content, header.separator, strict=True):
            if len(cells) != width or untitled or not cells[value][:1].isdigit():
                cells = [*map(str.strip, cells)]
                if _is_filler(cells, header):
                    continue
                _check_cells(cells, line, header, is_suspect=untitled or width < len(cells) != (usual or len(cells)))
                if cells[value].lower() == "skipped":
                    continue
            usual = usual or len(cells)
            if (unit := add_value(cells[value].strip(), line)) is None:
                raise InputError(
                    f"line {line} has {cells[value].strip()[:40]!r} under {header.cells[value]!r}, which is not a "
                    "number. Correct it, or leave the cell empty."
                )
            cells.append(unit)
            key = self._glue.join(key_cells(cells))
            if (owner := keys.get(key)) is None:
                owner = self._add_key(key, line, cells)
            owners.append(owner)
            if process is not None:
                self._processes.append(hash(cells[process].strip()))
            if line <= last_kept:
                self._top.append([*map(str.strip, cells[:-1])])

    def _add_key(self, key: str, line: int, cells: list[str]) -> int:
        columns = self._header.columns
        if self._may_be_moments and _MOMENT.fullmatch(cell := cells[columns["value"]].strip()):
            raise InputError(
                f"line {line} has {cell} under `time`, which looks like a moment, not a duration. "
                "Call the column of measurements `elapsed`."
            )
        if not cells[columns["name"]].strip():
            raise nothing_under("name", line, self._header)
        number = self._keys[key] = len(self._keys)
        limits.check(number + 1, limits.RESULTS, "results")
        self._first_lines.append(line)
        if "time" in columns:
            self._first_times[number] = cells[columns["time"]].strip()
        return number

    def groups(self) -> dict[Group, Rows]:
        """In the order of their first rows. Several keys are one group if they only spell it differently."""
        numbered: dict[Group, int] = {}
        first_key: dict[int, int] = {}
        of_key = []
        for number, (key, line) in enumerate(zip(self._keys, self._first_lines, strict=True)):
            of_key.append(numbered.setdefault(self._group(key, line), len(numbered)))
            first_key.setdefault(of_key[-1], number)
        owners = np.array(of_key, np.int32)[np.asarray(self._owners)]
        top = defaultdict(list)
        for owner, cells in zip(owners[: len(self._top)].tolist(), self._top, strict=True):
            top[owner].append(cells)

        order = owners.argsort(kind="stable")
        values = self._values.finish(self._header.separator)[order]
        processes = np.asarray(self._processes)[order] if self._processes else None
        ends = [0, *np.bincount(owners).cumsum().tolist()]
        found = {}
        for group, number in numbered.items():
            first, own = first_key[number], slice(ends[number], ends[number + 1])
            labels = None if processes is None else processes[own]
            time = self._first_times.get(first, "")
            found[group] = Rows(self._first_lines[first], time, values[own], labels, top[number])
        return found

    def _group(self, key: str, line: int) -> Group:
        *cells, unit = map(str.strip, key.split(self._glue))
        return _group(dict(zip(self._titles, cells, strict=True)), unit, line, self._header)


def _is_filler(cells: list[str], header: Header) -> bool:
    if cells == header.cells or not any(cells):  # two tables were joined, or the line is blank
        return True
    value = cells[header.columns["value"]] if len(cells) > header.columns["value"] else ""
    if len(cells) == len(header.cells) and value[-1:].isdigit():
        return False
    if next(filter(None, cells)).startswith("# ") and not numbers.split(value or "?"):
        return True
    return not value[:1].isdigit() and all(map(_DECORATION.fullmatch, cells))


def _check_cells(cells: list[str], line: int, header: Header, *, is_suspect: bool) -> None:
    width, value = len(header.cells), header.columns["value"]
    if len(cells) != width and (len(cells) <= max(header.columns.values()) or any(cells[width:])):
        raise InputError(
            f"line {line} has {len(cells)} cells, but the header has {width}. Check that the "
            f"file is not cut off, and put quotes around any cell that contains {header.separator!r}."
        )
    if is_suspect and len(cells) > value + 1 and (beside := numbers.split(cells[value + 1])) and beside[0]:
        raise InputError(
            f"line {line} has a second number beside {cells[value][:40]}. Give each measurement a row, "
            f"each column a title, and put quotes around any number that contains {header.separator!r}."
        )


def nothing_under(column: str, line: int, header: Header) -> InputError:
    title = header.cells[header.columns[column]]
    return InputError(f"line {line} has nothing under {title!r}. Fill it in, or delete the row.")


def _group(cells: dict[str, str], unit: str, line: int, header: Header) -> Group:
    group = Group(**{key: uncoloured(cell[1:] if cell.startswith(_ESCAPED) else cell) for key, cell in cells.items()})
    if "\ufffd" in "".join(group):
        raise InputError(f"line {line} is not UTF-8. Save the table as `CSV UTF-8`.")
    if "branch" in header.columns and not group.branch and not totals.is_named(group.name):
        raise nothing_under("branch", line, header)
    if group.better.lower() not in ("", "lower", "higher"):
        raise InputError(f"line {line} has {group.better[:40]!r} under `better`. Write lower or higher.")
    if header.unit and group.unit in _WORK and "metric" not in header.columns:
        group = group._replace(unit="")
    name = f"{group.name}/{group.case}" if group.case else group.name
    return group._replace(name=name, case="", better=group.better.lower(), unit=unit or group.unit or header.unit)
