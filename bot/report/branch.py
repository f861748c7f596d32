"""What is said about the default branch: the issue for a slowdown, and the check on each commit."""

from collections.abc import Sequence

from bot.analysis import Alert, Streak
from bot.report import figures, overall, text_charts, wording
from bot.report.context import IncidentNote
from bot.report.markup import (
    WARNING,
    commit,
    fit,
    label,
    link,
    name,
    paragraphs,
    phrase,
    remarks,
    stacked,
    table_row,
    unbroken,
)

_ROWS = 200


def issue_title(step: IncidentNote) -> str:
    """Names stay out of it: a title has no code spans to keep them from notifying."""
    return f"{overall.finding(step.alerts)} since {step.first[:7]}"


def issue_body(step: IncidentNote) -> str:
    alerts = sorted(step.alerts, key=lambda alert: (_recovered(alert, step), -wording.worsening(alert)))
    remaining = _still_worse(step)
    state = overall.finding(remaining) if remaining else "Everything has recovered"
    lead = f"**{state}** on {name(step.branch)}. {_culprit(step)}"
    legend = f"<sub>{text_charts.LEGEND}</sub>"
    return paragraphs(lead, _table(alerts, step), _outlook(step), _page(step.page_url), legend) + "\n"


def _outlook(step: IncidentNote) -> str:
    total, remaining = len(step.alerts), len(_still_worse(step))
    if not remaining:
        return ""
    progress = f"{total - remaining:,} of {total:,} recovered so far. " if remaining < total else ""
    return (
        f"{progress}This issue closes itself once everything has recovered. "
        "If the change is intended, close it: that accepts the new level."
    )


def _recovered(alert: Alert, step: IncidentNote) -> bool:
    return wording.identity(alert) in step.recovered


def _still_worse(step: IncidentNote) -> list[Alert]:
    return [alert for alert in step.alerts if not _recovered(alert, step)]


def _culprit(step: IncidentNote) -> str:
    # Bare hashes and numbers, so that GitHub links them. They come from GitHub, not from results.
    first = f"{step.first} (#{step.pull})" if step.pull else step.first
    if not step.unmeasured:
        return f"The first bad commit is {first}; the last good one is {step.last_good}."
    return (
        f"The cause is one of the {step.unmeasured + 1:,} commits after {step.last_good}, up to and including {first}. "
        "Only the last of them was measured."
    )


def _table(alerts: Sequence[Alert], step: IncidentNote) -> str:
    suites = wording.several_suites(alerts)

    def line(alert: Alert, drawing: str) -> str:
        words = unbroken(wording.change(alert))
        change = f"{words}, *recovered*" if _recovered(alert, step) else f"**{words}**"
        levels = (unbroken(figures.amount(level, alert.unit)) for level in (alert.before, alert.after))
        return table_row(label(alert, suite=suites), *levels, stacked(change, wording.span(alert)), drawing)

    head = table_row("Benchmark", "Before", "After", "Change (95% range)", text_charts.HEADING), "|---|--:|--:|---|---|"
    shown = alerts[:_ROWS]
    return fit(map(line, shown, text_charts.ranges(shown)), len(alerts), 55_000, head=head)


def _page(url: str | None) -> str:
    return f"{link('History and charts', url)}." if url else ""


def commit_state(
    *,
    streaks: Sequence[Streak],
    steps: Sequence[IncidentNote],
    streak: int,
    runs: int,
    problems: Sequence[str] = (),
    page_url: str | None = None,
) -> tuple[str, str]:
    """The title and summary of a commit's check. `streak` worse commits in a row confirm a step."""
    steps = [step for step in steps if _still_worse(step)]
    streaks = sorted(streaks, key=lambda each: -each.length)
    history = f"{figures.plural(runs, 'run')} of history"
    summary = paragraphs(
        remarks(problems, 8_000, WARNING),
        fit(map(_open_step, steps), len(steps), 25_000, gap="\n\n"),
        _streaks(streaks, streak),
        f"Judged on {history}. A step is confirmed once {figures.plural(streak, 'commit')} in a row measure worse.",
        _page(page_url),
    )
    parts = []
    if len(steps) == 1:
        parts.append(f"{overall.finding(_still_worse(steps[0]))} since {steps[0].first[:7]}")
    elif steps:
        parts.append(overall.finding([alert for step in steps for alert in _still_worse(step)]))
    if streaks:
        count = figures.plural(wording.count_benchmarks(streaks), "benchmark")
        parts.append(f"{count} measured worse on {streaks[0].length} of {streak} commits, not yet confirmed")
    if problems:
        parts.append("some results are missing")
    quiet = f"No lasting slowdown found, with {history}" if runs > streak else f"Too early to judge, with {history}"
    return figures.capital("; ".join(parts)) or quiet, summary + "\n"


def _open_step(step: IncidentNote) -> str:
    alerts = sorted(_still_worse(step), key=wording.worsening, reverse=True)
    suites = wording.several_suites(alerts)
    lines = (f"- {label(alert, suite=suites)}: {phrase(wording.change(alert))}" for alert in alerts[:20])
    pull = f" (#{step.pull})" if step.pull else ""
    return paragraphs(f"**Worse since {commit(step.first)}**{pull}", fit(lines, len(alerts), 8_000))


def _streaks(streaks: Sequence[Streak], needed: int) -> str:
    suites = wording.several_suites(streaks)
    lines = (f"- {label(each, suite=suites)}: {each.length} of {needed}" for each in streaks)
    return fit(lines, len(streaks), 20_000, head=("**Worse, not yet confirmed**", ""))
