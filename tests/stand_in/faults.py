"""Ways for the API and the storage to go wrong: on cue, or at random."""

import asyncio
import random
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus

from bot.demo.github import Repository
from bot.demo.github.calls import Refusal, Reply
from bot.demo.github.guards import SECONDARY_LIMIT


@dataclass(frozen=True)
class Fault:
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0
    lose_reply: bool = False
    html: bool = False
    until: asyncio.Event | None = None

    def reply(self) -> Reply:
        assert self.status
        if self.html or self.status > 500:  # these come from a proxy, which sends no JSON
            page = b"<html><h1>No server is available</h1></html>"
            return Reply(page, self.status, {"Content-Type": "text/html", **self.headers})
        throttled = self.status == 429 or "retry-after" in map(str.lower, self.headers)
        message = SECONDARY_LIMIT if throttled else HTTPStatus(self.status).phrase
        return Refusal(self.status, message, self.headers).reply


@dataclass
class Cue:
    fault: Fault
    method: str
    pattern: str
    repo: Repository | None
    times: float  # how many are left

    def fits(self, method: str, path: str, repo: Repository | None) -> bool:
        concerned = self.method in ("*", method) and self.repo in (None, repo)
        return self.times > 0 and concerned and re.search(self.pattern, path) is not None


@dataclass(frozen=True)
class Chaos:
    dice: random.Random
    errors: float
    throttles: float
    slow: float
    lost: float
    delay: float

    def draw(self, method: str) -> Fault | None:
        shares = [
            (Fault(self.dice.choice([500, 502, 503, 504])), self.errors),
            (Fault(429, {"Retry-After": "1"}), self.throttles),
            (Fault(delay=self.dice.uniform(0, self.delay)), self.slow),
            (Fault(self.dice.choice([None, 502]), lose_reply=True), 0 if method == "GET" else self.lost),
        ]
        roll = self.dice.random()
        for fault, share in shares:
            if roll < share:
                return fault
            roll -= share
        return None
