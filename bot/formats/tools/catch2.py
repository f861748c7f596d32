"""Catch2's XML reporter, versions 2 and 3. It keeps no samples."""

import re
from collections.abc import Mapping

from bot.formats import limits
from bot.formats.results import Results
from bot.model import InputError

TOOL = "Catch2"
MARK = r"<Catch(2TestRun)?[ >]"
SEPARATOR = " / "


def read(log: str, results: Results) -> None:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import DefusedXMLParser, ParseError

    if "<BenchmarkResults" not in log:
        return  # a report of tests alone
    if "<!DOCTYPE" in log and log.index("<!DOCTYPE") < log.index("<BenchmarkResults"):
        raise InputError("its XML has a DOCTYPE, which Catch2 never writes. Give the file as it was written.")
    limits.check(log.count("<") + log.count('="'), limits.NODES, "XML tags and attributes")
    position = 0
    while start := re.compile(MARK).search(log, position):
        closing = f"</Catch{start[1] or ''}>"
        if (end := log.find(closing, start.start())) < 0:
            raise InputError("it is cut off. Check that Catch2 finished, and that all of the file was saved.")
        position = end + len(closing)
        parser = DefusedXMLParser(target=_Listener(results), forbid_dtd=True)
        try:
            parser.feed(log[start.start() : position])
            parser.close()
        except (ParseError, DefusedXmlException) as error:
            raise InputError(f"its XML is broken ({error}). Use `--reporter xml --out FILE`.") from None


class _Listener:
    """Takes the tags as they come, so that no tree is built."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._names: list[str] = []  # one for each open tag
        self._figures: dict[str, Mapping[str, str]] = {}

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        named = tag in ("TestCase", "Section", "BenchmarkResults")
        self._names.append(attributes["name"].strip() if named else "")
        limits.check(len(self._names), limits.XML_DEPTH, "levels of XML")
        if tag == "BenchmarkResults":
            self._figures = {}
        if tag in ("BenchmarkResults", "mean", "standardDeviation", "failed"):
            self._figures[tag] = attributes

    def end(self, tag: str) -> None:
        if tag == "BenchmarkResults":
            self._add(SEPARATOR.join(filter(None, self._names)))
        self._names.pop()

    def _add(self, name: str) -> None:
        figures = self._figures
        if "mean" not in figures:
            self._results.fail(name, figures.get("failed", {}).get("message") or "it has no timings")
            return
        spread = float(figures.get("standardDeviation", {}).get("value", "nan"))
        count = int(figures["BenchmarkResults"].get("samples", 0))
        self._results.add(name, float(figures["mean"]["value"]), "ns", spread=spread, count=count)
