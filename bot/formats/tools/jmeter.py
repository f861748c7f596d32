"""JMeter's CSV log (`.jtl`): a row for each request, in milliseconds. One test is one process."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from bot.formats import limits
from bot.formats.names import without_secrets
from bot.formats.results import Results
from bot.formats.sheets import Sheet, key

TOOL = "JMeter"

_PAUSE = 3_600_000  # ms without a request, after which another test has begun


class Request(NamedTuple):
    label: str
    elapsed: float
    succeeded: bool
    started: str  # in milliseconds since 1970, unless the test plan formats it


def read(sheet: Sheet, results: Results) -> None:
    keys = [*map(key, sheet.titles)]
    label = "label" if "label" in keys else keys[keys.index("elapsed") + 1]  # it may have been renamed
    add(
        results,
        (
            Request(row[label], elapsed, row.get("success", "").lower() != "false", row["timestamp"])
            for row in sheet.rows()
            if (elapsed := sheet.whole(row["elapsed"])) is not None
        ),
    )


def add(results: Results, requests: Iterable[Request]) -> None:
    """Only the requests that succeeded are samples."""
    times: dict[str, list[float]] = defaultdict(list)
    totals: Counter[str] = Counter()
    latest = 0
    for label, elapsed, succeeded, started in requests:
        if len(started) == 13 and started.isdecimal():
            if latest and int(started) - latest > _PAUSE:
                results.warn("JMeter appended several tests to one file. Only the last was read.")
                times.clear()
                totals.clear()
            latest = max(latest, int(started))
        totals[label] += 1
        limits.check(len(totals), limits.BENCHMARKS, "benchmarks")
        if succeeded:
            times[label].append(elapsed)
    results.measured = latest / 1000 or None
    for label, total in totals.items():
        name = without_secrets(label) or "(no label)"
        results.add(name, times[label], "ms", failed=1 - len(times[label]) / total)
