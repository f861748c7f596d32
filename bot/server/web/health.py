"""Health, readiness and metrics."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from redis.exceptions import RedisError

from bot.server import telemetry
from bot.server.queue import Queue
from bot.server.settings import Credentials
from bot.server.store import Store
from bot.server.store.errors import redis_trouble

TIMEOUT = 2  # seconds; a frozen Redis never answers


@dataclass(frozen=True)
class Health:
    store: Store
    queue: Queue
    credentials: Callable[[], Credentials | None]

    async def alive(self, request: web.Request) -> web.Response:
        """Doesn't ask Redis: restarting this process would not fix Redis."""
        return web.Response(text="ok\n")

    async def ready(self, request: web.Request) -> web.Response:
        """Whether a webhook would be taken. That needs no object store."""
        if self.credentials() is None:
            return web.Response(status=503, text="Not set up yet. The server's console has the link.\n")
        try:
            await asyncio.wait_for(self.store.check_writes(), TIMEOUT)
        except (RedisError, OSError) as error:
            return web.Response(status=503, text=redis_trouble(error) + "\n")
        return web.Response(text="ok\n")

    async def metrics(self, request: web.Request) -> web.Response:
        due = set_aside = math.nan  # while Redis is down, an old figure would hide the problem
        with suppress(RedisError, OSError):
            async with asyncio.timeout(TIMEOUT):
                due, set_aside = await self.queue.due(), await self.store.count_failed()
        telemetry.JOBS_DUE.set(due)
        telemetry.JOBS_SET_ASIDE.set(set_aside)
        return web.Response(body=generate_latest(telemetry.REGISTRY), headers={"Content-Type": CONTENT_TYPE_LATEST})
