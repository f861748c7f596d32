"""The dashboard's pages. Pure; these functions run in a child process."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from bot.report.html.charts import history
from bot.report.html.frame import PageFrame, benchmark_id, repository_path, with_query
from bot.report.html.templates import render
from bot.report.markdown import incident as texts
from bot.report.words import wording
from bot.report.words.figures import plural
from bot.server.store.records import StoredRepo
from bot.server.store.reports import StoredReport
from bot.server.store.summary import BranchSummary, latest_problems
from bot.server.web.dashboard import runs
from bot.server.web.dashboard.branch import BranchView, Standing
from bot.server.web.dashboard.queries import BenchmarksQuery, ChartQuery, IncidentsQuery, SearchQuery, Slice

_FEWEST_RUNS = 8  # in a chart that is zoomed in
_SPARK_SPAN = 0.05  # the least range above and below the latest value, so that small noise looks small


@dataclass(frozen=True)
class BranchSite:
    """What all the pages of one branch share."""

    frame: PageFrame
    repo: StoredRepo
    summary: BranchSummary

    def render(self, name: str, /, **values: object) -> str:
        # A secret link is to one branch, and needs no parameter for it.
        branch = None if self.summary.is_default or self.frame.secret else self.summary.name
        return render(
            f"dashboard/{name}.html",
            frame=self.frame,
            repo=self.repo,
            summary=self.summary,
            branch_name=self.summary.name or self.repo.default_branch or "the default branch",
            branch=branch,
            link=partial(self.frame.link, branch=branch),
            benchmark_id=benchmark_id,
            texts=texts,
            **values,
        )


def state_of(summary: BranchSummary) -> tuple[str, str]:
    """The branch's state: a verdict, which sets the colour and shape, and its words."""
    suites = summary.suites or ()
    if summary.incidents:
        return "regressed", plural(summary.incidents, "open regression")
    if summary.troubled:
        return "suspect", "Results are missing from the latest run"
    if summary.stopped:
        return "suspect", f"No results for {plural(max(summary.stopped.values()), 'commit')}"
    if failed := sum(each.failed for each in suites):
        return "suspect", f"{plural(failed, 'benchmark')} failed in the latest run"
    if past := sum(each.past_limit for each in suites):
        return "suspect", f"{plural(past, 'benchmark')} past {'its limit' if past == 1 else 'their limits'}"
    if streaks := sum(each.streaks for each in suites):
        return "suspect", f"{plural(streaks, 'benchmark')} worse, not yet confirmed"
    if suites:
        return "unchanged", "No open regression"
    return "inconclusive", "Its charts are being prepared" if summary.is_pending else "No results yet"


def front(
    frame: PageFrame, repositories: Sequence[tuple[StoredRepo, Sequence[BranchSummary]]], query: SearchQuery
) -> str:
    """Each repository comes with its watched branches, the default one first."""
    order = ("regressed", "suspect", "unchanged", "inconclusive")
    found = [
        (repo, default, [each for each in others if each.incidents])
        for repo, (default, *others) in repositories
        if query.finds(repo.full_name)
    ]
    found.sort(key=lambda each: 0 if each[2] else order.index(state_of(each[1])[0]))
    return render(
        "dashboard/front.html",
        frame=frame,
        query=query,
        summaries=[branches[0] for _, branches in repositories],
        regressed=[count for _, branches in repositories if (count := sum(each.incidents for each in branches))],
        listed=Slice.nearest(found, query),
        paged=partial(with_query, f"{frame.root}/", **query.model_dump(exclude_defaults=True)),
        repository_path=repository_path,
        state_of=state_of,
    )


def repository(
    site: BranchSite,
    view: BranchView,
    query: BenchmarksQuery,
    branches: Sequence[BranchSummary],
    pulls: Sequence[StoredReport],
) -> str:
    tracks = [each.track for each in view.standings]
    return site.render(
        "repository",
        view=view,
        query=query,
        branches=branches,
        pulls=pulls,
        state_of=state_of,
        problems=latest_problems(view.branch),
        statuses=Counter(each.status for each in view.standings),
        listed=Slice.nearest(view.benchmarks(query), query),
        paged=partial(site.frame.link, **query.model_dump(exclude_defaults=True)),
        suites=wording.several_suites(tracks),
        spark_of=_spark,
    )


