"""The stand-in itself: two servers on loopback, the log of their requests, and the switches for faults."""

import asyncio
import contextlib
import hashlib
import json
import math
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Self

import aiohttp
from aiohttp import web
from yarl import URL

from bot.demo.github import guards, registration, routes, storage
from bot.demo.github.calls import Call, Refusal, Reply
from bot.demo.github.faults import Chaos, Cue, Fault
from bot.demo.github.repository import Repository
from bot.demo.github.stories import Stories
from bot.demo.github.world import API_PREFIX, installation_of


@dataclass(eq=False)
class Exchange:
    method: str
    path: str  # without the API's prefix
    query: dict[str, str]
    body: Any = field(repr=False)
    route: str | None  # None if the stand-in has no such route
    repo: Repository | None
    fault: Fault | None
    status: int = 0  # 0 until answered; for a lost reply, the status of the reply that was lost
    reply: Any = field(default=None, repr=False)
    at: float = field(default_factory=time.monotonic, repr=False)


class StandIn(Stories):
    def __init__(self) -> None:
        super().__init__()
        self.requests: list[Exchange] = []
        self.downloads: list[Exchange] = []
        self._cues: list[Cue] = []
        self._chaos: Chaos | None = None
        self._cleanup = contextlib.AsyncExitStack()

    async def __aenter__(self) -> Self:
        self.web_url = await self._listen(
            web.route("*", API_PREFIX + "/{path:.*}", self._api), *registration.pages(self)
        )
        self.storage_url = await self._listen(web.get(r"/storage/{repo_id:\d+}/{artifact}", self._storage))
        # A new connection for each delivery, so that a restarted App is never sent one on a dead connection.
        session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True, limit=0))
        self._session = await self._cleanup.enter_async_context(session)
        self._cleanup.push_async_callback(self.redelivered)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()

    def requests_for(self, repo: Repository) -> list[Exchange]:
        return [exchange for exchange in self.requests if exchange.repo is repo]

    def fail(
        self,
        method: str,
        pattern: str,
        *,
        repo: Repository | None = None,
        times: float = 1,
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
        delay: float = 0,
        lose_reply: bool = False,
    ) -> Cue:
        """Spoil the next requests with this method (or `*`) whose path holds this regular expression.

        They get `status`, by default 500, and nothing is done. With `delay` alone they are only slow. With `lose_reply`
        the work is done, and then the connection drops or `status` is sent. Downloads have paths under `/storage/`.
        """
        if status is None and not delay and not lose_reply:
            status = 500
        cue = Cue(Fault(status, headers or {}, delay, lose_reply), method, pattern, repo, times)
        self._cues.append(cue)
        return cue

    def exhaust(self, repo: Repository, seconds: float) -> None:
        """Use up the primary rate limit of the repository's installation, until it resets in so many seconds."""
        quota = installation_of(repo).quota
        quota.used, quota.resets_at = quota.limit, math.ceil(time.time() + seconds)

    def throttle(self, repo: Repository, seconds: float) -> None:
        """Hold the repository's installation under a secondary rate limit."""
        installation_of(repo).quota.throttled_until = time.time() + seconds

    def misbehave(
        self,
        seed: int,
        *,
        errors: float = 0.05,
        throttles: float = 0.02,
        slow: float = 0.05,
        lost: float = 0.05,
        delay: float = 1.0,
    ) -> None:
        """Give these shares of requests a 5xx, a 429 or up to `delay` seconds' wait, and of writes a lost reply."""
        self._chaos = Chaos(random.Random(seed), errors, throttles, slow, lost, delay)

    def behave(self) -> None:
        """End the faults that `fail` and `misbehave` began."""
        self._cues.clear()
        self._chaos = None

    async def _listen(self, *definitions: web.RouteDef) -> str:
        application = web.Application(client_max_size=16 * 1024 * 1024)
        application.add_routes(definitions)
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        self._cleanup.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{runner.addresses[0][1]}"

    async def _api(self, request: web.Request) -> web.Response:
        call = await self._call(request, self.web_url)
        route, call.params = routes.find(request.method, request.path.removeprefix(API_PREFIX))
        if "full_name" in call.params:
            call.target = self.named(call.params["full_name"])
        elif "repo_id" in call.params:
            call.target = self.repositories.get(int(call.params["repo_id"]))

        def answer() -> Reply:
            if route is None:
                raise Refusal(404, "Not Found")
            guards.admit(call, route)
            return _conditional(call, route.handler(call))

        exchange = self._exchange(call, route.name if route else None)
        self.requests.append(exchange)
        return await _respond(request, call, exchange, answer)

    async def _storage(self, request: web.Request) -> web.Response:
        call = await self._call(request, self.storage_url)
        call.target = self.repositories.get(int(request.match_info["repo_id"]))
        exchange = self._exchange(call, None)
        self.downloads.append(exchange)
        return await _respond(request, call, exchange, lambda: storage.download(call))

    async def _call(self, request: web.Request, origin: str) -> Call:
        try:
            body = await request.read()
        except ConnectionError:
            raise web.HTTPBadRequest from None  # the client was killed half-way, and nobody is listening
        return Call(self, request.method, URL(origin + request.raw_path, encoded=True), request.headers, body)

    def _exchange(self, call: Call, route: str | None) -> Exchange:
        path = call.url.path.removeprefix(API_PREFIX)
        try:
            body = json.loads(call.body or b"null")
        except ValueError:
            body = call.body
        fault = self._next_fault(call.method, path, call.target)
        return Exchange(call.method, path, dict(call.query), body, route, call.target, fault)

    def _next_fault(self, method: str, path: str, repo: Repository | None) -> Fault | None:
        for cue in self._cues:
            if cue.fits(method, path, repo):
                cue.times -= 1
                return cue.fault
        return self._chaos.draw(method) if self._chaos else None


