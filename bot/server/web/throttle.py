"""Limits on how often something may start."""

import asyncio
import time


class Throttle:
    """Refuses whatever exceeds its rate, once the burst is used up."""

    def __init__(self, per_second: float, *, burst: int) -> None:
        self._interval = 1 / per_second
        self._lead = burst / per_second
        self._used_until = float("-inf")

    def admit(self) -> bool:
        now = time.monotonic()
        turn = max(self._used_until, now - self._lead) + self._interval
        if turn <= now:
            self._used_until = turn
        return turn <= now


class Turnstile:
    """Lets callers through one by one. After a delay it doesn't hurry, so a busy event loop lowers its rate."""

    def __init__(self, per_second: float, *, waiting: int) -> None:
        self._interval = 1 / per_second
        self._places = waiting
        self._lock = asyncio.Lock()

    async def admit(self) -> bool:
        """Waits for the caller's turn. False, at once, if too many are waiting."""
        if not self._places:
            return False
        self._places -= 1
        try:
            await self._lock.acquire()
        finally:
            self._places += 1
        asyncio.get_running_loop().call_later(self._interval, self._lock.release)
        return True