def _spark(standing: Standing) -> history.HistoryChart | None:
    room = [standing.track.latest * (1 + side * _SPARK_SPAN) for side in (-1, 1)]
    return history.small(standing.values, also=list(filter(math.isfinite, room)), gaps=standing.gaps)


def incidents(site: BranchSite, view: BranchView, query: IncidentsQuery) -> str:
    found = [each for each in view.incidents if query.state in (None, each.shown_state)]
    paged = partial(site.frame.link, "/incidents", **query.model_dump(exclude_defaults=True))
    return site.render("incidents", listed=Slice.nearest(found, query), paged=paged)


def incident(site: BranchSite, view: BranchView, wanted: str, query: IncidentsQuery) -> str:
    found = view.incident(wanted)
    paged = partial(site.frame.link, f"/incidents/{wanted}", **query.model_dump(exclude_defaults=True))
    is_partly_back = found.state == "open" and texts.partial_recovery(found)
    ends = found.last_good, (is_partly_back and site.summary.latest) or found.end(view.places)
    is_kept = all(view.branch.has(commit) for commit in ends) and ends[0] != ends[1]
    compare = site.frame.link("/compare", base=ends[0], head=ends[1]) if is_kept and not site.frame.secret else None
    listed = Slice.nearest(texts.ranked(found), query)
    return site.render("incident", incident=found, listed=listed, paged=paged, compare=compare)


def benchmark(site: BranchSite, view: BranchView, wanted: str, query: ChartQuery) -> str:
    standing = view.benchmark(wanted)
    track, timeline = standing.track, standing.timeline
    points, episodes = runs.points_of(view, standing), runs.episodes_of(view, standing)
    selected, notice = runs.find(view, points, query.commit)

    # From the benchmark's first run to its suite's latest one, so that missing results are visible.
    first, total = points[0].run, len(timeline.commits) - points[0].run
    count = min(query.runs or total, total)
    start = min(max(selected.run - count // 2, first), first + total - count)
    window = slice(start, start + count)
    shown = [each for each in points if start <= each.run < window.stop]

    is_paired = timeline.measured is not None
    chained = is_paired and not query.view and any(each.value is not None for each in shown)
    values = standing.values if chained or timeline.measured is None else timeline.measured[standing.row]
    gaps = [run - start for run in standing.gaps if start < run < window.stop] if chained else []
    chart = history.large(
        track,
        values[window],
        # Paired changes don't depend on the machine, so its CPU model is not shown.
        [None] * count if chained else timeline.cpus[window],
        [view.date(commit) for commit in timeline.commits[window]],
        noise=None if is_paired else track.noise,
        margins=timeline.margins[standing.row, window] if chained and timeline.margins is not None else None,
        steps=[round(end + 0.5) - start for each in episodes for kind, _, end in each.spans if kind == "step"],
        gaps=gaps,
    )
    here = query.model_dump(exclude_defaults=True) | {"commit": selected.commit[:12] if query.commit else None}
    return site.render(
        "benchmark",
        view=view,
        standing=standing,
        track=track,
        query=query,
        chart=chart,
        start=start,
        total=total,
        points=shown,
        selected=selected,
        notice=notice,
        episodes=episodes,
        gaps=gaps,
        is_paired=is_paired,
        chained=chained,
        suites=len(site.summary.suites or ()) > 1,
        here=partial(site.frame.benchmark, track.identity, **here),
        closer=max(count // 2, _FEWEST_RUNS) if count > _FEWEST_RUNS else None,
        wider=2 * count if 2 * count < total else None,
        earlier=next((each for each in reversed(points) if each.run < start), None),
        later=next((each for each in points if each.run >= window.stop), None),
    )
