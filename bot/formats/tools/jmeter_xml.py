"""JMeter's XML log."""

from collections.abc import Mapping

from bot.formats import xml
from bot.formats.results import Results
from bot.formats.tools import jmeter
from bot.model import InputError

TOOL = jmeter.TOOL

_CLOSING = "</testResults>"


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

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in ("httpSample", "sample"):
            succeeded, started = attributes.get("s") != "false", attributes.get("ts", "")
            self.requests.append(jmeter.Request(attributes["lb"], float(attributes["t"]), succeeded, started))
