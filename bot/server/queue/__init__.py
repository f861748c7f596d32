"""The durable queue. This is the only module that knows pydocket."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any, TypeAlias, cast

from docket import ConcurrencyLimit, CurrentDocket, Docket, Retry, Worker
from pydantic import BaseModel, Field
from redis.asyncio import Redis
from redis.exceptions import RedisError

from bot.github import Repository
from bot.server.queue.slots import Slots
from bot.server.store.errors import redis_trouble

PER_LANE = 4  # jobs at once, across all workers
ENQUEUE_TIMEOUT = 5  # GitHub waits ten seconds for our answer
BUNDLE_WAIT = 0.003  # seconds that a write waits for more jobs, if another is under way
PER_WRITE = 100  # jobs, so that an installation of any size stays within the timeout
POLL = timedelta(milliseconds=100)
RETRY = Retry.forever(delay=timedelta(seconds=5))


class Job(BaseModel):
    """Holds ids and public text, never a secret."""

    kind: str
    repository: Repository | None = None
    arguments: dict[str, Any] = {}
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)  # a job is not added while one of this id is queued
    delivery: str = ""

    @property
    def lane(self) -> str:
        """Each lane gets only a few of the workers' slots, so that none can hold up the others."""
        if not self.repository or self.kind == "backfill":
            return self.kind
        # Jobs that decide who may see a repository have a lane of their own, so they don't wait for its reports.
        return f"{self.repository.id}{'-home' if self.kind in ('pushed', 'repository_changed') else ''}"


def repository_changed(seen: Repository, delivery: str, version: int = 0) -> Job:
    """One job for each change and `StoredRepo.version`, since a running job may miss a later change."""
    change = repr((seen.full_name, seen.installation, seen.private, seen.default_branch, version))
    name = f"changed-{seen.id}-{sha256(change.encode()).hexdigest()[:12]}"
    return Job(kind="repository_changed", repository=seen, id=name, delivery=delivery)


class NotQueued(Exception):
    """Redis is down, frozen or full."""


# Id, time, lane and body. It is pickled, so it holds only built-in types, which survive a move of our modules.
Entry: TypeAlias = tuple[str, datetime | None, str, str]


async def _placeholder(lane: str, body: str) -> None:
    """pydocket adds a task only if it knows its name. A worker puts the real one in its place."""


async def _unbundle(entries: list[Entry], docket: Docket = CurrentDocket(), retry: Retry = RETRY) -> None:  # noqa: B008
    await _add_each(docket, entries)


async def _add_each(docket: Docket, entries: list[Entry]) -> None:
    calls = [docket.call("job", when=at, key=key)(lane, body) for key, at, lane, body in entries]
    for execution in await docket.add_many(calls):
        if execution.schedule_exception:
            raise execution.schedule_exception


def _entry(job: Job, at: datetime | None = None) -> Entry:
    return job.id, at, job.lane, job.model_dump_json()


@asynccontextmanager
async def _in_time() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(ENQUEUE_TIMEOUT):
            yield
    except (RedisError, OSError) as error:
        raise NotQueued(redis_trouble(error)) from error


class Queue:
    def __init__(self, docket: Docket) -> None:
        self._docket = docket
        self._entries: list[Entry] = []
        self._writing: asyncio.Task[None] | None = None  # the write that will take `_entries`
        self._under_way = 0  # writes that Redis has not yet answered
        docket.register(_placeholder, names=["job"])
        docket.register(_unbundle, names=["bundle"])

    async def add(self, job: Job, *, at: datetime | None = None) -> None:
        """Returns once Redis has the job. Those added at about the same time share a write."""
        self._entries.append(_entry(job, at))
        self._writing = self._writing or asyncio.create_task(self._write())
        await asyncio.shield(self._writing)

    async def add_all(self, jobs: Sequence[Job]) -> None:
        """In order, and never as a bundle, so that `has` knows each of them once this returns."""
        for start in range(0, len(jobs), PER_WRITE):
            async with _in_time():
                await _add_each(self._docket, [*map(_entry, jobs[start : start + PER_WRITE])])

    async def _write(self) -> None:
        if self._under_way:
            await asyncio.sleep(BUNDLE_WAIT)
        entries, self._entries, self._writing = self._entries, [], None
        self._under_way += 1
        try:
            async with _in_time():
                match entries:
                    case [(key, at, lane, body)]:
                        await self._docket.add("job", when=at, key=key)(lane, body)
                    case _:
                        # Adding a task is the slowest part of answering a webhook, so a burst is queued as one task.
                        await self._docket.add("bundle")(entries)
        finally:
            self._under_way -= 1

    async def has(self, job: str) -> bool:
        """Whether the job of this id is running or has yet to run. One in an unopened bundle is not found."""
        return await self._docket.get_execution(job) is not None

    async def due(self) -> int:
        """How many jobs are running or waiting for a worker. A bundle counts as one until a worker has opened it."""
        async with self._docket.redis() as client:
            counts = cast(Redis, client).pipeline()
            counts.xlen(self._docket.stream_key)
            counts.zcount(self._docket.queue_key, 0, time.time())
            counts.get(self._docket.parked_total_key)  # those whose lane is full
            return sum(int(each or 0) for each in await counts.execute())

    async def work(self, run: Callable[[str], Awaitable[float | None]], *, concurrency: int, lease: float) -> None:
        """Run jobs until cancelled, then finish those under way. `run` returns seconds until another try, or None."""
        few_at_once = ConcurrencyLimit("lane", max_concurrent=PER_LANE)

        def allow(jobs: int) -> None:
            worker.concurrency = jobs  # the worker reads this before each poll

        slots = Slots(concurrency, allow)

        async def job(lane: str, body: str, retry: Retry = RETRY, _: ConcurrencyLimit = few_at_once) -> None:
            if (delay := slots.pause_for(lane)) is None:
                with slots.hold(lane):
                    delay = await run(body)
            if delay is not None:
                retry.after(timedelta(seconds=delay))

        self._docket.register(job)
        async with Worker(
            self._docket,
            name=uuid.uuid4().hex,  # the default repeats from one container to the next
            concurrency=concurrency,
            redelivery_timeout=timedelta(seconds=lease),
            reconnection_delay=timedelta(seconds=1),
            minimum_check_interval=POLL,
            scheduling_resolution=POLL,
        ) as worker:
            await worker.run_forever()


@asynccontextmanager
async def open_queue(redis_url: str) -> AsyncIterator[Queue]:
    url = f"{redis_url}{'&' if '?' in redis_url else '?'}max_connections=5000"  # a burst needs one for each webhook
    async with Docket("bw:queue", url, execution_ttl=timedelta(0)) as docket:
        yield Queue(docket)
