"""The pull request's comment, which is also its check's summary."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bot.analysis import Comparison, Row
from bot.analysis.decision import Decision
from bot.model.words import some
from bot.report.context import AcceptanceNote, Baseline, CommandOffer, Context, LabelOffer, assess
from bot.report.markdown import causes, text_charts
from bot.report.markdown.markup import (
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
    prose,
    remarks,
    size,
    stacked,
    table_row,
    unbroken,
)
from bot.report.words import figures, findings, limits, overall, wording
from bot.report.words.causes import not_benchmarked

_SHOWN = 20  # changed rows above the fold
_LIST = 4_000  # bytes for each list of problems, failures, acceptances, notes or warnings
_ACCEPT, _CONFIRM = "`/bench accept <reason>`", "`/bench confirm`"


def comment(comparison: Comparison, context: Context = Context(), *, limit: int = LIMIT) -> str:  # noqa: B008
    """The verdict, then what changed, then everything else in a fold. Always under `limit` bytes."""
    rows = wording.worst_first(comparison.rows, context)
    suites = wording.several_suites(rows)
    changed = [row for row in rows if row.has_changed]
    decision = assess(comparison, context)
    advice = overall.advice(comparison, context)
    acceptances = (_acceptance(each, rows, suites) for each in context.acceptances)
    top = paragraphs(
        f"### {overall.headline(comparison, context)}",
        remarks(context.problems, 2 * _LIST, WARNING),
        _failures(rows, suites),
        _changes([*decision.leads, *changed], context, suites),
        causes.markdown_sentences(changed, context, suites),
        _unmeasured(rows, suites),
        _tolerated(rows, suites),
        fit(acceptances, len(context.acceptances), _LIST, gap="\n\n"),
        _summary(comparison, context),
        remarks(context.notes, _LIST),
        _for_author(decision, context.offer) or (" ".join(advice) if decision.leads else ""),
        causes.markdown_fold(changed, context, suites),
        _warnings(comparison, decision),
        # Outside a pull request, the reader is the one who measures, and has had the advice above.
        "" if decision.leads and not context.offer else _for_maintainers(decision, context, advice),
    )
    if not rows:
        return top + "\n"
    method = paragraphs(overall.method(comparison), text_charts.LEGEND if changed or decision.leads else "")
    table = _everything(rows, context, suites, limit - size(top) - size(method) - 200)
    details = fold("All benchmarks, and how they were judged", paragraphs(table, method))
    return paragraphs(top, details) + "\n"


def _failures(rows: Sequence[Row], suites: bool) -> str:
    failed = {(row.suite, row.name): row for row in rows if row.error}.values()
    lines = (
        f"{WARNING}{label(row, suite=suites)} {wording.failure(row)}: {phrase(row.error or '', 300)}" for row in failed
    )
    return fit(lines, len(failed), _LIST, gap="\n\n")


def _unmeasured(rows: Sequence[Row], suites: bool) -> str:
    found = wording.unmeasured(rows, lambda row: label(row, suite=suites))
    return fit((f"Could not tell for {names}: {prose(why)}" for names, why in found), len(found), _LIST, gap="\n\n")


def _tolerated(rows: Sequence[Row], suites: bool) -> str:
    past = [row for row in rows if limits.is_tolerated(row)]
    lines = (f"{label(row, suite=suites)} is {phrase(limits.standing(row), 200)}." for row in past)
    return fit(lines, len(past), _LIST, gap="\n\n")


def _warnings(comparison: Comparison, decision: Decision) -> str:
    """Folded, since they tend to repeat on every pull request, unless they may explain a result that isn't clear."""
    count = len(comparison.warnings)
    text = remarks(comparison.warnings, _LIST)
    if not count or (count <= 2 and decision.state != "clear"):
        return text
    return fold(figures.plural(count, "warning"), text)


def _for_author(decision: Decision, offer: CommandOffer | LabelOffer | None) -> str:
    """The next steps. The author is offered only what the author is allowed to do."""
    if offer is None:
        return ""
    sentences = []
    if any(row.verdict != "suspect" for row in decision.worse):
        sentences.append(f"If this is intended, {_how_to_accept(offer)}.")
    if decision.leads or any(row.verdict == "suspect" for row in decision.worse):
        sentences.append(f"What is *not proven* may be only noise. To find out, {_how_to_measure_again(offer)}.")
    return " ".join(sentences)


def _how_to_accept(offer: CommandOffer | LabelOffer) -> str:
    if isinstance(offer, LabelOffer):
        label = f"the label {name(offer.name)}"
        step = f"remove {label} and add it again" if offer.is_there else f"add {label}"
        return step if offer.author_can_write else f"ask a maintainer to {step}"
    return f"comment {_ACCEPT}" if offer.author_can_write else "say why, and ask a maintainer to accept it"


def _how_to_measure_again(offer: CommandOffer | LabelOffer) -> str:
    if not offer.author_can_write:
        return "ask a maintainer to measure again"
    return "re-run the workflow" if isinstance(offer, LabelOffer) else f"comment {_CONFIRM}, which measures again"


def _for_maintainers(decision: Decision, context: Context, advice: Sequence[str]) -> str:
    """The commands that the author was not offered, and then the advice."""
    lines = []
    if isinstance(context.offer, CommandOffer) and not context.offer.author_can_write:
        if decision.worse:
            lines.append(f"If the change is intended, comment {_ACCEPT}.")
        if decision.worse or decision.leads:
            lines.append(f"To measure again, comment {_CONFIRM}.")
    lines += advice
    return fold("What a maintainer can do", "\n".join(f"- {line}" for line in lines)) if lines else ""


