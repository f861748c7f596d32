"""Keeps what tracking has found for the dashboard, so that no visitor sets off an analysis."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from statistics import median_high

import numpy as np

from bot.analysis.chain import Chain
from bot.analysis.trend import TrackedSuite
from bot.github import Repository
from bot.jobs.branch import alerts, retention
from bot.jobs.branch.alerts import ABSENT, Tracking
from bot.jobs.branch.findings import findings_of
from bot.jobs.branch.history import History, SuiteRuns, tracked
from bot.jobs.branch.load import histories
from bot.jobs.runtime.queue import Job
from bot.jobs.runtime.work import Services, Work
from bot.model import Key, Samples
from bot.model.timeline import Timeline, Track
from bot.report import wording
from bot.store import timeline_codec
from bot.store.records import BRANCH, Batch, Branch, Incident, SuiteSummary

RECENT = 40  # runs in the short form, from which the list of benchmarks is drawn
_HIGHEST_FLOOR = 1000.0  # a rate's can be infinite, which JSON can't hold
_APART = timedelta(seconds=1)  # so that an upgrade with hundreds of repositories holds up no report


@dataclass(frozen=True)
class EncodedTimeline:
    summary: SuiteSummary
    whole: bytes
    recent: bytes


async def add_missing(services: Services, job: Job) -> None:
    """An earlier version stored no timelines, and a quiet branch may not be pushed to for months."""
    at = datetime.now(UTC)
    for home in await services.store.homes():
        for each in await services.store.repository(home.id).summaries():
            if each.is_pending and not home.hidden:
                repository = Repository(id=home.id, full_name=home.full_name, installation=home.installation)
                arguments, key = {"name": None if each.is_default else each.name}, f"timelines-{home.id}-{each.name}"
                job = Job(kind="timelines", repository=repository, arguments=arguments, id=key)
                await services.queue.add(job, at=at)
                at += _APART


async def refresh(work: Work, name: str | None = None) -> None:
    """For results that came with no push. `name` is None for the default branch."""
    async with work.store.lock(BRANCH):
        branch = Branch.model_validate_json(await work.store.encoded_branch(name))
        if not branch.line:
            return
        measured = {
            commit: [batch for batch in batches if batch.workflow not in branch.deleted]
            for commit, batches in (await work.store.batches(branch.line)).items()
        }
        await track(work, branch, await retention.in_use(work, measured))
        await work.store.save_branch(branch)


async def track(work: Work, branch: Branch, measured: Mapping[str, Sequence[Batch]]) -> Tracking:
    """Track each suite in turn, and store its timeline. The caller holds the branch's lock, and saves the branch."""
    tracking, summaries = Tracking(), []
    async for history in histories(work, branch, measured):
        found, timelines = await work.compute(_analysed, history, branch.incidents, set(branch.announced))
        del history  # or it would be held while the timelines are written, and the next suite is loaded
        tracking.add(found)
        for each in timelines:
            summaries.append(each.summary)
            await work.store.save_timeline(branch, each.summary.name, each.whole, each.recent)
    gone = {each.name for each in branch.suites or ()} - {each.name for each in summaries}
    await work.store.drop_timelines(branch, gone)
    branch.suites = sorted(summaries, key=lambda each: each.name)
    # Imported runs have no date.
    runs = {
        commit: [each.created for each in batches if each.event != "import"] for commit, batches in measured.items()
    }
    branch.dates = {commit: min(dates) for commit, dates in runs.items() if dates}
    return tracking


def _analysed(
    history: History, incidents: Sequence[Incident], news: Collection[str]
) -> tuple[Tracking, list[EncodedTimeline]]:
    """Runs in a child process."""
    tracking, timelines = Tracking(findings=findings_of(history)), []
    for each in tracked(history):
        tracking.add(alerts.of_suite(*each, history, incidents, news))
        timelines.append(encoded(*each, history))
    return tracking, timelines