async def _respond(request: web.Request, call: Call, exchange: Exchange, answer: Callable[[], Reply]) -> web.Response:
    fault = exchange.fault or Fault()
    if fault.delay:
        await asyncio.sleep(fault.delay)
    try:
        reply = _failure(fault.status, fault.headers) if fault.status and not fault.lose_reply else answer()
    except Refusal as refusal:
        reply = refusal.reply
    exchange.status, exchange.reply = reply.status, reply.body

    if fault.lose_reply and fault.status:
        reply = _failure(fault.status, fault.headers)
    elif fault.lose_reply and request.transport:
        request.transport.abort()
    headers = (guards.quota_headers(call.caller.quota) if call.caller else {}) | reply.headers
    if reply.body is None or isinstance(reply.body, bytes):
        return web.Response(body=reply.body, status=reply.status, headers=headers)
    return web.json_response(reply.body, status=reply.status, headers=headers)


def _failure(status: int, headers: Mapping[str, str]) -> Reply:
    if status > 500:  # these come from a proxy, which speaks no JSON
        return Reply(b"<html><h1>No server is available</h1></html>", status, {"Content-Type": "text/html", **headers})
    throttled = status == 429 or "retry-after" in map(str.lower, headers)
    return Refusal(status, guards.SECONDARY_LIMIT if throttled else HTTPStatus(status).phrase, headers).reply


def _conditional(call: Call, reply: Reply) -> Reply:
    """Tag what was read. A client that already has it gets a 304, which costs no quota."""
    if call.method != "GET" or reply.status != 200:
        return reply
    reply.headers["ETag"] = f'W/"{hashlib.sha256(repr(reply.body).encode()).hexdigest()}"'
    if call.headers.get("If-None-Match") != reply.headers["ETag"]:
        return reply
    if call.caller:
        call.caller.quota.used -= 1
    return Reply(None, 304, {"ETag": reply.headers["ETag"]})
