"""criterion.rs: its folder, with a `new/sample.json` for each benchmark, and what it prints.

The samples of a benchmark share one process. The printed form has only an estimate and its 95% interval.
"""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from bot.formats import summary
from bot.formats.input import documents, text
from bot.formats.input.files import naming, walk
from bot.formats.limits import Tally
from bot.formats.names import Name
from bot.formats.results import Part, Place, Results, well_formed
from bot.formats.tools import libtest
from bot.model import NoResults

TOOL = "criterion"
MARK = r'"(sampling_mode|iters)"\s*:|\A\[\[\d+\.0,'
_AUTOMATIC = {"new", "base"}  # the baselines that criterion writes its latest results to

# What it prints
_LOG_TOOL = "criterion log"
_FIGURE = r"(\d+(?:\.\d+)?) ([^\s\]]+)"
_INTERVAL = rf"\s+\[{_FIGURE} {_FIGURE} {_FIGURE}\]$"
_TIME, _THROUGHPUT = re.compile(f"time:{_INTERVAL}"), re.compile(f"thrpt:{_INTERVAL}")
_ANY_TIME = re.compile(r"time:\s+\[[^%]*$")  # a change since the last run is in percent
_PROGRESS = re.compile(r"Benchmarking (.*): (?:Warming up for .*|Collecting (\d+) samples in .*|(Analyzing))", re.S)
_REMARK = re.compile(
    r"(change:|time:|thrpt:|Found \d+ outliers|\d+ \([\d.]+%\) |Performance has |(No c|C)hange (with)?in )"
)
_PER_SECOND = {"ps": 1e12, "ns": 1e9, "us": 1e6, "ms": 1e3, "s": 1}
_SAMPLES = 100  # criterion's default
_NAME_COLUMN = " " * 24  # left empty where the name is on the line above


def recognises(document: Any) -> bool:
    columns = [document.get("iters"), document.get("times")] if isinstance(document, dict) else document
    return len(columns) == 2 and all(isinstance(column, list) for column in columns)


def read(document: Any, results: Results) -> None:
    if PurePosixPath(results.file.path).parts[-2:] != ("new", "sample.json"):
        raise NoResults("")  # `base/` or a saved baseline, which is a copy or an earlier run; or other data
    results.keeps_old_files = True
    add(document, results)


def saved_baselines(path: Path, wanted: set[str | None]) -> list[Part]:
    """Those of `--save-baseline NAME`, and the automatic ones that are `wanted`. Each is read as a branch."""
    parts = []
    for file in walk(path, Tally()):
        sample = PurePosixPath(file.path)
        if sample.name == "sample.json" and sample.parent.name not in _AUTOMATIC - wanted:
            results = Results(file, TOOL)
            results.place = Place(sample.parent.name)
            with naming(file.path), well_formed(TOOL):
                add(documents.whole(text.decode(file.read()).lstrip()), results)
            parts.append(Part.of(results, path=str(sample.parent.parent)))
    return parts


def add(document: Any, results: Results) -> None:
    counts, totals = (document["iters"], document["times"]) if isinstance(document, dict) else document
    about = documents.beside(results.file, "benchmark.json")
    name = about.get("full_id") or _folder_name(PurePosixPath(results.file.path))
    work = next(iter((about.get("throughput") or {}).values()), None)  # such as {"Bytes": 1024}
    results.add(name, per_iteration(totals, counts), "ns", work=work)


def per_iteration(totals: list[float], counts: list[float]) -> list[float]:
    return [total / count for total, count in zip(totals, counts, strict=True)]


def _folder_name(path: PurePosixPath) -> str:
    folders = "/".join(("", *path.parts[:-2]))
    return folders.rpartition("/criterion/")[2].strip("/") or "benchmark"


@dataclass
class _Result:
    name: Name
    figures: tuple[str, ...]
    count: int
    rate: float | None = None  # bytes or elements a second


def read_log(log: str, results: Results) -> None:
    results.tool = _LOG_TOOL
    lines = text.lines(log)
    if "time:" in lines[-1] and not lines[-1].endswith("]"):
        raise text.cut_off(len(lines))
    found: list[_Result] = []
    started: dict[str, None] = {}
    builds: dict[str, dict[str, int]] = {}
    program = previous = analysed = ""
    count, latest = _SAMPLES, None
    for line in filter(None, lines):
        program = libtest.started_program(line, builds) or program
        if progress := _PROGRESS.fullmatch(line):
            started[progress[1].strip()] = None
            count = int(progress[2] or count)
            analysed = progress[1].strip() if progress[3] else ""
        elif match := _TIME.search(line):
            latest = None
            if name := _name(line[: match.start()], analysed, previous):
                found.append(latest := _Result(Name(name, program), match.groups(), count))
            else:
                results.left_out(line)
            analysed, previous, count = "", "", _SAMPLES
        elif _ANY_TIME.search(line):
            results.left_out(line)
            analysed, previous, latest = "", "", None
        elif latest and (match := _THROUGHPUT.search(line)):
            latest.rate = text.rate(match[3], match[4])
        elif not _REMARK.match(line):
            previous = line

    libtest.warn_of_twins((each.name for each in found), results)
    for each in found:
        (low, unit), (value, _), (high, _) = (_amount(*each.figures[start : start + 2]) for start in (0, 2, 4))
        spread, work = summary.from_95_margin((high - low) / 2, each.count), each.rate and each.rate * value
        results.add(each.name, value, unit, spread=spread, count=each.count, work=work, repeat=None)
        results.lacks_samples("upload target/criterion instead.")
        started.pop(each.name.plain, None)
    if found or "panicked" in log:  # with --output-format bencher, the results are lines for the libtest reader
        for name in started:
            results.fail(name, "it started, but printed no result")


def _name(before: str, analysed: str, previous: str) -> str:
    """From the text `before` the time. A long name has a line of its own, which other output may follow."""
    if before and not before.endswith(_NAME_COLUMN):
        return before.strip()
    return analysed or previous[len(before.removesuffix(_NAME_COLUMN)) :].strip()  # without the log's prefix


def _amount(value: str, unit: str) -> tuple[float, str]:
    unit = text.time_unit(unit)
    return (float(value) / _PER_SECOND[unit], "s") if unit in _PER_SECOND else (float(value), unit)
