"""The tags and the policy that a visitor's comparison uses."""

import asyncio
import json

from bot.demo.server import eventually
from bot.server.queue import Job, open_queue
from bot.server.store import Store


async def look(story):
    socket = f"{story.server.environment['BENCHWARDEN_DATA_DIR']}/redis/socket"
    async with open_queue(f"unix://{socket}") as queue:
        job = Job(kind="refresh_homes", arguments={"installation": story.repo.installation.id})
        await queue.add(job)
        while await queue.has(job.id):  # noqa: ASYNC110 (it watches another process)
            await asyncio.sleep(0.02)


async def min_change(story):
    await story.server.settled()
    async with story.redis() as redis:
        listing = await Store(redis).repository(story.repo.id).commit_names.listing()
    return json.loads(listing.policy)["min_change"]


async def test_a_look_reads_the_config_once(story):
    await story.measure(parse=100)
    story.configure("min_change: 20%")
    before = len(story.github.requests_for(story.repo))
    await look(story)
    assert await min_change(story) == 0.2
    paths = [each.path for each in story.github.requests_for(story.repo)[before:]]
    assert sum(path.endswith("/contents/.github") for path in paths) == 1


async def test_a_config_that_changes_while_the_job_waits_is_not_missed(story):
    await story.measure(parse=100)
    go_on = asyncio.Event()
    cue = story.github.fail("GET", "/tags$", repo=story.repo, until=go_on)
    for percent in 20, 30:
        story.configure(f"min_change: {percent}%")
        await look(story)
        await eventually(lambda: not cue.times)
    go_on.set()
    assert await min_change(story) == 0.3
