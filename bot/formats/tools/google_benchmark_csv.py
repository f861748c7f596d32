"""Google Benchmark's CSV."""

from typing import Any

from bot.formats.results import Results
from bot.formats.sheets import Sheet, key
from bot.formats.tools import google_benchmark

TOOL = google_benchmark.TOOL

_OWN = (
    "name", "iterations", "realtime", "cputime", "timeunit", "bytespersecond", "itemspersecond", "label",
    "erroroccurred", "errormessage",
)  # fmt: skip


def read(sheet: Sheet, results: Results) -> None:
    keys = [*map(key, sheet.titles)]
    own = [keys.index(each) for each in _OWN if each in keys]  # a counter may have such a title too, further right
    counters = [at for at in range(len(keys)) if at not in own and keys[at]] if "errormessage" in keys else []
    rows = []
    for cells in sheet.records():
        cell = {keys[at]: cells[at] for at in own}
        named = ((sheet.titles[at], cells[at]) for at in counters)
        row: dict[str, Any] = {title: sheet.number(counter) for title, counter in named if counter[-1:].isdigit()}
        row |= {title: sheet.number(cell[key(title)]) for title in ("real_time", "cpu_time")}
        row["iterations"] = sheet.whole(cell["iterations"])
        row |= {"name": cell["name"], "time_unit": cell["timeunit"], "error_message": cell.get("errormessage")}
        if row["real_time"] is None:
            row["skipped" if cell.get("erroroccurred", "").lower() == "false" else "error_occurred"] = True
        rows.append(row)
    google_benchmark.add_rows(results, google_benchmark.mark_aggregates(rows))
