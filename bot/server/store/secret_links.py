"""Secret links. Each has a name of ours, such as "pull/12", and a random token, which is its address."""

import secrets
from typing import Any, NamedTuple

_LINKS = "bw:links"  # from each token to its repository and name


class SecretLink(NamedTuple):
    repository: int
    name: str


class Pages:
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

    async def index_links(self) -> None:
        """Format 1 listed its tokens by repository only."""
        for name, token in (await self._redis.hgetall(self._index)).items():
            await self._redis.hset(_LINKS, token, f"{self._index} {name.decode()}")

    async def released(self, name: str) -> tuple[str, bytes] | None:
        """The security policy and the gzipped HTML of a page that the first release drew. It kept them for 90 days."""
        token = await self._redis.hget(self._index, name)
        found = await self._redis.get(_page_key(token.decode())) if token else None
        policy, _, body = (found or b"").partition(b"\n")
        return (policy.decode(), body) if body else None

    async def erase(self) -> None:
        if tokens := await self._redis.hvals(self._index):
            await self._redis.unlink(self._index, *(_page_key(token.decode()) for token in tokens))
            await self._redis.hdel(_LINKS, *tokens)


async def find(redis: Any, token: str) -> SecretLink | None:
    found = await redis.hget(_LINKS, token)
    index, _, name = (found or b"").decode().partition(" ")
    if found and await redis.hget(index, name) == token.encode():  # else it was erased while it was being made
        return SecretLink(int(index.split(":")[2]), name)
    return None


def _page_key(token: str) -> str:
    return f"bw:page:{token}"
