"""The causes of regressions in Markdown: sentences with links to the code, and tables."""

from collections.abc import Sequence
from posixpath import basename

from bot.analysis import Row
from bot.model.profile import Function
from bot.report.context import Context
from bot.report.markdown import markup
from bot.report.words import figures
from bot.report.words.causes import cost_name, heading, how, place, profiled, sentence, subject, url
from bot.report.words.findings import Finding, findings

_SENTENCES = 3  # above the fold
_TABLES = 10


def markdown_sentence(finding: Finding, context: Context) -> str:
    return sentence(finding, context, lambda function: linked(function, context), markup.name)


def markdown_sentences(rows: Sequence[Row], context: Context, suites: bool) -> str:
    """A sentence for each of the worst findings. `rows` are those that the report shows, worst first."""
    lines = [
        f"{subject(each, lambda row: markup.label(row, suite=suites))}: " * (len(each.rows) < len(rows))
        + markdown_sentence(each, context)
        for each in findings(rows)[:_SENTENCES]
    ]
    return markup.fit(lines, len(lines), 6_000, gap="\n\n")


def markdown_fold(rows: Sequence[Row], context: Context, suites: bool) -> str:
    blamed = [row for row in profiled(rows) if row.causes]
    tables = (
        markup.paragraphs(markup.label(row, suite=suites), markdown_table(row, context)) for row in blamed[:_TABLES]
    )
    body = markup.fit(tables, len(blamed), 12_000, gap="\n\n")
    return markup.fold(heading(blamed), body) if body else ""


def markdown_table(row: Row, context: Context) -> str:
    lines = [
        markup.table_row(
            linked(cause.function, context),
            figures.percent(cause.share),
            "yes" if cause.function.changed else "",
            figures.capital(how(cause, markup.name)),
        )
        for cause in row.causes
    ]
    head = markup.table_row("Function", f"Share of the added {cost_name(row)}", "Changed", "How"), "|---|--:|---|---|"
    return "\n".join([*head, *lines]) if lines else ""


def linked(function: Function, context: Context) -> str:
    if not function.file:
        return markup.name(function.name)
    address = url(function, context)
    where = markup.name(basename(place(function)) if address else place(function))
    return f"{markup.name(function.name)} ({markup.link(where, address) if address else where})"
