"""JMeter's CSV log (`.jtl`): a row for each request, in milliseconds. One test is one process."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from bot.formats import limits
from bot.formats.names import without_secrets
from bot.formats.results import Results
from bot.formats.sheets import Row, Sheet, key
from bot.formats.siblings import Name

TOOL = "JMeter"

_PAUSE = 3_600_000  # ms without a request, after which another test has begun
TRANSACTION = "Number of samples in transaction"  # how the message of a transaction begins


class Request(NamedTuple):
    label: str
    kind: str  # a transaction may have the label of one of its requests
    elapsed: float
    succeeded: bool
    started: str  # in milliseconds since 1970, unless the test plan formats it


def read(sheet: Sheet, results: Results) -> None:
    keys = [*map(key, sheet.titles)]
    label = "label" if "label" in keys else keys[keys.index("elapsed") + 1]  # it may have been renamed

    def request(row: Row) -> Request:
        kind = "transaction" if row.get("responsemessage", "").startswith(TRANSACTION) else "request"
        elapsed, succeeded = sheet.whole(row["elapsed"]), row.get("success", "").lower() != "false"
        return Request(row[label], kind, math.nan if elapsed is None else elapsed, succeeded, row["timestamp"])

    add(results, map(request, sheet.rows()))


def add(results: Results, requests: Iterable[Request]) -> None:
    """Only the requests that succeeded are samples."""
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    totals: Counter[tuple[str, str]] = Counter()
    latest = 0
    for label, kind, elapsed, succeeded, started in requests:
        if len(started) == 13 and started.isdecimal():
            if latest and int(started) - latest > _PAUSE:
                results.warn("JMeter appended several tests to one file. Only the last was read.")
                times.clear()
                totals.clear()
            latest = max(latest, int(started))
        totals[label, kind] += 1
        limits.check(len(totals), limits.BENCHMARKS, "benchmarks")
        if succeeded:
            times[label, kind].append(elapsed)
    results.measured = latest / 1000 or None
    for (label, kind), total in totals.items():
        name = Name(without_secrets(label) or "(no label)", kind)
        results.add(name, times[label, kind], "ms", failed=1 - len(times[label, kind]) / total)
