"""Who is signed in. Sessions are encrypted with a key that only the browser has, so Redis holds no usable token."""

import asyncio
from contextlib import suppress
from hashlib import sha256
from typing import Any

from cachetools import LRUCache
from cryptography.fernet import Fernet
from redis.exceptions import RedisError

from bot.server.store.records import Record

PATIENCE = 3  # seconds that signing out waits for Redis


class Session(Record):
    login: str
    token: str


class Sessions:
    def __init__(self, redis: Any) -> None:
        self._redis = redis
        self._ended: LRUCache[str, bool] = LRUCache(10_000)  # the keys that Redis has yet to delete
        self._retrying: asyncio.Task[None] | None = None

    async def start(self, session: Session, seconds: int) -> str:
        """Returns the session's secret."""
        secret = Fernet.generate_key().decode().removesuffix("=")  # or its cookie would need quotes
        sealed = Fernet(secret + "=").encrypt(session.model_dump_json().encode())
        await self._redis.set(_key(secret), sealed, ex=seconds)
        return secret

    async def open(self, secret: str) -> Session | None:
        found = None if _key(secret) in self._ended else await self._redis.get(_key(secret))
        return Session.model_validate_json(Fernet(secret + "=").decrypt(found)) if found else None

    async def end(self, secret: str) -> None:
        """If Redis is down, this process refuses the session, and deletes it as soon as Redis is back."""
        self._ended[_key(secret)] = True
        await self._delete([_key(secret)])
        if self._ended and (not self._retrying or self._retrying.done()):
            self._retrying = asyncio.create_task(self._retry())

    async def _retry(self) -> None:
        while keys := list(self._ended):
            await self._delete(keys)
            await asyncio.sleep(0.5)

    async def _delete(self, keys: list[str]) -> None:
        with suppress(RedisError, OSError):
            await asyncio.wait_for(self._redis.delete(*keys), PATIENCE)
            for key in keys:
                self._ended.pop(key, None)


def _key(secret: str) -> str:
    return f"bw:session:{sha256(secret.encode(errors='replace')).hexdigest()}"
