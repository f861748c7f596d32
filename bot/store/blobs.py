"""Large values, such as samples. Each has a Redis key, which holds either the value or the path of its object.

So the key alone decides what exists and for how long. An object is written before its key and deleted after it, and
never changes. A crash in between leaves only an object that no key names, which `sweep` deletes.
"""

import asyncio
import logging
import uuid
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from bot.store.errors import Outage
from bot.store.objects import Objects

log = logging.getLogger(__name__)

# Of each key bw:r:REPOSITORY:KIND:NAME that holds a blob
KINDS = ("samples", "levels", "verdicts", "paired", "comparison", "timeline")
GRACE = timedelta(hours=1)  # a younger object may be about to get its key
FOLDER_KEY = "bw:objects"
NO_URL = "Results are kept in an object store. Set BENCHWARDEN_RESULTS_URL as for the server that put them there."
_POINTER = b"\0object:"  # no value starts like this
_LONGEST_POINTER = 200
_AT_ONCE = 50  # values in one reply, which Redis and its client both hold whole

# A script that has begun with a deletion may write although Redis is at `maxmemory`, when moving is most needed.
_CLAIM = """
local folder = redis.call('get', KEYS[1])
if folder then return folder end
redis.call('del', KEYS[1])
redis.call('mset', KEYS[1], ARGV[1], 'bw:format', 2)
return ARGV[1]
"""
_SWAP = """
if redis.call('get', KEYS[1]) ~= ARGV[1] then return 0 end
local left = redis.call('pttl', KEYS[1])
redis.call('del', KEYS[1])
if ARGV[2] ~= '' then redis.call('set', KEYS[1], ARGV[2]) end
if left > 0 then redis.call('pexpire', KEYS[1], left) end
return 1
"""


class Blobs:
    def __init__(self, redis: Any, objects: Objects | None) -> None:
        self._redis = redis
        self._objects = objects
        self.has_objects = objects is not None

    async def put(self, key: str, value: bytes, kept: timedelta | None, *, replace: bool = True) -> None:
        """With `kept` None, it never expires."""
        if not replace and await self._redis.exists(key):
            return
        stored = await self._write(key, value) if self._objects else value
        if replace and not self._objects:  # the old value names no object, and may be megabytes long
            await self._redis.set(key, stored, ex=kept)
        elif replace:
            await self._delete(_paths([await self._redis.set(key, stored, ex=kept, get=True)]))
        elif not await self._redis.set(key, stored, ex=kept, nx=True):
            await self._delete(_paths([stored]))

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        found = []
        for start in range(0, len(keys), _AT_ONCE):
            found += await self._redis.mget(keys[start : start + _AT_ONCE])
        return await asyncio.gather(*map(self._read, keys, found)) if _paths(found) else found

    async def drop(self, keys: Sequence[str]) -> None:
        if keys:
            starts = await self._starts(keys)
            await self._redis.unlink(*keys)
            await self._delete(_paths(starts))

    async def sweep(self, grace: timedelta = GRACE) -> int:
        """Delete the objects whose keys have expired or never came to be. Returns how many."""
        objects, folder = await self._checked()
        cutoff, deleted = datetime.now(UTC) - grace, 0
        named = {hash(_marker(folder))}  # hashes, since there may be a million; a clash only spares an orphan
        async for keys in self.key_batches():
            named.update(map(hash, _paths(await self._starts(keys))))
        async for paths in objects.older_than(folder, cutoff):
            orphans = [path for path in paths if hash(path) not in named]
            await objects.delete(orphans)
            deleted += len(orphans)
        return deleted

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
        if await self._redis.eval(_SWAP, 1, key, value, pointer):
            return len(value)
        await self._delete(_paths([pointer]))
        return 0

    async def check(self) -> None:
        """Raise `Outage` unless an object can be written, read and deleted."""
        (path,) = _paths([await self._write("bw:r:0:check", b"ok")])
        objects, _ = await self._checked()
        await objects.get(path)
        await objects.delete([path])

    async def _checked(self) -> tuple[Objects, str]:
        """The store, and this Redis's folder in it. A folder of its own keeps it from sweeping another's objects."""
        if self._objects is None:
            raise Outage(NO_URL)
        if not (folder := await self._redis.get(FOLDER_KEY)):
            fresh = uuid.uuid4().hex[:12]
            await self._objects.put(_marker(fresh), b"Benchwarden's results. Its Redis names each object here.\n")
            folder = await self._redis.eval(_CLAIM, 1, FOLDER_KEY, fresh)
            if folder.decode() != fresh:  # another job was first, and no sweep looks outside its folder
                await self._delete([_marker(fresh)])
        # A wrong bucket, or a disk that isn't mounted, must not look like a store whose results are gone.
        if await self._objects.get(_marker(folder.decode())) is None:
            raise Outage(
                f"The object store at BENCHWARDEN_RESULTS_URL lacks {_marker(folder.decode())}, so it isn't the one "
                "that holds the results. Correct the URL, mount the disk, or restore the store's backup."
            )
        return self._objects, folder.decode()

    async def _write(self, key: str, value: bytes) -> bytes:
        objects, folder = await self._checked()
        _, _, repository, kind, *_ = key.split(":")
        path = f"{folder}/{repository}/{kind}/{uuid.uuid4().hex}-{len(value)}"
        await objects.put(path, value)
        return _POINTER + path.encode()

    async def _read(self, key: str, stored: bytes | None) -> bytes | None:
        while stored and (paths := _paths([stored])):
            value = await self._objects.get(paths[0]) if self._objects else None
            if value is not None and paths[0].endswith(f"-{len(value)}"):  # a power cut can shorten a file
                return value
            await self._checked()
            stored = await self._forget(key, stored)
        return stored

    async def _forget(self, key: str, pointer: bytes) -> bytes | None:
        """Drop a key whose object is lost, so that it can be stored again. If a job has replaced it, its new value."""
        if await self._redis.eval(_SWAP, 1, key, pointer, ""):
            log.warning("The object %s is missing or damaged", *_paths([pointer]))
        found: bytes | None = await self._redis.get(key)
        return found

    async def _delete(self, paths: Sequence[str]) -> None:
        if self._objects:
            with suppress(Outage):  # left to `sweep`
                await self._objects.delete(paths)

    async def key_batches(self) -> AsyncIterator[list[str]]:
        cursor = None
        while cursor != 0:
            cursor, keys = await self._redis.scan(cursor or 0, "bw:r:*", count=5000)
            yield [key for key in map(bytes.decode, keys) if is_blob(key)]

    async def _starts(self, keys: Sequence[str]) -> list[bytes]:
        """Enough of each value to hold a pointer."""
        pipeline = self._redis.pipeline(transaction=False)
        for key in keys:
            pipeline.getrange(key, 0, _LONGEST_POINTER)
        starts: list[bytes] = await pipeline.execute()
        return starts


def is_blob(key: str) -> bool:
    return key.split(":")[3] in KINDS


def _marker(folder: str) -> str:
    return f"{folder}/README"


def _paths(stored: Iterable[bytes | None]) -> list[str]:
    return [each.removeprefix(_POINTER).decode() for each in stored if each and each.startswith(_POINTER)]
