"""What the server needs to compare two commits without asking GitHub: their names, and the config's policy."""

from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import Field

from bot.server.store.records import Batch, Record

RUNS = 1000
_KEPT = timedelta(days=30)  # the same as for results outside a watched branch


class Listing(Record):
    """The repository's tags and policy, as of its last push."""

    tags: dict[str, str] = Field(default={})  # the commit of each tag
    policy: str | None = None  # as JSON; None until the config has been read


class CommitNames:
    def __init__(self, redis: Any, prefix: str) -> None:
        self._redis = redis
        self._listing, self._runs = f"{prefix}refs", f"{prefix}ref-runs"

    async def listing(self) -> Listing:
        found = await self._redis.get(self._listing)
        return Listing.model_validate_json(found) if found else Listing()

    async def save_listing(self, listing: Listing) -> None:
        await self._redis.set(self._listing, listing.model_dump_json())

    async def add_run(self, batch: Batch) -> None:
        """For a tag, or a branch that isn't watched: this is the only way to find its results by name."""
        run = f"{batch.run:020} {batch.commit} {batch.branch}"  # the id orders runs of the same second
        pipeline = self._redis.pipeline().zadd(self._runs, {run: batch.created.timestamp()})
        await pipeline.zremrangebyrank(self._runs, 0, -RUNS - 1).expire(self._runs, _KEPT).execute()

    async def runs(self) -> list[tuple[str, str]]:
        """The branch or tag and the commit of each run, newest first."""
        found = await self._redis.zrevrangebyscore(self._runs, "+inf", (datetime.now(UTC) - _KEPT).timestamp())
        return [(name, commit) for _, commit, name in (each.decode().split(" ", 2) for each in found)]
