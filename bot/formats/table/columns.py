"""What each of a header's titles stands for."""

import re
from functools import lru_cache
from typing import NamedTuple

from bot.model import InputError
from bot.model.units import normalise

_WORD = re.compile(r"[^\W_]+(?:/\w+)?")

# Spellings are without spaces or signs.
_ELAPSED = ("elapsed", "elapsedtime")
_MEASURES = ("duration", "walltime", "latency", "seconds", "value")
_VAGUE = ("time", "runtime")  # with no unit, they may be a moment or an interpreter
_ONLY_WITH_UNIT = ("mean", "median", "average", "avg", "result")
_VALUES = (*_ELAPSED, *_MEASURES, *_VAGUE, *_ONLY_WITH_UNIT)
# Of these, the first that a table has wins.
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


class Title(NamedTuple):
    word: str
    unit: str = ""


@lru_cache(maxsize=1024)  # the first rows of every file are tried as headers
def title(cell: str) -> Title:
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


def assign(titles: list[Title]) -> dict[str, int]:
    """The position of each column that the table has."""
    columns = {"value": values[0]} if (values := _values(titles)) else {}
    words = [each.word for each in titles]
    for column, spellings in _SPELLINGS.items():
        positions = [words.index(spelling) for spelling in spellings if spelling in words]
        if free := [position for position in positions if position not in columns.values()]:
            columns[column] = free[0]
    return columns


def require_distinct(cells: list[str], titles: list[Title], columns: dict[str, int], line: int) -> None:
    words = [each.word for each in titles]
    for position in columns.values():
        # A unit sets `Time (ms)` apart from `Time`, but nothing in brackets sets two names apart.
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
