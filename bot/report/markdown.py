"""The pull request's comment, which is also its check's summary."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bot.analysis import Comparison, Row
from bot.report import figures, overall, text_charts, wording
from bot.report.context import AcceptanceNote, Baseline, Context
from bot.report.markup import (
    LIMIT,
    WARNING,
    commit,
    fit,
    fold,
    label,
    link,
    name,
    paragraphs,
    phrase,
    remarks,
    size,
    stacked,
    table_row,
    unbroken,
)

_SHOWN = 20  # changed rows above the fold
_LIST = 4_000  # bytes for each list of problems, failures, acceptances, notes or warnings


def comment(comparison: Comparison, context: Context = Context()) -> str:  # noqa: B008 (frozen)
    """The verdict, then what changed, then everything else in a fold. Always under `LIMIT` bytes."""
    rows = wording.worst_first(comparison.rows, context)
    suites = wording.several_suites(rows)
    changed = [row for row in rows if wording.has_changed(row)]
    acceptances = (_acceptance(each, changed, suites) for each in context.acceptances)
    top = paragraphs(
        f"### {overall.headline(comparison, context)}",
        remarks(context.problems, 2 * _LIST, WARNING),
        _failures(rows, suites),
        _changes(changed, context, suites),
        fit(acceptances, len(context.acceptances), _LIST, gap="\n\n"),
        _summary(comparison, context),
        remarks(context.notes, _LIST),
        _next_steps(changed, context),
        _warnings(comparison),
    )
    if not rows:
        return top + "\n"
    method = paragraphs(overall.method(comparison), text_charts.LEGEND if changed else "")
    table = _everything(rows, context, suites, LIMIT - size(top) - size(method) - 200)
    details = fold("All benchmarks, what each could detect, and the method", paragraphs(table, method))
    return paragraphs(top, details) + "\n"


def _failures(rows: Sequence[Row], suites: bool) -> str:
    failed = {(row.suite, row.name): row for row in rows if row.error}.values()
    lines = (f"{WARNING}{label(row, suite=suites)} failed: {phrase(row.error or '', 300)}" for row in failed)
    return fit(lines, len(failed), _LIST, gap="\n\n")


def _warnings(comparison: Comparison) -> str:
    """Folded, since they tend to repeat on every pull request, unless they may bear on an alarm."""
    count = len(comparison.warnings)
    text = remarks(comparison.warnings, _LIST)
    if not count or (count <= 2 and any(map(wording.looks_worse, comparison.rows))):
        return text
    return fold(figures.plural(count, "warning"), text)


def _changes(changed: Sequence[Row], context: Context, suites: bool) -> str:
    shown = changed[:_SHOWN]
    lines = (
        table_row(label(row, suite=suites), *_levels(row), _change(row, context), drawing)
        for row, drawing in zip(shown, text_charts.ranges(shown), strict=True)
    )
    head = (
        table_row("Benchmark", "Base", _head(context), "Change (95% range)", text_charts.HEADING),
        "|---|--:|--:|---|---|",
    )
    return fit(lines, len(changed), 20_000, head=head, rest="more changed; the list goes on in the fold below.")


def _head(context: Context) -> str:
    return "This&nbsp;PR" if context.head else "Head"


def _levels(row: Row) -> list[str]:
    return [unbroken(level) for level in wording.levels(row)]


def _change(row: Row, context: Context) -> str:
    words = unbroken(wording.change(row))
    marks = ["not proven"] if row.verdict == "suspect" else []
    marks += _excuses(row, context)
    if marks:
        words += f", *{', '.join(marks)}*"
    elif row.verdict == "regressed":
        words = f"**{words}**"
    span = wording.span(row)
    if span and row.change and row.difference:
        span += f", {figures.amounts(row.difference, row.unit)}"
    return stacked(words, "; ".join(filter(None, [span, wording.modes(row)])))


def _excuses(row: Row, context: Context) -> list[str]:
    """Why the row can't fail the check."""
    if not row.gates:
        return ["report only"]
    return ["accepted"] if _covered(row, context.acceptances) else []


