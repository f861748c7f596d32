"""Receives GitHub's webhooks. A 2xx answer means that the job is on disk."""

import hmac
import logging
from collections.abc import Callable

from aiohttp import web
from gidgethub import BadRequest, sansio

from bot import telemetry
from bot.jobs.events import job_for
from bot.jobs.queue import NotQueued, Queue
from bot.settings import Credentials

log = logging.getLogger(__name__)

MAX_BYTES = 25 * 2**20  # GitHub sends nothing larger


class Webhook:
    def __init__(self, queue: Queue, credentials: Callable[[], Credentials | None]) -> None:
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
            # Without the signature headers: gidgethub would settle for SHA-1, and trips over non-ASCII ones.
            headers = {name: request.headers[name] for name in ("content-type", "x-github-event", "x-github-delivery")}
            event = sansio.Event.from_http(headers, body)
            job = job_for(event.event, event.data, event.delivery_id, credentials.app_id)
        except (BadRequest, LookupError, TypeError, ValueError, AttributeError, RecursionError):
            return 400, "This is not a webhook as GitHub sends them."
        if job is None:
            return 200, "Nothing to do."
        try:
            await self._queue.add(job)
        except NotQueued as error:
            return 503, f"The delivery could not be queued ({error}). It will be fetched again later."
        return 202, "Queued."


def _is_signed(body: bytes, signature: str, credentials: Credentials) -> bool:
    expected = hmac.digest(credentials.webhook_secret.get_secret_value().encode(), body, "sha256").hex()
    return signature.isascii() and hmac.compare_digest(signature, f"sha256={expected}")
