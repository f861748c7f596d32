"""nanobench's JSON and CSV templates, and the table that it prints.

The files have the figures of one iteration, which handles `batch` items. The table has those of one item.
"""

import re
from typing import Any

from bot.formats import summary
from bot.formats.input import text
from bot.formats.input.documents import first_of
from bot.formats.names import Name
from bot.formats.results import Results
from bot.formats.table.sheets import Sheet
from bot.model.units import normalise

TOOL = "nanobench"
MARK = r'"(complexityN|clockResolutionMultiple|median\(elapsed\))"\s*:'
_EPOCHS = 11  # its default

# What it prints
_ROW_NAME = re.compile(r"(:boom: |:wavy_dash: )?`((?:[^`]|``)*+)`(?: \((.*)\))?")
_FIGURE = re.compile(r"\d[\d,]*+(?:\.\d++)?")


def recognises(document: Any) -> bool:
    return "median(elapsed)" in first_of(document, "results")


def read(document: Any, results: Results) -> None:
    for entry in document["results"]:
        size = entry.get("complexityN", -1)
        name = Name(_full_name(entry.get("title", ""), entry["name"]), f"N={size:g}" if size >= 0 else "")
        samples = [each["elapsed"] for each in entry.get("measurements") or ()] or entry["median(elapsed)"]
        results.add(name, samples, "s", work=entry.get("batch"))
        _add_instructions(results, name, entry.get("median(instructions)", 0), work=entry.get("batch"))


def _add_instructions(results: Results, name: str | Name, count: float | None, **details: Any) -> None:
    if count != 0:  # as it is where the CPU's counters can't be read
        results.add(name, [] if count is None else count, "instructions", **details)


def _full_name(title: str, name: str) -> str:
    return name if title in ("", "benchmark") else f"{title} / {name}"  # "benchmark" is the default


def read_csv(sheet: Sheet, results: Results) -> None:
    for row in sheet.rows():
        name = _full_name(row.get("title", ""), row["name"])
        if (median := sheet.number(row["elapsed"])) is None:
            results.fail(name)
            continue
        error = sheet.number(row.get("error")) or 0  # the median deviation as a fraction, despite the title `error %`
        spread = summary.deviation(median, mad=error * median)
        results.add(name, median, "s", spread=spread, count=_EPOCHS, work=sheet.number(row["batch"]))
        _add_instructions(results, name, sheet.number(row.get("instructions", "0")), work=sheet.number(row["batch"]))
        results.lacks_samples("render templates::json().")


def read_log(log: str, results: Results) -> None:
    lines = text.lines(log)
    titles: list[str] = []
    title = ""
    for number, line in enumerate(lines, 1):
        if not line.startswith("|"):
            continue  # a benchmark may print between the rows
        cells = [cell.strip() for cell in line[1:].split("|")]
        if "err%" in cells[2:] and "total" in cells:
            titles = cells[: cells.index("total") + 1]
            title = line.split("|", len(titles) + 1)[-1].strip()
        elif titles and (named := _ROW_NAME.fullmatch(line.split("|", len(titles) + 1)[-1].strip())):
            row = dict(zip(titles, cells, strict=False))
            size = f"N={_figure(row['complexityN']):g}" if row.get("complexityN", "-") != "-" else ""
            name = Name(_full_name(title, named[2].replace("``", "`")), size)
            if named[1] == ":boom: ":
                results.fail(name, named[3] or "it failed")
            else:
                _add_row(results, name, row, *titles[titles.index("err%") - 2 :][:2])
        elif titles and number == len(lines):
            raise text.cut_off(number)
        elif titles and "%" in line and len(cells) >= len(titles) - 1:
            results.left_out(line)


def _add_row(results: Results, name: Name, row: dict[str, str], time_title: str, rate_title: str) -> None:
    unit = normalise(text.time_unit(time_title.partition("/")[0]))
    time, rate = _figure(row[time_title]), _figure(row[rate_title])
    if unit.name != "s" and not rate:
        raise ValueError(f"{unit.name[:40]!r} is not a unit of time")
    # Both have two decimals, so the larger is the more exact: 0.04 ns/byte may be anything from 0.035.
    median = 1 / rate if rate > time or unit.name != "s" else time * unit.scale
    spread = summary.deviation(median, mad=_figure(row["err%"].removesuffix("%")) / 100 * median)
    results.add(name, median, "s", spread=spread, count=_EPOCHS, repeat=None)
    counts = (_figure(cell) for title, cell in row.items() if title.startswith("ins/"))
    _add_instructions(results, name, next(counts, 0), repeat=None)
    results.lacks_samples("render templates::json().")


def _figure(cell: str) -> float:
    """nanobench groups digits with commas in every locale."""
    if not _FIGURE.fullmatch(cell):
        raise ValueError(f"{cell[:40]!r} is not a number")
    return float(cell.replace(",", ""))
