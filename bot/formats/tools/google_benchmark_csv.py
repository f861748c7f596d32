"""Google Benchmark's CSV."""

from typing import Any

from bot.formats.results import Results
from bot.formats.sheets import Sheet, key
from bot.formats.tools import google_benchmark

TOOL = google_benchmark.TOOL


def read(sheet: Sheet, results: Results) -> None:
    keys = [*map(key, sheet.titles)]
    counters = keys.index("errormessage") + 1 if "errormessage" in keys else len(keys)
    rows = []
    for cells in sheet.records():
        cell = dict(zip(keys[:counters], cells, strict=False))
        named = zip(sheet.titles[counters:], cells[counters:], strict=True)
        row: dict[str, Any] = {title: sheet.number(counter) for title, counter in named if counter[-1:].isdigit()}
        row |= {title: sheet.number(cell[key(title)]) for title in ("iterations", "real_time", "cpu_time")}
        row |= {"name": cell["name"], "time_unit": cell["timeunit"], "error_message": cell.get("errormessage")}
        if row["real_time"] is None:
            row["skipped" if cell.get("erroroccurred", "").lower() == "false" else "error_occurred"] = True
        rows.append(row)
    google_benchmark.add_rows(results, google_benchmark.mark_aggregates(rows))
