"""Renders pages on request: in a child process, a few at a time, and once for as long as their data stays the same."""

import asyncio
import gzip
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager
from typing import TypeAlias

from aiohttp import web
from cachetools import TTLCache

from bot.model import InputError
from bot.server.processes import Processes
from bot.server.web import error_pages
from bot.server.web.visitors import VISIT

CACHED_BYTES = 64 * 2**20
CACHED_SECONDS = 300
SMALLEST = 16_384  # bytes that an entry counts as, for its key
WAITING = 32  # visitors in each queue
PATIENCE = 20  # seconds in the queue

Prepare: TypeAlias = Callable[[], Awaitable[Callable[[], str | bytes]]]


class Renderer:
    """Anonymous and signed-in visitors wait in separate queues, which take turns at one child process."""

    def __init__(self, memory_mb: int) -> None:
        self._memory_mb = memory_mb
        self._processes: Processes | None = None  # started for the first visitor
        self._cache: TTLCache[Hashable, bytes] = TTLCache(
            CACHED_BYTES, CACHED_SECONDS, getsizeof=lambda body: max(len(body), SMALLEST)
        )
        self._queues = {anonymous: asyncio.Lock() for anonymous in (False, True)}
        self._waiting: Counter[bool] = Counter()

    def close(self) -> None:
        if self._processes:
            self._processes.close()

    async def gzipped(self, request: web.Request, key: Hashable, prepare: Prepare) -> bytes:
        if body := self._cache.get(key):
            return body
        async with self._turn(request):
            if body := self._cache.get(key):  # rendered meanwhile for another visitor
                return body
            self._processes = self._processes or Processes(1, self._memory_mb)
            try:
                body = await self._processes.run("pages", _compressed, await prepare())
            except InputError as error:
                raise error_pages.http_error(request, web.HTTPBadRequest, "This can't be shown", str(error)) from None
            if len(body) <= CACHED_BYTES:
                self._cache[key] = body
            return body

    @asynccontextmanager
    async def _turn(self, request: web.Request) -> AsyncIterator[None]:
        anonymous = not request[VISIT].known
        if self._waiting[anonymous] >= WAITING:
            raise error_pages.busy(request)
        self._waiting[anonymous] += 1
        try:
            await asyncio.wait_for(self._queues[anonymous].acquire(), PATIENCE)
        except TimeoutError:
            raise error_pages.busy(request) from None
        finally:
            self._waiting[anonymous] -= 1
        try:
            if request.transport is None:  # the visitor has left
                raise error_pages.busy(request)
            yield
        finally:
            self._queues[anonymous].release()


RENDERER = web.AppKey("renderer", Renderer)


def loaded(draw: Callable[[], str]) -> Prepare:
    """A `prepare` for a page whose data is loaded already."""

    async def prepare() -> Callable[[], str]:
        return draw

    return prepare


async def respond(
    request: web.Request,
    version: Hashable,
    prepare: Prepare,
    *,
    content_type: str = "text/html",
    status: int = 200,
    policy: str = error_pages.POLICY,
) -> web.Response:
    """The caller has checked that the visitor may see this, and `version` changes whenever its data does.

    `prepare` is called only if the page must be drawn. It loads the data, and returns a pure function that pickles.
    """
    key = request.path_qs, request[error_pages.FRAME], version
    body = await request.app[RENDERER].gzipped(request, key, prepare)
    headers = error_pages.headers(policy)
    headers |= {"Content-Type": f"{content_type}; charset=utf-8", "Vary": "Accept-Encoding"}
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return web.Response(status=status, body=body, headers=headers | {"Content-Encoding": "gzip"})
    return web.Response(status=status, body=await asyncio.to_thread(gzip.decompress, body), headers=headers)


def _compressed(draw: Callable[[], str | bytes]) -> bytes:
    drawn = draw()
    return gzip.compress(drawn.encode(errors="replace") if isinstance(drawn, str) else drawn, 6)
