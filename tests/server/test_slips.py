"""An operator's mistakes with the object store and with backups, and erasing on purpose."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.demo.server import Server
from bot.server.queue import Job, open_queue
from bot.server.store import Store
from bot.server.store.objects import Objects
from tests.story import Story, benchwarden, check, report

pytestmark = pytest.mark.slow


@pytest.fixture
async def story(own_github, folder):
    async with Server(own_github, folder, BENCHWARDEN_RESULTS_URL=(folder / "objects").as_uri()) as server:
        yield Story(own_github, server)
    assert "Traceback" not in server.log.read_text()


def objects_of(story, folder):
    return set(folder.glob(f"objects/*/{story.repo.id}/*/*"))


async def test_objects_that_are_away_for_a_while_lose_no_run_and_close_no_issue(story, folder):
    await story.history(12, parse=100)
    before = objects_of(story, folder)
    for _ in range(3):
        await story.land(parse=200)
    _, table, _ = await benchwarden(story.server, "export", story.repo.full_name)
    for run in story.repo.runs:
        run.artifacts.clear()  # so that nothing can be fetched again

    away = {path: path.read_bytes() for path in objects_of(story, folder) - before}
    for path in away:
        path.unlink()
    status, partial, errors = await benchwarden(story.server, "export", story.repo.full_name)
    assert (status, len(partial) < len(table), "3 uploads" in errors) == (2, True, True)
    await story.land(parse=100)  # with the slow runs away, it would look like a recovery
    assert [issue.state for issue in story.repo.issues] == ["open"]

    for path, value in away.items():
        path.write_bytes(value)
    assert set(table.split()) < set((await benchwarden(story.server, "export", story.repo.full_name))[1].split())


async def test_a_lost_base_is_fetched_again_and_no_older_commit_stands_in(story, folder):
    async def land_and_lose():
        before = objects_of(story, folder)
        await story.land(parse=200)
        for path in objects_of(story, folder) - before:
            path.unlink()

    await story.history(12, parse=100)
    await land_and_lose()
    assert "lacks 4 of the objects" in (await benchwarden(story.server, "doctor"))[1]
    pull = await story.pull(parse=200)
    assert check(pull).conclusion != "failure"
    assert story.repo.branches["main"][:7] in report(pull)
    assert "missing" not in report(pull)

    await land_and_lose()
    story.repo.runs[-1].artifacts.clear()
    pull = await story.pull("other", parse=200)
    assert (check(pull).conclusion, "GitHub no longer has them" in report(pull)) == ("neutral", True)


async def back_up(story):
    """All but the queue, which the running worker holds."""
    async with story.redis() as redis:
        return {key: await redis.dump(key) for key in await redis.keys() if not key.startswith(b"bw:queue")}


async def restore(story, backup):
    async with story.redis() as redis:
        await redis.delete(*await back_up(story))
        for key, value in backup.items():
            await redis.restore(key, 0, value)


async def catch_up(story, folder):
    async with open_queue(f"unix://{folder}/data/redis/socket") as queue:
        await queue.add(Job(kind="catch_up"))
    await story.server.settled()
    await story.github.redelivered()
    await story.server.settled()


@pytest.mark.parametrize("closed", [False, True])
async def test_after_a_restore_what_came_since_is_back_and_nothing_is_doubled(story, folder, closed):
    await story.history(12, parse=100, render=50)
    backup = await back_up(story)
    accepted, overtaken = [await story.pull(name, parse=100, render=200) for name in ("accepted", "overtaken")]
    for pull in accepted, overtaken:
        await story.say(pull, "/bench accept it is worth it")
    overtaken.comments[-1].created_at -= timedelta(minutes=1)
    story.github.deliveries[-1].payload["comment"]["created_at"] = overtaken.comments[-1].created_at.isoformat()
    await story.say(accepted, "/bench help")
    overtaken.push()
    await story.measure(overtaken, parse=100, render=800)
    slow = [await story.land(parse=200, render=50) for _ in range(3)]
    (issue,) = story.repo.issues
    if closed:
        issue.close("maintainer")

    await restore(story, backup)
    await catch_up(story, folder)
    await story.land(parse=200, render=50)
    assert (story.repo.issues, issue.state) == ([issue], "closed" if closed else "open")
    _, history = await story.server.get(f"/api/v1/repos/{story.repo.full_name}/history")
    assert all(commit in history for commit in slow)
    assert "it is worth it" in (await story.server.get(f"/repos/{story.repo.full_name}/pulls/{accepted.number}"))[1]
    assert [pull.checks[-1].conclusion for pull in (accepted, overtaken)] == ["success", "failure"]
    assert len(accepted.bot_comments) == 2  # the report and the help

    asked = sum(each.redelivery for each in story.github.deliveries)
    await catch_up(story, folder)
    assert sum(each.redelivery for each in story.github.deliveries) == asked


async def test_after_restoring_an_old_backup_the_runs_since_are_fetched_and_charted(story, folder):
    await story.history(3, parse=100)
    backup = await back_up(story)
    newest = await story.land(parse=100)
    story.github.deliveries.clear()
    async with story.redis() as redis:
        store = Store(redis, Objects((folder / "objects").as_uri()))
        assert await store.blobs.sweep(timedelta(0)) == 2  # the backup's charts
        await restore(story, backup)
        await store.set_caught_up(datetime.now(UTC) - timedelta(days=8))
    await catch_up(story, folder)
    _, history = await story.server.get(f"/api/v1/repos/{story.repo.full_name}/history")
    assert (history.count('"commit"'), newest in history) == (4, True)


async def test_erase_takes_only_a_repository_that_the_app_has_lost(story, folder):
    other = Story(story.github, story.server)
    await other.land(parse=100)
    run = await story.measure(parse=100)
    late = story.github.deliveries[-1]
    await story.say(await story.pull(parse=400), "/bench accept fine")
    status, _, errors = await benchwarden(story.server, "erase", story.repo.full_name, "--yes")
    assert (status, "still has" in errors) == (2, True)

    await story.github.uninstall(story.repo)
    await story.server.settled()
    assert (await benchwarden(story.server, "erase", story.repo.full_name))[0] == 2
    assert run.sha in (await benchwarden(story.server, "export", story.repo.full_name))[1]

    assert (await benchwarden(story.server, "erase", story.repo.full_name.upper(), "--yes"))[0] == 0
    await story.github.redeliver(late)
    await story.server.settled()
    async with story.redis() as redis:
        assert await redis.keys(f"bw:r:{story.repo.id}:*") == []
        assert await redis.hkeys("bw:repositories") == [b"%d" % other.repo.id]
    assert (bool(objects_of(story, folder)), bool(objects_of(other, folder))) == (False, True)
