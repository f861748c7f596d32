"""The tree that divan prints. A benchmark's name is its path from the root."""

import re
from dataclasses import dataclass

from bot.formats import limits, summary
from bot.formats.input import text
from bot.formats.results import Results

TOOL = "divan"

_HEADER = re.compile(r"(\S+)\s+fastest\s+(\S+) slowest\s")
_BRANCH = re.compile(r"([│ ]*)[^\x00-\x7f│]+ (\S.*)")  # a console may have garbled the lines of the tree
_FIGURE = re.compile(r"(\d[\d.]*) (\S+)")
_INDENT = 3


@dataclass
class _Leaf:
    name: str
    fastest: float
    median: float
    count: int
    work: float | None = None


def read(log: str, results: Results) -> None:
    lines = text.lines(log, indented=True)
    leaves: list[_Leaf] = []
    path: list[str] = []
    bar, margin, latest, ended = "│", 0, None, False
    for number, line in enumerate(lines, 1):
        ended = ended or not line  # other output may draw trees too
        if header := _HEADER.match(line.lstrip()):
            ended = False
            path, bar, margin = [header[1]], header[2], len(line) - len(line.lstrip())
        first, *cells = line[margin:].replace(bar, "│").rsplit("│", 5)
        if not path or header:
            continue
        if branch := _BRANCH.fullmatch(first if len(cells) == 5 else "│".join([first, *cells])):
            del path[len(branch[1]) // _INDENT + 1 :]
            limits.check(len(path), limits.DEPTH, "levels of benchmarks")
            latest = None
            if len(cells) < 5 and number == len(lines):
                raise text.cut_off(number)
            if len(cells) < 5:  # its own output, or a panic, follows its name
                path.append(branch[2].partition("  ")[0].strip())
                if not ended:
                    results.fail("::".join(path), "it started, but printed no result")
            elif _FIGURE.fullmatch(cells[1].strip()):
                name, *fastest = branch[2].rsplit(None, 2)
                times = text.seconds(*fastest), text.seconds(*cells[1].split())
                leaves.append(latest := _Leaf("::".join([*path, name]), *times, int(cells[3])))
            elif any(map(str.strip, cells)):
                results.left_out(line)
            else:
                path.append(branch[2].strip())
        elif len(cells) == 5 and cells[3].strip().isdecimal():
            results.left_out(line)
        elif latest and len(cells) == 5 and (rate := _FIGURE.fullmatch(cells[1].strip())) and rate[2].endswith("/s"):
            latest.work, latest = text.rate(rate[1], rate[2]) * latest.median, None
    for leaf in leaves:
        spread = summary.deviation(leaf.median, minimum=leaf.fastest)
        results.add(leaf.name, leaf.median, "s", spread=spread, count=leaf.count, work=leaf.work, repeat=None)
