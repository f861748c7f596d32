"""The report page: one HTML file that needs nothing else, or the same as one of the server's pages."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

from bot.analysis import Comparison, Row
from bot.report.context import Context, assess
from bot.report.html.charts import flame, history, overview, samples
from bot.report.html.charts.entries import Entry, anchor_of, entries_of, line_of, range_axis
from bot.report.html.frame import PageFrame
from bot.report.html.templates import render
from bot.report.stored import MOST_DOTS, Encoded
from bot.report.words import causes, figures, findings, overall, wording

LISTED = 10_000  # rows on one page; the least notable beyond these are only counted
DETAILED = 2_500  # rows of a file that have their samples and history
SERVED_IN_DETAIL = 60  # the same on the server, where the others get theirs when they are opened
_DOTS = 60_000  # samples drawn on one page
_FINDINGS = 4  # changes named right below the headline, and as many failures
_FLAME_GRAPHS = 10
_UNITS = 4  # charts of measured values


@dataclass(frozen=True)
class Picker:
    """The form that chooses what to compare."""

    base: str
    head: str
    names: Sequence[str]  # branches and tags to suggest


@dataclass(frozen=True)
class About:
    """What the server says around a report."""

    frame: PageFrame
    subject: str  # such as "Pull request #12"
    address: str = ""  # its own, ending in "?" or "&"
    version: str = ""  # of the comparison, so that a row's details are never those of a later one
    caption: str = ""
    links: Sequence[tuple[str, str]] = ()  # words and address
    notice: str = ""
    picker: Picker | None = None

    @property
    def title(self) -> str:
        return f"{self.subject} · {self.frame.repository}"


def report_page(comparison: Comparison, context: Context, *, title: str) -> str:
    return _page(comparison, context, title, overall.headline(comparison, context))


def served_page(encoded: Encoded, about: About, *, as_file: bool = False) -> str:
    stored = encoded.decode()
    return _page(stored.comparison, stored.context, about.title, stored.headline, about, stored.time, as_file=as_file)


def row_page(encoded: Encoded, about: About, anchor: str) -> str:
    """One row with its details. The script takes them from here, and without it a link leads here."""
    stored = encoded.decode()
    entries = entries_of([row for row in stored.comparison.rows if anchor_of(row) == anchor])
    values = _list(stored.comparison, stored.context, entries, len(entries))
    return render("row.html", about=about, frame=about.frame, time=stored.time, **values)


def no_report_page(about: About, title: str, text: str) -> str:
    return render("no_report.html", about=about, frame=about.frame, title=title, text=text)


def _page(
    comparison: Comparison,
    context: Context,
    title: str,
    headline: str,
    about: About | None = None,
    time: datetime | None = None,
    *,
    as_file: bool = True,
) -> str:
    rows = wording.worst_first(comparison.rows, context)
    rows.sort(key=lambda row: row.verdict != "regressed")  # so that thousands of failures can't push one off the page
    entries = entries_of(rows[:LISTED])
    measured = overview.measured(entries)
    # A row's details are about three times its size, so fewer get them in the largest files.
    detailed = DETAILED - max(len(entries) - DETAILED, 0) * 3 // 10 if as_file else SERVED_IN_DETAIL
    listed = _list(comparison, context, entries, detailed)
    changed = [*assess(comparison, context).leads, *(row for row in rows if row.has_changed)]
    notable = {line[0]: findings.others(line) for line in findings.folded(changed, context)}
    changes = (line for line in listed["lines"] if line.entry.row in notable)
    failures = (line for line in listed["lines"] if line.entry.row.error and line.entry.row not in notable)
    return render(
        "report.html",
        title=title,
        headline=headline,
        about=about,
        frame=about.frame if about and not as_file else None,
        time=time,
        advice=overall.advice(comparison, context),
        findings=[*islice(changes, _FINDINGS), *islice(failures, _FINDINGS)],
        alike=notable,
        explained=findings.findings(rows)[:_FINDINGS],
        causes=causes,
        profiled=causes.profiled(rows)[:_FLAME_GRAPHS],
        flame=flame,
        unmeasured=wording.unmeasured(rows, _named),
        named=_named,
        unlisted=rows[LISTED:],
        verdicts=Counter(line.kind for line in listed["lines"]),
        relative=overview.relative(entries),
        measured=measured[:_UNITS],
        units=len(measured),
        height=overview.HEIGHT,
        **listed,
    )


def _named(row: Row) -> str:
    return figures.clip(row.name, 200)


def _list(comparison: Comparison, context: Context, entries: Sequence[Entry], detailed: int) -> dict[str, Any]:
    dots = min(_DOTS // (2 * min(len(entries), detailed) or 1), MOST_DOTS)
    axis, accepted = range_axis(entries), context.accepted
    return {
        "comparison": comparison,
        "context": context,
        "suites": wording.several_suites(comparison.rows),
        "metrics": len({row.metric for row in comparison.rows}) > 1,
        "lines": [line_of(entry, axis, accepted) for entry in entries],
        "detailed": detailed,
        "axis": axis,
        "strips_of": partial(samples.strips, most=dots),
        "history_of": history.of_row,
    }
