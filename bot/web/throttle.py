"""A limit on how often something may start."""

import asyncio
import time


class Throttle:
    def __init__(self, per_second: float, *, burst: int, patience: float = 0) -> None:
        self._interval = 1 / per_second
        self._lead = burst / per_second
        self._patience = patience
        self._next = float("-inf")

    async def admit(self) -> bool:
        """Waits for the caller's turn. False, at once, if that is more than `patience` seconds away."""
        now = time.monotonic()
        turn = max(self._next, now - self._lead) + self._interval
        if turn - now > self._patience:
            return False
        self._next = turn
        if turn > now:
            await asyncio.sleep(turn - now)
        return True
