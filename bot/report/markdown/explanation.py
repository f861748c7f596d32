"""The reply to `/bench explain`: the evidence for one benchmark's verdict."""

from collections.abc import Iterator, Sequence

from bot.analysis import Comparison, Row, Side
from bot.report.context import Context
from bot.report.markdown import causes, text_charts
from bot.report.markdown.markup import LIMIT, fit, label, name, paragraphs, phrase, prose
from bot.report.words import figures, findings, limits, overall, wording

_ROWS = 12
_SAMPLES = 12  # listed in full up to here
_HISTORY = 40


def explain(rows: Sequence[Row], comparison: Comparison, context: Context = Context()) -> str:  # noqa: B008
    """A section for each of `rows`, worst first. Always under `LIMIT` bytes."""
    if not rows:
        return 'No benchmark matches. The report lists the names under "All benchmarks". `*` stands for any text.\n'
    suites = wording.several_suites(comparison.rows)
    sections = (_section(row, comparison, context, suites) for row in wording.worst_first(rows, Context())[:_ROWS])
    body = fit(sections, len(rows), LIMIT - 1_000, gap="\n\n", rest="more matched; ask for them by a longer name.")
    return paragraphs(body, f"<sub>{overall.method(comparison)}</sub>") + "\n"


def _section(row: Row, comparison: Comparison, context: Context, suites: bool) -> str:
    title = f"#### {label(row, suite=suites)}: {wording.verdict(row)}{'' if row.gates else ', report only'}"
    facts = "\n".join(f"- **{title}:** {text}" for title, text in _facts(row, comparison.policy.alpha))
    why = " ".join(causes.markdown_sentence(each, context) for each in findings.findings([row]))
    if row.attribution and row.attribution.taken_from:
        why += f" That is from the profile of {name(row.attribution.taken_from)}, which is like it."
    return paragraphs(
        title, prose(f"{row.reason} {wording.reach(row)}"), facts, why, causes.markdown_table(row, context)
    )


def _facts(row: Row, alpha: float) -> Iterator[tuple[str, str]]:
    if row.error:
        yield "Error", phrase(row.error, 500)
    if change := wording.change(row):
        base, head = wording.levels(row)
        span = f" (95% range {span})" if (span := wording.span(row)) else ""
        yield "Change", phrase(f"{change}{span}, from {base} to {head}", 300)
    if row.base and row.reference is not None and row.history is not None:
        yield "Compared with", f"{phrase(wording.levels(row)[0])}, the level of the base and the runs before it"
    if standing := limits.standing(row):
        yield "Limit", phrase(standing, 200)
    if row.floor is not None:
        yield "Floor", f"{wording.floor_size(wording.floor(row))}; a smaller change could be missed"
    if row.noise is not None:
        yield "Noise", f"{figures.percent(row.noise)} (one standard deviation)"
    for title, side in ("Base", row.base), ("Head", row.head):
        if side:
            yield title, phrase(_samples(side, row.unit), 600)
    if row.history is not None and len(row.history):
        yield "History", _history(row, row.history[-_HISTORY:].tolist())
    if plain := wording.statistics(row, alpha):
        caveat = "These assume that samples are independent, which they seldom are, so the verdict doesn't use them."
        yield "Textbook tests", f"{phrase('. '.join(plain), 400)}. {caveat}"


def _samples(side: Side, unit: str) -> str:
    values = side.values
    counts = f"{figures.plural(len(values), 'sample')} in {figures.plural(side.runs, 'run')}"
    if values.min() == values.max():
        return f"{figures.amount(side.median, unit)} ({counts})"
    if len(values) <= _SAMPLES:
        listed = ", ".join(figures.amount(value, unit) for value in values.tolist())
    else:
        listed = _extent(float(values.min()), float(values.max()), unit)
    return f"median {figures.amount(side.median, unit)} ({counts}: {listed})"


def _extent(low: float, high: float, unit: str) -> str:
    return " to ".join(dict.fromkeys(figures.amount(end, unit) for end in (low, high)))


def _history(row: Row, past: list[float]) -> str:
    latest = {name: side.median for name, side in (("base", row.base), ("head", row.head)) if side}
    line = text_charts.sparkline([*past, *latest.values()])
    drawing = " ".join([line[: len(past)], *line[len(past) :]])
    extent = phrase(_extent(min(past), max(past), row.unit))
    then = f", then {' and '.join(latest)}" if latest else ""
    return f"`{drawing}` {figures.plural(len(past), 'earlier run')} ({extent}){then}"
