"""Receives GitHub's webhooks. A 2xx answer means that the job is on disk."""

import asyncio
import hmac
import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import parse_qs

from aiohttp import web
from pydantic_core import from_json
from redis.exceptions import RedisError

from bot import config
from bot.server import telemetry
from bot.server.queue import ENQUEUE_TIMEOUT, Job, NotQueued, Queue
from bot.server.settings import Credentials
from bot.server.store import Store
from bot.server.store.errors import redis_trouble
from bot.server.web.events import Payload, account_of, job_for

log = logging.getLogger(__name__)

MAX_BYTES = 25 * 2**20  # GitHub sends nothing larger
TIME_TO_READ = timedelta(seconds=3)  # for a job to read the config; most merges don't change it, so pages stay open
LISTED_COMMITS = 2048  # the most that a push's webhook lists


@dataclass(frozen=True)
class Webhook:
    store: Store
    queue: Queue
    credentials: Callable[[], Credentials | None]
    serves: Callable[[str], bool]

    async def receive(self, request: web.Request) -> web.Response:
        status, text = await self._answer(request)
        telemetry.WEBHOOKS.labels(status).inc()
        level = logging.DEBUG if status < 400 else logging.WARNING
        log.log(level, "%s", text, extra={"delivery": request.headers.get("x-github-delivery", "")[:100]})
        return web.Response(status=status, text=text + "\n")

    async def _answer(self, request: web.Request) -> tuple[int, str]:
        credentials = self.credentials()
        if credentials is None:
            return 503, "Benchwarden is not set up yet."
        signature = request.headers.get("x-hub-signature-256")
        if not signature or not _is_signed(body := await request.read(), signature, credentials):
            return 401, "The signature is wrong or absent. The App's webhook secret must equal the server's."
        try:
            event, delivery = request.headers["x-github-event"], request.headers["x-github-delivery"]
            payload = _payload(request.content_type, body)
            job = job_for(event, payload, delivery, credentials.app_id)
            account = account_of(payload) if job else ""
        except (LookupError, TypeError, ValueError, AttributeError):
            return 400, "This is not a webhook as GitHub sends them."
        if job is None:
            return 200, "Nothing to do."
        try:
            async with asyncio.timeout(ENQUEUE_TIMEOUT):
                await _hide_pages(self.store, job, payload)
            if not self.serves(account):
                return 200, f"Ignored: BENCHWARDEN_ACCOUNTS doesn't list {account}."
            await self.queue.add(job)
        except (NotQueued, RedisError, OSError) as error:
            reason = error if isinstance(error, NotQueued) else redis_trouble(error)
            return 503, f"The delivery could not be queued, and will be fetched again later. {reason}"
        return 202, "Queued."


def _payload(content_type: str, body: bytes) -> Any:
    if content_type == "application/x-www-form-urlencoded":
        return from_json(parse_qs(body.decode())["payload"][0])
    return from_json(body, cache_strings="keys")  # nearly twice as fast as `json`


def _is_signed(body: bytes, signature: str, credentials: Credentials) -> bool:
    expected = hmac.digest(credentials.webhook_secret.get_secret_value().encode(), body, "sha256").hex()
    return signature.isascii() and hmac.compare_digest(signature, f"sha256={expected}")


async def _hide_pages(store: Store, job: Job, payload: Payload) -> None:
    """Hides pages as soon as the webhook arrives, since its job may have to wait for its lane or for a rate limit.

    This only hides. The job then asks GitHub, and shows the pages again if they may be seen.
    """
    now = datetime.now(UTC)
    if job.kind in ("suspended", "uninstalled", "removed"):
        named = job.arguments.get("repositories")
        for each in await store.repos():
            if each.installation == job.arguments["installation"] and (not named or each.id in named):
                await store.amend_repo(each.id, hidden=each.hidden or now)
    elif job.kind in ("repository_changed", "pushed") and job.repository:
        if not (repo := await store.find_repo(job.repository.id)):
            return
        if job.repository.private and not repo.private:
            await store.amend_repo(repo.id, private=True, pushed=None)
        if "ref" in payload:
            if not repo.hears_pushes:
                await store.amend_repo(repo.id, hears_pushes=True)
            if _may_change_config(payload):
                await store.amend_repo(repo.id, closed_from=now, pushed=None)
        elif job.kind == "pushed" and not repo.hears_pushes:  # a merge's webhook names no files
            await store.amend_repo(repo.id, closed_from=repo.closed_from or now + TIME_TO_READ, pushed=None)


def _may_change_config(push: Payload) -> bool:
    commits = push.get("commits") or []
    if push.get("forced") or not 0 < len(commits) < LISTED_COMMITS:
        return True
    lists = (commit.get(kind) for commit in commits for kind in ("added", "modified", "removed"))
    return any(paths is None or any(path in paths for path in config.PATHS) for paths in lists)
