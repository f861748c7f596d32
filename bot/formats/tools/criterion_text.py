"""What criterion.rs prints. It has no samples, only an estimate and its 95% interval."""

import math
import re

from bot.formats import text
from bot.formats.results import Results
from bot.formats.tools import cargo

TOOL = "criterion log"
MARK = r"time:[ \t]+\[\d|^Benchmarking .*: Warming up for "

_FIGURE = r"(\d+(?:\.\d+)?) ([^\s\]]+)"
_TIME = re.compile(rf"time:\s+\[{_FIGURE} {_FIGURE} {_FIGURE}\]$")
_PROGRESS = re.compile(r"Benchmarking (.*): (?:Warming up for .*|Collecting (\d+) samples in .*|(Analyzing))")
_PER_SECOND = {"ps": 1e12, "ns": 1e9, "us": 1e6, "µs": 1e6, "μs": 1e6, "ms": 1e3, "s": 1}
_SAMPLES = 100  # criterion's default


def read(log: str, results: Results) -> None:
    lines = text.lines(log)
    if "time:" in lines[-1] and not lines[-1].endswith("]"):
        raise text.cut_off(lines)
    found: list[tuple[tuple[str, str], tuple[str, ...], int]] = []
    started: dict[str, None] = {}
    builds: dict[str, dict[str, int]] = {}
    program = previous = analysed = ""
    count = _SAMPLES
    for line in filter(None, lines):
        program = cargo.program(line, builds) or program
        if progress := _PROGRESS.fullmatch(line):
            started[progress[1].strip()] = None
            count = int(progress[2] or count)
            analysed = progress[1].strip() if progress[3] else ""
        elif match := _TIME.search(line):
            # A long name has a line of its own, which other output may follow.
            name = line[: match.start()].strip() or analysed or previous
            found.append(((program, name), match.groups(), count))
            analysed, count = "", _SAMPLES
        else:
            previous = line

    names = cargo.full_names((case for case, _, _ in found), results)
    for case, figures, count in found:
        (low, unit), (value, _), (high, _) = (_amount(*figures[start : start + 2]) for start in (0, 2, 4))
        spread = (high - low) / (2 * 1.96) * math.sqrt(count)
        results.add(names[case], value, unit, spread=spread, count=count, repeat=True)
        results.lacks_samples("upload target/criterion instead.")
        started.pop(case[1], None)
    if found or "panicked" in log:  # with --output-format bencher, the results are lines for the libtest reader
        for name in started:
            results.fail(name, "it started, but printed no result")


def _amount(value: str, unit: str) -> tuple[float, str]:
    if not unit.isascii() and unit.endswith("s"):  # however a console has mangled it, only µs isn't ASCII
        unit = "us"
    return (float(value) / _PER_SECOND[unit], "s") if unit in _PER_SECOND else (float(value), unit)
