"""Brings what earlier releases stored to today's format. It runs when a server starts."""

from datetime import UTC, datetime, timedelta

from bot.github import Repository
from bot.server.jobs.pull_request import gather, review
from bot.server.jobs.work import DryRun, Work
from bot.server.queue import Job, Queue
from bot.server.results import conclude
from bot.server.store import Store
from bot.server.store.records import BRANCH, StoredRepo, number_of

RESERVED = 0.5  # the share of the rate limit that is left for new reports
MADE_AGAIN = "This page was made again after an upgrade, with today's config, so it may differ from the comment."


async def upgrade(store: Store, queue: Queue) -> None:
    """It is safe to interrupt this, and to run it in several servers at once."""
    if not await store.needs_upgrade():
        return
    start = datetime.now(UTC)

    async def add(repo: StoredRepo, kind: str, **arguments: str | None) -> None:
        nonlocal start
        repository, job = Repository.model_validate(repo.model_dump()), f"{kind}-{repo.id}-{arguments}"
        await queue.add(Job(kind=kind, repository=repository, arguments=arguments, id=job), at=start)
        start += timedelta(seconds=1)  # so that hundreds of these jobs delay no report

    for repo in await store.repos():
        for branch in await store.repository(repo.id).reset_timelines():  # format 2 had another layout
            await add(repo, "timelines", name=None if branch.is_default else branch.name)
    for repo in await store.repos():
        async for name in store.repository(repo.id).secret_links.upgrade():
            if name != BRANCH:  # a branch's pages are drawn from its timelines
                await add(repo, "remake_report", key=name)
    await store.mark_upgraded()


async def remake_report(work: Work, key: str) -> None:
    """Store the comparison behind a page that format 1 had only as HTML. Nothing is written to GitHub."""
    work.github.quota.reserve(RESERVED)
    async with work.store.lock(key):
        stored, number = await work.store.review(key), number_of(key)
        if not stored.head or not stored.batches or await work.store.reports.get(key):
            return
        pull = await work.github.pull(number) if number else None
        current = gather.CurrentReview(stored, stored.head, pull, [])
        given = await gather.input_of(DryRun(work), current)  # a dry run, or it would register for later updates
        if not given.sides:  # the results have expired, both here and on GitHub
            return
        report = await work.compute(conclude.judge, given.with_notes(MADE_AGAIN))
        measured = max(batch.created for batch in stored.batches.values())
        await review.save_report(work, current, report, measured)
        await work.store.reports.note_head(key, gather.head_of(stored, pull))