@np.errstate(all="ignore")
def encoded(name: str, suite: SuiteRuns, found: TrackedSuite, history: History) -> EncodedTimeline:
    age_of = {commit: age for age, commit in enumerate(history.workflows)}
    ages = np.array([age_of[commit] for commit in suite.commits])
    values = np.array([each.values for each in found.series]).reshape(len(found.series), len(ages))
    measured, margins = _in_pairs(found, values) if suite.links[-1] else (None, None)
    tracks = dict(_tracks(suite, found, values if measured is None else measured, ages))
    tables = (each if each is None else each[list(tracks)] for each in (measured, margins))
    cpus = [run.cpu for run in suite.runs]
    whole = Timeline(name, suite.commits, cpus, list(tracks.values()), values[list(tracks)], *tables)
    recent = replace(whole, values=whole.values[:, -RECENT:], measured=None, margins=None)
    return EncodedTimeline(_summary(whole, int(ages[-1])), timeline_codec.encode(whole), timeline_codec.encode(recent))


def _in_pairs(found: TrackedSuite, values: Samples) -> tuple[Samples, Samples]:
    """The tables `measured` and `margins`. Clears `values` where no pair was measured: the chain only guesses there."""
    measured, margins = np.full((2, *values.shape), np.nan)
    for row, series in enumerate(found.series):
        chain = found.levels[series.name, series.metric]
        assert isinstance(chain, Chain)
        level = chain.scale.forward(values[row, chain.runs])
        heads, low, high = chain.scale.back(np.array([chain.heads, level - chain.margins, level + chain.margins]))
        whole = np.rint(heads)  # back from the logarithms, a count would end in a fraction
        measured[row, chain.runs] = np.where(np.abs(heads - whole) < 1e-13 * np.abs(heads), whole, heads)
        margins[row, chain.runs] = np.abs(high - low) / 2
        values[row, chain.runs[chain.gaps & (chain.moves == 0) & (chain.margins == 0)]] = np.nan
    return measured, margins


def _tracks(
    suite: SuiteRuns, found: TrackedSuite, measured: Samples, ages: np.typing.NDArray[np.int64]
) -> Iterator[tuple[int, Track]]:
    """Each with its row of the table."""
    present = np.isfinite(measured)
    counts, lasts = present.sum(axis=1).tolist(), (len(ages) - 1 - present[:, ::-1].argmax(axis=1)).tolist()
    streaks = {(each.name, each.metric): each.length for each in found.streaks}
    former: dict[Key, list[Key]] = defaultdict(list)
    for old, new in found.former.items():
        former[new].append(old)
    for row, (series, count, last) in enumerate(zip(found.series, counts, lasts, strict=True)):
        if not count:
            continue
        key, age, missing = (series.name, series.metric), int(ages[last]), last < len(ages) - 1
        subject = found.subjects[row]
        track = Track(
            *wording.identity(series),
            unit=series.unit,
            better=series.better,
            gates=subject.gates,
            paired=suite.links[-1] is not None,
            noise=series.noise,
            floor=series.floor,
            min=subject.min,
            max=subject.max,
            latest=float(measured[row, last]),
            last=last,
            runs=count,
            age=age,
            missing=missing,
            stale=age >= ABSENT and age >= 3 * int(-np.diff(ages[present[row]]).min(initial=0)),
            streak=streaks.get(key, 0),
            error=suite.runs[-1].failures.get(series.name) if missing else None,
            former=former.get(key, ()),
        )
        yield row, track


def _summary(timeline: Timeline, age: int) -> SuiteSummary:
    current = [track for track in timeline.tracks if not track.stale]
    gating = [track for track in current if track.gates]
    floors = [(floor, wording.is_speed(track)) for track in gating if (floor := wording.floor(track)) is not None]
    timed = [floor for floor, is_speed in floors if is_speed]  # a count's tiny floor would hide the timings' noise
    return SuiteSummary(
        name=timeline.suite,
        commit=timeline.commits[-1],
        age=age,
        benchmarks=len({track.name for track in current}),
        floor=min(median_high(timed or [floor for floor, _ in floors]), _HIGHEST_FLOOR) if floors else None,
        timed=bool(timed),
        streaks=len({track.name for track in gating if track.streak and track.is_current}),
        failed=len({track.name for track in timeline.tracks if track.error and track.gates}),
        past_limit=len({track.name for track in gating if track.passed_limit is not None}),
    )
