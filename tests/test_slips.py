"""An operator's mistakes with the object store, and erasing on purpose."""

import pytest

from bot.demo.server import Server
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