def _covered(row: Row, acceptances: Sequence[AcceptanceNote]) -> bool:
    return wording.looks_worse(row) and any(wording.identity(row) in each.rows for each in acceptances)


def _acceptance(acceptance: AcceptanceNote, changed: Sequence[Row], suites: bool) -> str:
    rows = [row for row in changed if _covered(row, [acceptance])]
    what = [f"{label(row, suite=suites)} ({phrase(wording.change(row))})" for row in rows[:3]]
    if len(rows) > 3:
        what.append(f"and {len(rows) - 3:,} more")
    who = name(acceptance.user)
    return f"{who} accepted {', '.join(what) or 'an earlier regression'}: {phrase(acceptance.reason, 500)}"


def _summary(comparison: Comparison, context: Context) -> str:
    source = "; ".join(filter(None, [_commits(context), _noise_source(comparison)]))
    sentences = [*overall.remainder(comparison, context), figures.capital(source)]
    if context.page_url and comparison.rows:
        sentences.append(link("Charts and details", context.page_url))
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def _noise_source(comparison: Comparison) -> str:
    repeats = max((row.head.runs for row in comparison.rows if row.base and row.head), default=0)
    if not repeats or comparison.design == "same-machine":
        return ""
    if comparison.design == "paired":
        return f"{figures.plural(repeats, 'round')} on one machine"
    again = f"measured {repeats} times; " if repeats > 1 else ""
    if not comparison.history_runs:
        return f"{again}no history yet, so the noise is a cautious guess"
    return f"{again}noise learned from {figures.plural(comparison.history_runs, 'run')}"


def _commits(context: Context) -> str:
    baselines = list(dict.fromkeys(context.baselines))
    bases = [_baseline(baseline) for baseline in baselines[:4]]
    if len(baselines) > 4:
        bases.append(f"{len(baselines) - 4} more")
    head = commit(context.head) if context.head else ""
    if bases:
        return f"{head} against {' and '.join(bases)}".strip()
    return f"Commit {head}" if head else ""


def _baseline(baseline: Baseline) -> str:
    caveats = ["approximate"] if baseline.approximate else []
    if baseline.distance:
        caveats.append(f"the nearest with results, {figures.plural(baseline.distance, 'commit')} back")
    where = f"{commit(baseline.sha)} on {name(baseline.branch)}"
    return f"{where} ({'; '.join(caveats)})" if caveats else where


def _next_steps(changed: Sequence[Row], context: Context) -> str:
    if not context.head:
        return ""
    open_verdicts = {row.verdict for row in changed if not _excuses(row, context)}
    hints = {
        "regressed": "Intended? Comment `/bench accept <reason>`.",
        "suspect": "To settle what isn't proven, `/bench confirm` measures again.",
    }
    return " ".join(hint for verdict, hint in hints.items() if verdict in open_verdicts)


def _everything(rows: Sequence[Row], context: Context, suites: bool, budget: int) -> str:
    head = table_row("Benchmark", "Base", _head(context), "Change (95% range)", "Floor"), "|---|--:|--:|---|--:|"
    return fit(_by_verdict(rows, context, suites), len(rows), budget, head=head)


def _by_verdict(rows: Sequence[Row], context: Context, suites: bool) -> Iterator[str]:
    """A table row for each of `rows`. The first of each verdict comes with a heading row."""
    for verdict, group in groupby(rows, key=wording.verdict):
        heading = table_row(f"**{figures.capital(verdict)}**") + "\n"
        for row in group:
            excuses = "".join(f" *({excuse})*" for excuse in _excuses(row, context))
            change = stacked(unbroken(wording.change(row)), wording.modes(row) or wording.span(row))
            floor = "–" if row.floor is None else figures.percent(row.floor)
            yield heading + table_row(label(row, suite=suites) + excuses, *_levels(row), change, floor)
            heading = ""
