"""nanobench's CSV template."""

from bot.formats import summary
from bot.formats.results import Results
from bot.formats.sheets import Sheet
from bot.formats.tools import nanobench

TOOL = nanobench.TOOL


def read(sheet: Sheet, results: Results) -> None:
    for row in sheet.rows():
        name = nanobench.full_name(row.get("title", ""), row["name"])
        if (median := sheet.number(row["elapsed"])) is None:
            results.fail(name, "it has no timings")
            continue
        error = sheet.number(row.get("error")) or 0  # the median deviation as a fraction, despite the title `error %`
        spread = summary.deviation(median, mad=error * median)
        results.add(name, median, "s", spread=spread, count=nanobench.EPOCHS, work=sheet.number(row["batch"]))
        nanobench.add_instructions(
            results, name, sheet.number(row.get("instructions", "0")), work=sheet.number(row["batch"])
        )
        results.lacks_samples("render templates::json().")
