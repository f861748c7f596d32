"""What is said about a lasting slowdown of a branch: its issue, the comment on its pull request, and announcements."""

import re
import shlex

from bot.model.incident import Incident, Step, StoredAlert
from bot.report.markdown import text_charts
from bot.report.markdown.markup import fit, label, link, name, paragraphs, stacked, table_row, unbroken
from bot.report.words import figures, overall, wording

_ROWS = 200
_PLAIN_NAME = re.compile(r"[\w ./:,=\[\]-]{1,100}", re.ASCII)  # safe in a shell and in a mail
_ANNOUNCED = 5  # benchmarks
# Chat services make mentions and links of these characters. Their look-alikes do nothing.
_LOOK_ALIKES = str.maketrans({"@": "\uff20", "<": "\u2039", ">": "\u203a", "&": "\uff06", "`": "'", "(": "\u200b("})


def ranked(incident: Incident) -> list[StoredAlert]:
    """Its alerts as they stand today: those that have not recovered first, and then the largest change."""
    alerts = [alert.current for alert in incident.alerts or incident.retired]
    return sorted(alerts, key=lambda alert: (alert.recovered, -wording.worsening(alert)))


def still_worse(incident: Incident) -> list[StoredAlert]:
    return [] if incident.has_recovered else [alert for alert in ranked(incident) if not alert.recovered]


def headline(incident: Incident) -> str:
    if incident.state == "open" and (worse := still_worse(incident)):
        return overall.finding(worse)
    if not (alerts := ranked(incident)):  # formats 1 and 2 kept nothing of a retired benchmark
        return "Its benchmarks are no longer tracked"
    return overall.finding(alerts, past=True)


def title(incident: Incident) -> str:
    """It has no benchmark names, since a title can't escape them, and an @name would notify someone."""
    finding = overall.finding(still_worse(incident) or incident.alerts)
    if incident.crept_until:
        return f"{finding} after a gradual change from {incident.last_good[:7]} to {incident.crept_until[:7]}"
    return f"{finding} since {incident.first[:7]}"


def body(incident: Incident, branch: str, page_url: str | None = None) -> str:
    if incident.has_recovered:
        lead = f"**Everything has recovered** on {name(branch)}. {_began(incident)}"
    else:
        lead = f"**{overall.finding(still_worse(incident))}** on {name(branch)}. {_cause(incident)}"
    legend = f"<sub>{text_charts.LEGEND}</sub>"
    advice = _bisect(incident), _how_it_closes(incident), page_link(page_url)
    return paragraphs(lead, _since_then(incident), _table(incident), *advice, legend) + "\n"


def on_pull(incident: Incident, step: Step, branch: str) -> str:
    """For the pull request that brought `step`."""
    worse = "got worse again" if step in incident.further else "got worse"
    where = f"Follow it up in #{incident.issue}." if incident.issue else "A revert or a fix would undo it."
    lead = (
        f"**Benchmarks on {name(branch)} {worse} when this pull request was merged**, as {step.first}. "
        f"{overall.finding(still_worse(incident))}{' in all' if incident.further else ''}. {where}"
    )
    return paragraphs(lead, _table(incident), f"<sub>{text_charts.LEGEND}</sub>") + "\n"


def announcement(incident: Incident, branch: str, repository: str, repository_url: str) -> tuple[str, str]:
    """A title and a body in plain text, for chat or mail."""
    where, worse = f"{repository}, {_inert(branch)}", still_worse(incident)
    url = f"{repository_url}/{f'issues/{incident.issue}' if incident.issue else f'commit/{incident.first}'}"
    if incident.has_recovered:
        return f"{where}: recovered", f"Back at the earlier level. It was: {title(incident)}.\n{url}"
    lines = [
        _inert(f"{alert.name}{wording.metric_suffix(alert.metric)}: {wording.change(alert)}")
        for alert in worse[:_ANNOUNCED]
    ]
    if (more := len(worse) - _ANNOUNCED) > 0:
        lines.append(f"and {more:,} more")
    return f"{where}: {title(incident)}", "\n".join([*lines, url])


