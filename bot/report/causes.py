"""What the profiles say about a regression: as sentences, as Markdown, and as annotations on the code."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from posixpath import basename
from typing import TypeAlias
from urllib.parse import quote

from bot.analysis import Comparison, Row
from bot.analysis.causes.result import Calls, Cause
from bot.model.profile import Function
from bot.model.units import is_speed
from bot.report import figures, markup, wording
from bot.report.context import Context
from bot.report.state import assess

NOTHING = "No function stands out from the noise of the profiles."
_SENTENCES = 3  # above the fold
_TABLES = 10
_ANNOTATIONS = 10  # a workflow's step shows no more
_LEAST_ANNOTATED = 0.2  # share of the added cost

Quote: TypeAlias = Callable[[str], str]  # makes a function's name safe to show


@dataclass(frozen=True)
class Annotation:
    """Plain text for one line of head."""

    path: str
    line: int
    title: str
    message: str


def profiled(rows: Sequence[Row]) -> list[Row]:
    """The first row of each benchmark that was profiled. Its other metrics have the same profile."""
    first: dict[tuple[str, str], Row] = {}
    for row in rows:
        if row.attribution:
            first.setdefault((row.suite, row.name), row)
    return list(first.values())


def place(function: Function) -> str:
    return f"{function.file}:{function.line}" if function.file and function.line else function.file


def url(function: Function, context: Context) -> str | None:
    if not context.source_url or not function.in_repository:
        return None
    line = f"#L{function.line}" if function.line else ""
    return f"{context.source_url}/{quote(function.file, errors='replace')}{line}"


def sentence(row: Row, context: Context, located: Callable[[Function], str], quoted: Quote) -> str:
    """Names the largest cause."""
    if not row.causes:
        return NOTHING
    cause = row.causes[0]
    amount = "Most" if cause.share > 0.5 else figures.percent(cause.share)
    changed = f", which {'this pull request' if context.offer else 'head'} changes" if cause.function.changed else ""
    detail = f": {text}" if (text := how(cause, quoted)) else ""
    return f"{amount} of the added {_cost(row)} is in {located(cause.function)}{changed}{detail}."


def how(cause: Cause, quoted: Quote = str) -> str:
    """More calls or slower calls, and in which callee, as far as the profiler knows."""
    if cause.calls and cause.more_often:
        return f"it {_more_often(cause.calls)}"
    slower = "it is slower each call" if cause.calls else ""
    if not cause.through:
        return slower
    callee = quoted(cause.through.name)
    if cause.through_calls and cause.through_calls.head > cause.through_calls.base:
        callee += f", which {_more_often(cause.through_calls)}"
    return f"{slower}, inside {callee}" if slower else f"it spends that inside {callee}"


def _more_often(calls: Calls) -> str:
    if not calls.base:
        return "was not called before"
    ratio = calls.head / calls.base
    if ratio < 1.95:
        return f"is called {figures.percent(ratio - 1)} more often"
    return f"is called {figures.number(float(f'{ratio:.2g}'))} times as often"


def _cost(row: Row) -> str:
    return "time" if is_speed(row.unit) else "work"


def plain(row: Row) -> str:
    return sentence(row, Context(), _located, str)


def plain_list(row: Row) -> Iterator[str]:
    """A line for each cause."""
    for cause in row.causes:
        facts = filter(None, ["changed" if cause.function.changed else "", how(cause)])
        yield "; ".join([f"{figures.percent(cause.share)} in {_located(cause.function)}", *facts])


def _located(function: Function) -> str:
    return f"{function.name} ({place(function)})" if function.file else function.name


def markdown_sentence(row: Row, context: Context) -> str:
    return sentence(row, context, lambda function: _linked(function, context), markup.name)


def markdown_sentences(rows: Sequence[Row], context: Context, suites: bool) -> str:
    """A sentence for each of the worst regressions. `rows` are those that the report shows, worst first."""
    lines = [
        f"{markup.label(row, suite=suites)}: " * (len(rows) > 1) + markdown_sentence(row, context)
        for row in profiled(rows)[:_SENTENCES]
    ]
    return markup.fit(lines, len(lines), 6_000, gap="\n\n")


def markdown_fold(rows: Sequence[Row], context: Context, suites: bool) -> str:
    blamed = [row for row in profiled(rows) if row.causes]
    tables = (
        markup.paragraphs(markup.label(row, suite=suites), markdown_table(row, context)) for row in blamed[:_TABLES]
    )
    body = markup.fit(tables, len(blamed), 12_000, gap="\n\n")
    return markup.fold("Where the added time is", body) if body else ""


def markdown_table(row: Row, context: Context) -> str:
    lines = [
        markup.table_row(
            _linked(cause.function, context),
            figures.percent(cause.share),
            "yes" if cause.function.changed else "",
            figures.capital(how(cause, markup.name)),
        )
        for cause in row.causes
    ]
    head = markup.table_row("Function", f"Share of the added {_cost(row)}", "Changed", "How"), "|---|--:|---|---|"
    return "\n".join([*head, *lines]) if lines else ""


def _linked(function: Function, context: Context) -> str:
    if not function.file:
        return markup.name(function.name)
    address = url(function, context)
    where = markup.name(basename(place(function)) if address else place(function))
    return f"{markup.name(function.name)} ({markup.link(where, address) if address else where})"


def annotations(comparison: Comparison, context: Context) -> list[Annotation]:
    """One for each changed function that holds a good part of a regression that nobody accepted."""
    found: dict[Function, Annotation] = {}
    for row in profiled(wording.worst_first(assess(comparison, context).worse, context)):
        for cause in row.causes:
            function = cause.function
            if function.changed and function.in_repository and function.line and cause.share >= _LEAST_ANNOTATED:
                title = f"{row.name[-150:]} is {wording.change(row)}"
                detail = f": {text}" if (text := how(cause)) else ""
                message = f"{figures.percent(cause.share)} of the added {_cost(row)} is in {function.name}{detail}."
                texts = figures.visible(title)[:255], figures.visible(message)
                found.setdefault(function, Annotation(function.file, function.line, *texts))
    return list(found.values())[:_ANNOTATIONS]
