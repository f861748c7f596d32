"""The latest report of each review: a small record for lists, and the comparison that its page is drawn from."""

from datetime import UTC, datetime, timedelta
from typing import Any

from bot.server.store.blobs import Blobs
from bot.server.store.records import Record

KEPT = timedelta(days=90)


class StoredReport(Record):
    key: str  # its review's
    number: int | None = None  # of the pull request; None in a merge queue
    title: str = ""
    author: str | None = None
    head: str
    state: str
    headline: str
    time: datetime
    digest: str  # of its comparison
    newer: str | None = None  # a later head, which has no report yet

    @property
    def version(self) -> tuple[object, ...]:
        """Changes with anything that its page shows."""
        return self.digest, self.time, self.newer


class Reports:
    def __init__(self, redis: Any, blobs: Blobs, prefix: str) -> None:
        self._redis = redis
        self._blobs = blobs
        self._prefix = prefix

    async def save(self, report: StoredReport, comparison: bytes) -> None:
        await self._blobs.put(self._blob_key(report.key), comparison, KEPT)
        pipeline = self._redis.pipeline().set(self._key(report.key), report.model_dump_json(), ex=KEPT)
        if report.number:
            index, expired = f"{self._prefix}reports", (datetime.now(UTC) - KEPT).timestamp()
            pipeline.zadd(index, {report.key: report.time.timestamp()}).zremrangebyscore(index, 0, expired)
            pipeline.expire(index, KEPT)
        await pipeline.execute()

    async def note_head(self, key: str, head: str) -> None:
        """The review's head is now this one, whether or not it will get a report."""
        report = await self.get(key)
        if report and head != (report.newer or report.head):
            report.newer = None if head == report.head else head
            await self._redis.set(self._key(key), report.model_dump_json(), keepttl=True, xx=True)

    async def get(self, key: str) -> StoredReport | None:
        found = await self._redis.get(self._key(key))
        return StoredReport.model_validate_json(found) if found else None

    async def comparison(self, key: str) -> bytes | None:
        return (await self._blobs.get([self._blob_key(key)]))[0]

    async def recent(self, count: int, skip: int = 0) -> list[StoredReport]:
        """The reports of pull requests, the latest first."""
        keys = await self._redis.zrevrange(f"{self._prefix}reports", skip, skip + count - 1)
        found = await self._redis.mget([self._key(key.decode()) for key in keys]) if keys else []
        return [StoredReport.model_validate_json(each) for each in found if each]

    def _blob_key(self, review: str) -> str:
        return f"{self._prefix}comparison:{review}"

    async def count(self) -> int:
        """How many pull requests have a report."""
        expired = (datetime.now(UTC) - KEPT).timestamp()
        return int(await self._redis.zcount(f"{self._prefix}reports", expired, "+inf"))

    def _key(self, review: str) -> str:
        return f"{self._prefix}report:{review}"
