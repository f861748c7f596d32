"""What the server knows of each repository stays true to GitHub, in whatever order webhooks come, or if none does."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from bot.demo.server import eventually
from bot.server.queue import Job, open_queue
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

        async def is_open_after_a_look():
            await queue.add(Job(kind="refresh_homes", arguments={"installation": installation.id}))
            await story.server.settled()
            return await is_open(story)

        as_released = {"id": repo.id, "full_name": repo.full_name, "installation": installation.id}
        await redis.hset("bw:repositories", repo.id, json.dumps(as_released))
        assert not await is_open(story)
        assert await is_open_after_a_look()

        await rewrite(checked=datetime.now(UTC) - timedelta(days=4))  # over three of this server's looks ago
        assert not await is_open(story)
        spent = installation.quota.used
        assert await is_open_after_a_look()
        assert installation.quota.used == spent + 1  # nothing was pushed, so the config isn't read

        for text, expected in ("pages: false", False), ("", True):
            story.configure(text)
            assert await is_open_after_a_look() == expected
        for repo.private in True, False:
            assert await is_open_after_a_look() != repo.private

        repo.installation = None
        assert not await is_open_after_a_look()
        assert await redis.keys(f"bw:r:{repo.id}:*")
        await rewrite(hidden=datetime.now(UTC) - timedelta(days=31))
        assert not await is_open_after_a_look()
        assert not await redis.keys(f"bw:r:{repo.id}:*")
