"""What is said about a lasting slowdown of a branch: its issue, the comment on its pull request, and announcements."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from bot.analysis import Alert
from bot.report import figures, overall, text_charts, wording
from bot.report.markup import fit, label, link, name, paragraphs, stacked, table_row, unbroken

_ROWS = 200
_PLAIN_NAME = re.compile(r"[\w ./:,=\[\]-]{1,100}", re.ASCII)  # nothing in it can act in a shell or a mail
_ANNOUNCED = 5  # benchmarks
# Chat services make mentions and links of these characters. Their look-alikes do nothing.
_LOOK_ALIKES = str.maketrans({"@": "\uff20", "<": "\u2039", ">": "\u203a", "&": "\uff06", "`": "'", "(": "\u200b("})


@dataclass(frozen=True)
class Onset:
    first: str  # the first commit that measured worse
    last_good: str
    unmeasured: int = 0  # commits between those two that have no results of their own
    pull: int | None = None


@dataclass(frozen=True)
class IncidentNote:
    branch: str
    alerts: tuple[Alert, ...]
    start: Onset
    crept_until: str | None = None  # for a drift, the commit that it has risen up to
    further: tuple[Onset, ...] = ()  # later steps
    recovered: frozenset[tuple[str, str, str]] = frozenset()  # suite, name and metric
    issue: int | None = None
    page_url: str | None = None

    @property
    def still_worse(self) -> list[Alert]:
        """The largest change first."""
        remaining = (alert for alert in self.alerts if wording.identity(alert) not in self.recovered)
        return sorted(remaining, key=wording.worsening, reverse=True)

    @property
    def has_recovered(self) -> bool:
        return not self.still_worse


def title(note: IncidentNote, alerts: Sequence[Alert] = ()) -> str:
    """Names stay out of it: a title has no code spans to keep them from notifying."""
    finding = overall.finding(alerts or note.alerts)
    if note.crept_until:
        return f"{finding} after a gradual change from {note.start.last_good[:7]} to {note.crept_until[:7]}"
    return f"{finding} since {note.start.first[:7]}"


def body(note: IncidentNote) -> str:
    if note.has_recovered:
        lead = f"**Everything has recovered** on {name(note.branch)}. {_began(note)}"
    else:
        lead = f"**{overall.finding(note.still_worse)}** on {name(note.branch)}. {_cause(note)}"
    legend = f"<sub>{text_charts.LEGEND}</sub>"
    advice = _bisect(note), _outlook(note), page_link(note.page_url)
    return paragraphs(lead, _since_then(note), _table(note), *advice, legend) + "\n"


def on_pull(note: IncidentNote, step: Onset) -> str:
    """For the pull request that brought `step`."""
    worse = "got worse again" if step in note.further else "got worse"
    where = f"Follow it up in #{note.issue}." if note.issue else "A revert or a fix would undo it."
    lead = (
        f"**Benchmarks on {name(note.branch)} {worse} when this pull request was merged**, as {step.first}. "
        f"{overall.finding(note.still_worse)}{' in all' if note.further else ''}. {where}"
    )
    return paragraphs(lead, _table(note), f"<sub>{text_charts.LEGEND}</sub>") + "\n"


def announcement(note: IncidentNote, repository: str, repository_url: str) -> tuple[str, str]:
    """A title and a body in plain text, for chat or mail."""
    where = f"{repository}, {_inert(note.branch)}"
    url = f"{repository_url}/issues/{note.issue}" if note.issue else f"{repository_url}/commit/{note.start.first}"
    if note.has_recovered:
        return f"{where}: recovered", f"Back at the earlier level. It was: {title(note)}.\n{url}"
    lines = [
        _inert(f"{alert.name}{'' if alert.metric == 'time' else f' {alert.metric}'}: {wording.change(alert)}")
        for alert in note.still_worse[:_ANNOUNCED]
    ]
    if (more := len(note.still_worse) - _ANNOUNCED) > 0:
        lines.append(f"and {more:,} more")
    return f"{where}: {title(note)}", "\n".join([*lines, url])


def page_link(url: str | None) -> str:
    return f"{link('History and charts', url)}." if url else ""


def _inert(text: str) -> str:
    return figures.visible(text[:200]).translate(_LOOK_ALIKES).replace("://", ":\u200b//")


def _commit(step: Onset) -> str:
    # Bare hashes and numbers, so that GitHub links them. They come from GitHub, not from results.
    return f"{step.first} (#{step.pull})" if step.pull else step.first


def _cause(note: IncidentNote) -> str:
    start = note.start
    if note.crept_until:
        return (
            f"The change came little by little, over the commits after {start.last_good}, up to {note.crept_until}. "
            "No single one of them explains it."
        )
    if not start.unmeasured:
        return f"The first bad commit is {_commit(start)}; the last good one is {start.last_good}."
    return f"The cause is {_span(start)}. The results can't tell these commits apart."


def _span(step: Onset) -> str:
    if not step.unmeasured:
        return _commit(step)
    return f"one of the {step.unmeasured + 1:,} commits after {step.last_good}, up to and including {_commit(step)}"


def _began(note: IncidentNote) -> str:
    if note.crept_until:
        return f"It had got worse little by little, after {note.start.last_good} and up to {note.crept_until}."
    return f"It had got worse with {_span(note.start)}."


def _since_then(note: IncidentNote) -> str:
    later = [f"- It got worse again with {_span(step)}." for step in note.further]
    if not note.crept_until and any(alert.kind == "drift" for alert in note.alerts):
        later.append("- It has also got worse little by little, over many commits.")
    if not later:
        return ""
    return paragraphs(fit(later, len(later), 4_000), "The table gives the whole change.")


def _bisect(note: IncidentNote) -> str:
    """Where only a span of commits can be named, the command that narrows it down."""
    spans = [(step.last_good, step.first) for step in (note.start, *note.further) if step.unmeasured]
    if note.has_recovered or not (spans or note.crept_until):
        return ""
    good, bad = (note.start.last_good, note.crept_until) if note.crept_until else spans[0]
    worst = note.still_worse[0].name
    option = f" --benchmark {shlex.quote(worst)}" if _PLAIN_NAME.fullmatch(worst) else ""
    return paragraphs(
        "To narrow it down, run this in a clone. Put the command that runs the benchmarks in place of "
        "`COMMAND`, with any options that `benchwarden run` needs for it.",
        f"```sh\nbenchwarden bisect {good} {bad}{option} -- COMMAND\n```",
    )


def _outlook(note: IncidentNote) -> str:
    total, remaining = len(note.alerts), len(note.still_worse)
    if not remaining:
        return ""
    progress = f"{total - remaining:,} of {total:,} recovered so far. " if remaining < total else ""
    return (
        f"{progress}This issue closes itself once everything is back at its earlier level. "
        "If the change is intended, close it: that accepts the new level."
    )


def _table(note: IncidentNote) -> str:
    recovered = [alert for alert in note.alerts if wording.identity(alert) in note.recovered]
    alerts = [*note.still_worse, *sorted(recovered, key=wording.worsening, reverse=True)]
    suites = wording.several_suites(alerts)

    def line(alert: Alert, drawing: str) -> str:
        words = unbroken(wording.change(alert))
        change = f"{words}, *recovered*" if wording.identity(alert) in note.recovered else f"**{words}**"
        levels = (unbroken(figures.amount(level, alert.unit)) for level in (alert.before, alert.after))
        return table_row(label(alert, suite=suites), *levels, stacked(change, wording.span(alert)), drawing)

    head = table_row("Benchmark", "Before", "After", "Change (95% range)", text_charts.HEADING), "|---|--:|--:|---|---|"
    shown = alerts[:_ROWS]
    return fit(map(line, shown, text_charts.ranges(shown)), len(alerts), 52_000, head=head)
