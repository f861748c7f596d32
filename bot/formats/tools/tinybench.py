"""tinybench's tasks, in milliseconds, or its `table()`: saved as JSON, or printed with `console.table`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from bot.formats import summary
from bot.formats.input import text
from bot.formats.names import Name
from bot.formats.results import Results

TOOL = "tinybench"
MARK = r'"(samplesCount|totalTime|Task [Nn]ame)"\s*:'
_NAMES = ("name", "Task name", "Task Name", "task", "taskName")
_MEDIAN = ("Latency med (ns)", "Latency median (ns)")
_MEAN = ("Latency avg (ns)", "Latency average (ns)", "Average Time (ns)")
_UNFINISHED = ("errored", "aborted", "not-started")
_CELL = re.compile(r"(\d[\d,]*(?:\.\d+)?)(?: \S+ (\d[\d.]*)(%?))?")
_BROWSER_TICKS = 0.005, 0.02, 0.1, 1  # in ms
_FEW_TICKS = 20
_DEPTH = 4  # of the lists and objects around a task

# What it prints
_HEADER = re.compile(r"(?<!\S)(\S+)\s+(Task [Nn]ame)\s")


def recognises(document: Any) -> bool:
    return any(name and (_statistics(task) or _cell(task)) for name, task in _tasks(document))


def read(document: Any, results: Results) -> None:
    tasks = [*_tasks(document)]
    results.rank += any(_cell(task) for _, task in tasks)  # the table holds less than the tasks
    for name, task in tasks:
        if _cell(task):
            _add_row(results, name, task)
        elif task.get("state") == "not-started":
            results.skip(name)
        elif not add(results, name, _statistics(task)):
            results.fail(name, task.get("error") or task.get("Error"))


def add(results: Results, name: str | Name, figures: Any) -> bool:
    """Add the statistics of a task, which vitest passes on as well. False if there are none."""
    value = next((figures[key] for key in ("median", "p50", "mean") if figures.get(key) is not None), None)
    if _is_clock_coarse(figures):
        count = figures.get("sampleCount") or figures.get("samplesCount") or len(figures.get("samples") or ())
        results.add(name, figures["mean"], "ms", spread=figures.get("sd"), count=count)
    elif isinstance(samples := figures.get("samples"), list) and samples:
        results.add(name, samples, "ms")
    elif value is None:
        return False
    else:
        has_median = "median" in figures or "p50" in figures  # a mean can lie anywhere between the quantiles
        quantiles = {key: figures.get(key) for key in ("mad", "p75", "p99")} if has_median else {}
        spread = summary.deviation(value, sd=figures.get("sd"), minimum=figures.get("min"), **quantiles)
        results.add(name, value, "ms", spread=spread, count=figures.get("sampleCount") or figures.get("samplesCount"))
    return True


def _is_clock_coarse(figures: Any) -> bool:
    """Whether one call takes only a few ticks. The median is then 0 or jumps by whole ticks, but the mean is right."""
    median, mean = figures.get("median", figures.get("p50")), figures.get("mean")
    if not mean or median is None:
        return False
    quantiles = [median, *(figures[key] for key in ("min", "p75", "p99", "max") if figures.get(key) is not None)]
    return median == 0 or any(
        mean < _FEW_TICKS * tick and all(abs(each / tick - round(each / tick)) < 1e-3 for each in quantiles)
        for tick in (_BROWSER_TICKS if len(set(quantiles)) > 1 else ())
    )


def _add_row(results: Results, name: str, row: Mapping[str, Any], *, repeat: bool | None = False) -> None:
    """Add a row of `table()`. A median comes with the median deviation, and a mean with its margin in percent."""
    if not (cell := _CELL.fullmatch(str(_cell(row)))):
        results.fail(name, row.get("Error"))
        return
    value, count = float(cell[1].replace(",", "")), int(row.get("Samples") or 0)
    percent = cell[2] if cell[3] else "".join(re.findall(r"[\d.]", str(row.get("Margin", ""))))
    spread = summary.from_95_margin(value * float(percent) / 100, count) if percent else None
    if cell[2] and not cell[3]:
        spread = summary.deviation(value, mad=float(cell[2]))
    results.add(name, value, "ns", spread=spread, count=count, repeat=repeat)


def _cell(row: Mapping[str, Any]) -> Any:
    return next((row[title] for title in (*_MEDIAN, *_MEAN) if row.get(title)), None)


def _statistics(task: Any) -> Any:
    if isinstance(latency := task.get("latency"), dict) and {"mean", "rme"} <= latency.keys():
        return latency
    return task if {"period", "mean"} <= task.keys() or {"hz", "mean", "p75", "rme"} <= task.keys() else {}


def _tasks(node: Any, key: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each task with its name, which may be a field beside the result or its key in an object."""
    if isinstance(node, dict):
        name = _name(node)
        task = node["result"] if isinstance(node.get("result"), dict) else node
        has_failed = task.get("error", task.get("Error")) not in (None, False) or task.get("state") in _UNFINISHED
        if _statistics(task) or _cell(task) or (has_failed and (name or key)):
            yield name or key, task
        elif depth < _DEPTH:
            prefix = f"{name} > " if name and depth else ""  # a suite's name, but not a title for the whole file
            for inner, child in node.items():
                yield from ((prefix + each, task) for each, task in _tasks(child, inner, depth + 1))
    elif isinstance(node, list) and depth < _DEPTH:
        children = [(child, [*_tasks(child, "", depth + 1)]) for child in node if isinstance(child, dict | list)]
        has_tasks = any(tasks for _, tasks in children)
        for child, tasks in children:
            yield from tasks
            if has_tasks and not tasks and isinstance(child, dict) and _name(child):
                yield _name(child), {}  # a task that has no result


def _name(node: Any) -> str:
    return next((node[title] for title in _NAMES if isinstance(node.get(title), str)), "")


def read_log(log: str, results: Results) -> None:
    lines = text.lines(log)
    bar = name = ""
    titles: list[str] = []
    for number, line in enumerate(lines, 1):
        if "(ns)" in line and (header := _HEADER.search(line[:300])):
            bar, name = header.groups()
            titles = _cells(line, bar)
        elif bar and line.startswith(bar):
            if len(cells := _cells(line, bar)) < len(titles) and number == len(lines):
                raise text.cut_off(number)
            if (row := dict(zip(titles, cells, strict=False))).get(name, "").strip("-: "):
                _add_row(results, row[name], row, repeat=None)
        elif not line:
            bar = ""


def _cells(line: str, bar: str) -> list[str]:
    cells = (cell.strip() for cell in line.split(bar))
    return [cell[1:-1] if cell[:1] in ("'", '"', "`") and cell.endswith(cell[0]) else cell for cell in cells]
