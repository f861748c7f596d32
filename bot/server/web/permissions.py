"""What GitHub lets a visitor's token read. Answers are cached briefly, and an expired one is never used."""

import asyncio
from collections.abc import Awaitable, Callable
from hashlib import sha256
from typing import Literal, TypeAlias

import aiohttp
from cachetools import LRUCache, TTLCache

from bot.github import GitHubError, RateLimited, Unavailable
from bot.github.oauth import BadToken, User
from bot.server.web.throttle import Throttle

AT_ONCE = 32  # questions that GitHub has not answered yet
PATIENCE = 20  # seconds; the answer is still kept for the visitor's next try

# Repositories' ids, or why there are none.
Answer: TypeAlias = frozenset[int] | Literal["refused", "bad token", "rate limited", "no answer", "busy"]


class Permissions:
    def __init__(self, session: aiohttp.ClientSession, api_url: str, seconds: float) -> None:
        self._session = session
        self._api_url = api_url
        self._answers: TTLCache[tuple[bytes, str], asyncio.Task[Answer]] = TTLCache(10_000, seconds)
        self._asking: set[asyncio.Task[Answer]] = set()
        self._proven: LRUCache[bytes, bool] = LRUCache(10_000)
        self._unproven = Throttle(1, burst=60)  # GitHub may block an address that sends many bad tokens

    def has_worked(self, token: str) -> bool:
        return _digest(token) in self._proven

    async def repository(self, token: str, full_name: str, *, proven: bool) -> Answer:
        async def question(user: User) -> list[int]:
            return [await user.repository_id(full_name)]

        return await self._answer(token, full_name.lower(), question, proven=proven)

    async def repositories(self, token: str, *, proven: bool) -> Answer:
        return await self._answer(token, "", User.repository_ids, proven=proven)

    async def _answer(
        self, token: str, subject: str, question: Callable[[User], Awaitable[list[int]]], *, proven: bool
    ) -> Answer:
        digest = _digest(token)
        task = self._answers.get((digest, subject))
        if task is None or (task.done() and task.result() == "no answer"):
            if len(self._asking) >= AT_ONCE or not (proven or self._unproven.admit()):
                return "busy"
            task = self._answers[digest, subject] = asyncio.create_task(self._ask(token, question))
            self._asking.add(task)
            task.add_done_callback(self._asking.discard)
        if not task.done():
            await asyncio.wait([task], timeout=PATIENCE)
        answer = task.result() if task.done() else "no answer"
        if isinstance(answer, frozenset):
            self._proven[digest] = True
        elif answer == "bad token":
            self._proven.pop(digest, None)
        return answer

    async def _ask(self, token: str, question: Callable[[User], Awaitable[list[int]]]) -> Answer:
        try:
            return frozenset(await question(User(self._session, api_url=self._api_url, token=token)))
        except BadToken:
            return "bad token"
        except RateLimited:
            return "rate limited"
        except (Unavailable, KeyError, TypeError):  # or JSON that is not GitHub's
            return "no answer"
        except GitHubError:
            return "refused"


def _digest(token: str) -> bytes:
    return sha256(token.encode(errors="replace")).digest()
