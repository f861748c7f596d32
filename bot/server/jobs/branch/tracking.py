"""Tracks a branch a suite at a time, so that a matrix needs no more memory than one of its jobs."""

import hashlib
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from itertools import islice, pairwise

from bot.analysis import Policy
from bot.history import incidents
from bot.history.alerts import Tracking
from bot.server.jobs import ancestry
from bot.server.jobs.branch import retention
from bot.server.jobs.work import Work
from bot.server.results.branch import CommitFindings, StoredSuites, analyse, judge_paired, latest_shards, shards_now
from bot.server.results.load import Past, load_head, load_past
from bot.server.results.shards import Shards
from bot.server.results.suite_names import family_of, workflow_of
from bot.server.store.records import BRANCH, Branch, Measured, Upload

_SHARD_COMMITS = 3  # these latest commits show which suites are shards, and which benchmarks each one has
_RECENT_COMMITS = 20  # the paired suites that ran in these share the false-alarm budget
_FORMAT = 3  # of the cached analysis of a paired run; raise it to analyse all again


async def count_unmeasured(work: Work) -> None:
    """Count the default branch's commits since its last run, because a workflow that has stopped sends no webhook."""
    branch = await work.store.branch()
    if not branch.workflows:
        return
    commits = await ancestry.ancestors(work.github, work.repository.default_branch, branch.line, pages=3)

    def counted(branch: Branch) -> Branch:
        return branch.model_copy(update={"ahead": len(set(commits) - set(branch.line))})

    if counted(branch).stopped != branch.stopped:
        async with work.store.lock(BRANCH):
            await work.store.save_branch(counted(await work.store.branch()))


async def refresh(work: Work, name: str | None = None) -> None:
    """Rebuild the timelines after results arrived without a push. `name` is None for the default branch."""
    async with work.store.lock(BRANCH):
        branch = await work.store.branch(name)
        if not branch.line:
            return
        measured = branch.without_deleted(await work.store.batches(branch.line))
        await track(work, branch, await retention.in_use(work, measured))
        for incident in branch.incidents:
            incidents.note_end(incident, branch.places)
        await work.store.save_branch(branch)


async def track(work: Work, branch: Branch, measured: Measured) -> tuple[Tracking, CommitFindings]:
    """Also stores the timelines. `measured` is oldest first. The caller holds the lock, and saves the branch."""
    tracking, findings, summaries = Tracking(), CommitFindings(), []
    async for stored in _load(work, branch, measured):
        found, shown, timelines = await work.compute(analyse, stored)
        stored.past.clear()  # frees memory before the timelines are written and the next suite is loaded
        tracking.add(found)
        findings.add(shown)
        for summary, whole, recent in timelines:
            summaries.append(summary)
            await work.store.save_timeline(branch, summary.name, whole, recent)
    gone = {each.name for each in branch.suites or ()} - {each.name for each in summaries}
    await work.store.drop_timelines(branch, gone)
    branch.suites = sorted(summaries, key=lambda each: each.name)
    # Imported runs have no date.
    runs = {
        commit: [each.created for each in batches if each.event != "import"] for commit, batches in measured.items()
    }
    branch.dates = {commit: min(dates) for commit, dates in runs.items() if dates}
    branch.workflows = _last_commits_and_pauses(branch, measured)
    return tracking, findings


async def findings_of(work: Work, branch: Branch, measured: Measured) -> CommitFindings:
    """The findings as of the last commit of `measured`. Nothing is stored."""
    findings = CommitFindings()
    async for stored in _load(work, branch.model_copy(update={"incidents": [], "announced": []}), measured):
        findings.add((await work.compute(analyse, stored))[1])
    return findings


def _last_commits_and_pauses(branch: Branch, measured: Measured) -> dict[str, tuple[str, int]]:
    """The last commit that each workflow measured, and its longest pause in commits."""
    at, places = branch.places, dict[str, list[int]]()
    for commit, batches in measured.items():
        for workflow in {batch.workflow for batch in batches if batch.results}:
            places.setdefault(workflow, []).append(at[commit])
    return {
        workflow: (branch.line[own[-1]], max((later - earlier for earlier, later in pairwise(own)), default=0))
        for workflow, own in places.items()
    }


