"""A table's rows, grouped by everything but their value. They are kept as arrays, since there may be millions."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.formats import limits
from bot.formats.input.text import uncoloured
from bot.formats.table import measurements, records, totals
from bot.formats.table.cells import Block
from bot.formats.table.header import Header
from bot.formats.table.measurements import Figures
from bot.model import InputError, Samples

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


@dataclass(slots=True)
class Rows:
    """The rows of one group."""

    line: int  # of the first
    time: str
    values: Samples
    processes: NDArray[np.int64] | None  # a hash of each one's label, or 0 if it has none
    first: Sequence[list[str]] = ()  # all cells of those that are near the table's top


@dataclass
class Table:
    """Takes blocks of rows, and gives them back by group."""

    header: Header
    glue: str  # between the cells of a key, which takes a third of a tuple's memory
    _keys: dict[str, int] = field(default_factory=lambda: defaultdict(count().__next__))
    _times: list[str] = field(default_factory=list)  # of each key's first row
    _first_lines: "array[int]" = field(default_factory=lambda: array("i"))
    _owners: "array[int]" = field(default_factory=lambda: array("i"))  # each row's key
    _processes: "array[int]" = field(default_factory=lambda: array("q"))
    _digits: measurements.Column = field(default_factory=measurements.Column)
    _top: list[list[str]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self._owners)

    @cached_property
    def _titles(self) -> list[str]:
        return [column for column in Group._fields if column in self.header.columns]

    def add(self, block: Block, figures: Figures) -> None:
        columns, known = self.header.columns, len(self._keys)
        cells = {title: block.column(columns[title]) for title in self._titles}
        keys = [*map(self.glue.join, zip(*cells.values(), figures.units, strict=True))]
        owners = np.fromiter(map(self._keys.__getitem__, keys), np.int32, len(keys))
        if len(self._keys) > known:
            # Keys are numbered as they come, so a new one is higher than all before it.
            highest = np.maximum.accumulate(owners)
            new = highest.searchsorted(np.arange(known, min(len(self._keys), limits.RESULTS + 1))).tolist()
            self._check(block, new, cells, keys)
            limits.check(len(self._keys), limits.RESULTS, "results")
            self._first_lines.fromlist([*map([*block.lines].__getitem__, new)])
            if "time" in columns:
                self._times += map(block.column(columns["time"]).__getitem__, new)
        self._owners.frombytes(owners.tobytes())
        self._digits.add(block.lines, figures)
        if "process" in columns:
            self._processes.frombytes(np.fromiter(map(hash, block.column(columns["process"])), np.int64).tobytes())
        last_kept = self.header.line + _KEPT_CELLS // len(self.header.cells)
        if len(columns) < len(self.header.cells) and block.lines[0] <= last_kept:
            rows = zip(block.lines, block.rows(), strict=True)
            self._top += [[*map(str.strip, row)] for line, row in rows if line <= last_kept]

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

        values = self._digits.values(owners, self.header.separator)
        order = owners.astype(np.min_scalar_type(len(numbered))).argsort(kind="stable")  # a radix sort, up to 16 bits
        values = values[order]
        processes = np.asarray(self._processes)[order] if self._processes else None
        ends = [0, *np.bincount(owners).cumsum().tolist()]
        found = {}
        for group, number in numbered.items():
            first, own = first_key[number], slice(ends[number], ends[number + 1])
            time, labels = self._times[first] if self._times else "", None if processes is None else processes[own]
            found[group] = Rows(self._first_lines[first], time, values[own], labels, top.get(number, ()))
        return found

    def _check(self, block: Block, new: list[int], cells: dict[str, list[str]], keys: list[str]) -> None:
        """Refuse the first faulty row among the `new` keys. Making a group of each only to see that is too slow."""
        text, value = "".join(keys).replace(self.glue, ""), self.header.columns["value"]
        may_be_moments = self.header.cells[value].lower() == "time" and "unit" not in cells
        may_be_faulty = (
            any(each in text for each in "\ufffd\x1b\0")
            or not (all(cells["name"]) and all(cells.get("branch", ())))
            or not {*map(str.lower, cells.get("better", ()))} <= {"", "lower", "higher"}
        )
        values = block.column(value) if may_be_moments else []
        for at in new if may_be_moments or may_be_faulty else ():
            if may_be_moments and _MOMENT.fullmatch(cell := values[at]):
                raise InputError(
                    f"line {block.lines[at]} has {cell} under {self.header.cells[value]!r}, which looks like a moment, "
                    "not a duration. Call the column of measurements `elapsed`."
                )
            if may_be_faulty:
                self._group(keys[at], block.lines[at])

    def _group(self, key: str, line: int) -> Group:
        *cells, unit = key.split(self.glue)
        return _group(dict(zip(self._titles, cells, strict=True)), unit, line, self.header)


def read(content: str, header: Header) -> Table:
    table = Table(header, "\ud800" if "\0" in content else "\0")  # no decoded text has half a surrogate pair
    for block, figures in _measured(content, header):
        if figures.digits:
            table.add(block, figures)
    return table


def _measured(content: str, header: Header) -> Iterator[tuple[Block, Figures]]:
    """Each block with the digits and the unit of each of its rows."""
    value = header.columns["value"]
    for block in records.blocks(content, header):
        cells = block.column(value)
        digits, units, _ = figures = measurements.split(cells)
        if len(digits) == len(cells) and all(digits):
            yield block, figures
            continue
        kept = [bool(each) or cell.lower() != "skipped" for each, cell in zip(digits, cells, strict=False)]
        yield block.where(kept), Figures([*compress(digits, kept)], [*compress(units, kept)], figures.shapes)
        if (at := len(digits)) < len(cells):
            raise InputError(
                f"line {block.lines[at]} has {cells[at][:40]!r} under {header.cells[value]!r}, which is not a number. "
                "Correct it, or leave the cell empty."
            )


def nothing_under(column: str, line: int, header: Header) -> InputError:
    title = header.cells[header.columns[column]]
    return InputError(f"line {line} has nothing under {title!r}. Fill it in, or delete the row.")


def _group(cells: dict[str, str], unit: str, line: int, header: Header) -> Group:
    group = Group(**{key: uncoloured(cell[1:] if cell.startswith(_ESCAPED) else cell) for key, cell in cells.items()})
    if "\ufffd" in "".join(group):
        raise InputError(f"line {line} is not UTF-8. Save the table as `CSV UTF-8`.")
    for column in ("name",) if totals.is_named(group.name) else ("name", "branch"):
        if column in header.columns and not getattr(group, column):
            raise nothing_under(column, line, header)
    if group.better.lower() not in ("", "lower", "higher"):
        raise InputError(f"line {line} has {group.better[:40]!r} under `better`. Write lower or higher.")
    if header.unit and group.unit in _WORK and "metric" not in header.columns:
        group = group._replace(unit="")
    name = f"{group.name}/{group.case}" if group.case else group.name
    return group._replace(name=name, case="", better=group.better.lower(), unit=unit or group.unit or header.unit)
