"""Stores the results that GitHub still has from before the App watched a branch.

The repositories of an installation share one rate limit, so on hundreds of them this takes hours. One with a pull
request that waits for its history goes first.
"""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime, timedelta

from bot.github import RateLimited, Repository, WorkflowRun
from bot.server.jobs.branch import retention, tracking
from bot.server.jobs.collect import collect_baseline, is_branch_run
from bot.server.jobs.work import Services, Work
from bot.server.queue import Job
from bot.server.store.records import BRANCH

COMMITS = 60  # of each workflow; more would hardly improve the estimate of noise
AGE = timedelta(days=90)  # GitHub's default retention of artifacts
WINDOWS = 10  # lists of 200 runs to go through
PROBES = 5  # runs in a row without results, after which a workflow is assumed to have none
SKIPS = 30  # the same for a benchmark workflow, which may skip commits that change no code
RESERVED, RESERVED_IF_AWAITED = 0.5, 0.2  # the share of the rate limit that is kept for reports
UNDER_WAY = "The history is still being read from GitHub. This report will be updated when that ends."


async def queue_all(services: Services, repositories: Sequence[Repository], delivery: str) -> None:
    """Queue each one's first backfill, and start those that a review already waits for."""
    await services.queue.add_all([_normal_job(each, delivery) for each in repositories])
    # `start_now` stores its review and then checks for the job. Here the order is reversed, so neither is missed.
    for each in repositories:
        if await services.store.repository(each.id).waiting_for_backfill():
            await services.queue.add(_urgent_job(each, delivery))


async def start_now(work: Work, review: str) -> list[str]:
    """If the repository's first backfill is still to come, start it now. Returns notes for the review's report.

    Call this before loading the history, or a backfill that ends in between would not update the review.
    """
    queue, repository = work.services.queue, work.repository
    if not (await work.store.wait_for_backfill(review) and await queue.has(_normal_job(repository).id)):
        return []
    await queue.add(_urgent_job(repository, work.job.delivery))
    return [UNDER_WAY]


def _normal_job(repository: Repository, delivery: str = "") -> Job:
    return Job(kind="backfill", repository=repository, id=f"backfill-{repository.id}", delivery=delivery)


def _urgent_job(repository: Repository, delivery: str) -> Job:
    """This kind runs in the repository's own lane. The other job stays queued, and will find little left to do."""
    return Job(kind="backfill_now", repository=repository, id=f"backfill-now-{repository.id}", delivery=delivery)


async def backfill(work: Work, branch: str | None = None) -> None:
    """Store the recent results of a watched branch, or the default one. It opens no issue."""
    await _reserve_for_reports(work, branch)
    async with work.store.lock(f"backfill/{branch or ''}"):
        work.repository = await work.github.repository()
        await work.remember()
        commits = set()
        try:
            async for commit in _collect(work, branch):
                commits.add(commit)
        except RateLimited:
            if commits and branch is None:  # the rest may take an hour, and some history is much better than none
                await _update_reports(work)
            raise
        if commits:
            async with work.store.lock(BRANCH):
                await retention.trace(work, commits, name=branch)
            await tracking.refresh(work, branch)
        if branch is None:
            await work.store.mark_backfilled()
            await _update_reports(work)
            await work.store.drop_waiting_for_backfill()


async def _collect(work: Work, branch: str | None) -> AsyncIterator[str]:
    """Yields each commit whose results are stored, newest first."""
    wanted = min(COMMITS, (await work.config()).history)
    commits: dict[int, set[str]] = {}  # by workflow
    misses: Counter[int] = Counter()
    seen: set[int] = set()
    query = {"branch": branch or work.repository.default_branch, "status": "success"}

    def is_wanted(run: WorkflowRun) -> bool:
        found = len(commits.get(run.workflow_id, ()))
        is_benchmark = found or "bench" in run.workflow.lower()
        return found < wanted and misses[run.workflow_id] < (SKIPS if is_benchmark else PROBES)

    for _ in range(WINDOWS):
        runs = [run for run in await work.github.runs(pages=2, **query) if run.id not in seen]
        for run in runs:
            if is_branch_run(work, run) and is_wanted(run) and datetime.now(UTC) - run.created_at < AGE:
                await _reserve_for_reports(work, branch)
                batch = await collect_baseline(work, run)
                misses[run.workflow_id] = 0 if batch and batch.results else misses[run.workflow_id] + 1
                if batch and batch.results:
                    commits.setdefault(run.workflow_id, set()).add(run.head_sha)
                    yield run.head_sha
        if not any(map(is_wanted, runs)):
            break
        seen.update(run.id for run in runs)
        # A filtered list stops at 1,000 runs, so go back in windows.
        query["created"] = f"<={min(run.created_at for run in runs):%Y-%m-%dT%H:%M:%SZ}"


async def _reserve_for_reports(work: Work, branch: str | None) -> None:
    is_awaited = branch is None and await work.store.waiting_for_backfill()
    work.github.quota.reserve(RESERVED_IF_AWAITED if is_awaited else RESERVED)


async def _update_reports(work: Work) -> None:
    for review in await work.store.waiting_for_backfill():
        await work.enqueue("report", key=review)