def partial_recovery(incident: Incident) -> str:
    """Empty unless a benchmark that is still worse has come part of the way back."""
    alerts = [alert for alert in incident.alerts if alert.after_now is not None and not alert.recovered]
    if not alerts:
        return ""
    worst = max(alerts, key=wording.worsening)
    if not worst.change:  # its words would include the unit, which is untrusted text
        return "Part of it has been undone."
    up_to = "up to " if len(alerts) > 1 else ""
    return f"Part of it has been undone: it was {up_to}{wording.change(worst)} at its worst."


def page_link(url: str | None) -> str:
    return f"{link('History and charts', url)}." if url else ""


def _inert(text: str) -> str:
    return figures.visible(text[:200]).translate(_LOOK_ALIKES).replace("://", ":\u200b//")


def _commit(step: Step) -> str:
    # Bare hashes and numbers, so that GitHub links them. They come from GitHub, not from results.
    return f"{step.first} (#{step.pull})" if step.pull else step.first


def _cause(incident: Incident) -> str:
    if incident.crept_until:
        return (
            f"The change came little by little, over the commits after {incident.last_good}, "
            f"up to {incident.crept_until}. No single one of them explains it."
        )
    if not incident.unmeasured:
        return f"The first bad commit is {_commit(incident)}; the last good one is {incident.last_good}."
    return f"The cause is {_span(incident)}. The results can't tell these commits apart."


def _span(step: Step) -> str:
    if not step.unmeasured:
        return _commit(step)
    return f"one of the {step.unmeasured + 1:,} commits after {step.last_good}, up to and including {_commit(step)}"


def _began(incident: Incident) -> str:
    if incident.crept_until:
        return f"It had got worse little by little, after {incident.last_good} and up to {incident.crept_until}."
    return f"It had got worse with {_span(incident)}."


def _since_then(incident: Incident) -> str:
    later = [f"- It got worse again with {_span(step)}." for step in incident.further]
    if not incident.crept_until and any(alert.kind == "drift" for alert in incident.alerts):
        later.append("- It has also got worse little by little, over many commits.")
    if not later:
        return partial_recovery(incident)
    return paragraphs(fit(later, len(later), 4_000), partial_recovery(incident), "The table gives the whole change.")


def _bisect(incident: Incident) -> str:
    """Where only a span of commits can be named, the command that narrows it down."""
    spans = [(step.last_good, step.first) for step in (incident, *incident.further) if step.unmeasured]
    if incident.has_recovered or not (spans or incident.crept_until):
        return ""
    good, bad = (incident.last_good, incident.crept_until) if incident.crept_until else spans[0]
    worst = still_worse(incident)[0].name
    option = f" --benchmark {shlex.quote(worst)}" if _PLAIN_NAME.fullmatch(worst) else ""
    return paragraphs(
        "To narrow it down, run this in a clone. If it doesn't find the benchmarks, add `--` and their command.",
        f"```sh\nbenchwarden bisect {good} {bad}{option}\n```",
    )


def _how_it_closes(incident: Incident) -> str:
    total, remaining = len(incident.alerts), len(still_worse(incident))
    if not remaining:
        return ""
    progress = f"{total - remaining:,} of {total:,} recovered so far. " if remaining < total else ""
    return (
        f"{progress}This issue closes itself once everything is back at its earlier level. "
        "If the change is intended, close it: that accepts the new level."
    )


def _table(incident: Incident) -> str:
    alerts = ranked(incident)
    suites = wording.several_suites(alerts)

    def line(alert: StoredAlert, drawing: str) -> str:
        words = unbroken(wording.change(alert))
        change = f"{words}, *recovered*" if alert.recovered else f"**{words}**"
        levels = (unbroken(figures.amount(level, alert.unit)) for level in (alert.before, alert.after))
        return table_row(label(alert, suite=suites), *levels, stacked(change, wording.span(alert)), drawing)

    head = table_row("Benchmark", "Before", "After", "Change (95% range)", text_charts.HEADING), "|---|--:|--:|---|---|"
    shown = alerts[:_ROWS]
    return fit(map(line, shown, text_charts.ranges(shown)), len(alerts), 52_000, head=head)
