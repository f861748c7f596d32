"""The queue and the locks, on a real Redis."""

import asyncio
import signal
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

import pytest
from redis.asyncio import Redis

from bot.demo.server import eventually
from bot.server import queue as queue_module
from bot.server.queue import Job, NotQueued, open_queue
from bot.server.store import locks
from tests.chaos.fleet import RedisServer


@pytest.fixture
async def redis_server(folder):
    async with RedisServer(folder) as server:
        yield server


@pytest.fixture
async def redis(redis_server):
    async with Redis.from_url(redis_server.url) as client:
        yield client


@pytest.fixture
async def queue(redis_server):
    async with open_queue(redis_server.url) as queue:
        yield queue


@asynccontextmanager
async def working(url, *, delays=()):
    """Yields the ids of the jobs that were started. The first starts ask for another after `delays`."""
    started, delays = [], list(delays)

    async def run(body):
        started.append(Job.model_validate_json(body).id)
        return delays.pop(0) if delays else None

    async with open_queue(url) as queue:
        worker = asyncio.create_task(queue.work(run, concurrency=4, lease=2))
        try:
            yield started
        finally:
            worker.cancel()
            with suppress(asyncio.CancelledError):
                await worker


async def test_what_was_added_alone_or_in_a_burst_survives_a_killed_redis(redis_server, queue):
    ids = [f"job-{number}" for number in range(50)]
    await queue.add(Job(kind="any", id=ids[0]))
    await asyncio.gather(*(queue.add(Job(kind="any", id=each)) for each in ids[1:]))
    await redis_server.kill()
    await redis_server.start()

    async with working(redis_server.url) as started:
        await eventually(lambda: set(started) == set(ids))


async def test_a_job_is_not_added_while_one_of_its_id_is_queued(queue):
    for _ in range(2):
        await queue.add(Job(kind="any", id="same"))
    assert await queue.due() == 1


async def test_jobs_added_together_are_known_at_once_even_beside_a_burst(queue):
    jobs = [Job(kind="any") for _ in range(queue_module.PER_WRITE + 1)]
    await asyncio.gather(queue.add(Job(kind="any")), queue.add_all(jobs), queue.add(Job(kind="any")))
    assert all([await queue.has(job.id) for job in jobs])


async def test_a_job_can_ask_for_another_try(redis_server, queue):
    await queue.add(Job(kind="any", id="again"))
    async with working(redis_server.url, delays=[0.01, 0.01]) as started:
        await eventually(lambda: len(started) == 3)
    assert await queue.due() == 0


async def test_a_job_for_later_waits_even_if_it_came_in_a_burst(redis_server, queue):
    later = datetime.now(UTC) + timedelta(hours=1)
    await queue.add(Job(kind="any"), at=later)
    await asyncio.gather(queue.add(Job(kind="any"), at=later), queue.add(Job(kind="any", id="now")))
    async with working(redis_server.url) as started:
        await eventually(lambda: started)
    assert started == ["now"]
    assert await queue.due() == 0


async def test_a_caller_that_gives_up_does_not_spoil_a_shared_write(redis_server, queue):
    impatient, patient = (asyncio.create_task(queue.add(Job(kind="any", id=each))) for each in ("impatient", "patient"))
    await asyncio.sleep(0)
    impatient.cancel()
    await patient
    async with working(redis_server.url) as started:
        await eventually(lambda: "patient" in started)


async def test_adding_fails_while_redis_is_down_and_works_again_after(redis_server, queue):
    await redis_server.kill()
    with pytest.raises(NotQueued):
        await queue.add(Job(kind="any"))
    await redis_server.start()
    await queue.add(Job(kind="any"))
    assert await queue.due() == 1


async def test_adding_fails_while_redis_is_frozen(redis_server, queue, monkeypatch):
    monkeypatch.setattr(queue_module, "ENQUEUE_TIMEOUT", 0.1)
    redis_server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(NotQueued, match="does not answer in time"):
        await queue.add(Job(kind="any"))
    redis_server.process.send_signal(signal.SIGCONT)


async def test_adding_fails_for_all_of_a_shared_write_while_redis_is_full(redis, queue):
    await redis.config_set("maxmemory", 1)
    answers = await asyncio.gather(*(queue.add(Job(kind="any")) for _ in range(3)), return_exceptions=True)
    assert [type(each) for each in answers] == [NotQueued] * 3
    with pytest.raises(NotQueued, match="maxmemory"):
        await queue.add_all([Job(kind="any"), Job(kind="any")])


async def test_a_lock_keeps_others_out_for_longer_than_its_lease(redis, monkeypatch):
    monkeypatch.setattr(locks, "PATIENCE", 2.5)
    async with locks.hold(redis, "lock", 2):
        with pytest.raises(locks.Busy):
            async with locks.hold(redis, "lock", 2):
                pass
    assert not await redis.exists("lock")


async def test_a_holder_that_loses_redis_is_stopped(redis_server, redis):
    async def hold_on():
        async with locks.hold(redis, "lock", 0.5):
            await redis_server.kill()
            await asyncio.Event().wait()

    holder = asyncio.create_task(hold_on())
    await eventually(holder.done)
    assert isinstance(holder.exception(), TimeoutError)


async def test_a_holder_whose_lock_has_vanished_is_stopped_at_its_next_renewal(redis):
    async def hold_on():
        async with locks.hold(redis, "lock", 5):
            await redis.delete("lock")
            await asyncio.Event().wait()

    holder = asyncio.create_task(hold_on())
    await asyncio.wait([holder], timeout=3.9)  # the renewal is after 1 s; the lease alone would stop it after 4 s
    assert isinstance(holder.exception(), TimeoutError)
