"""JMH's CSV, which has each benchmark's mean and its 99.9% margin."""

from bot.formats import sheets
from bot.formats.results import Results
from bot.formats.tools import jmh

TOOL = jmh.TOOL


def read(sheet: sheets.Sheet, results: Results) -> None:
    keys = [*map(sheets.key, sheet.titles)]
    error = next((key for key in keys if key.startswith("scoreerror")), "")
    for cells in sheet.records():
        row = dict(zip(keys, cells, strict=True))
        titled = zip(sheet.titles, cells, strict=True)
        params = {title[6:].strip(): cell for title, cell in titled if title.lower().startswith("param:") and cell}
        benchmark, _, secondary = row["benchmark"].partition(":")
        name = jmh.full_name(benchmark, params, int(sheet.number(row.get("threads")) or 1))
        value, count = sheet.number(row["score"]), int(sheet.number(row.get("samples")) or 1)
        score = jmh.Score(secondary, row["mode"], value, sheet.number(row.get(error)), count, row["unit"])
        jmh.add_score(results, name, score, last_digit=1e-6)
