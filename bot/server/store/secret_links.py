"""Secret links. Each has a name, such as "pull/12", and a random token, which is its address."""

import secrets
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

_LINKS = "bw:links"  # from each token to its repository and name


class SecretLink(NamedTuple):
    repository: int
    name: str


class SecretLinks:
    """One repository's links."""

    def __init__(self, redis: Any, index: str) -> None:
        self._redis = redis
        self._index = index

    async def reserve(self, name: str) -> str:
        """The link's token, which stays the same until `erase`."""
        await self._redis.hsetnx(self._index, name, secrets.token_urlsafe(16))
        token: str = (await self._redis.hget(self._index, name)).decode()
        await self._redis.hset(_LINKS, token, f"{self._index} {name}")
        return token

    async def upgrade(self) -> AsyncIterator[str]:
        """Format 1 listed tokens only by repository, and stored each page as HTML.

        Yields the name of each such page, and deletes the HTML after the caller has handled it.
        """
        for name, token in (await self._redis.hgetall(self._index)).items():
            await self._redis.hset(_LINKS, token, f"{self._index} {name.decode()}")
            if await self._redis.exists(page := b"bw:page:" + token):
                yield name.decode()
                await self._redis.unlink(page)

    async def erase(self) -> None:
        if tokens := await self._redis.hvals(self._index):
            await self._redis.unlink(self._index)
            await self._redis.hdel(_LINKS, *tokens)


async def find(redis: Any, token: str) -> SecretLink | None:
    found = await redis.hget(_LINKS, token)
    index, _, name = (found or b"").decode().partition(" ")
    if found and await redis.hget(index, name) == token.encode():  # otherwise it was erased while it was being made
        return SecretLink(int(index.split(":")[2]), name)
    return None
