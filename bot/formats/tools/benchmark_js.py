"""The lines that benchmark.js prints. Each is a summary."""

import re

from bot.formats import summary
from bot.formats.input import text
from bot.formats.names import Name
from bot.formats.results import Results

TOOL = "benchmark.js"

_FIGURES = re.compile(r"(\d[\d,.]*) ops/sec(?: \D{1,3}(\d+(?:\.\d+)?)% \((\d+) runs? sampled\))?")
_BULLET = re.compile(r"^[-*•✓✔>]+ +")
_ERROR = re.compile(r"(\S.{0,200}?): +(\w*Error\b.*|)")  # most errors print as nothing at all
_CLOSING = re.compile(r"(The )?(fastest|slowest)\b|[-=*_ ]*$", re.IGNORECASE)


def read(log: str, results: Results) -> None:
    lines = text.lines(log)
    if re.search(r" x \d", lines[-1]) and not lines[-1].endswith(")"):
        raise text.cut_off(len(lines))
    heading = ""
    for number, (line, raw) in enumerate(zip(lines, log.split("\n"), strict=True)):
        name, _, rest = unlisted(line).rpartition(" x ")
        if name and (figures := _FIGURES.match(rest)):
            _add(results, Name(name, heading, shown=name), figures)  # the heading is a guess, so it isn't shown
        elif name and "ops/sec" in rest:
            results.left_out(line)
        elif (error := line and _ERROR.fullmatch(raw)) and "ops/sec" in "".join(lines[max(number - 1, 0) : number + 2]):
            results.fail(unlisted(error[1]), error[2] or "it threw an error")
        elif not _CLOSING.match(line):
            heading = line[:200]


def unlisted(line: str) -> str:
    return _BULLET.sub("", line.strip())


def _add(results: Results, name: Name, figures: re.Match[str]) -> None:
    value, count = float(figures[1].replace(",", "")), int(figures[3] or 0)
    spread = summary.from_95_margin(value * float(figures[2]) / 100, count) if count else None
    if value:
        results.add(name, value, "ops/s", spread=spread, count=count, repeat=None, last_digit=0.01)
    else:
        results.fail(name, "it completed no operation")
