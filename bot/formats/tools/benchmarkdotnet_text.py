"""BenchmarkDotNet's Markdown reports, and the same tables in its log."""

import html
import re
from dataclasses import dataclass, field
from functools import partial

from bot.formats import sheets, text
from bot.formats.results import Results
from bot.formats.table import numbers
from bot.formats.tools import benchmarkdotnet, benchmarkdotnet_table

TOOL = benchmarkdotnet.TOOL

_CPU = re.compile(r"(.*), \d+ CPUs?,")
_RULE = re.compile(r"[-:| ]*")
_BAR = re.compile(r"(?<!\\)\|")


@dataclass
class _Table:
    owner: str
    shared: dict[str, str]
    titles: list[str]
    rows: list[list[str]] = field(default_factory=list)


def read(log: str, results: Results) -> None:
    for table in _tables(text.lines(log), results):
        mark = numbers.commonest_mark(cell.partition(" ")[0] for row in table.rows for cell in row if " " in cell)
        number = partial(numbers.value_as_written, usual=mark)
        benchmarkdotnet_table.add(results, table.titles, table.rows, number, owner=table.owner, shared=table.shared)


def _tables(lines: list[str], results: Results) -> list[_Table]:
    owner = benchmarkdotnet_table.class_in(results.file.path or results.file.bare_name)
    shared: dict[str, str] = {}
    tables, table = [], None
    for number, line in enumerate(lines, 1):
        cells = _cells(line) if "|" in line else []
        if "Method" in cells and not {"mean", "median"}.isdisjoint(map(sheets.key, cells)):
            tables.append(table := _Table(owner, shared, cells))
            shared = {}
        elif table and len(cells) == len(table.titles):
            table.rows += [] if _RULE.fullmatch(line) else [cells]
        elif table and cells and number == len(lines):
            raise text.cut_off(number)
        elif table and len(cells) > 2 and not _RULE.fullmatch(line):
            results.left_out(line)
        elif line and not _RULE.fullmatch(line):
            table = None
            owner = benchmarkdotnet_table.class_in(line) or owner  # a log lists the files that it wrote
            if cpu := _CPU.match(line):
                results.cpu, shared = cpu[1], {}
            pairs = (pair.partition("=") for pair in line.split("  "))
            shared |= {title: value for title, _, value in pairs if value and benchmarkdotnet_table.is_setting(title)}
    return tables


def _cells(line: str) -> list[str]:
    cells = (cell.strip() for cell in _BAR.split(line.removeprefix("|").removesuffix("|")))
    return [html.unescape(cell.removeprefix("**").removesuffix("**").replace("\\|", "|")) for cell in cells]
