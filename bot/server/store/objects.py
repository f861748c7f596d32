"""The object store at `BENCHWARDEN_RESULTS_URL`. This is the only module that knows obstore."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import ObjectStore, from_url

from bot.server.store.errors import Outage

AT_ONCE = 16  # requests
# Few and short tries: after an outage the job goes back to the queue, and waits there without a worker.
_S3: dict[str, Any] = {
    "client_options": {"timeout": timedelta(seconds=60), "allow_http": True},
    "config": {"disable_bulk_delete": True},  # not every store has it, and obstore would use it even for one object
    "retry_config": {"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
}


class Objects:
    def __init__(self, url: str) -> None:
        self._url = url
        self._slots = asyncio.Semaphore(AT_ONCE)

    @cached_property
    def _store(self) -> ObjectStore:
        """Opened on first use, so that a server starts and takes webhooks while the object store is down."""
        return from_url(self._url, **(_S3 if self._url.startswith("s3://") else {"mkdir": True}))

    async def put(self, path: str, value: bytes) -> None:
        async with self._slots:
            with _as_outage():
                await self._store.put_async(path, value, use_multipart=False)

    async def get(self, path: str) -> bytes | None:
        async with self._slots:
            with _as_outage(), suppress(FileNotFoundError):
                return bytes(await (await self._store.get_async(path)).bytes_async())
        return None

    async def size(self, path: str) -> int | None:
        async with self._slots:
            with _as_outage(), suppress(FileNotFoundError):
                return (await self._store.head_async(path))["size"]
        return None

    async def delete(self, paths: Sequence[str]) -> None:
        async def delete(path: str) -> None:
            async with self._slots:
                with _as_outage(), suppress(FileNotFoundError):
                    await self._store.delete_async(path)

        await asyncio.gather(*map(delete, paths))

    async def sizes(self, folder: str) -> AsyncIterator[dict[str, int]]:
        """The size of each object in the folder, by path, a page at a time."""
        with _as_outage():
            async for chunk in self._store.list(folder, chunk_size=1000):
                yield {each["path"]: each["size"] for each in chunk}


@contextmanager
def _as_outage() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        # The rest of the message is a dump of the request.
        reason = str(error).partition("\n")[0].partition(": <")[0][:300]
        raise Outage(f"The object store at BENCHWARDEN_RESULTS_URL can't be used: {reason}") from None
