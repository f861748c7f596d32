"""Analysis results built by hand, so that the pages' tests don't move with the statistics."""

import re
from dataclasses import replace
from html import unescape

import numpy as np

from bot.analysis import Comparison, Range, Row, Side, Welch
from bot.analysis.reasons import Reason
from bot.report.context import Context
from bot.report.html.page import report_page

MARKUP = "\"'></title></text></svg><img src=x><script>document.title='run'</script>{{ 7 * 7 }}"


def side(level, count=20):
    return Side(level, level * np.linspace(0.98, 1.02, count), 1)


def row(name, verdict="unchanged", change=0.0, level=1.0, **fields):
    usual = {
        "metric": "time",
        "unit": "s",
        "better": "lower",
        "why": Reason("example", "The reason."),
        "base": side(level),
        "head": side(level * (1 + change)),
        "reference": level,
        "change": Range(change, change - 0.02, change + 0.02),
        "difference": Range(level * change, level * (change - 0.02), level * (change + 0.02)),
        "floor": 0.05,
        "noise": 0.01,
        "welch": Welch(-19.25, 37.5, 0.001),
        "history": level * (1 + 0.01 * np.sin(np.arange(30))),
    }
    return Row(name=name, verdict=verdict, **(usual | fields))


def from_zero(name):
    zero = row(name, "regressed", level=0.0, metric="allocs", unit="allocs/op", floor=None)
    return replace(zero, head=side(3.0), change=None, difference=Range(3.0, 3.0, 3.0))


def one_sided(name, verdict, **fields):
    sides = {"head" if verdict == "new" else "base": side(1.0)}
    return Row(name, "time", "s", "lower", verdict, Reason("example", "Only one side has it."), **sides, **fields)


def every_kind():
    return [
        row("steady", level=3e-9),
        row("slow", "regressed", 0.21, 0.298),
        row("quick", "improved", -0.4, 40.0),
        row("doubtful", "suspect", 0.06),
        row("noisy", "inconclusive", 0.01, floor=0.6),
        row("throughput", "regressed", -0.3, 5e6, metric="rate", unit="ops/s", better="higher"),
        from_zero("allocs"),
        one_sided("added", "new"),
        one_sided("crashed", "missing", error="It ran out of memory."),
    ]


def report(rows, context=None, title="team/project", **fields):
    return report_page(Comparison("separate", tuple(rows), **fields), context or Context(), title=title)


def sha(run):
    return f"{run:07d}".ljust(40, "a")


def words(html):
    body = re.sub(r"<(style|script)>.*?</\1>", "", html, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", re.sub("</?(code|wbr)>", "", body))).split())


def headline(html):
    return words(re.search("<h1>.*?</h1>", html)[0])


def link(html, text):
    """The address of the first link with that text."""
    return unescape(re.search(f'href="([^"]*)"[^>]*>{re.escape(text)}', html)[1])
