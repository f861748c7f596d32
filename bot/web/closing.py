"""Takes pages down on a webhook's word, before it is answered. A job may wait for its lane or for a rate limit.

Nothing is opened or erased here. The webhook's job asks GitHub, and opens again what was closed needlessly.
"""

from datetime import UTC, datetime, timedelta

from bot import config
from bot.jobs.runtime.queue import Job
from bot.store import Store
from bot.web.events import Payload

TIME_TO_READ = timedelta(seconds=3)  # most merges leave the config alone, and their pages shouldn't flicker
LISTED_COMMITS = 2048  # a push's webhook has no more


async def close_for(store: Store, job: Job, payload: Payload) -> None:
    now = datetime.now(UTC)
    if job.kind in ("suspended", "uninstalled", "removed"):
        named = job.arguments.get("repositories")
        for each in await store.homes():
            if each.installation == job.arguments["installation"] and (not named or each.id in named):
                await store.amend_home(each.id, hidden=each.hidden or now)
    elif job.kind in ("repository_changed", "pushed") and job.repository:
        if not (home := await store.home(job.repository.id)):
            return
        if job.repository.private and not home.private:
            await store.amend_home(home.id, private=True, pushed=None)
        if "ref" in payload:
            if not home.hears_pushes:
                await store.amend_home(home.id, hears_pushes=True)
            if _may_change_config(payload):
                await store.amend_home(home.id, closed_from=now, pushed=None)
        elif job.kind == "pushed" and not home.hears_pushes:  # a merge's webhook names no files
            await store.amend_home(home.id, closed_from=home.closed_from or now + TIME_TO_READ, pushed=None)


def _may_change_config(push: Payload) -> bool:
    commits = push.get("commits") or []
    if push.get("forced") or not 0 < len(commits) < LISTED_COMMITS:
        return True
    lists = (commit.get(kind) for commit in commits for kind in ("added", "modified", "removed"))
    return any(paths is None or any(path in paths for path in config.PATHS) for paths in lists)
