"""The lines that benchmark.js prints. Each is a summary."""

import math
import re

from bot.formats import text
from bot.formats.results import Results

TOOL = "benchmark.js"
MARK = r" x \d[\d,.]* ops/sec"

_FIGURES = re.compile(r"(\d[\d,.]*) ops/sec(?: \D{1,3}(\d+(?:\.\d+)?)% \((\d+) runs? sampled\))?")
_BULLET = re.compile(r"^[-*•✓✔>]+ +")
_ERROR = re.compile(r"(\S.{0,200}?): +(\w*Error\b.*|)")  # most errors print as nothing at all
_CLOSING = re.compile(r"(The )?(fastest|slowest)\b|[-=*_ ]*$", re.IGNORECASE)


def read(log: str, results: Results) -> None:
    lines = text.lines(log)
    if re.search(r" x \d", lines[-1]) and not lines[-1].endswith(")"):
        raise text.cut_off(lines)
    found: list[tuple[str, str, re.Match[str]]] = []
    heading = ""
    for number, (line, raw) in enumerate(zip(lines, log.split("\n"), strict=True)):
        name, _, rest = unlisted(line).rpartition(" x ")
        if name and (figures := _FIGURES.match(rest)):
            found.append((heading, name, figures))
            heading = ""
        elif (error := line and _ERROR.fullmatch(raw)) and "ops/sec" in "".join(lines[max(number - 1, 0) : number + 2]):
            results.fail(unlisted(error[1]), error[2] or "it threw an error")
        elif not _CLOSING.match(line):
            heading = line

    repeats = _repeats([(heading, name) for heading, name, _ in found])
    if repeats > 1:
        results.warn(f"The benchmark.js output lists the same benchmarks {repeats} times. They were read as repeats.")
    for _, name, figures in found:
        value, count = float(figures[1].replace(",", "")), int(figures[3] or 0)
        spread = deviation(value, float(figures[2]), count) if count else None
        if value:
            results.add(name, value, "ops/s", spread=spread, count=count, repeat=repeats > 1)
        else:
            results.fail(name, "it completed no operation")


def unlisted(line: str) -> str:
    return _BULLET.sub("", line.strip())


def deviation(value: float, margin: float, count: int) -> float:
    """From the ± figure: the 95% margin of error of the mean, in percent."""
    return value * margin / 100 / 1.96 * math.sqrt(count)


def _repeats(cases: list[tuple[str, str]]) -> int:
    """How often the whole output recurs. Equal names under different headings are different benchmarks."""
    names = len({name for _, name in cases})
    times = len(cases) // names if names else 0
    return times if cases[:names] * times == cases else 1
