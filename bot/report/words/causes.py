"""What profiles and traces say about a regression: as sentences, and as annotations on the code."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias
from urllib.parse import quote

from bot.analysis import Comparison, Row
from bot.analysis.causes.attach import was_profiled
from bot.analysis.causes.result import Calls, Cause
from bot.analysis.result import is_memory
from bot.model.memory import RETAINED
from bot.model.profile import Function, FunctionKey
from bot.model.units import is_speed
from bot.model.words import some
from bot.report.context import Context, assess
from bot.report.words import figures, wording
from bot.report.words.findings import Finding, findings

NOTHING = "No function stands out from the noise of the profiles."
_NAMED = 3  # functions in one sentence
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
    """The row of each finding whose profile is worth showing."""
    return [each.lead for each in findings(rows) if was_profiled(each.lead)]


def place(function: Function) -> str:
    return f"{function.file}:{function.line}" if function.file and function.line else function.file


def url(function: Function, context: Context) -> str | None:
    if not context.source_url or not function.in_repository:
        return None
    line = f"#L{function.line}" if function.line else ""
    return f"{context.source_url}/{quote(function.file, errors='replace')}{line}"


def sentence(finding: Finding, context: Context, located: Callable[[Function], str], quoted: Quote) -> str:
    """Names the largest cause, or else the changed functions that the benchmarks run."""
    row = finding.lead
    if row.causes:
        cause = row.causes[0]
        amount = "Most" if cause.share > 0.5 else figures.percent(cause.share)
        changed = _which_changes(context) if cause.function.changed else ""
        detail = f": {text}" if (text := how(cause, quoted)) else ""
        return f"{amount} of the {_where(row)} {located(cause.function)}{changed}{detail}."
    sentences = []
    if finding.changed:
        subject = "It runs" if finding.count == 1 else "They run"
        sentences.append(f"{subject} {some(map(located, finding.changed), _NAMED)}{_which_changes(context)}.")
    if row.attribution and (busier := row.attribution.busier) and busier.calls:
        sentences.append(f"{quoted(busier.function.name)} {_more_often(busier.calls)}.")
    return " ".join(sentences) or NOTHING


def subject(finding: Finding, label: Callable[[Row], str]) -> str:
    """Which benchmarks a sentence is about."""
    return wording.benchmarks(finding.rows, label, 2 if finding.count == 2 else 1)


def not_benchmarked(comparison: Comparison, context: Context, located: Callable[[Function], str]) -> str:
    functions = comparison.not_benchmarked
    return f"No benchmark runs {some(map(located, functions), _NAMED)}{_which_changes(context)}." if functions else ""


def _which_changes(context: Context) -> str:
    return f", which {'this pull request' if context.offer else 'head'} changes"


def how(cause: Cause, quoted: Quote = str) -> str:
    """More calls or slower calls, and in which callee, as far as the profiler knows. For memory, the line."""
    if cause.source:
        return quoted(cause.source)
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


def cost_name(row: Row) -> str:
    return "memory" if is_memory(row) else "time" if is_speed(row.unit) else "work"


def _where(row: Row) -> str:
    if row.metric == RETAINED:
        return "leak is allocated by"
    return f"added {cost_name(row)} is {'allocated by' if is_memory(row) else 'in'}"


def heading(rows: Sequence[Row]) -> str:
    """Over the profiles of these rows."""
    costs = sorted({"memory" if is_memory(row) else "time" for row in rows}, reverse=True)
    return f"Where the added {' and '.join(costs)} {'are' if len(costs) > 1 else 'is'}"


def plain(finding: Finding, context: Context = Context()) -> str:  # noqa: B008 (frozen)
    return sentence(finding, context, located, str)


def plain_list(row: Row) -> Iterator[str]:
    """A line for each cause."""
    for cause in row.causes:
        facts = filter(None, ["changed" if cause.function.changed else "", how(cause)])
        yield "; ".join([f"{figures.percent(cause.share)} in {located(cause.function)}", *facts])


def located(function: Function) -> str:
    return f"{function.name} ({place(function)})" if function.file else function.name


def annotations(comparison: Comparison, context: Context) -> list[Annotation]:
    """One for each changed function that is the likely cause of a regression that nobody accepted."""
    found: dict[FunctionKey, Annotation] = {}
    for finding in findings(wording.worst_first(assess(comparison, context).worse, context)):
        row, count = finding.rows[0], finding.count
        change = wording.change(row)
        verb = "keeps" if row.metric == RETAINED else "uses" if " more " in change else "is"
        title = f"{row.name[-150:]} {verb} {change}"
        title += f", and {count - 1:,} more like it" if count > 1 else ""
        for function, message in _blamed(finding, context):
            if function.changed and function.in_repository and function.line:
                texts = figures.visible(title)[:255], figures.visible(message)
                found.setdefault(function.key, Annotation(function.file, function.line, *texts))
    return list(found.values())[:_ANNOTATIONS]


def _blamed(finding: Finding, context: Context) -> Iterator[tuple[Function, str]]:
    row = finding.lead
    for cause in row.causes:
        if cause.share >= _LEAST_ANNOTATED:
            detail = f": {text}" if (text := how(cause)) else ""
            share = figures.percent(cause.share)
            yield cause.function, f"{share} of the {_where(row)} {cause.function.name}{detail}."
    if not row.causes:
        yield from ((function, plain(finding, context)) for function in finding.changed[:_NAMED])