async def _load(work: Work, branch: Branch, measured: Measured) -> AsyncIterator[StoredSuites]:
    newest_first = {
        commit: batches for commit, batches in reversed([*measured.items()]) if any(each.results for each in batches)
    }
    uploads = {commit: [u for batch in batches for u in batch.results] for commit, batches in newest_first.items()}
    workflows = {commit: {workflow_of(upload.suite) for upload in each} for commit, each in uploads.items()}
    families: dict[str, list[str]] = {}
    for name in dict.fromkeys(upload.suite for each in reversed(uploads.values()) for upload in each):
        families.setdefault(family_of(name), []).append(name)
    groups = [group for names in families.values() for group in await _groups(work, newest_first, names)]

    policy, suites, expected = (await work.config()).policy, sum(made for _, made, _ in groups), _expected(uploads)
    for names, _, shards in groups:
        newest = [each for each in next(iter(uploads.values())) if each.suite in names]
        head = None if expected.isdisjoint(names) else await load_head(work.store, newest)
        paired = await _paired(work, uploads, names)
        past = await load_past(work.store, newest_first, wanted=names.__contains__, samples=False, instead=paired)
        del paired
        yield StoredSuites(branch, workflows, past, policy, suites, shards, head)


def _expected(newest_first: Mapping[str, Sequence[Upload]]) -> set[str]:
    """The newest commit's suites, and those that its workflows had before. Other workflows may not have finished."""
    commits = ({upload.suite for upload in uploads} for uploads in newest_first.values())
    own = next(commits, set())
    workflows = set(map(workflow_of, own))
    earlier = ({suite for suite in suites if workflow_of(suite) in workflows} for suites in commits)
    return own | next(filter(None, earlier), set())


async def _groups(work: Work, newest_first: Measured, names: list[str]) -> list[tuple[list[str], int, Shards]]:
    """The suites of one family that must be loaded together, with the number of suites that they make today.

    Each suite is loaded alone, unless benchmarks have moved between shards.
    """

    async def load(commits: Measured, wanted: Collection[str]) -> Past:
        return await load_past(work.store, commits, wanted=wanted.__contains__, samples=False)

    own = (each for each in newest_first.items() if any(u.suite in names for batch in each[1] for u in batch.results))
    latest = await load(dict(islice(own, _SHARD_COMMITS)), names) if len(names) > 1 else {}
    if not (latest and (shards := await work.compute(latest_shards, latest))):
        return [([name], 1, {}) for name in names]
    ((family, today),) = shards.items()
    now = {name: await work.compute(shards_now, name, await load(newest_first, [name]), today) for name in names}
    if any(found - {name} for name, found in now.items()):
        return [(names, len(set().union(*now.values())), shards)]
    # A shard in which everything failed has no history to track, but the check must report it.
    return [([name], len(now[name]), {family: {}}) for name in names]


async def _paired(
    work: Work, newest_first: Mapping[str, Sequence[Upload]], wanted: Collection[str]
) -> dict[tuple[str, str], bytes]:
    """The analysed paired runs, by commit and suite. They are cached, since the analysis needs all samples."""
    uploads: dict[tuple[str, str], list[str]] = {}
    for commit, measured in newest_first.items():
        for upload in measured:
            if upload.both_sides and upload.suite in wanted:
                uploads.setdefault((commit, upload.suite), []).append(upload.id)
    lately = (upload for measured in list(newest_first.values())[:_RECENT_COMMITS] for upload in measured)
    policy, suites = (await work.config()).policy, len({upload.suite for upload in lately if upload.both_sides}) or 1
    digests = [digest_of(suite, ids, policy, suites) for (_, suite), ids in uploads.items()]
    found = {}
    for (commit, suite), digest, run in zip(uploads, digests, await work.store.paired_runs(digests), strict=True):
        if run is None:
            blobs = list(filter(None, await work.store.results([("samples", each) for each in uploads[commit, suite]])))
            if not blobs:
                continue
            run = await work.compute(judge_paired, suite, blobs, policy, suites)
            if len(blobs) == len(uploads[commit, suite]):  # a missing object may come back
                await work.store.save_paired_run(digest, run)
        found[commit, suite] = run
    return found


def digest_of(suite: str, uploads: list[str], policy: Policy, suites: int) -> str:
    """A hash of everything that the analysis of a paired run depends on, so a cached one is never out of date."""
    return hashlib.sha256(repr((_FORMAT, suite, uploads, policy, suites)).encode()).hexdigest()
