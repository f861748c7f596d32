"""The data that all repositories share: the list of them, failed jobs and secret links."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from redis.asyncio import Redis

from bot.model import InputError
from bot.server.store import secret_links
from bot.server.store.blobs import FOLDER_KEY, NO_URL, Blobs
from bot.server.store.objects import Objects
from bot.server.store.records import FailedJob, StoredRepo
from bot.server.store.repository import RepositoryStore
from bot.server.store.sessions import Sessions
from bot.server.store.summary import BranchSummary, summaries_of

FORMAT = 3  # a server refuses to start on data in a newer format
_DELIVERIES_KEPT = timedelta(hours=1)  # counted back from the last catch-up; more than `redelivery.OVERLAP`

_REPLACE_REPO = """
local stored = redis.call('hget', KEYS[1], ARGV[1])
if not stored or (cjson.decode(stored).look or 0) > tonumber(ARGV[2]) then return 0 end
redis.call('hset', KEYS[1], ARGV[1], ARGV[3])
return 1
"""


@lru_cache(maxsize=10_000)  # every page view parses every repository
def _parsed(stored: bytes) -> StoredRepo:
    return StoredRepo.model_validate_json(stored)


class Store:
    def __init__(self, redis: Redis, objects: Objects | None = None, *, lease: float = 30) -> None:
        self.blobs = Blobs(redis, objects)
        self.sessions = Sessions(redis)
        self._redis: Any = redis  # redis-py types each reply as either a value or an awaitable
        self._lease = lease

    async def check_format(self) -> None:
        """Writes nothing, so that a full Redis can still be read."""
        found, folder = await self._redis.mget("bw:format", FOLDER_KEY)
        if int(found or 0) > FORMAT:
            raise InputError(f"Redis holds data in format {int(found)}, from a newer Benchwarden. Upgrade this one.")
        if folder and not self.blobs.has_objects:
            raise InputError(NO_URL)

    async def needs_upgrade(self) -> bool:
        return int(await self._redis.get("bw:format") or 0) < FORMAT

    async def mark_upgraded(self) -> None:
        await self._redis.set("bw:format", FORMAT)

    async def check_writes(self) -> None:
        """Raises if Redis refuses writes. It changes no stored value."""
        await self._redis.set("bw:format", FORMAT, nx=True)

    async def link(self, token: str) -> secret_links.SecretLink | None:
        return await secret_links.find(self._redis, token)

    # Repositories

    def repository(self, repository: int) -> RepositoryStore:
        return RepositoryStore(self._redis, self.blobs, f"bw:r:{repository}:", self._lease)

    async def remember(self, repo: StoredRepo) -> None:
        """Does nothing if the repository is known."""
        await self._redis.hsetnx("bw:repositories", repo.id, repo.model_dump_json())

    async def next_version(self) -> int:
        """Take this number before asking GitHub, so that a slow answer can't replace a newer one."""
        return int(await self._redis.incr("bw:looks"))

    async def replace_repo(self, repo: StoredRepo, version: int) -> bool:
        """False if a newer version is stored, or the repository was erased."""
        text = repo.model_copy(update={"version": version}).model_dump_json()
        return bool(await self._redis.eval(_REPLACE_REPO, 1, "bw:repositories", repo.id, version, text))

    async def amend_repo(self, repository: int, **fields: object) -> None:
        """Change these fields. This takes a new version, so an answer that GitHub gave earlier can't undo it."""

        async def amend(pipeline: Any) -> None:
            if found := await pipeline.hget("bw:repositories", repository):
                amended = _parsed(found).model_copy(update=fields | {"version": await self.next_version()})
                pipeline.multi()
                pipeline.hset("bw:repositories", repository, amended.model_dump_json())

        await self._redis.transaction(amend, "bw:repositories")

    async def find_repo(self, repository: int) -> StoredRepo | None:
        found = await self._redis.hget("bw:repositories", repository)
        return _parsed(found) if found else None

    async def repos(self) -> list[StoredRepo]:
        return [_parsed(each) for each in await self._redis.hvals("bw:repositories")]

    async def summaries(self, repos: Sequence[StoredRepo]) -> list[list[BranchSummary]]:
        """The summaries of each repository's watched branches, in one round trip."""
        pipeline = self._redis.pipeline(transaction=False)
        for repo in repos:
            pipeline.hgetall(f"bw:r:{repo.id}:summaries")
        return list(map(summaries_of, await pipeline.execute()))

    async def forget(self, repository: int) -> None:
        """Erase its keys. The sweep deletes its objects later."""
        await self.repository(repository).erase()
        await self._redis.hdel("bw:repositories", repository)

    # Jobs

    async def count_start(self, job: str, step: int = 1) -> int:
        key = f"bw:starts:{job}"
        starts, _ = await self._redis.pipeline().incrby(key, step).expire(key, timedelta(days=2)).execute()
        return int(starts)

    async def clear_starts(self, job: str) -> None:
        await self._redis.delete(f"bw:starts:{job}")

    async def set_aside(self, failed: FailedJob) -> None:
        await self._redis.hset("bw:failed", failed.id, failed.model_dump_json())

    async def failed_jobs(self) -> list[FailedJob]:
        jobs = [FailedJob.model_validate_json(each) for each in await self._redis.hvals("bw:failed")]
        return sorted(jobs, key=lambda job: job.time)

    async def count_failed(self) -> int:
        return int(await self._redis.hlen("bw:failed"))

    async def drop_failed(self, job: str) -> None:
        await self._redis.hdel("bw:failed", job)

    async def claim_announcement(self, announcement: str) -> bool:
        """True only for the first caller. The claim is kept for longer than any retry or redelivery can take."""
        return bool(await self._redis.set(f"bw:announced:{announcement}", 1, ex=timedelta(days=90), nx=True))

    # Webhook deliveries

    async def caught_up(self) -> datetime | None:
        found = await self._redis.get("bw:caught-up")
        return datetime.fromisoformat(found.decode()) if found else None

    async def set_caught_up(self, time: datetime) -> None:
        pipeline = self._redis.pipeline().set("bw:caught-up", time.isoformat())
        await pipeline.zremrangebyscore("bw:deliveries", 0, (time - _DELIVERIES_KEPT).timestamp()).execute()

    async def note_delivery(self, delivery: str) -> None:
        pipeline = self._redis.pipeline().zadd("bw:deliveries", {delivery: datetime.now(UTC).timestamp()})
        await pipeline.expire("bw:deliveries", timedelta(days=3)).execute()  # GitHub resends none after that

    async def noted_deliveries(self) -> set[str]:
        return {each.decode() for each in await self._redis.zrange("bw:deliveries", 0, -1)}
