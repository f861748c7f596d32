"""tasty-bench's CSV. `Peak Memory` carries over from row to row, so it is left out."""

from bot.formats.results import Results
from bot.formats.table.sheets import Sheet

TOOL = "tasty-bench"


def read(sheet: Sheet, results: Results) -> None:
    for row in sheet.rows():
        mean, twice = sheet.number(row["meanps"]), sheet.number(row.get("2stdevps"))
        results.add(row["name"], [] if mean is None else mean, "ps", spread=twice and twice / 2, repeat=None)
        if "allocated" in row:
            allocated = sheet.number(row["allocated"])
            results.add(row["name"], [] if allocated is None else allocated, "B", metric="B/op", repeat=None)
