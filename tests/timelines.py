"""A watched branch built by hand, so that the dashboard's tests don't move with the statistics."""

import hashlib
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from bot.model.incident import Incident, StoredAlert
from bot.model.timeline import Timeline, Track
from bot.report.html.frame import PageFrame
from bot.server.store import history_codec
from bot.server.store.records import Branch, StoredRepo, SuiteSummary
from bot.server.store.summary import BranchSummary
from bot.server.web.dashboard.branch import BranchView
from bot.server.web.dashboard.pages import BranchSite

SUITE = "bench/results"
START = datetime(2026, 3, 1, 12, tzinfo=UTC)
REPO = StoredRepo(
    id=1, full_name="team/project", installation=1, private=False, html_url="https://github.example/team/project"
)


def sha(place):
    return hashlib.sha1(str(place).encode()).hexdigest()


def series(name, values, **fields):
    """A track, and its row of the table."""
    values = np.array(values, dtype=float)
    runs = np.flatnonzero(np.isfinite(values)).tolist()
    age = len(values) - 1 - runs[-1]
    usual = Track(
        SUITE, name, "time", "s", "lower", gates=True, paired=False, noise=0.01, floor=0.04, min=None, max=None,
        latest=float(values[runs[-1]]), last=runs[-1], runs=len(runs), age=age, missing=age > 0, stale=False,
        streak=0, error=None, former=(),
    )  # fmt: skip
    return replace(usual, **fields), values


def timeline(*rows, every=1, cpus=None, **tables):
    """With a run at every so many commits."""
    tracks, values = zip(*rows, strict=True)
    commits = [sha(run * every) for run in range(len(values[0]))]
    return Timeline(tracks[0].suite, commits, cpus or ["EPYC 7763"] * len(commits), tracks, np.array(values), **tables)


def alert(name, before=1.0, after=1.3, **fields):
    share = after / before - 1
    usual = {"suite": SUITE, "metric": "time", "unit": "s", "better": "lower"}
    change = share, share - 0.02, share + 0.02
    return StoredAlert(**usual | fields, name=name, before=before, after=after, change=change)


def incident(first, *alerts, unmeasured=0, **fields):
    commits = {"first": sha(first), "last_good": sha(first - 1 - unmeasured), "confirmed": sha(first + 2)}
    usual = commits | {"id": f"at{first}", "opened": START + timedelta(days=first + 2), "issue": first}
    usual["until"] = next((each.last for each in alerts if each.last), None)
    return Incident(**usual | fields, unmeasured=unmeasured, alerts=list(alerts))


def branch_of(timelines, incidents=(), commits=None, **fields):
    line = [sha(place) for place in range(commits or max(len(each.commits) for each in timelines))]
    none = {"age": 0, "streaks": 0, "failed": 0, "past_limit": 0}
    suites = [
        SuiteSummary(
            name=each.suite, commit=each.commits[-1], benchmarks=len(each.tracks), floor=0.04, timed=True, **none
        )
        for each in timelines
    ]
    dates = {commit: START + timedelta(days=place) for place, commit in enumerate(line)}
    return Branch(**{"name": "main"} | fields, line=line, incidents=list(incidents), suites=suites, dates=dates)


def drawn_from(timelines, incidents=(), **fields):
    """The first two arguments of a page's function."""
    branch = branch_of(timelines, incidents, **fields)
    site = BranchSite(PageFrame(repository=REPO.full_name), REPO, BranchSummary.of(branch))
    return site, BranchView(branch.model_dump_json().encode(), list(map(history_codec.encode_timeline, timelines)))


async def save(store, repo, timelines, incidents=(), **fields):
    """Store it as a push would, where a server that doesn't ask GitHub shows it."""
    await store.remember(repo.model_copy(update={"checked": datetime.now(UTC)}))
    branch, repository = branch_of(timelines, incidents, **fields), store.repository(repo.id)
    for each in timelines:
        await repository.save_timeline(branch, each.suite, *map(history_codec.encode_timeline, (each, each.recent())))
    await repository.save_branch(branch)
