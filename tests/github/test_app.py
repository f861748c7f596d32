"""The App's client tells an outage from a refusal, and keeps its tokens accordingly."""

import asyncio
import io
import math
import time

import aiohttp
import pytest
from gidgethub import apps

from bot.github import App, RepositoryAPI, Unavailable, Uninstalled, app, client, download
from bot.github.client import Quota


@pytest.fixture
def repo(own_github):
    return own_github.create_repository()


@pytest.fixture
async def api(own_github, repo, monkeypatch):
    monkeypatch.setattr(client, "PAUSES", (0, 0))
    monkeypatch.setattr(download, "PAUSES", (0, 0))
    keys = {"app_id": own_github.app_id, "private_key": own_github.private_key}
    async with aiohttp.ClientSession() as session:
        registered = App(session, **keys, api_url=own_github.api_url, write_interval=0)
        yield RepositoryAPI(registered.installation(repo.installation.id), repo.full_name)


def tokens_asked_for(github):
    return sum(each.path.endswith("/access_tokens") for each in github.requests)


@pytest.mark.parametrize("status", [200, 403, 404])
@pytest.mark.parametrize("path", ["/access_tokens$", "/contents/"])
async def test_a_web_page_is_an_outage_whatever_its_status(own_github, api, path, status):
    own_github.fail("*", path, status=status, html=True, times=math.inf)
    with pytest.raises(Unavailable):
        await api.file("config.yml")


@pytest.mark.parametrize("status", [200, 404])
async def test_a_web_page_from_storage_is_no_damaged_or_expired_artifact(own_github, api, repo, status):
    (artifact,) = await api.artifacts(repo.run(artifacts={"bench": b"results"}).id)
    own_github.fail("GET", "^/storage/", status=status, html=True, times=math.inf)
    with pytest.raises(Unavailable):
        await api.download(artifact, io.BytesIO())


@pytest.mark.parametrize("status", [401, 403])
async def test_a_refusal_to_give_a_token_is_an_outage(own_github, api, status):
    own_github.fail("POST", "/access_tokens$", status=status, times=math.inf)
    with pytest.raises(Unavailable):
        await api.repository()


async def test_only_a_suspended_or_removed_installation_counts_as_uninstalled(own_github, api, repo):
    repo.installation.suspended_at = repo.created_at
    with pytest.raises(Uninstalled):
        await api.repository()
    own_github.installations.clear()
    with pytest.raises(Uninstalled):
        await api.repository()


async def test_a_new_token_is_tried_again_until_github_knows_it(own_github, api, repo, monkeypatch):
    monkeypatch.setattr(app, "WARM_UP", 2)
    own_github.token_warm_up = 0.6
    pull = repo.open_pull("change")
    await api.add_comment(pull.number, "hello")
    assert (len(pull.comments), tokens_asked_for(own_github)) == (1, 1)


async def test_a_token_that_never_works_is_an_outage_and_is_replaced(own_github, api, monkeypatch):
    monkeypatch.setattr(app, "WARM_UP", 0.01)
    own_github.token_warm_up = math.inf
    with pytest.raises(Unavailable):
        await api.repository()
    own_github.token_warm_up = 0
    assert await api.repository()


async def test_a_jwt_that_was_signed_while_the_clock_was_wrong_is_not_kept(own_github, api, monkeypatch):
    sign = apps.get_jwt
    lifetimes = iter([-100, 500])
    monkeypatch.setattr(apps, "get_jwt", lambda **given: sign(**given | {"expiration": next(lifetimes)}))
    assert await api.repository()
    assert [each.status for each in own_github.requests] == [401, 201, 200]


async def test_writes_are_not_held_up_when_the_clock_is_set_back(monkeypatch):
    quota = Quota(write_interval=0.01)
    await quota.admit("POST")
    an_hour_ago = time.time() - 3600
    monkeypatch.setattr(time, "time", lambda: an_hour_ago)
    await asyncio.wait_for(quota.admit("POST"), 60)
