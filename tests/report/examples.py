"""Results made by hand, so that tests of wording don't move when the analysis is tuned."""

from html.parser import HTMLParser

import cmarkgfm
import numpy as np
from cmarkgfm.cmark import Options

from bot.analysis import Comparison, Range, Row, Side
from bot.analysis.reasons import Reason
from bot.model.incident import Incident, StoredAlert
from bot.report.context import Baseline, Context
from tests.timelines import series

HEAD, BASE = "4f2a91c" + "0" * 33, "b71e0d3" + "0" * 33
PULL = Context(HEAD, (Baseline(BASE, "main"),))


def side(median, runs=1):
    return Side(median, np.array([median]), runs)


def row(name="parse", verdict="regressed", change=(0.21, 0.12, 0.30), *, level=0.298, **fields):
    compared = {
        "base": side(level),
        "head": side(level * (1 + change[0])),
        "reference": level,
        "change": Range(*change),
        "difference": Range(*(level * share for share in change)),
        "floor": 0.11,
    }
    usual = {"metric": "time", "unit": "s", "better": "lower", "why": Reason("example", "The reason.")}
    return Row(name=name, verdict=verdict, **usual | compared | fields)


def quiet(name="lex", **fields):
    return row(name, "unchanged", (0.005, -0.01, 0.02), **fields)


def one_sided(name, verdict, **fields):
    present = {"head" if verdict == "new" else "base": side(0.5)}
    return Row(name, "time", "s", "lower", verdict, Reason("example", "On one side only."), **present, **fields)


def from_zero(name="parse"):
    counts = {"base": side(0.0), "head": side(2.0), "reference": 0.0, "difference": Range(2.0, 2.0, 2.0)}
    return Row(name, "allocs/op", "allocs/op", "lower", "regressed", Reason("example", "It is exact."), **counts)


def comparison(*rows, design="separate", history_runs=42, **fields):
    return Comparison(design, rows, history_runs=history_runs, **fields)


def alert(name="parse", change=(0.21, 0.12, 0.30), metric="time", unit="s", suite="", **fields):
    named = {"suite": suite, "name": name, "metric": metric, "unit": unit, "better": "lower"}
    return StoredAlert(**named, before=0.298, after=0.298 * (1 + change[0]), change=change, **fields)


def step(*alerts, unmeasured=0, **fields):
    commits = {"first": HEAD, "confirmed": HEAD, "last_good": BASE, "unmeasured": unmeasured}
    return Incident(id="1", opened="2026-03-01T12:00:00Z", alerts=alerts, **commits, **fields)


def recovered(alert):
    return alert.model_copy(update={"recovered": True})


def streak(name, length, **fields):
    return series(name, [1], streak=length, **{"suite": ""} | fields)[0]


class Rendered(HTMLParser):
    """What GitHub's Markdown parser makes of a text."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.code, self.links = [], [], []
        self.text = self.prose = ""  # prose is the text outside code, where GitHub looks for mentions
        self._in_code = False
        self.html = cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)
        self.feed(self.html)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]
        if tag == "code":
            self._in_code = True
            self.code.append("")

    def handle_endtag(self, tag):
        if tag == "code":
            self._in_code = False
            self.prose += " "

    def handle_comment(self, data):
        self.tags.append("comment")

    def handle_data(self, data):
        self.text += data.replace("\u00a0", " ")
        if self._in_code:
            self.code[-1] += data
        else:
            self.prose += data
