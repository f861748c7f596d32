"""Serves report pages. The address is the key, so it goes to no log, no referrer and no search engine."""

import asyncio
import gzip

from aiohttp import web
from redis.exceptions import RedisError

from bot.report.page import CONTENT_SECURITY_POLICY
from bot.store import Store

ROUTE = "/pages/{token:[A-Za-z0-9_-]{22}}"
PATIENCE = 20  # seconds; a page is drawn after its comment is posted
HEADERS = {
    "Content-Security-Policy": f"{CONTENT_SECURITY_POLICY}; frame-ancestors 'none'",
    "Cache-Control": "private, no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex, nofollow",
}


async def show(store: Store, request: web.Request) -> web.Response:
    try:
        async with asyncio.timeout(PATIENCE):
            while (body := await store.page(request.match_info["token"])) == b"":  # noqa: ASYNC110 (another process)
                await asyncio.sleep(0.1)
    except (TimeoutError, RedisError):
        return web.Response(status=503, text="This page isn't ready. Try again in a minute.\n", headers=HEADERS)
    if body is None:
        return web.Response(status=404, text="No such page. It may have expired.\n", headers=HEADERS)
    headers = {**HEADERS, "Content-Type": "text/html; charset=utf-8"}
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return web.Response(body=body, headers={**headers, "Content-Encoding": "gzip"})
    return web.Response(body=await asyncio.to_thread(gzip.decompress, body), headers=headers)
