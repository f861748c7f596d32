"""What `console.table(bench.table())` prints for tinybench."""

import re

from bot.formats import text
from bot.formats.results import Results
from bot.formats.tools import tinybench

TOOL = tinybench.TOOL

_NAME = re.compile(r"(?<!\S)(\S+)\s+(Task [Nn]ame)\s")


def read(log: str, results: Results) -> None:
    lines = text.lines(log)
    bar = name = ""
    titles: list[str] = []
    for number, line in enumerate(lines, 1):
        if "(ns)" in line and (header := _NAME.search(line[:300])):
            bar, name = header.groups()
            titles = _cells(line, bar)
        elif bar and line.startswith(bar):
            if len(cells := _cells(line, bar)) < len(titles) and number == len(lines):
                raise text.cut_off(number)
            if (row := dict(zip(titles, cells, strict=False))).get(name, "").strip("-: "):
                tinybench.add_row(results, row[name], row, repeat=None)
        elif not line:
            bar = ""


def _cells(line: str, bar: str) -> list[str]:
    cells = (cell.strip() for cell in line.split(bar))
    return [cell[1:-1] if cell[:1] in ("'", '"', "`") and cell.endswith(cell[0]) else cell for cell in cells]
