import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from redis.asyncio import Redis
from redis.exceptions import LockNotOwnedError, RedisError

PATIENCE = 5  # seconds to wait for a lock before giving the worker's slot to another job


class Busy(Exception):
    """Another job holds the lock."""


@asynccontextmanager
async def hold(redis: Redis, key: str, lease: float) -> AsyncIterator[None]:
    """Run the block in one worker at a time. If the lease can't be renewed, TimeoutError ends the block in time."""
    lock = redis.lock(key, timeout=lease, sleep=0.05, blocking_timeout=PATIENCE, thread_local=False)
    if not await lock.acquire():
        raise Busy(key)
    clock = asyncio.get_running_loop().time
    safe = lease * 0.8
    held = True  # cancelling isn't enough: on Python 3.11, redis-py can swallow it

    async def renew(deadline: asyncio.Timeout) -> None:
        while held:
            await asyncio.sleep(lease / 5)
            asked = clock()
            try:
                await lock.reacquire()
                until = asked + safe
            except LockNotOwnedError:  # Redis lost it, as in a failover, so another job may have it already
                until = asked
            except RedisError:
                continue
            if held and not deadline.expired():
                deadline.reschedule(until)

    try:
        async with asyncio.timeout(safe) as deadline:
            renewing = asyncio.create_task(renew(deadline))
            try:
                yield
            finally:
                held = False
                renewing.cancel()
    finally:
        with suppress(RedisError):
            await lock.release()
