"""Stores a repository's tags and policy after a push, so that no visitor's comparison has to ask GitHub."""

from bot.server.jobs.branch import tracking
from bot.server.jobs.work import Work
from bot.server.queue import Job
from bot.server.results.two_commits import POLICY
from bot.server.store.commit_names import Listing

TAG_PAGES = 3  # of 100


async def queue(work: Work, look: int) -> None:
    """For a job that has read the config in this `look`, and hands the policy on to save a request."""
    repository, arguments = work.repository, {"policy": await _policy(work), "look": look}
    job = Job(kind="refs", repository=repository, arguments=arguments, id=f"refs-{repository.id}")
    await work.services.queue.add(job)


async def refresh(work: Work, policy: str | None = None, look: int = 0) -> None:
    tags = await work.github.tags(pages=TAG_PAGES)
    home = await work.services.store.home(work.repository.id)
    if not home:
        return  # erased meanwhile
    if policy is None or home.look > look:  # the config was read again while this job waited
        policy = await _policy(work)
    await work.store.commit_names.save_listing(Listing(tags=tags, policy=policy))
    await tracking.count_unmeasured(work)


async def _policy(work: Work) -> str:
    return POLICY.dump_json((await work.config()).policy).decode()
