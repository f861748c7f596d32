"""Serves report pages. Anyone who has a page's address can read it, so that goes to no log, referrer or crawler."""

import asyncio
import gzip

from aiohttp import web
from redis.exceptions import RedisError

from bot.store import Store

ROUTE = "/pages/{token:[A-Za-z0-9_-]{22}}"
TIMEOUT = 20  # seconds; a page is drawn after its comment is posted
HEADERS = {
    "Cache-Control": "private, no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex, nofollow",
}


async def show(store: Store, request: web.Request) -> web.Response:
    token = request.match_info["token"]
    try:
        async with asyncio.timeout(TIMEOUT):
            while (page := await store.page(token)) and not page[1]:  # noqa: ASYNC110 (a worker is drawing it)
                await asyncio.sleep(0.1)
    except (TimeoutError, RedisError):
        return web.Response(status=503, text="This page isn't ready. Try again in a minute.\n", headers=HEADERS)
    if page is None:
        return web.Response(status=404, text="No such page. It may have expired.\n", headers=HEADERS)
    policy, body = page
    headers = HEADERS | {
        "Content-Security-Policy": f"{policy}; frame-ancestors 'none'",
        "Content-Type": "text/html; charset=utf-8",
    }
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return web.Response(body=body, headers={**headers, "Content-Encoding": "gzip"})
    return web.Response(body=await asyncio.to_thread(gzip.decompress, body), headers=headers)
