"""Receives GitHub's webhooks. A 2xx answer means that the job is on disk."""

import asyncio
import hmac
import logging
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs

from aiohttp import web
from pydantic_core import from_json
from redis.exceptions import RedisError

from bot import telemetry
from bot.jobs.runtime.queue import ENQUEUE_TIMEOUT, NotQueued, Queue
from bot.settings import Credentials
from bot.store import Store
from bot.store.errors import redis_trouble
from bot.web.closing import close_for
from bot.web.events import account_of, job_for

log = logging.getLogger(__name__)

MAX_BYTES = 25 * 2**20  # GitHub sends nothing larger


class Webhook:
    def __init__(
        self, store: Store, queue: Queue, credentials: Callable[[], Credentials | None], serves: Callable[[str], bool]
    ) -> None:
        self._store = store
        self._serves = serves
        self._queue = queue
        self._credentials = credentials

    async def receive(self, request: web.Request) -> web.Response:
        status, text = await self._answer(request)
        telemetry.WEBHOOKS.labels(status).inc()
        level = logging.DEBUG if status < 400 else logging.WARNING
        log.log(level, "%s", text, extra={"delivery": request.headers.get("x-github-delivery", "")[:100]})
        return web.Response(status=status, text=text + "\n")

    async def _answer(self, request: web.Request) -> tuple[int, str]:
        credentials = self._credentials()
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
                await close_for(self._store, job, payload)
            if not self._serves(account):
                return 200, f"Ignored: BENCHWARDEN_ACCOUNTS doesn't list {account}."
            await self._queue.add(job)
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