def _changes(changed: Sequence[Row], context: Context, suites: bool) -> str:
    folded = findings.folded(changed, context)
    shown = [line[0] for line in folded[:_SHOWN]]
    names = (stacked(label(line[0], suite=suites), findings.others(line)) for line in folded)
    lines = (
        table_row(name, *_levels(row), _change(row, context), drawing if row.base else "")
        for row, drawing, name in zip(shown, text_charts.ranges(shown), names, strict=False)
    )
    head = (
        table_row("Benchmark", "Base", _head(context), "Change (95% range)", text_charts.HEADING),
        "|---|--:|--:|---|---|",
    )
    return fit(lines, len(folded), 20_000, head=head, rest="more changed; the list goes on in the fold below.")


def _head(context: Context) -> str:
    return "This&nbsp;PR" if context.offer else "Head"


def _levels(row: Row) -> list[str]:
    return [unbroken(level) for level in wording.levels(row)]


def _what_happened(row: Row) -> str:
    if not row.head:
        return wording.verdict(row)
    return limits.standing(row) if limits.is_broken(row) else wording.change(row)


def _change(row: Row, context: Context) -> str:
    broken = limits.is_broken(row)
    words = phrase(limits.standing(row)) if broken else unbroken(wording.change(row))
    marks = ["not proven"] if row.verdict in ("suspect", "inconclusive") else []
    marks += filter(None, [wording.excuse(row, context.accepted)])
    if marks:
        words += f", *{', '.join(marks)}*"
    elif row.verdict == "regressed":
        words = f"**{words}**"
    span = wording.span(row)
    if span and row.change and row.difference:
        span += f", {figures.amounts(row.difference, row.unit)}"
    return stacked(words, "; ".join(filter(None, [wording.change(row) if broken else "", span, wording.modes(row)])))


def _acceptance(acceptance: AcceptanceNote, all_rows: Sequence[Row], suites: bool) -> str:
    rows = [row for row in all_rows if row.counts_against and row.identity in acceptance.rows]
    what = [f"{label(row, suite=suites)} ({phrase(_what_happened(row))})" for row in rows[:3]]
    listed = some(what, total=len(rows)) or "an earlier regression"
    if acceptance.label:
        return f"The label {name(acceptance.label)} accepts {listed}."
    return f"{name(acceptance.user)} accepted {listed}: {phrase(acceptance.reason, 500)}"


def _summary(comparison: Comparison, context: Context) -> str:
    source = "; ".join(filter(None, [_commits(context), _noise_source(comparison)]))
    sentences = [
        overall.remainder(comparison, context),
        not_benchmarked(comparison, context, lambda function: causes.linked(function, context)),
        source and f"{figures.capital(source)}.",
    ]
    if context.page_url and comparison.rows:
        sentences.append(f"{link('Charts and details', context.page_url)}.")
    return " ".join(filter(None, sentences))


def _noise_source(comparison: Comparison) -> str:
    repeats = max((row.head.runs for row in comparison.rows if row.base and row.head), default=0)
    if not repeats or comparison.design == "same-machine":
        return ""
    if comparison.design == "paired":
        return f"{figures.plural(repeats, 'round')} on one machine"
    again = f"measured {repeats} times; " if repeats > 1 else ""
    if not comparison.history_runs:
        return f"{again}no earlier runs yet, so only a large change can be detected"
    return f"{again}noise learned from {figures.plural(comparison.history_runs, 'run')}"


def _commits(context: Context) -> str:
    bases = some(map(_baseline, dict.fromkeys(context.baselines)), 4)
    head = commit(context.head) if context.head else ""
    if bases:
        return f"{head} against {bases}".strip()
    return f"Commit {head}" if head else ""


def _baseline(baseline: Baseline) -> str:
    caveats = ["approximate, as the results name no commit"] if baseline.approximate else []
    if baseline.distance:
        caveats.append(f"the nearest commit with results, {figures.plural(baseline.distance, 'commit')} back")
    where = f"{commit(baseline.sha)} on {name(baseline.branch)}"
    return f"{where} ({'; '.join(caveats)})" if caveats else where


def _everything(rows: Sequence[Row], context: Context, suites: bool, budget: int) -> str:
    head = table_row("Benchmark", "Base", _head(context), "Change (95% range)", "Floor"), "|---|--:|--:|---|--:|"
    return fit(_by_verdict(rows, context, suites), len(rows), budget, head=head)


def _by_verdict(rows: Sequence[Row], context: Context, suites: bool) -> Iterator[str]:
    """A table row for each of `rows`. The first of each verdict comes with a heading row."""
    accepted = context.accepted
    for verdict, group in groupby(rows, key=wording.verdict):
        heading = table_row(f"**{figures.capital(verdict)}**") + "\n"
        for row in group:
            marks = filter(None, ["reached" if row.reached else "", wording.excuse(row, accepted)])
            excuses = "".join(f" *({mark})*" for mark in marks)
            details = filter(None, [wording.modes(row) or wording.span(row), limits.standing(row)])
            change = stacked(unbroken(wording.change(row)), "; ".join(details))
            floor = unbroken(wording.floor_size(wording.floor(row)))
            yield heading + table_row(label(row, suite=suites) + excuses, *_levels(row), change, floor)
            heading = ""
