"""Catch2's XML reporter, versions 2 and 3. It keeps no samples."""

import re
from collections.abc import Mapping

from bot.formats import limits, xml
from bot.formats.results import Results
from bot.model import InputError

TOOL = "Catch2"
SEPARATOR = " / "
ASSERTION_FAILED = "an assertion of its test failed"

_START = re.compile(r"<Catch(2TestRun)?[ >]")
_Figures = dict[str, Mapping[str, str]]  # the attributes of a benchmark's tags


def read(log: str, results: Results) -> None:
    if "<BenchmarkResults" not in log:
        return  # a report of tests alone
    if "<!DOCTYPE" in log and log.index("<!DOCTYPE") < log.index("<BenchmarkResults"):
        raise InputError("its XML has a DOCTYPE, which Catch2 never writes. Give the file as it was written.")
    position = 0
    while start := _START.search(log, position):
        closing = f"</Catch{start[1] or ''}>"
        if (end := log.find(closing, start.start())) < 0:
            raise InputError("it is cut off. Check that Catch2 finished, and that all of the file was saved.")
        position = end + len(closing)
        xml.parse(log[start.start() : position], _Listener(results), remedy="Use `--reporter xml --out FILE`.")


class _Listener:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._names: list[str] = []  # one for each open tag
        self._figures: _Figures = {}
        self._finished: list[tuple[str, _Figures]] = []  # those of the open test case
        self._wrong: set[str] = set()  # its sections in which an assertion failed

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        named = tag in ("TestCase", "Section", "BenchmarkResults")
        self._names.append(attributes["name"].strip() if named else "")
        limits.check(len(self._names), limits.DEPTH, "levels of XML")
        if tag == "BenchmarkResults":
            self._figures = {}
        if tag in ("BenchmarkResults", "mean", "standardDeviation", "failed"):
            self._figures[tag] = attributes
        elif tag == "Expression" and attributes.get("success") == "false":
            self._wrong.add(self._path())

    def end(self, tag: str) -> None:
        self._names.pop()
        if tag == "BenchmarkResults":
            self._finished.append((self._path(), self._figures))
        elif tag == "TestCase" or not self._names:
            for section, figures in self._finished:
                self._add(section, figures)
            self._finished, self._wrong = [], set()

    def _path(self) -> str:
        return SEPARATOR.join(filter(None, self._names))

    def _add(self, section: str, figures: _Figures) -> None:
        name = SEPARATOR.join(filter(None, (section, figures["BenchmarkResults"]["name"].strip())))
        if "mean" not in figures:
            self._results.fail(name, figures.get("failed", {}).get("message") or "it has no timings")
        elif section in self._wrong or name in self._wrong:
            self._results.fail(name, ASSERTION_FAILED)
        else:
            spread = float(figures.get("standardDeviation", {}).get("value", "nan"))
            count = int(figures["BenchmarkResults"].get("samples", 0))
            self._results.add(name, float(figures["mean"]["value"]), "ns", spread=spread, count=count)
