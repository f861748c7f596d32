"""Finding a table's header, and what each of its titles stands for."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from bot.formats.results import Unread
from bot.formats.table.records import possible_headers
from bot.model import InputError, NoResults
from bot.model.units import normalise

_WORD = re.compile(r"[^\W_]+(?:/\w+)?")

# Spellings are without spaces or signs.
_ELAPSED = ("elapsed", "elapsedtime")
_MEASURES = ("duration", "walltime", "latency", "seconds", "value")
_VAGUE = ("time", "runtime")  # without a unit, they may hold a time of day or an interpreter's name
_ONLY_WITH_UNIT = ("mean", "median", "average", "avg", "result")
_VALUES = (*_ELAPSED, *_MEASURES, *_VAGUE, *_ONLY_WITH_UNIT)
# If a table has several spellings of one column, the first one listed here is used.
_SPELLINGS = {
    "name": ("testname", "benchmarkname", "benchmark", "benchname", "bench", "test", "testcase", "name"),
    "case": ("testcase", "case", "params", "param", "parameters", "parameter"),
    "branch": ("branch", "branchname", "gitbranch", "ref", "side"),
    "commit": ("commit", "commitsha", "commithash", "commitid", "sha"),
    "time": (
        "time", "timestamp", "datetime", "committime", "committedat", "createdat", "created", "recordedat",
        "measuredat", "startedat", "runat", "commitdate", "rundate", "date",
    ),
    "unit": ("unit", "units", "uom", *(f"{value}{word}" for value in _VALUES for word in ("unit", "units"))),
    "suite": ("suite",),
    "metric": ("metric",),
    "better": ("better",),
    "job": ("job", "jobid"),
    "process": ("process", "processid", "pid"),
}  # fmt: skip


@dataclass(frozen=True)
class Header:
    line: int  # its last, counted from 1
    separator: str
    cells: list[str]
    columns: dict[str, int]
    unit: str  # of the values, where no row says otherwise
    certain: bool  # False for a header that other data could have too, such as `name,value`


def find(content: str) -> Header | None:
    for number, separator, cells in possible_headers(content):
        titles = [*map(_title, cells)]
        columns = _assign(titles)
        if "name" in columns and "value" in columns:
            (name, _), (value, unit) = titles[columns["name"]], titles[columns["value"]]
            _require_distinct(cells, titles, columns, number)
            certain = name != "name" or value not in ("value", "time") or "branch" in columns
            is_jmeter = {"timestamp", "elapsed", "responsecode"} <= {each.word for each in titles}
            usual = "" if value == "value" else "ms" if is_jmeter else "s"
            return Header(number, separator, cells, columns, unit or usual, certain)
    return None


def explain_absence(content: str) -> None:
    """Say what is missing from something that was evidently meant as a table."""
    for number, _, cells in possible_headers(content):
        titles = [*map(_title, cells)]
        columns = _assign(titles)
        if columns.keys() & {"name", "value", "branch"} and (number == 1 or len(columns) > 1):
            missing = "`elapsed`" if "name" in columns else "`test_name`"
            meant = number == 1 and "name" in columns and titles[columns["name"]].word != "name"
            raise (Unread if meant else NoResults)(
                f"the header on line {number} has no {missing} column. "
                "A table needs `test_name` and `elapsed`, and one row for each measurement."
            )


class Title(NamedTuple):
    word: str
    unit: str = ""


@lru_cache(maxsize=1024)  # the first rows of every file are tried as headers
def _title(cell: str) -> Title:
    """`Elapsed (ms)`, `elapsed_ms` and `elapsedMs` are all ("elapsed", "ms")."""
    cell = " ".join(cell[:100].split())
    if bracketed := re.fullmatch(r"([\w -]+)[(\[]([^()\[\]]+)[)\]]", cell):
        return Title("".join(_WORD.findall(bracketed[1].lower())), bracketed[2].strip().removeprefix("in "))
    words = _WORD.findall(re.sub(r"(?<=[a-z]{2})(?=[A-Z])| ?/ ?(?=\w+$)", " ", cell).lower())
    stem = "".join(words[:-1]).removesuffix("in")
    # `elapsed_min` is more often a minimum than minutes.
    if stem in _VALUES and words[-1] != "min" and normalise(words[-1]).name in ("s", "B"):
        return Title(stem, words[-1])
    return Title("".join(words))


def _assign(titles: list[Title]) -> dict[str, int]:
    """The position of each column that the table has."""
    columns = {"value": values[0]} if (values := _values(titles)) else {}
    words = [each.word for each in titles]
    for column, spellings in _SPELLINGS.items():
        positions = [words.index(spelling) for spelling in spellings if spelling in words]
        if free := [position for position in positions if position not in columns.values()]:
            columns[column] = free[0]
    return columns


def _require_distinct(cells: list[str], titles: list[Title], columns: dict[str, int], line: int) -> None:
    words = [each.word for each in titles]
    for position in columns.values():
        # `Time (ms)` and `Time` are different columns. `name (short)` and `name` count as the same.
        alike = titles.count(titles[position]) if words[position] in _VALUES else words.count(words[position])
        if alike > 1:
            raise InputError(f"line {line} has two columns called {words[position]!r}. Remove or rename one.")
    value = columns["value"]
    numbered = [position for position, word in enumerate(words) if re.fullmatch(rf"{words[value]}\d+", word)]
    if rivals := [*_values(titles)[1:], *numbered]:
        raise InputError(
            f"the measurement could be under {cells[value][:40]!r} or {cells[rivals[0]][:40]!r} of line {line}. "
            "Keep one such column, with one row for each measurement."
        )


def _values(titles: list[Title]) -> list[int]:
    """The columns that are likeliest to hold the measurement."""
    tiers = (
        [at for at, (word, _) in enumerate(titles) if word in _ELAPSED],
        [at for at, (word, unit) in enumerate(titles) if word in (_VALUES if unit else _MEASURES)],
        [at for at, (word, _) in enumerate(titles) if word in _VAGUE],
    )
    return next(filter(None, tiers), [])
