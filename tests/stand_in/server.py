"""The demo's stand-in, with a record of its requests and switches for faults."""

import asyncio
import json
import math
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from bot.demo.github import Repository, StandIn
from bot.demo.github.calls import Call, Reply
from bot.demo.github.git import installation_of
from bot.demo.github.site import API_PREFIX, Installation, Token, new_token, now
from tests.stand_in import registration, users
from tests.stand_in.events import Events
from tests.stand_in.faults import Chaos, Cue, Fault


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


class FullStandIn(Events, users.Users, StandIn):
    def __init__(self) -> None:
        super().__init__()
        self.requests: list[Exchange] = []
        self.downloads: list[Exchange] = []
        self.manifests: registration.Manifests = {}
        self.routes += registration.routes + users.routes
        self.pages += registration.pages(self, self.manifests) + self.user_pages()
        self._cues: list[Cue] = []
        self._chaos: Chaos | None = None

    def workflow_token(self, repo: Repository, permissions: Mapping[str, str]) -> str:
        """A job's `GITHUB_TOKEN`. It reaches this repository, whether or not the App is installed there."""
        access = Installation(repo.owner, {"metadata": "read", **permissions}, workflows_of=repo.id)
        text = new_token(self.app)
        self.tokens[text] = Token(access, now() + self.token_lifetime)
        return text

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
        html: bool = False,
        until: asyncio.Event | None = None,
    ) -> Cue:
        """Spoil the next requests with this method (or `*`) whose path holds this regular expression.

        They get `status`, by default 500, and nothing is done. With `delay` alone they are only slow. With `lose_reply`
        the work is done, and then the connection drops or `status` is sent. Downloads have paths under `/storage/`.
        With `html` the reply is a proxy's web page, whatever its status. With `until` they stall until it is set.
        """
        if status is None and not delay and not lose_reply and not until:
            status = 500
        cue = Cue(Fault(status, headers or {}, delay, lose_reply, html, until), method, pattern, repo, times)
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

    async def _reply(self, request: web.Request, call: Call, answer: Callable[[], Reply]) -> Reply:
        exchange = self._exchange(call)
        (self.requests if call.url.path.startswith(API_PREFIX) else self.downloads).append(exchange)
        fault = exchange.fault or Fault()
        if fault.delay:
            await asyncio.sleep(fault.delay)
        if fault.until:
            await fault.until.wait()
        refused = fault.status and not fault.lose_reply
        reply = await super()._reply(request, call, fault.reply if refused else answer)
        exchange.status, exchange.reply = reply.status, reply.body
        if fault.lose_reply and fault.status:
            return fault.reply()
        if fault.lose_reply and request.transport:
            request.transport.abort()
        return reply

    def _exchange(self, call: Call) -> Exchange:
        path = call.url.path.removeprefix(API_PREFIX)
        try:
            body = json.loads(call.body or b"null")
        except ValueError:
            body = call.body
        fault = self._next_fault(call.method, path, call.target)
        return Exchange(call.method, path, dict(call.query), body, call.route, call.target, fault)

    def _next_fault(self, method: str, path: str, repo: Repository | None) -> Fault | None:
        for cue in self._cues:
            if cue.fits(method, path, repo):
                cue.times -= 1
                return cue.fault
        return self._chaos.draw(method) if self._chaos else None
