"""The CSV of Haskell's criterion and gauge, in seconds. Each run is appended to the file."""

from bot.formats import summary
from bot.formats.results import Results
from bot.formats.table.sheets import Sheet

TOOL = "Haskell criterion"


def read(sheet: Sheet, results: Results) -> None:
    if (runs := sheet.content.count("MeanLB")) > 1:
        results.warn(f"criterion appended {runs} runs to its CSV. Delete the file first, unless all ran the same code.")
    for row in sheet.rows():
        mean, low, high, spread = (sheet.number(row.get(key)) for key in ("mean", "meanlb", "meanub", "stddev"))
        count = summary.count_behind(spread, high and low and (high - low) / 2, summary.Z_95)
        results.add(row["name"], [] if mean is None else mean, "s", spread=spread, count=count, repeat=None)
