"""JMeter's XML log."""

from collections.abc import Mapping

from bot.formats import limits, xml
from bot.formats.results import Results
from bot.formats.tools import jmeter
from bot.model import InputError

TOOL = jmeter.TOOL

_CLOSING = "</testResults>"
_SAMPLES = ("httpSample", "sample")


def read(log: str, results: Results) -> None:
    if (end := log.rfind(_CLOSING)) < 0:
        raise InputError("it is cut off. Check that JMeter finished, and that all of the file was saved.")
    listener = _Listener()
    document = log[log.index("<testResults") : end + len(_CLOSING)]
    xml.parse(document, listener, remedy="Set jmeter.save.saveservice.output_format=csv.")
    jmeter.add(results, listener.requests)


class _Listener:
    def __init__(self) -> None:
        self.requests: list[jmeter.Request] = []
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
        kind = "transaction" if has_parts or sample.get("rm", "").startswith(jmeter.TRANSACTION) else "request"
        # A redirect may have the label of the request that it is a part of.
        depth = sum(outer == tag and other["lb"] == sample["lb"] for outer, other, _ in self._open)
        succeeded, started = sample.get("s") != "false", sample.get("ts", "")
        self.requests.append(
            jmeter.Request(sample["lb"], "sub-" * depth + kind, float(sample["t"]), succeeded, started)
        )
