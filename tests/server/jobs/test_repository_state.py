"""What the server knows of each repository stays true to GitHub, in whatever order webhooks come, or if none does."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from bot.demo.server import eventually
from bot.server.queue import Job, open_queue
from bot.server.store import Store
from tests.story import check, report


async def is_open(story):
    return (await story.server.get(f"/api/v1/repos/{story.repo.full_name}/incidents"))[0] == 200


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
async def test_a_transferred_repository_keeps_its_history_and_acceptances(story, order):
    story.run(parse=100)
    pull = await story.pull(parse=400)
    await story.say(pull, "/bench accept it is worth it")
    webhooks = story.github.transfer(story.repo, "new-owner")
    for each in order:
        await story.github.deliver(*webhooks[each])
        await story.server.settled()
        assert await is_open(story)
    pull.push()
    await story.measure(pull, parse=400)
    assert check(pull).conclusion == "success"
    assert "it is worth it" in report(pull)


async def test_a_removal_hides_at_once_though_github_is_away(story):
    await story.measure(parse=100)
    assert await is_open(story)
    cue = story.github.fail("GET", "/installation$", repo=story.repo, times=1000, status=502)
    await story.github.remove_repository(story.repo)
    await eventually(lambda: cue.times < 997)  # a whole try has failed
    assert not await is_open(story)


async def test_changes_that_no_webhook_told_of_are_found(story):
    socket = f"{story.server.environment['BENCHWARDEN_DATA_DIR']}/redis/socket"
    repo, installation = story.repo, story.repo.installation
    repo.commit(date=datetime.now(UTC) - timedelta(hours=1))
    await story.measure(parse=100)
    async with story.redis() as redis, open_queue(f"unix://{socket}") as queue:

        async def rewrite(**fields):
            stored = json.loads(await redis.hget("bw:repositories", repo.id))
            await redis.hset("bw:repositories", repo.id, json.dumps(stored | fields, default=str))

        async def is_open_after_a_refresh():
            await queue.add(Job(kind="refresh_homes", arguments={"installation": installation.id}))
            await story.server.settled()
            return await is_open(story)

        as_released = {"id": repo.id, "full_name": repo.full_name, "installation": installation.id}
        await redis.hset("bw:repositories", repo.id, json.dumps(as_released))
        assert not await is_open(story)
        assert await is_open_after_a_refresh()

        await rewrite(checked=datetime.now(UTC) - timedelta(days=4))  # over three of this server's refreshes ago
        assert not await is_open(story)
        spent = installation.quota.used
        assert await is_open_after_a_refresh()
        assert installation.quota.used == spent + 1  # nothing was pushed, so the config isn't read

        for text, expected in ("pages: false", False), ("", True):
            story.configure(text)
            assert await is_open_after_a_refresh() == expected
        for repo.private in True, False:
            assert await is_open_after_a_refresh() != repo.private

        repo.installation = None
        assert not await is_open_after_a_refresh()
        assert await redis.keys(f"bw:r:{repo.id}:*")
        await rewrite(hidden=datetime.now(UTC) - timedelta(days=31))
        assert not await is_open_after_a_refresh()
        assert not await redis.keys(f"bw:r:{repo.id}:*")


async def refresh(story):
    socket = f"{story.server.environment['BENCHWARDEN_DATA_DIR']}/redis/socket"
    async with open_queue(f"unix://{socket}") as queue:
        job = Job(kind="refresh_homes", arguments={"installation": story.repo.installation.id})
        await queue.add(job)
        while await queue.has(job.id):  # noqa: ASYNC110 (it watches another process)
            await asyncio.sleep(0.02)


async def min_change(story):
    await story.server.settled()
    async with story.redis() as redis:
        listing = await Store(redis).repository(story.repo.id).tags_and_policy()
    return json.loads(listing.policy)["min_change"]


async def test_a_refresh_reads_the_config_once(story):
    await story.measure(parse=100)
    story.configure("min_change: 20%")
    before = len(story.github.requests_for(story.repo))
    await refresh(story)
    assert await min_change(story) == 0.2
    paths = [each.path for each in story.github.requests_for(story.repo)[before:]]
    assert sum(path.endswith("/contents/.github") for path in paths) == 1


async def test_a_config_that_changes_while_the_job_waits_is_not_missed(story):
    await story.measure(parse=100)
    go_on = asyncio.Event()
    cue = story.github.fail("GET", "/tags$", repo=story.repo, until=go_on)
    for percent in 20, 30:
        story.configure(f"min_change: {percent}%")
        await refresh(story)
        await eventually(lambda: not cue.times)
    go_on.set()
    assert await min_change(story) == 0.3
