"""Stores a repository's tags and policy after a push, so that no visitor's comparison has to ask GitHub."""

from bot.jobs.between import POLICY
from bot.jobs.runtime.work import Work
from bot.store.refs import KnownRefs

TAG_PAGES = 3  # of 100


async def refresh(work: Work) -> None:
    policy = POLICY.dump_json((await work.config()).policy).decode()
    await work.store.refs.save_listing(KnownRefs(tags=await work.github.tags(pages=TAG_PAGES), policy=policy))
