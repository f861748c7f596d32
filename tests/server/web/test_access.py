"""Who sees which repository, by the dashboard, the API and a secret link."""

import asyncio
import math
from urllib.parse import urlsplit

import aiohttp
import pytest

from bot.demo.server import Server, eventually
from bot.server.web.throttle import Throttle, Turnstile
from bot.server.web.webhook import TIME_TO_READ
from tests.story import Story, benchwarden, check, report


async def ask(story, path, token=None):
    """The whole answer, but for its date."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with aiohttp.request("GET", story.server.url + path, headers=headers) as response:
        return response.status, await response.text(), {**response.headers, "Date": ""}


def api(name):
    return f"/api/v1/repos/{name}/incidents"


async def status(story, token=None, name=None):
    return (await ask(story, api(name or story.repo.full_name), token))[0]


async def known(story, *, private=False):
    story.repo.private = private
    await story.github.install(story.repo)
    await story.server.settled()


async def secret_link(story):
    story.repo.private = True
    story.configure("pages: true")
    link = urlsplit(check(await story.pull(parse=100)).details_url).path
    assert link.startswith("/pages/")
    assert (await ask(story, link))[0] == 200
    return link


async def test_a_hidden_repository_answers_exactly_as_one_that_does_not_exist(story):
    story.repo.private = True
    pull = await story.pull(parse=100)
    name, outsider = story.repo.full_name, story.github.user_token("outsider")
    assert name not in (await ask(story, "/"))[1]
    for path in "/repos/{}", f"/repos/{{}}/pulls/{pull.number}", "/repos/{}/compare", api("{}"):
        for token in None, outsider:
            hidden = await ask(story, path.format(name), token)
            assert hidden == await ask(story, path.format("example/none"), token)
            assert hidden[0] == 404
    for token in "ghp_expired", "not a token":
        hidden = await ask(story, api(name), token)
        assert hidden == await ask(story, api("example/none"), token)
        assert hidden[0] == 401
    assert check(pull).details_url == f"{story.github.web_url}/{name}/pull/{pull.number}"


async def test_the_api_shows_what_a_token_can_read_and_spends_only_its_rate_limit(story):
    await known(story, private=True)
    token, spent = story.github.user_token("maintainer"), story.repo.installation.quota.used
    assert await asyncio.gather(*(status(story, token) for _ in range(10))) == [200] * 10
    assert story.github.tokens[token].installation.quota.used == 1
    assert story.repo.installation.quota.used == spent
    assert await status(story, story.github.workflow_token(story.repo, {})) == 200
    assert await status(story) == 404  # though its page is now in the cache
    assert token not in story.server.log.read_text()


async def test_a_token_with_a_line_break_is_not_logged(story):
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(story.server.url).port)
    writer.write(b"GET /api/v1 HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer ghp_swordfish\r\r\n\r\n")
    assert b" 400 " in await reader.readline()
    writer.close()
    assert "swordfish" not in story.server.log.read_text()


async def test_github_being_away_opens_nothing_and_tells_nothing(story):
    await known(story, private=True)
    public, token = Story(story.github, story.server), story.github.user_token("maintainer")
    await known(public)
    story.github.fail("GET", "", times=math.inf, status=502)
    hidden, missing = await asyncio.gather(*(ask(story, api(name), token) for name in (story.repo.full_name, "a/b")))
    assert hidden == missing
    assert hidden[0] == 503
    assert await status(public, token) == 200
    story.github.behave()
    assert await status(story, token) == 200


async def test_a_link_follows_a_rename_but_access_does_not_follow_a_reused_name(story):
    await known(story)
    old = story.repo.full_name
    await story.github.rename(story.repo, f"{story.repo.name}-renamed")
    await story.server.settled()
    assert (await status(story), await status(story, name=old.upper())) == (200, 200)
    await story.github.make_private(story.repo)
    await story.server.settled()
    assert (await status(story), await status(story, name=old)) == (404, 404)

    name = story.repo.name
    story.repo.rename(f"{name}-again")  # and no webhook comes
    impostor = story.github.create_repository(name, installed=False)
    assert await status(story, story.github.user_token("outsider"), impostor.full_name) == 404


@pytest.mark.parametrize("installed", [True, False])
async def test_a_former_name_counts_only_until_another_repository_takes_it(story, installed):
    await known(story)
    old, name = story.repo.full_name, story.repo.name
    await story.github.rename(story.repo, f"{name}-renamed")
    await story.server.settled()
    newcomer = story.github.create_repository(name, installed=installed)
    newcomer.private = True
    if installed:
        await story.github.install(newcomer)
        await story.server.settled()
        assert await status(story, name=old) == 404
    assert await status(story, story.github.user_token("maintainer"), old) == (200 if installed else 404)
    assert await status(story) == 200


@pytest.mark.parametrize("change", ["private", "suspended", "removed", "pages"])
async def test_closing_waits_for_no_job_and_for_no_answer_from_github(story, change):
    await known(story)
    answering = asyncio.Event()
    story.github.fail("GET", "", times=math.inf, until=answering)
    try:
        if change == "pages":
            before = story.repo.branches["main"]
            story.configure("pages: false")
            await story.github.announce_push(story.repo, "main", before=before)
        else:
            github = story.github
            tell = {"private": github.make_private, "suspended": github.suspend, "removed": github.remove_repository}
            await tell[change](story.repo)
        assert await status(story) == 404
    finally:
        answering.set()
    await story.server.settled()
    assert await status(story) == 404


@pytest.mark.slow
@pytest.mark.parametrize("hears_pushes", [True, False])
async def test_under_a_rate_limit_a_merge_closes_pages_unless_its_push_tells_what_changed(story, hears_pushes):
    await known(story)
    before, pull = story.repo.branches["main"], story.repo.open_pull("change")
    pull.merge()
    story.github.fail("GET", "", repo=story.repo, times=math.inf, status=429, headers={"Retry-After": "1"})
    if hears_pushes:
        await story.github.announce_push(story.repo, "main", before=before)
    await story.github.announce_pull(pull, "closed")
    await asyncio.sleep(TIME_TO_READ.total_seconds())
    assert await status(story) == (200 if hears_pushes else 404)
    story.github.behave()
    async with asyncio.timeout(30):
        while await status(story) != 200:  # noqa: ASYNC110 (it watches another process)
            await asyncio.sleep(0.1)


async def test_the_same_change_is_queued_once(story):
    await known(story)
    answering = asyncio.Event()
    story.github.fail("GET", "/installation$", repo=story.repo, times=math.inf, until=answering)
    asked = len(story.github.requests)
    for _ in range(6):
        await story.github.make_public(story.repo)
    answering.set()
    await story.server.settled()
    assert sum(each.path.endswith("/installation") for each in story.github.requests[asked:]) == 1


async def test_a_config_named_yaml_counts_too(story):
    await known(story)
    story.repo.commit(files={".github/benchwarden.yaml": "pages: false\nstreek: 2"})
    assert "`.github/benchwarden.yaml`: `streek`" in report(await story.pull(parse=100))
    assert await status(story) == 404


@pytest.mark.slow
async def test_only_the_listed_accounts_are_served_and_a_slip_in_the_list_loses_nothing(own_github, folder):
    async with Server(own_github, folder, BENCHWARDEN_ACCOUNTS="@Example, other") as server:
        ours, theirs = Story(own_github, server), Story(own_github, server)
        for webhook in own_github.transfer(theirs.repo, "stranger")[1:]:
            assert (await own_github.deliver(*webhook)).status == 200
        assert (await own_github.announce(theirs.run(theirs.repo.open_pull("change"), parse=100))).status == 200
        await ours.land(parse=100)
        assert not own_github.requests_for(theirs.repo)
        assert (await status(ours), await status(theirs)) == (200, 404)
        refused = await ask(theirs, api(theirs.repo.full_name), own_github.user_token("maintainer"))
        assert (refused[0], "BENCHWARDEN_ACCOUNTS" in refused[1]) == (404, True)
        _, diagnoses, _ = await benchwarden(server, "doctor")
        assert "installed for stranger, but ignores" in diagnoses
        assert "lists other, where the App is not" in diagnoses

        for accounts, expected in ("exmaple", 404), ("example", 200):
            await server.stop()
            server.environment["BENCHWARDEN_ACCOUNTS"] = accounts
            await server.start()
            await server.settled()
            assert (await ask(ours, f"/repos/{ours.repo.full_name}"))[0] == expected
        assert "parse" in (await ask(ours, f"/repos/{ours.repo.full_name}"))[1]


async def test_going_private_hides_it_while_github_is_away(story):
    await known(story)
    cue = story.github.fail("GET", "", repo=story.repo, status=429, headers={"Retry-After": "0"})
    await story.github.make_private(story.repo)
    await eventually(lambda: not cue.times)
    assert await status(story) == 404
    await story.github.make_public(story.repo)
    await story.server.settled()
    assert await status(story) == 200


@pytest.mark.parametrize("told_by", ["merge", "push"])
async def test_pages_false_counts_without_another_run(story, told_by):
    link = await secret_link(story)
    if told_by == "merge":
        story.repo.commit("close", files={".github/benchwarden.yml": "pages: false"})
        pull = story.repo.open_pull("close")
        pull.merge()
        await story.github.announce_pull(pull, "closed")
    else:
        story.configure("pages: false")
        await story.github.announce_push(story.repo, "main")
    await story.server.settled()
    assert (await ask(story, link))[:2] == (await ask(story, "/pages/" + "A" * 22))[:2]
    assert await status(story, story.github.user_token("maintainer")) == 200

    await configured(story, "pages: true")
    assert (await ask(story, link))[0] == 404  # a link that got out stays revoked


async def configured(story, text):
    story.configure(text)
    await story.github.announce_push(story.repo, "main")
    await story.server.settled()


async def test_a_mistake_in_the_config_closes_pages_only_if_it_may_be_about_them_and_only_until_mended(story):
    await known(story)
    for text, expected in ("min-chnage: 5%", 200), ("pgaes: false", 404), ("", 200), ("pages: false", 404):
        await configured(story, text)
        assert await status(story) == expected, text

    link = await secret_link(story)
    for text, expected in ("pages: true\n[", 404), ("pages: true", 200):
        await configured(story, text)
        assert (await ask(story, link))[0] == expected, text


async def test_a_suspension_hides_everything_until_it_is_lifted(story):
    link, token = await secret_link(story), story.github.user_token("maintainer")
    assert await status(story, token) == 200
    await story.github.suspend(story.repo)
    late = story.github.deliveries[-1]
    await story.server.settled()
    assert ((await ask(story, link))[0], await status(story, token)) == (404, 404)

    await story.github.unsuspend(story.repo)
    await story.server.settled()
    await story.github.redeliver(late)
    await story.server.settled()
    assert ((await ask(story, link))[0], await status(story, token)) == (200, 200)


@pytest.mark.parametrize("action", ["removed", "added"])
async def test_narrowing_an_installation_takes_down_what_it_no_longer_reaches(story, action):
    await known(story)
    other = Story(story.github, story.server)
    other.repo.installation = story.repo.installation
    link = await secret_link(other)
    if action == "removed":
        await story.github.narrow_installation(without=other.repo)
    else:
        other.repo.installation = None
        await story.github.add_repository(story.repo, beside=story.repo)
    await story.server.settled()
    assert ((await ask(story, link))[0], await status(story)) == (404, 200)
    async with story.redis() as redis:
        assert await redis.keys(f"bw:r:{other.repo.id}:*")  # it is only hidden


def test_a_throttle_admits_its_burst_and_then_refuses():
    throttle = Throttle(0.001, burst=3)
    assert [throttle.admit() for _ in range(5)] == [True, True, True, False, False]


async def test_a_turnstile_refuses_only_those_for_whom_there_is_no_room_to_wait():
    turnstile = Turnstile(1000, waiting=2)
    assert await asyncio.gather(*(turnstile.admit() for _ in range(4))) == [True, True, True, False]
    assert await turnstile.admit()
