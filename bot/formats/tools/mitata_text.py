"""What mitata prints. It has the mean, but no median."""

import re

from bot.formats import summary, text
from bot.formats.results import Results
from bot.formats.tools import mitata
from bot.model.units import normalise

TOOL = mitata.TOOL

_HEADER = re.compile(r"benchmark\s+(avg|time \(avg\))\s+\(min ")
_TIME = r"(\d[\d,'.]*) ([^\s/]+)"
_MEAN = re.compile(rf"\s{_TIME}/iter")
_RANGE = re.compile(rf"\(\s*{_TIME} \S+ ")
_ERROR = re.compile(r"\serror: (.*)")
_GROUP = re.compile(r"(?:•|[^\x00-\x7f]{2,3}) (\S.*)")  # a console may have garbled the bullet


def read(log: str, results: Results) -> None:
    lines = text.lines(log, indented=True)
    group = None  # until the header
    for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        if line.startswith("cpu: "):
            results.cpu = line.removeprefix("cpu: ")
        elif _HEADER.match(line) or (group and line.startswith("-" * 20) and not _GROUP.match(above)):
            group = ""
        elif group is None:
            continue
        elif mean := _MEAN.search(line):
            value, span = _seconds(mean), _RANGE.search(line, mean.end()) or _RANGE.match(below.lstrip())
            spread = summary.deviation(value, minimum=span and _seconds(span))
            name = mitata.full_name(group, line[: mean.start()].strip())
            results.add(name, value, "s", spread=spread, count=mitata.FEWEST_SAMPLES, repeat=None)
            results.lacks_samples("use run({format: 'json'}).")
        elif "/iter" in line:
            results.left_out(line)
        elif heading := _GROUP.fullmatch(line):
            group = heading[1]
        elif (error := _ERROR.search(line)) and not line[0].isspace():
            results.fail(mitata.full_name(group, line[: error.start()].strip()), error[1])


def _seconds(figure: re.Match[str]) -> float:
    unit = normalise("min" if figure[2] == "m" else text.time_unit(figure[2]))
    return float(re.sub("[,']", "", figure[1])) * unit.scale
