"""The object store at `BENCHWARDEN_RESULTS_URL`. This is the only module that knows obstore."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from operator import methodcaller
from typing import Any, TypeVar

from obstore.exceptions import BaseError
from obstore.store import ObjectStore, from_url

from bot.server.store.errors import Outage

T = TypeVar("T")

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
        # obstore's async calls answer from threads that Python doesn't wait for, which can abort a process as it exits.
        self._threads = ThreadPoolExecutor(AT_ONCE)

    @cached_property
    def _store(self) -> ObjectStore:
        """Opened on first use, so that a server starts and takes webhooks while the object store is down."""
        return from_url(self._url, **(_S3 if self._url.startswith("s3://") else {"mkdir": True}))

    async def put(self, path: str, value: bytes) -> None:
        await self._call(lambda store: store.put(path, value, use_multipart=False))

    async def get(self, path: str) -> bytes | None:
        return await self._unless_absent(lambda store: bytes(store.get(path).bytes()))

    async def size(self, path: str) -> int | None:
        return await self._unless_absent(lambda store: store.head(path)["size"])

    async def delete(self, paths: Sequence[str]) -> None:
        await asyncio.gather(*(self._unless_absent(methodcaller("delete", path)) for path in paths))

    async def sizes(self, folder: str) -> AsyncIterator[dict[str, int]]:
        """The size of each object in the folder, by path, a page at a time."""
        pages = await self._call(lambda store: store.list(folder, chunk_size=1000))
        while page := await self._call(lambda _: next(pages, None)):
            yield {each["path"]: each["size"] for each in page}

    async def _unless_absent(self, request: Callable[[ObjectStore], T]) -> T | None:
        def ask(store: ObjectStore) -> T | None:
            with suppress(FileNotFoundError):
                return request(store)
            return None

        return await self._call(ask)

    async def _call(self, request: Callable[[ObjectStore], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, request, self._store)
        except (BaseError, OSError) as error:
            # The rest of the message is a dump of the request.
            reason = str(error).partition("\n")[0].partition(": <")[0][:300]
            raise Outage(f"The object store at BENCHWARDEN_RESULTS_URL can't be used: {reason}") from None
