"""Finding a table's header, whatever its separator and spelling."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from bot.formats.limits import LINE_CHARACTERS
from bot.model import InputError, NoResults
from bot.model.units import normalise

_SEPARATORS = ",;\t|"
_TITLE_LINES = 50
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_WORD = re.compile(r"[^\W_]+(?:/\w+)?")

# The spellings of each column, without spaces or signs. The first that a table has wins.
_SPELLINGS = {
    "name": ("testname", "benchmarkname", "benchmark", "benchname", "bench", "test", "testcase", "name"),
    "value": ("elapsed", "elapsedtime", "duration", "walltime", "latency", "runtime", "seconds", "value", "time"),
    "branch": ("branch", "branchname", "gitbranch", "ref", "side"),
    "commit": ("commit", "commitsha", "commithash", "commitid", "sha"),
    "time": ("time", "timestamp", "datetime", "date"),
    "unit": ("unit", "units"),
    "suite": ("suite",),
    "metric": ("metric",),
    "better": ("better",),
    "job": ("job", "jobid"),
    "process": ("process", "processid", "pid"),
}
_KNOWN = {spelling for spellings in _SPELLINGS.values() for spelling in spellings}


@dataclass(frozen=True)
class Header:
    line: int  # counted from 1
    separator: str
    cells: list[str]
    columns: dict[str, int]
    unit: str  # of the values, where no row says otherwise
    certain: bool  # False for a header that other data could have too, such as `name,value`


def lines(content: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(content))


def find(content: str) -> Header | None:
    for number, separator, cells in _candidates(content):
        titles = [_title(cell) for cell in cells]
        columns = _columns([title for title, _ in titles])
        if "name" in columns and "value" in columns:
            (name, _), (value, unit) = titles[columns["name"]], titles[columns["value"]]
            _require_distinct(titles, columns, number)
            certain = name != "name" or value not in ("value", "time") or "branch" in columns
            return Header(number, separator, cells, columns, unit or ("" if value == "value" else "s"), certain)
    return None


def explain_absence(content: str) -> None:
    """Say what is missing from something that was evidently meant as a table."""
    for number, _, cells in _candidates(content):
        columns = _columns([_title(cell)[0] for cell in cells])
        if columns.keys() & {"name", "value", "branch"} and (number == 1 or len(columns) > 1):
            missing = "`elapsed`" if "name" in columns else "`test_name`"
            raise NoResults(
                f"the header on line {number} has no {missing} column. "
                "A table needs `test_name` and `elapsed`, and one row for each measurement."
            )


def _candidates(content: str) -> Iterator[tuple[int, str, list[str]]]:
    for number, line in enumerate(islice(lines(content), _TITLE_LINES), 1):
        for separator in _SEPARATORS:
            if separator in line and len(line) <= LINE_CHARACTERS:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                yield number, separator, [cell.strip() for cell in cells]


def _title(cell: str) -> tuple[str, str]:
    """`Elapsed (ms)`, `elapsed_ms` and `elapsedMs` are all ("elapsed", "ms")."""
    cell = cell[:100]
    if bracketed := re.fullmatch(r"([\w -]+)[(\[]([^()\[\]]+)[)\]]", cell):
        return "".join(_WORD.findall(bracketed[1].lower())), bracketed[2].strip().removeprefix("in ")
    words = _WORD.findall(re.sub(r"(?<=[a-z]{2})(?=[A-Z])| ?/ ?(?=\w+$)", " ", cell).lower())
    stem = "".join(words[:-1]).removesuffix("in")
    # `elapsed_min` is more often a minimum than minutes.
    if stem in _KNOWN and words[-1] != "min" and normalise(words[-1]).name in ("s", "B"):
        return stem, words[-1]
    return "".join(words), ""


def _columns(titles: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column, spellings in _SPELLINGS.items():
        positions = [titles.index(spelling) for spelling in spellings if spelling in titles]
        if free := [position for position in positions if position not in columns.values()]:
            columns[column] = free[0]
    return columns


def _require_distinct(titles: list[tuple[str, str]], columns: dict[str, int], number: int) -> None:
    names = [title for title, _ in titles]
    for position in columns.values():
        if names.count(names[position]) > 1:
            raise InputError(f"line {number} has two columns called {names[position]!r}. Remove or rename one.")
