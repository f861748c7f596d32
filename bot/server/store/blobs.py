"""Large values, such as samples. Each has a Redis key, which holds either the value or the path of its object.

So the key alone decides what exists and for how long. An object is written before its key, and never changes. It is
deleted only `GRACE` after its key, because a backup or a copy of Redis may still point to it.
"""

import asyncio
import json
import logging
import time
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from bot.server.store.errors import Outage
from bot.server.store.objects import Objects

log = logging.getLogger(__name__)

# The KIND in each key bw:r:REPOSITORY:KIND:NAME that holds a blob
KINDS = ("samples", "levels", "verdicts", "paired", "comparison", "timeline")
GRACE = timedelta(days=7)
FOLDER_KEY = "bw:objects"
NO_URL = "Results are kept in an object store. Set BENCHWARDEN_RESULTS_URL as for the server that put them there."
_POINTER = b"\0object:"  # no value starts like this
_LONGEST_POINTER = 200
_AT_ONCE = 50  # values in one reply, since Redis and its client both keep a whole reply in memory

# These scripts delete first, because Redis then lets them write even at `maxmemory`, when moving is most needed.
_CLAIM = """
local folder = redis.call('get', KEYS[1])
if folder then return folder end
redis.call('del', KEYS[1])
redis.call('set', KEYS[1], ARGV[1])
return ARGV[1]
"""
_SWAP = """
if redis.call('get', KEYS[1]) ~= ARGV[1] then return 0 end
local left = redis.call('pttl', KEYS[1])
redis.call('del', KEYS[1])
redis.call('set', KEYS[1], ARGV[2])
if left > 0 then redis.call('pexpire', KEYS[1], left) end
return 1
"""


