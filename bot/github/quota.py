"""What GitHub has told us about one installation's rate limits."""

import asyncio
import time
from collections.abc import Mapping

from gidgethub.sansio import RateLimit

from bot.github.errors import RateLimited


class Quota:
    def __init__(self, write_interval: float) -> None:
        self._write_interval = write_interval
        # By the monotonic clock: if the wall clock were set back an hour, the next write would wait that long.
        self._next_write = 0.0
        self._paused_until = 0.0
        self._refusals = 0
        self._limit: RateLimit | None = None

    async def admit(self, method: str) -> None:
        """Raises rather than sleeps through a pause, which can last an hour and would tie up a worker."""
        now = time.monotonic()
        if now < self._paused_until:
            raise RateLimited(self._paused_until - now)
        if method != "GET":
            turn = max(now, self._next_write)
            self._next_write = turn + self._write_interval
            await asyncio.sleep(turn - now)

    def observe(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        limit = RateLimit.from_http(headers)
        if limit is not None:
            self._limit = limit
        if status not in (403, 429):
            self._refusals = 0
            return
        if headers.get("retry-after", "").isdecimal():
            wait = float(headers["retry-after"])
        elif limit is not None and not limit.remaining:
            wait = _until_reset(limit)
        elif status == 429 or b"rate limit" in body.lower():
            wait = 60.0 * 2 ** min(self._refusals, 4)
        else:
            return  # a plain "forbidden"
        self._refusals += 1
        self._paused_until = time.monotonic() + wait
        raise RateLimited(wait)

    def spare(self, share: float) -> None:
        """For work that can wait: raises unless this share of the hour's requests is left for work that can't."""
        limit = self._limit
        if (
            limit is not None
            and limit.remaining < limit.limit * share
            and limit.reset_datetime.timestamp() > time.time()
        ):
            raise RateLimited(_until_reset(limit))


def _until_reset(limit: RateLimit) -> float:
    return max(limit.reset_datetime.timestamp() - time.time(), 0) + 1
