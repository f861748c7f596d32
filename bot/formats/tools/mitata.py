"""mitata's JSON, in nanoseconds, and what it prints, which has the mean but no median."""

import re
from typing import Any

from bot.formats import summary
from bot.formats.input import text
from bot.formats.input.documents import first_of
from bot.formats.results import Results

TOOL = "mitata"
MARK = r'\A\{\s*"layout"\s*:\s*\[\s*\{\s*"name"|"alias"\s*:[^\0]{0,200}"baseline"\s*:'
_FEWEST_SAMPLES = 12  # the file doesn't say how many it really took

# What it prints
_HEADER = re.compile(r"benchmark\s+(avg|time \(avg\))\s+\(min ")
_TIME = r"(\d[\d,'.]*) ([^\s/]+)"
_MEAN = re.compile(rf"\s{_TIME}/iter")
_RANGE = re.compile(rf"\(\s*{_TIME} \S+ ")
_ERROR = re.compile(r"\serror: (.*)")
_GROUP = re.compile(r"(?:•|[^\x00-\x7f]{2,3}) (\S.*)")  # a console may have garbled the bullet


def recognises(document: Any) -> bool:
    return {"baseline", "group"} <= first_of(document, "benchmarks").keys()


def read(document: Any, results: Results) -> None:
    context, layout = document.get("context", {}), document.get("layout")
    results.cpu = context.get("cpu", {}).get("name") or document.get("cpu")
    results.setting = f"{context.get('runtime') or ''} {(context.get('version') or '').partition('.')[0]}".strip()
    results.measured = context["now"] / 1000 if "now" in context else None
    for entry in document["benchmarks"]:
        group = layout[entry["group"]]["name"] if layout else entry["group"]
        for run in entry.get("runs", [entry]):  # before version 1, a benchmark had no parameters
            _add(results, _full_name(group if isinstance(group, str) else "", run["name"]), run)


def _full_name(group: str, name: str) -> str:
    return f"{group} > {name}" if group and not group.startswith("$mitata") else name


def _add(results: Results, name: str, run: Any) -> None:
    if not (stats := run.get("stats")):
        results.fail(name, run.get("error"))
    elif stats.get("samples"):
        results.add(name, stats["samples"], "ns")
    else:
        value = stats.get("p50", stats.get("avg"))
        quartiles = {key: stats.get(key) for key in ("p25", "p75")} if "p50" in stats else {}
        spread = summary.deviation(value, minimum=stats.get("min"), **quartiles)
        results.add(name, value, "ns", spread=spread, count=_FEWEST_SAMPLES)


def read_log(log: str, results: Results) -> None:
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
            name = _full_name(group, line[: mean.start()].strip())
            results.add(name, value, "s", spread=spread, count=_FEWEST_SAMPLES, repeat=None)
            results.lacks_samples("use run({format: 'json'}).")
        elif "/iter" in line:
            results.left_out(line)
        elif heading := _GROUP.fullmatch(line):
            group = heading[1]
        elif (error := _ERROR.search(line)) and not line[0].isspace():
            results.fail(_full_name(group, line[: error.start()].strip()), error[1])


def _seconds(figure: re.Match[str]) -> float:
    return text.seconds(re.sub("[,']", "", figure[1]), figure[2])
