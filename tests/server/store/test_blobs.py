"""Large values in an object store, with a real Redis for their keys."""

import asyncio
import json
import os
import subprocess
import sys
from datetime import timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from redis.asyncio import Redis

from bot.server.store import Outage
from bot.server.store.blobs import Blobs
from bot.server.store.embedded import embedded_redis
from bot.server.store.objects import Objects
from tests.released import redis_dump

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


def age_unused_objects(folder, days):
    (path,) = folder.glob("objects/*/unused.json")
    path.write_text(json.dumps({each: since - days * 86400 for each, since in json.loads(path.read_text()).items()}))


async def test_an_object_outlives_its_key_by_a_week(blobs, redis, folder):
    await blobs.put(KEY, b"old" * 1000, DAY)
    await blobs.put(KEY, b"new" * 1000, DAY)
    await blobs.put(KEY, b"ignored", DAY, replace=False)
    await blobs.put(OTHER, b"dropped", DAY)
    await blobs.drop([OTHER])
    assert await blobs.get([KEY, OTHER]) == [b"new" * 1000, None]
    assert await redis.strlen(KEY) < 100
    for path in files(folder):
        os.utime(path, (0, 0))  # an object's own age doesn't count
    assert await blobs.sweep() == 0
    age_unused_objects(folder, 6)
    assert await blobs.sweep() == 0
    age_unused_objects(folder, 1)
    assert await blobs.sweep() == 2
    assert [path.read_bytes() for path in files(folder)] == [b"new" * 1000]


async def test_servers_on_copies_of_one_redis_keep_each_others_objects(blobs, redis, folder):
    await blobs.put(KEY, b"in the backup", DAY)
    async with embedded_redis(folder / "copy") as url, Redis.from_url(url) as second:
        await redis_dump.load(second, await redis_dump.dump(redis))
        copy = Blobs(second, Objects(f"file://{folder}/objects"))
        await blobs.put(OTHER, b"after the backup", DAY)
        await copy.put(KEY, b"replaced in the copy", DAY)
        for _ in range(20):
            assert (await copy.sweep(), await blobs.sweep()) == (0, 0)
            age_unused_objects(folder, 1)
        assert await blobs.get([KEY, OTHER]) == [b"in the backup", b"after the backup"]
        assert await copy.get([KEY]) == [b"replaced in the copy"]


async def test_a_list_of_unused_objects_that_is_cut_short_deletes_nothing(blobs, folder):
    await blobs.put(KEY, b"dropped", DAY)
    await blobs.drop([KEY])
    await blobs.sweep()
    age_unused_objects(folder, 8)
    (path,) = folder.glob("objects/*/unused.json")
    path.write_bytes(path.read_bytes()[:-3])
    assert await blobs.sweep() == 0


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


async def test_an_object_that_is_away_for_a_while_keeps_its_key(blobs, folder):
    await blobs.put(KEY, b"kept", DAY)
    (path,) = files(folder)
    path.rename(folder / "away")
    assert (await blobs.get([KEY]), await blobs.has([KEY]), await blobs.count_missing()) == ([None], False, 1)
    await blobs.sweep(NO_GRACE)
    (folder / "away").rename(path)
    await blobs.sweep(NO_GRACE)
    assert (await blobs.get([KEY]), await blobs.has([KEY]), await blobs.count_missing()) == ([b"kept"], True, 0)


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"ke")])
async def test_a_lost_object_can_be_stored_again_and_lasts_as_long(blobs, redis, folder, damage):
    await blobs.put(KEY, b"kept", None)
    damage(*files(folder))
    assert (await blobs.get([KEY]), await blobs.count_missing()) == ([None], 1)
    await blobs.put(KEY, b"again", DAY, replace=False)
    assert (await blobs.get([KEY]), await redis.ttl(KEY)) == ([b"again"], -1)


async def test_a_store_without_bulk_delete_works(monkeypatch):
    asked = []

    async def answer(request):
        asked.append((request.method, request.path))
        return web.Response(status=204 if request.method == "DELETE" else 501)

    async with RawTestServer(answer, host="127.0.0.1") as s3:
        variables = {"ENDPOINT_URL": f"http://127.0.0.1:{s3.port}", "ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b"}
        for name, value in variables.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        await Objects("s3://bucket/results").delete(["one"])
    assert asked == [("DELETE", "/bucket/results/one")]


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


LATE_THREAD = """
import asyncio, sys, time
from bot.server.store.objects import Objects

class Loop(asyncio.SelectorEventLoop):
    def call_soon_threadsafe(self, *arguments, **options):
        super().call_soon_threadsafe(*arguments, **options)
        time.sleep(0.1)  # as on a busy machine, the thread that answered gets its next turn late

class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

sys.last_to_go = SlowExit()
with asyncio.Runner(loop_factory=Loop) as runner:
    runner.run(Objects(sys.argv[1]).get("absent"))
"""


def test_a_command_that_ends_right_after_a_request_is_not_aborted(folder):
    assert subprocess.run([sys.executable, "-c", LATE_THREAD, f"file://{folder}"], check=False).returncode == 0
