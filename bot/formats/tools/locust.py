"""Locust's `*_stats.csv`. Its times are in milliseconds, and include the requests that failed."""

from bot.formats import summary
from bot.formats.names import without_secrets
from bot.formats.results import Results
from bot.formats.table.sheets import Sheet

TOOL = "Locust"


def read(sheet: Sheet, results: Results) -> None:
    for row in sheet.rows():
        kind = row.get("type", row.get("method", ""))  # versions before 1.0 have other titles
        if kind in ("", "None") and row["name"] in ("Aggregated", "Total"):
            continue
        name = without_secrets(f"{kind} {row['name']}")
        count = sheet.whole(row.get("requestcount", row.get("requests")))
        if not count or (median := sheet.number(row["medianresponsetime"])) is None:
            results.fail(name, "it completed no request")
            continue
        failed = (sheet.whole(row.get("failurecount", row.get("failures"))) or 0) / count
        spread = summary.deviation(median, p75=sheet.number(row.get("75")))
        results.add(name, median, "ms", metric="median", spread=spread, count=count, failed=failed)
        if (slow := sheet.number(row.get("95"))) is not None:
            results.add(name, slow, "ms", metric="p(95)", gates=False, failed=failed)
        # The rate depends on the simulated users and their waits, so it can't fail a check.
        if (rate := sheet.number(row.get("requestss"))) is not None:
            results.add(name, rate, "ops/s", gates=False, failed=failed)
