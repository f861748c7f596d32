"""The table that nanobench prints. Unlike its files, it divides each time by the batch."""

import re

from bot.formats import summary, text
from bot.formats.results import Results
from bot.formats.siblings import Name
from bot.formats.tools import nanobench
from bot.model.units import normalise

TOOL = nanobench.TOOL

_ROW_NAME = re.compile(r"(:boom: |:wavy_dash: )?`((?:[^`]|``)*+)`(?: \((.*)\))?")
_FIGURE = re.compile(r"\d[\d,]*+(?:\.\d++)?")


def read(log: str, results: Results) -> None:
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
            name = Name(nanobench.full_name(title, named[2].replace("``", "`")), size)
            if named[1] == ":boom: ":
                results.fail(name, named[3] or "it failed")
            else:
                _add(results, name, row, *titles[titles.index("err%") - 2 :][:2])
        elif titles and number == len(lines):
            raise text.cut_off(number)
        elif titles and "%" in line and len(cells) >= len(titles) - 1:
            results.left_out(line)


def _add(results: Results, name: Name, row: dict[str, str], time_title: str, rate_title: str) -> None:
    unit = normalise(text.time_unit(time_title.partition("/")[0]))
    time, rate = _figure(row[time_title]), _figure(row[rate_title])
    if unit.name != "s" and not rate:
        raise ValueError(f"{unit.name[:40]!r} is not a unit of time")
    # Both have two decimals, so the larger is the more exact: 0.04 ns/byte may be anything from 0.035.
    median = 1 / rate if rate > time or unit.name != "s" else time * unit.scale
    spread = summary.deviation(median, mad=_figure(row["err%"].removesuffix("%")) / 100 * median)
    results.add(name, median, "s", spread=spread, count=nanobench.EPOCHS, repeat=None)
    counts = (_figure(cell) for title, cell in row.items() if title.startswith("ins/"))
    nanobench.add_instructions(results, name, next(counts, 0), repeat=None)
    results.lacks_samples("render templates::json().")


def _figure(cell: str) -> float:
    """nanobench groups digits with commas in every locale."""
    if not _FIGURE.fullmatch(cell):
        raise ValueError(f"{cell[:40]!r} is not a number")
    return float(cell.replace(",", ""))
