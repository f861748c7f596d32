"""The pull request's comment, which is also its check's summary."""

from collections.abc import Sequence

from bot.analysis import Comparison, Row
from bot.report import picture, wording
from bot.report.context import Acceptance, Baseline, Context
from bot.report.markup import (
    LIMIT,
    bullets,
    code,
    commit,
    fit,
    fold,
    label,
    link,
    literal,
    name,
    paragraphs,
    phrase,
    size,
    table_row,
    unbroken,
    warning,
)

__all__ = ["code", "comment", "literal"]

_SHOWN = 20  # changed rows above the fold
_LIST = 4_000  # bytes for each list of problems, failures, acceptances, notes or warnings


def comment(comparison: Comparison, context: Context = Context()) -> str:  # noqa: B008 (frozen)
    """The verdict, then what changed, then everything else in a fold. Always under `LIMIT` bytes."""
    rows = wording.worst_first(comparison.rows, context)
    suites = wording.several_suites(rows)
    changed = [row for row in rows if wording.has_changed(row)]
    warnings = comparison.warnings
    top = paragraphs(
        f"### {wording.headline(comparison, context)}",
        _trouble(rows, context.problems, suites),
        _changes(changed, context, suites),
        fit((_acceptance(each, changed, suites) for each in context.acceptances), len(context.acceptances), _LIST),
        _summary(comparison, context),
        bullets(context.notes, _LIST),
        _next_steps(changed, context),
        fold(wording.plural(len(warnings), "warning"), bullets(warnings, _LIST)) if warnings else "",
    )
    if not rows:
        return top + "\n"
    method = paragraphs(wording.method(comparison), picture.LEGEND if changed else "")
    table = _everything(rows, context, suites, LIMIT - size(top) - size(method) - 200)
    return (
        paragraphs(top, fold("All benchmarks, what each could detect, and the method", paragraphs(table, method)))
        + "\n"
    )


def _trouble(rows: Sequence[Row], problems: Sequence[str], suites: bool) -> str:
    failed = list({(row.suite, row.name): row for row in rows if row.error}.values())
    failures = (f"- {label(row, suite=suites)} failed: {phrase(row.error or '', 300)}" for row in failed)
    return warning(paragraphs(bullets(problems, 2 * _LIST), fit(failures, len(failed), _LIST)))


def _changes(changed: Sequence[Row], context: Context, suites: bool) -> str:
    shown = changed[:_SHOWN]
    lines = (
        table_row(label(row, suite=suites), *_levels(row), _change(row, context), drawing)
        for row, drawing in zip(shown, picture.ranges(shown), strict=True)
    )
    head = (
        table_row("Benchmark", "Base", _head(context), "Change (95% range)", picture.HEADING),
        "|---|--:|--:|---|---|",
    )
    return fit(lines, len(changed), 20_000, head=head, rest="more changed; the list goes on in the fold below.")


def _head(context: Context) -> str:
    return "This&nbsp;PR" if context.head else "Head"


def _levels(row: Row) -> list[str]:
    return [unbroken(level) for level in wording.levels(row)]


def _change(row: Row, context: Context) -> str:
    words = phrase(wording.change(row))
    marks = _marks(row, context)
    if row.verdict == "suspect":
        marks.insert(0, "not proven")
    first = f"{words}, *{', '.join(marks)}*" if marks else f"**{words}**" if row.verdict == "regressed" else words
    span = wording.span(row)
    if span and row.change and row.difference:
        span += f", {wording.amounts(row.difference, row.unit)}"
    return f"{first}<br><sub>{phrase(span)}</sub>" if span else first


def _marks(row: Row, context: Context) -> list[str]:
    if not row.gates:
        return ["report only"]
    return ["accepted"] if _covered(row, context.acceptances) else []


def _covered(row: Row, acceptances: Sequence[Acceptance]) -> bool:
    return row.verdict in ("regressed", "suspect") and any(wording.identity(row) in each.rows for each in acceptances)


def _acceptance(acceptance: Acceptance, changed: Sequence[Row], suites: bool) -> str:
    rows = [row for row in changed if _covered(row, [acceptance])]
    what = [f"{label(row, suite=suites)} ({phrase(wording.change(row))})" for row in rows[:3]]
    if len(rows) > 3:
        what.append(f"and {len(rows) - 3:,} more")
    who = name(acceptance.user)
    return f"- {who} accepted {', '.join(what) or 'an earlier regression'}: {phrase(acceptance.reason, 500)}"


def _summary(comparison: Comparison, context: Context) -> str:
    sentences = [wording.tally(row for row in comparison.rows if not wording.has_changed(row) and not row.error)]
    blind_spot = wording.blind_spot([row for row in comparison.rows if row.gates] or comparison.rows)
    if blind_spot not in wording.headline(comparison, context):
        sentences.append(blind_spot.capitalize())
    sources = [_commits(context)]
    if comparison.design == "paired":
        sources.append("measured in turns on one machine")
    elif comparison.history_runs:
        sources.append(f"noise learned from {wording.plural(comparison.history_runs, 'run')}")
    source = "; ".join(filter(None, sources))
    sentences.append(wording.capital(source))
    if context.page_url:
        sentences.append(link("Charts and details", context.page_url))
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def _commits(context: Context) -> str:
    baselines = list(dict.fromkeys(context.baselines))
    bases = [_baseline(baseline) for baseline in baselines[:4]]
    if len(baselines) > 4:
        bases.append(f"{len(baselines) - 4} more")
    head = commit(context.head) if context.head else ""
    return f"{head} against {' and '.join(bases)}".strip() if bases else head and f"Results of {head}"


def _baseline(baseline: Baseline) -> str:
    remarks = ["approximate"] if baseline.approximate else []
    if baseline.distance:
        remarks.append(f"{wording.plural(baseline.distance, 'commit')} back")
    where = f"{commit(baseline.sha)} on {name(baseline.branch)}"
    return f"{where} ({', '.join(remarks)})" if remarks else where


def _next_steps(changed: Sequence[Row], context: Context) -> str:
    if not context.head:
        return ""
    open_verdicts = {row.verdict for row in changed if not _marks(row, context)}
    hints = {
        "regressed": "Intended? Comment `/bench accept <reason>`.",
        "suspect": "To settle what isn't proven, comment `/bench confirm` and it is measured again.",
    }
    return " ".join(hint for verdict, hint in hints.items() if verdict in open_verdicts)


def _everything(rows: Sequence[Row], context: Context, suites: bool, budget: int) -> str:
    def line(row: Row) -> str:
        verdict = ", ".join([wording.verdict(row), *_marks(row, context)])
        change, span = (phrase(text) for text in (wording.change(row), wording.span(row)))
        floor = "–" if row.floor is None else wording.percent(row.floor)
        return table_row(
            label(row, suite=suites),
            verdict,
            *_levels(row),
            f"{change}<br><sub>{span}</sub>" if span else change,
            floor,
        )

    head = table_row("Benchmark", "Verdict", "Base", _head(context), "Change (95% range)", "Floor")
    return fit(map(line, rows), len(rows), budget, head=(head, "|---|---|--:|--:|---|--:|"))
