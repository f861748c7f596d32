import secrets
from datetime import timedelta
from typing import Any

KEPT = timedelta(days=90)


def page_key(token: str) -> str:
    return f"bw:page:{token}"


class Pages:
    """One repository's HTML pages. Each has a name of ours and a random token, which is its address."""

    def __init__(self, redis: Any, index: str) -> None:
        self._redis = redis
        self._index = index

    async def reserve(self, name: str) -> str:
        """The page's token. Until `save`, the page is empty, which tells a visitor to wait."""
        await self._redis.hsetnx(self._index, name, secrets.token_urlsafe(16))
        token: str = (await self._redis.hget(self._index, name)).decode()
        await self._redis.set(page_key(token), b"", ex=KEPT)
        return token

    async def save(self, token: str, body: bytes, policy: str) -> None:
        """The security policy holds hashes of the page's style and script, so it is stored with the page."""
        # Not if the pages were deleted meanwhile.
        await self._redis.set(page_key(token), policy.encode() + b"\n" + body, ex=KEPT, xx=True)

    async def erase(self) -> None:
        if tokens := await self._redis.hvals(self._index):
            await self._redis.unlink(self._index, *(page_key(token.decode()) for token in tokens))
