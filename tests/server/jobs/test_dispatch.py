"""GitHub fails, limits us, or finds us down: nothing is lost."""

import time
from types import SimpleNamespace

import pytest
from redis.exceptions import RedisError

from bot.demo.server import Server, eventually
from bot.server.jobs import dispatch
from bot.server.jobs.dispatch import OTHER_ATTEMPTS
from bot.server.queue import Job
from bot.server.store import Store
from tests.story import Story, benchwarden, check, report


@pytest.mark.parametrize("path", ["/access_tokens$", "/artifacts$", "/zip$", "^/storage/", "/comments$"])
async def test_server_errors_are_tried_again(story, path):
    story.run(parse=100)
    story.github.fail("*", path, status=520, times=2)
    pull = await story.pull(parse=400)
    await eventually(lambda: pull.checks)
    assert check(pull).conclusion == "failure"
    assert "sig=" not in story.server.log.read_text()


@pytest.mark.slow
async def test_a_maintenance_page_does_not_use_up_a_jobs_tries(story):
    story.run(parse=100)
    # A write is sent once in each try, so this outlasts the tries that any other error gets.
    story.github.fail("POST", "/comments$", status=200, html=True, times=OTHER_ATTEMPTS)
    pull = await story.pull(parse=400)
    await eventually(lambda: pull.comments)
    assert check(pull).conclusion == "failure"


@pytest.mark.parametrize("limit", ["exhaust", "throttle"])
async def test_a_rate_limit_is_waited_out_without_asking_again(story, limit):
    story.run(parse=100)
    lifted = time.monotonic() + 1
    getattr(story.github, limit)(story.repo, 1)
    pull = await story.pull(parse=400)
    await eventually(lambda: pull.checks)
    assert sum(each.at < lifted for each in story.github.requests_for(story.repo)) <= 1
    assert check(pull).conclusion == "failure"


async def test_a_token_is_reused_until_it_is_revoked(story):
    def minted():
        return sum(f"/{story.repo.installation.id}/access_tokens" in each.path for each in story.github.requests)

    await story.measure(parse=100)
    await story.pull(parse=100)
    assert minted() == 1
    story.github.revoke_tokens(story.repo)
    assert check(await story.pull("other", parse=400)).conclusion == "failure"
    assert minted() == 2


@pytest.mark.slow
async def test_deliveries_that_failed_while_we_were_down_are_fetched_at_start(own_github, folder):
    server = Server(own_github, folder)
    story = Story(own_github, server)
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    assert not (await own_github.announce(story.run(pull, parse=400))).ok
    for _ in range(120):  # push it off the first page
        await own_github.ping()
    async with server:
        await eventually(lambda: pull.checks)
    assert "`parse`" in report(pull)
    assert sum(each.redelivery for each in own_github.deliveries) == 1


@pytest.mark.slow
async def test_a_job_that_keeps_failing_is_set_aside_says_so_and_can_be_retried(own_github, folder):
    async with Server(own_github, folder, BENCHWARDEN_ATTEMPTS="2") as server:
        story = Story(own_github, server)
        story.run(parse=100)
        own_github.fail("GET", "/pulls/", status=422, times=2)
        pull = await story.pull(parse=400)
        await eventually(lambda: pull.checks)
        assert (check(pull).conclusion, check(pull).title) == ("neutral", "Benchwarden could not finish")
        assert await server.metric("benchwarden_jobs_set_aside") == 1

        job, _, kind, repository, error = (await benchwarden(server, "jobs", "list"))[1].split("\t")
        assert (kind, repository) == ("workflow_finished", story.repo.full_name)
        assert "422" in error
        assert job in check(pull).summary

        assert (await benchwarden(server, "jobs", "retry", job))[0] == 0
        await server.settled()
        assert check(pull).conclusion == "failure"
        assert await server.metric("benchwarden_jobs_set_aside") == 0

        # Nor does a fault of ours turn a failing check into a passing one.
        own_github.fail("GET", "/pulls/", status=422, times=2)
        await story.announce(story.repo.runs[-1])
        await eventually(lambda: check(pull).title == "Benchwarden could not finish")
        assert check(pull).conclusion == "failure"


@pytest.mark.parametrize(("kind", "is_kept"), [("check_issues", False), ("sweep", False), ("redeliver", True)])
async def test_only_a_job_that_will_not_come_again_is_set_aside_and_without_rediss_own_words(
    story, monkeypatch, kind, is_kept
):
    async def fail(*_):
        raise RedisError("redis://:hunter2@localhost")

    monkeypatch.setitem(dispatch.FOR_THE_APP, kind, fail)
    job = Job(kind=kind)
    async with story.redis() as redis:
        store = Store(redis)
        assert await dispatch.run_job(SimpleNamespace(store=store), 1, job.model_dump_json()) is None
        errors = [each.error for each in await store.failed_jobs() if each.id == job.id]
        await store.drop_failed(job.id)
    assert len(errors) == is_kept
    assert "hunter2" not in str(errors)
