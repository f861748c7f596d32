"""The real server, while its storage is moved, away or full."""

import shutil

import pytest
from redis.asyncio import Redis

from bot.demo.server import Server, eventually
from bot.server.store import Store
from tests.s3 import S3Server
from tests.story import Story, benchwarden, check


@pytest.mark.slow
async def test_results_move_to_a_folder_whose_absence_is_waited_out(own_github, folder):
    story, objects = Story(own_github, Server(own_github, folder)), folder / "objects"
    async with story.server:
        await story.history(3, parse=100)
    story.server.environment["BENCHWARDEN_RESULTS_URL"] = objects.as_uri()
    story.server.environment["BENCHWARDEN_ATTEMPTS"] = "1"
    async with story.server as server:
        async with story.redis() as redis:
            large = len(await Store(redis).blobs.in_redis())
        assert large >= 6  # the samples and levels of each run
        assert (await benchwarden(server, "move-results"))[1].startswith(f"Moved {large} values")
        assert len(list(objects.glob(f"*/{story.repo.id}/*/*"))) == large

        shutil.move(objects, folder / "unmounted")
        pull = await story.pull(parse=300)
        await eventually(lambda: "mount the disk" in server.log.read_text())
        assert not pull.checks
        shutil.move(folder / "unmounted", objects)
        await eventually(lambda: pull.checks)
        assert check(pull).conclusion == "failure"
    del server.environment["BENCHWARDEN_RESULTS_URL"]
    status, _, errors = await benchwarden(server, "jobs", "list")
    assert (status, "Set BENCHWARDEN_RESULTS_URL" in errors) == (2, True)


@pytest.mark.tools
async def test_results_live_in_s3_and_its_outage_is_waited_out(own_github, folder):
    async with S3Server(folder) as s3, Server(own_github, folder, BENCHWARDEN_ATTEMPTS="1", **s3.variables) as server:
        story = Story(own_github, server)
        await story.history(2, parse=100)
        await s3.kill()
        pull = await story.pull(parse=300)
        await eventually(lambda: "object store" in server.log.read_text())
        assert not pull.checks
        await s3.start()
        await eventually(lambda: pull.checks)
        assert check(pull).conclusion == "failure"
        assert "It works, and holds all results." in (await benchwarden(server, "doctor"))[1]
    assert s3.variables["AWS_SECRET_ACCESS_KEY"] not in server.log.read_text()


@pytest.mark.slow
async def test_a_full_redis_is_named_and_can_still_be_read(own_github, folder):
    async with Server(own_github, folder) as server:
        story = Story(own_github, server)
        await story.land(parse=100)
        async with Redis(unix_socket_path=f"{folder}/data/redis/socket") as redis:
            await redis.config_set("maxmemory", 1)
            status, text = await server.get("/readyz")
            assert (status, "`maxmemory`" in text) == (503, True)
            assert (await own_github.announce(story.run(parse=100))).status == 503
            assert "`maxmemory`" in server.log.read_text()
            status, table, _ = await benchwarden(server, "export", story.repo.full_name)
            assert (status, table.count("parse")) == (0, 20)
            await redis.config_set("maxmemory", 0)
        assert (await server.get("/readyz"))[0] == 200
