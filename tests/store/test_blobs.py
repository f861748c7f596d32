"""Large values in an object store, with a real Redis for their keys."""

import asyncio
from datetime import timedelta

import pytest
from redis.asyncio import Redis

from bot.store import Outage
from bot.store.blobs import Blobs
from bot.store.embedded import embedded_redis
from bot.store.objects import Objects

KEY, OTHER = "bw:r:1:samples:7", "bw:r:1:levels:7"
DAY, NO_GRACE = timedelta(days=1), timedelta(0)


@pytest.fixture
async def redis(folder):
    async with embedded_redis(folder) as url, Redis.from_url(url) as client:
        yield client


@pytest.fixture
def blobs(redis, folder):
    return Blobs(redis, Objects(f"file://{folder}/objects"))


def files(folder):
    return list((folder / "objects").glob("*/*/*/*"))


async def test_replacing_and_dropping_delete_the_object(blobs, redis, folder):
    await blobs.put(KEY, b"old" * 1000, DAY)
    await blobs.put(KEY, b"new" * 1000, DAY)
    await blobs.put(KEY, b"ignored", DAY, replace=False)
    assert await blobs.get([KEY, OTHER]) == [b"new" * 1000, None]
    assert (len(files(folder)), await redis.strlen(KEY) < 100) == (1, True)
    await blobs.drop([KEY, OTHER])
    assert (files(folder), await blobs.get([KEY])) == ([], [None])


async def test_a_sweep_deletes_only_old_objects_that_no_key_names(blobs, redis, folder):
    await blobs.put(KEY, b"kept", DAY)
    await blobs.put(OTHER, b"expired, or written just before a crash", DAY)
    await redis.delete(OTHER)
    assert await blobs.sweep() == 0
    assert await blobs.sweep(NO_GRACE) == 1
    assert [path.read_bytes() for path in files(folder)] == [b"kept"]


async def test_first_writes_at_the_same_time_leave_one_folder(blobs, folder):
    await asyncio.gather(*(blobs.put(f"{KEY}{number}", b"kept", DAY) for number in range(10)))
    assert (len(files(folder)), len(list(folder.glob("objects/*/README")))) == (10, 1)


async def test_an_empty_redis_sweeps_nobody_elses_objects(blobs, redis, folder):
    await blobs.put(KEY, b"kept", DAY)
    await redis.flushall()
    assert (await blobs.sweep(NO_GRACE), len(files(folder))) == (0, 1)


async def test_the_wrong_store_or_none_is_an_outage_and_loses_nothing(blobs, redis, folder):
    await blobs.put(KEY, b"kept", DAY)
    for objects in None, Objects(f"file://{folder}/not-mounted"):
        with pytest.raises(Outage, match="BENCHWARDEN_RESULTS_URL"):
            await Blobs(redis, objects).get([KEY])
    with pytest.raises(Outage):
        await Blobs(redis, objects).put(OTHER, b"stray", DAY)
    assert await blobs.get([KEY, OTHER]) == [b"kept", None]


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"ke")])
async def test_a_lost_object_loses_its_key_so_that_it_can_be_stored_again(blobs, folder, damage):
    await blobs.put(KEY, b"kept", DAY)
    damage(*files(folder))
    assert await blobs.get([KEY]) == [None]
    await blobs.put(KEY, b"again", DAY, replace=False)
    assert await blobs.get([KEY]) == [b"again"]


async def test_a_reader_never_misses_a_value_that_is_being_replaced(blobs):
    await blobs.put(KEY, b"first", DAY)
    writes = asyncio.gather(*(blobs.put(KEY, b"%d" % number, DAY) for number in range(30)))
    while not writes.done():
        assert await blobs.get([KEY]) != [None]
    await writes


async def test_moving_keeps_each_value_and_its_expiry_even_when_redis_is_full(blobs, redis, folder):
    await Blobs(redis, None).put(KEY, b"expires", DAY)
    await redis.set(OTHER, b"lasts")
    await redis.set("bw:r:1:review:pull/2", b"a small record")
    await redis.config_set("maxmemory", 1)
    assert [await blobs.move(key) for key in await blobs.in_redis()] == [5, 7]
    assert (await blobs.in_redis(), await blobs.move(KEY), len(files(folder))) == ([], 0, 2)
    assert await blobs.get([KEY, OTHER]) == [b"expires", b"lasts"]
    assert (await redis.ttl(KEY), await redis.ttl(OTHER)) == (pytest.approx(86400, abs=600), -1)
