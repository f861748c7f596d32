"""Who hears of a slowdown."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Loopback

from bot.demo.server import Server, eventually
from bot.model import InputError
from bot.server.notifier import Notifier
from tests.server.jobs.branch.stories import Pushes, check_on
from tests.story import Story


async def merge(pushes, **changes):
    pull = pushes.story.repo.open_pull(f"change-{len(pushes.story.repo.pulls)}")
    pull.merge("squash")
    await pushes.story.announce(pushes.run(**changes))
    return pull


@pytest.mark.parametrize("assignees", ["'@maintainer'", "[has-left, maintainer]"])
async def test_the_issue_gets_labels_and_those_assignees_who_can_be_assigned(story, assignees):
    story.configure(f"labels: [performance, needs triage]\nassignees: {assignees}")
    await Pushes(story).push(parse=120)
    (issue,) = story.repo.issues
    assert (issue.labels, issue.assignees) == (["performance", "needs triage"], ["maintainer"])


async def test_each_pull_request_that_caused_a_step_is_told_once(story):
    pushes = Pushes(story)
    story.github.fail("POST", "/comments$", repo=story.repo, lose_reply=True)
    cause = await merge(pushes, parse=120)
    await eventually(lambda: story.repo.checks_on(cause.merged_sha))
    innocent, further = await merge(pushes), await merge(pushes, parse=150, render=60)
    story.repo.commit()
    one_of_several = await merge(pushes, parse=200)
    assert [len(pull.bot_comments) for pull in (cause, innocent, further, one_of_several)] == [1, 0, 1, 0]
    assert f"#{story.repo.issues[0].number}" in cause.bot_comments[0].body


@pytest.mark.slow
async def test_opening_and_recovery_are_announced_once_and_a_hanging_service_delays_nothing(own_github, folder):
    heard, release = [], asyncio.Event()

    async def listen(request):
        heard.append(await request.json())
        return web.Response()

    async def hang_then_fail(request):
        await release.wait()
        return web.Response(status=500, text="secret-token")

    app = web.Application()
    app.add_routes([web.post("/chat", listen), web.post("/secret-token", hang_then_fail)])
    async with Loopback(app, host="127.0.0.1") as service:
        urls = f"json://127.0.0.1:{service.port}/secret-token?rto=60 json://127.0.0.1:{service.port}/chat"
        async with Server(own_github, folder, BENCHWARDEN_NOTIFY_URLS=urls, BENCHWARDEN_LOG_LEVEL="debug") as server:
            story = Story(own_github, server)
            pushes, bad = Pushes(story), story.repo.commit()
            own_github.fail("POST", "/check-runs$", repo=story.repo)
            await own_github.announce(pushes.run(parse=120))
            await eventually(lambda: heard and story.repo.checks_on(bad))
            assert check_on(story, bad).conclusion == "failure"
            release.set()
            await pushes.push()
            await pushes.push(parse=100)
    assert [each["type"] for each in heard] == ["failure", "success"]
    assert heard[0]["title"] == f"{story.repo.full_name}, main: {story.repo.issues[0].title}"
    assert heard[0]["message"].endswith(f"/{story.repo.full_name}/issues/1")
    log = server.log.read_text()
    assert log.count("could not be sent") == 2
    assert "secret-token" not in log


def test_a_bad_address_is_refused_without_being_quoted():
    with pytest.raises(InputError, match="Address 2 of") as refusal:
        Notifier("json://127.0.0.1:1/chat slak://secret-token")
    assert "secret-token" not in str(refusal.value)
