"""JMeter's log (`.jtl`), as CSV or XML: one entry for each request, in milliseconds. One test is one process."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bot.formats import limits
from bot.formats.input import documents
from bot.formats.names import Name, without_secrets
from bot.formats.results import Results
from bot.formats.table.sheets import Row, Sheet, key
from bot.model import InputError

TOOL = "JMeter"
_PAUSE = 3_600_000  # ms without a request, after which another test has begun
_TRANSACTION = "Number of samples in transaction"  # how the message of a transaction begins

# Versions before 3 write no header
_TITLES = ["timeStamp", "elapsed", "label", "responseCode", "responseMessage", "threadName", "dataType", "success"]

# Its XML
_CLOSING = "</testResults>"
_SAMPLES = ("httpSample", "sample")


class Request(NamedTuple):
    label: str
    kind: str  # a transaction may have the label of one of its requests
    elapsed: float
    succeeded: bool
    started: str  # in milliseconds since 1970, unless the test plan formats it


def read_csv(sheet: Sheet, results: Results) -> None:
    keys = [*map(key, sheet.titles)]
    label = "label" if "label" in keys else keys[keys.index("elapsed") + 1]  # it may have been renamed

    def request(row: Row) -> Request:
        kind = "transaction" if row.get("responsemessage", "").startswith(_TRANSACTION) else "request"
        elapsed, succeeded = sheet.whole(row["elapsed"]), row.get("success", "").lower() != "false"
        return Request(row[label], kind, math.nan if elapsed is None else elapsed, succeeded, row["timestamp"])

    _add(results, map(request, sheet.rows()))


def _add(results: Results, requests: Iterable[Request]) -> None:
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


def read_bare_csv(log: str, results: Results) -> None:
    log = log.lstrip()
    sheet = Sheet(log, 0, re.findall(r"\D", log[:20])[0], _TITLES, open_ended=True)
    if next(sheet.rows(), {}).get("success", "").lower() not in ("true", "false"):
        raise InputError("it has no header, nor the default columns. Set jmeter.save.saveservice.print_field_names.")
    read_csv(sheet, results)
    sheet.report_unread(results)


def read_xml(log: str, results: Results) -> None:
    if (end := log.rfind(_CLOSING)) < 0:
        raise InputError("it is cut off. Check that JMeter finished, and that all of the file was saved.")
    listener = _Listener()
    document = log[log.index("<testResults") : end + len(_CLOSING)]
    documents.parse_xml(document, listener, remedy="Set jmeter.save.saveservice.output_format=csv.")
    _add(results, listener.requests)


class _Listener:
    def __init__(self) -> None:
        self.requests: list[Request] = []
        self._open: list[tuple[str, Mapping[str, str], int]] = []  # tag, attributes, and how many requests came before

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in _SAMPLES:
            self._open.append((tag, attributes, len(self.requests)))
            limits.check(len(self._open), limits.DEPTH, "levels of XML")

    def end(self, tag: str) -> None:
        if tag not in _SAMPLES:
            return
        _, sample, before = self._open.pop()
        has_parts = tag == "sample" and len(self.requests) > before
        kind = "transaction" if has_parts or sample.get("rm", "").startswith(_TRANSACTION) else "request"
        # A redirect may have the label of the request that it is a part of.
        depth = sum(outer == tag and other["lb"] == sample["lb"] for outer, other, _ in self._open)
        succeeded, started = sample.get("s") != "false", sample.get("ts", "")
        self.requests.append(Request(sample["lb"], "sub-" * depth + kind, float(sample["t"]), succeeded, started))