class Blobs:
    def __init__(self, redis: Any, objects: Objects | None) -> None:
        self._redis = redis
        self._objects = objects
        self.has_objects = objects is not None

    async def put(self, key: str, value: bytes, kept: timedelta | None, *, replace: bool = True) -> None:
        """With `kept` None, it never expires. Without `replace`, only a value whose object is missing is replaced."""
        if not replace and await self.has([key]):
            return
        stored = await self._write(key, value) if self._objects else value
        if replace or not await self._redis.set(key, stored, xx=True, keepttl=True):
            await self._redis.set(key, stored, ex=kept)

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        """None for a value whose object is missing. Its key stays, since the object may come back."""
        found = []
        for start in range(0, len(keys), _AT_ONCE):
            found += await self._redis.mget(keys[start : start + _AT_ONCE])
        return await asyncio.gather(*map(self._read, found)) if any(map(_path, found)) else found

    async def has(self, keys: Sequence[str]) -> bool:
        """Whether `get` would find them all."""
        if await self._redis.exists(*keys) < len(keys):
            return False
        if self._objects is None:
            return True
        paths = list(filter(None, map(_path, await self._redis.mget(keys))))
        if all(map(_is_whole, paths, await asyncio.gather(*map(self._objects.size, paths)))):
            return True
        await self._verified_store()
        return False

    async def drop(self, keys: Sequence[str]) -> None:
        if keys:
            await self._redis.unlink(*keys)

    async def erase_objects(self, repository: int) -> None:
        """Deletes them at once, without waiting for `GRACE`."""
        if self._objects:
            objects, folder = await self._verified_store()
            async for sizes in objects.sizes(f"{folder}/{repository}"):
                await objects.delete(list(sizes))

    async def sweep(self, grace: timedelta = GRACE) -> int:
        """Delete the objects that no key has pointed to for `grace`. Returns how many.

        The list of unused objects is in the object store, so servers on copies of one Redis share it. Each server
        removes from the list what its own keys point to, so none deletes what another still uses.
        """
        objects, folder = await self._verified_store()
        # Hashes, since there may be a million paths. A collision only keeps an unused object.
        used = {hash(path) async for path in self._paths_in_use()} | {hash(_marker(folder)), hash(_unused_list(folder))}
        unused = [path async for sizes in objects.sizes(folder) for path in sizes if hash(path) not in used]
        earlier: dict[str, int] = {}
        with suppress(ValueError):  # a damaged list only restarts the grace period
            earlier = json.loads(await objects.get(_unused_list(folder)) or b"{}")
        now = int(time.time())
        since = {path: earlier.get(path, now) for path in unused}
        await objects.put(_unused_list(folder), json.dumps(since).encode())
        overdue = [path for path, first in since.items() if now - first >= grace.total_seconds()]
        for start in range(0, len(overdue), 1000):
            await objects.delete(overdue[start : start + 1000])
        return len(overdue)

    async def count_missing(self) -> int:
        """How many of the objects that keys name are missing or cut short."""
        objects, folder = await self._verified_store()
        missing = {hash(path) async for path in self._paths_in_use()}
        async for sizes in objects.sizes(folder):
            missing.difference_update(hash(path) for path, size in sizes.items() if _is_whole(path, size))
        return len(missing)

    async def in_redis(self) -> list[str]:
        """The keys that hold their value themselves."""
        found: set[str] = set()
        async for keys in self.key_batches():
            starts = zip(keys, await self._starts(keys), strict=True)
            found.update(key for key, start in starts if start and not start.startswith(_POINTER))
        return sorted(found)

    async def move(self, key: str) -> int:
        """Move one value from Redis to an object, unless a job has changed it meanwhile. Returns the bytes moved."""
        value = await self._redis.get(key)
        if not value or value.startswith(_POINTER):
            return 0
        pointer = await self._write(key, value)
        return len(value) if await self._redis.eval(_SWAP, 1, key, value, pointer) else 0

    async def check(self) -> None:
        """Raise `Outage` unless an object can be written, read and deleted."""
        path = _path(await self._write("bw:r:0:check", b"ok"))
        objects, _ = await self._verified_store()
        await objects.get(path)
        await objects.delete([path])

    async def _verified_store(self) -> tuple[Objects, str]:
        """The object store, and this Redis's folder in it. With its own folder, it never deletes another's objects."""
        if self._objects is None:
            raise Outage(NO_URL)
        if not (folder := await self._redis.get(FOLDER_KEY)):
            fresh = uuid.uuid4().hex[:12]
            await self._objects.put(_marker(fresh), b"Benchwarden's results. Its Redis names each object here.\n")
            folder = await self._redis.eval(_CLAIM, 1, FOLDER_KEY, fresh)
            if folder.decode() != fresh:  # another job was first, and no sweep would delete this marker
                await self._objects.delete([_marker(fresh)])
        # A wrong bucket, or a disk that isn't mounted, must not look like a store whose results are gone.
        if await self._objects.get(_marker(folder.decode())) is None:
            raise Outage(
                f"The object store at BENCHWARDEN_RESULTS_URL lacks {_marker(folder.decode())}, so it isn't the one "
                "that holds the results. Correct the URL, mount the disk, or restore the store's backup."
            )
        return self._objects, folder.decode()

    async def _write(self, key: str, value: bytes) -> bytes:
        objects, folder = await self._verified_store()
        _, _, repository, kind, *_ = key.split(":")
        path = f"{folder}/{repository}/{kind}/{uuid.uuid4().hex}-{len(value)}"
        await objects.put(path, value)
        return _POINTER + path.encode()

    async def _read(self, stored: bytes | None) -> bytes | None:
        if not (path := _path(stored)):
            return stored
        value = await self._objects.get(path) if self._objects else None
        if value is not None and _is_whole(path, len(value)):
            return value
        await self._verified_store()
        log.warning("The object %s is missing or damaged", path)
        return None

    async def _paths_in_use(self) -> AsyncIterator[str]:
        async for keys in self.key_batches():
            for path in filter(None, map(_path, await self._starts(keys))):
                yield path

    async def key_batches(self) -> AsyncIterator[list[str]]:
        cursor = None
        while cursor != 0:
            cursor, keys = await self._redis.scan(cursor or 0, "bw:r:*", count=5000)
            yield [key for key in map(bytes.decode, keys) if key.split(":")[3] in KINDS]

    async def _starts(self, keys: Sequence[str]) -> list[bytes]:
        """The first bytes of each value, enough for a pointer."""
        pipeline = self._redis.pipeline(transaction=False)
        for key in keys:
            pipeline.getrange(key, 0, _LONGEST_POINTER)
        starts: list[bytes] = await pipeline.execute()
        return starts


def _marker(folder: str) -> str:
    return f"{folder}/README"


def _unused_list(folder: str) -> str:
    """The file that says since when each unused object has been unused."""
    return f"{folder}/unused.json"


def _path(stored: bytes | None) -> str:
    """Empty unless the key names an object."""
    return stored.removeprefix(_POINTER).decode() if stored and stored.startswith(_POINTER) else ""


def _is_whole(path: str, size: int | None) -> bool:
    """A power cut can shorten a file."""
    return path.endswith(f"-{size}")
