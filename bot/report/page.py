"""The report page and the repository page, each one HTML file that needs nothing else."""

from collections import Counter
from collections.abc import Sequence

from bot.analysis import Comparison
from bot.report import causes, next_steps, wording
from bot.report.charts import flame, history, overview, samples
from bot.report.charts.entries import entries_of, range_axis
from bot.report.charts.tracks import tracks_of
from bot.report.context import Context, Timeline
from bot.report.figures import plural
from bot.report.templates import content_security_policy, render

CONTENT_SECURITY_POLICY = content_security_policy()

LISTED = 2_500  # benchmarks on one page; the least notable beyond these are only counted
_DOTS = 60_000  # samples drawn on one page
_MOST_DOTS = 200  # in one strip
_FINDINGS = 4  # named right below the headline
_FLAME_GRAPHS = 10
_UNITS = 4  # charts of measured values
_STEPS = 100
_NOISIEST = 5
_SUITES = 50  # with a list of their commits


def report_page(comparison: Comparison, context: Context, *, title: str) -> str:
    rows = wording.worst_first(comparison.rows, context)
    rows.sort(key=lambda row: row.verdict != "regressed")  # so that thousands of failures can't push one off the page
    entries = entries_of(rows[:LISTED])
    measured = overview.measured(entries)
    dots = min(_DOTS // (2 * len(entries) or 1), _MOST_DOTS)
    return render(
        "report.html",
        title=title,
        comparison=comparison,
        context=context,
        advice=next_steps.advice(comparison, context),
        accepted=wording.accepted(context),
        suites=wording.several_suites(rows),
        metrics=len({row.metric for row in rows}) > 1,
        entries=entries,
        findings=[entry for entry in entries if wording.has_changed(entry.row)][:_FINDINGS],
        causes=causes,
        profiled=causes.profiled(rows)[:_FLAME_GRAPHS],
        flame=flame,
        unlisted=rows[LISTED:],
        verdicts=Counter(wording.verdict(entry.row) for entry in entries),
        axis=range_axis(entries),
        relative=overview.relative(entries),
        measured=measured[:_UNITS],
        units=len(measured),
        height=overview.HEIGHT,
        strips_of=lambda row: samples.strips(row, dots),
        history_of=history.of_row,
    )


def repository_page(name: str, branch: str, timelines: Sequence[Timeline], *, commit_url: str) -> str:
    """A commit's address is `commit_url`, a slash and its hash."""
    tracks = tracks_of(timelines)
    listed = tracks[:LISTED]
    series = [track.series for track in tracks]
    steps = [(track, alert) for track in tracks for alert in track.alerts]
    steps.sort(key=lambda step: len(step[0].series.values) - step[1].first)
    kinds = Counter(alert.kind for _, alert in steps)
    noisy = sorted((track for track in tracks if track.series.noise), key=lambda track: -(track.series.noise or 0))
    return render(
        "repository.html",
        name=name,
        branch=branch,
        commit_url=commit_url.rstrip("/"),
        timelines=timelines[:_SUITES],
        lists={timeline.suite: index for index, timeline in enumerate(timelines[:_SUITES])},
        runs=max((len(timeline.commits) for timeline in timelines), default=0),
        drawn=history.LATEST,
        suites=wording.several_suites(series),
        metrics=len({each.metric for each in series}) > 1,
        tracks=listed,
        anchors={wording.identity(track.series): anchor for anchor, track in enumerate(listed)},
        kinds=Counter(track.kind for track in listed),
        total=len(tracks),
        steps=steps[:_STEPS],
        step_count=len(steps),
        found=" and ".join(plural(count, f"confirmed {kind}") for kind, count in kinds.most_common()),
        noisiest=noisy[:_NOISIEST],
    )
