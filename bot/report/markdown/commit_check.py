"""What the check on a commit of a watched branch says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.analysis import Row
from bot.analysis.decision import Decision, decide_commit
from bot.analysis.doubts import Doubt
from bot.analysis.policy import FailOn
from bot.model.incident import Incident
from bot.model.timeline import Track
from bot.report.markdown import incident
from bot.report.markdown.incident import still_worse
from bot.report.markdown.markup import WARNING, commit, fit, label, paragraphs, phrase, remarks
from bot.report.words import limits, overall, wording
from bot.report.words.figures import capital, plural


@dataclass(frozen=True)
class CommitState:
    runs: int  # of history, with this commit's
    streak: int | None  # worse commits in a row that confirm a slowdown; None if all results are paired
    incidents: Sequence[Incident] = ()  # the open ones
    streaks: Sequence[Track] = ()
    unproven: Sequence[Row] = ()  # worse than their base in a paired run, but not clearly enough for an issue
    over_limit: Sequence[Row] = ()
    broken: Sequence[Row] = ()  # they worked on the commit before
    doubts: Sequence[Doubt] = ()
    problems: Sequence[str] = ()
    config_mistakes: Sequence[str] = ()
    left_out: int = 0  # stored runs that a lower `history` no longer uses
    deleted_from: datetime | None = None  # when the first of those go
    runs_missing: int = 0  # until every suite has enough history to be judged
    page_url: str | None = None
    causes_it: bool = False  # this commit brings a regression that nobody accepted
    fail_on: FailOn = "regressed"

    @property
    def decision(self) -> Decision:
        found = list(_doubts(self))
        return decide_commit(causes_it=self.causes_it, worse=any(_findings(self)), found=found, fail_on=self.fail_on)


def title(state: CommitState) -> str:
    findings, reasons = list(_findings(state)), [doubt.reason for doubt in state.decision.doubts]
    if findings:
        parts = [*findings, *reasons[:1]] if state.runs or state.problems else findings
    elif reasons:
        parts = [f"could not tell: {'; '.join(reasons)}"]
    elif state.streak is None:
        parts = ["no slowdown found against the commit's base"]
    else:
        parts = [f"no lasting slowdown found, with {plural(state.runs, 'run')} of history"]
    if state.left_out:
        parts.append(f"{plural(state.left_out, 'older run')} will be deleted")
    return capital("; ".join([*parts, *(["the config has a mistake"] if state.config_mistakes else [])]))


def summary(state: CommitState) -> str:
    incidents = [each for each in state.incidents if not each.has_recovered]
    advice = [doubt.advice for doubt in state.doubts if doubt.advice and not state.runs_missing]
    text = paragraphs(
        remarks([*state.problems, *state.config_mistakes, *_lowered(state)], 8_000, WARNING),
        fit(map(_incident, incidents), len(incidents), 20_000, gap="\n\n"),
        _list("Failed to run", [(row, row.error or "") for row in state.broken]),
        _list("Past a limit", [(row, limits.standing(row)) for row in state.over_limit]),
        _list("Worse, not yet confirmed", [(each, _in_a_row(each.streak)) for each in _longest_first(state)]),
        _list(
            "Worse, but too uncertain to open an issue",
            [(row, wording.change_with_span(row)) for row in state.unproven],
        ),
        *advice,
        _method(state),
        incident.page_link(state.page_url),
    )
    return text + "\n"


def _lowered(state: CommitState) -> Iterator[str]:
    if state.left_out and state.deleted_from:
        yield (
            f"The config's `history` is lower than it was, which leaves out {plural(state.left_out, 'older run')}. "
            f"If that is a mistake, raise it before {state.deleted_from:%Y-%m-%d}, and nothing is lost."
        )


def _findings(state: CommitState) -> Iterator[str]:
    incidents = [each for each in state.incidents if not each.has_recovered]
    if len(incidents) == 1:
        yield incident.title(incidents[0])
    elif incidents:
        yield overall.finding([alert for each in incidents for alert in still_worse(each)])
    if state.over_limit:
        yield overall.past_limits(state.over_limit)
    if state.broken:
        yield overall.no_longer_run(state.broken)
    if state.streaks:
        count = plural(wording.count_benchmarks(state.streaks), "benchmark")
        yield f"{count} measured worse {_in_a_row(_longest_first(state)[0].streak)}, not yet confirmed"
    if state.unproven:
        yield f"{plural(wording.count_benchmarks(state.unproven), 'benchmark')} may be worse, but it is not proven"


def _doubts(state: CommitState) -> Iterator[Doubt]:
    if state.problems:
        yield Doubt("incomplete", "some results are missing")
    elif not state.runs and not state.runs_missing:
        yield Doubt("no-results", "this commit has no results")
    if state.runs_missing:
        yield Doubt("short-history", f"the history needs {plural(state.runs_missing, 'more run')}")
    yield from (doubt for doubt in state.doubts if doubt.partial or not state.runs_missing)


def _longest_first(state: CommitState) -> list[Track]:
    return sorted(state.streaks, key=lambda each: -each.streak)


def _in_a_row(commits: int, which: str = "this") -> str:
    return f"on {which} commit" if commits == 1 else f"on {commits} commits in a row"


def _method(state: CommitState) -> str:
    if not state.runs:
        return "This commit has no results to judge."
    if state.streak is None:
        return "This commit and its base were measured on one machine, so a clear slowdown opens an issue at once."
    return (
        f"The branch has {plural(state.runs, 'run')} of history. A slowdown is confirmed, and opens an issue, "
        f"once a benchmark has measured worse {_in_a_row(state.streak, 'one')}."
    )


def _incident(found: Incident) -> str:
    worse = still_worse(found)
    if found.crept_until:
        heading = f"**Gradually worse from {commit(found.last_good)} to {commit(found.crept_until)}**"
    else:
        heading = f"**Worse since {commit(found.first)}**{f' (#{found.pull})' if found.pull else ''}"
    lines = _lines([(alert, wording.change(alert)) for alert in worse[:20]])
    return paragraphs(heading + (f", see #{found.issue}" if found.issue else ""), fit(lines, len(worse), 8_000))


def _list(heading: str, items: Sequence[tuple[wording.Named, str]]) -> str:
    return fit(_lines(items), len(items), 9_000, head=(f"**{heading}**", ""))


def _lines(items: Sequence[tuple[wording.Named, str]]) -> Iterator[str]:
    suites = wording.several_suites(item for item, _ in items)
    return (f"- {label(item, suite=suites)}: {phrase(text)}" for item, text in items)
