"""Signing in as a browser would, on a server where even public repositories need it."""

import asyncio
import re
import tempfile
from datetime import timedelta
from pathlib import Path

import aiohttp
import pytest
from yarl import URL

from bot.demo.server import Server
from tests import contract
from tests.pages import link
from tests.stand_in import FullStandIn
from tests.story import Story, check, report


@pytest.fixture(scope="module")
async def site():
    """A story whose private repository has a pull request with a report."""
    async with FullStandIn() as github:
        settings = {
            "BENCHWARDEN_CLIENT_ID": github.app.client_id,
            "BENCHWARDEN_CLIENT_SECRET": github.client_secret,
            "BENCHWARDEN_PUBLIC_DASHBOARD": "",
            "BENCHWARDEN_ACCESS_SECONDS": "0.001",
            "BENCHWARDEN_LOG_LEVEL": "debug",
        }
        with tempfile.TemporaryDirectory(prefix="bw-") as path:
            async with Server(github, Path(path), **settings) as server:
                github.callback_urls = [f"{server.url}/sign-in/done"]
                story = Story(github, server)
                story.repo.private = True
                await story.land(parse=100)
                await story.pull(parse=400)
                yield story
            log = server.log.read_text()
        assert not re.search(f"Traceback|gh[ur]_|{github.client_secret}", log)
        await asyncio.to_thread(contract.check, github)


@pytest.fixture
async def browser(site):
    site.github.at_the_browser = "maintainer"
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        yield session


async def go(browser, url, method="GET", **options):
    async with browser.request(method, url, **options) as response:
        await response.read()
    return response


async def way_back(site, browser, **query):
    """Begin, and agree on GitHub. Returns where GitHub then sends the browser."""
    url = URL(f"{site.server.url}/sign-in").with_query(query)
    for _ in range(2):
        url = URL((await go(browser, url, allow_redirects=False)).headers["Location"])
    return url


async def sign_in(site, browser, user="maintainer"):
    site.github.at_the_browser = user
    return await go(browser, f"{site.server.url}/sign-in")


def pull_page(site):
    return f"{site.server.url}/repos/{site.repo.full_name}/pulls/{site.repo.pulls[0].number}"


async def sees(site, browser):
    return (await go(browser, pull_page(site))).status == 200


async def test_a_private_repositorys_comment_and_checks_link_to_its_pages(site):
    (pull,), (branch,) = site.repo.pulls, site.repo.checks_on(site.repo.branches["main"])
    assert check(pull).details_url == pull_page(site)
    assert pull_page(site) in report(pull)
    assert branch.details_url == f"{site.server.url}/repos/{site.repo.full_name}"


async def test_each_user_sees_what_github_shows_them(site, browser):
    public = Story(site.github, site.server)
    await public.land(parse=100)
    names = site.repo.full_name, public.repo.full_name
    for user, expected in (None, [False, False]), ("outsider", [False, True]), ("maintainer", [True, True]):
        browser.cookie_jar.clear()
        front = await (await (sign_in(site, browser, user) if user else go(browser, site.server.url))).text()
        assert [name in front for name in names] == expected
        assert [(await go(browser, f"{site.server.url}/repos/{name}")).ok for name in names] == expected


async def test_lost_access_and_a_revoked_token_both_count(site, browser):
    site.repo.roles["leaver"] = "read"
    await sign_in(site, browser, "leaver")
    assert await sees(site, browser)
    del site.repo.roles["leaver"]
    assert not await sees(site, browser)

    site.repo.roles["leaver"] = "read"
    site.github.revoke_user("leaver")
    assert "Sign in with GitHub" in await (await go(browser, pull_page(site))).text()


async def test_an_old_answer_is_not_used_while_github_is_away(site, browser):
    await sign_in(site, browser)
    assert await sees(site, browser)
    site.github.fail("GET", "", repo=site.repo, status=429)
    assert (await go(browser, pull_page(site))).status == 503


async def test_redis_holds_no_token_and_forgets_a_session_when_its_token_expires(site, browser):
    async with site.redis() as redis:
        before = set(await redis.keys("bw:session:*"))
        site.github.user_token_lifetime = timedelta(minutes=10)
        cookie = (await sign_in(site, browser)).history[-1].cookies["benchwarden-session"]
        (key,) = set(await redis.keys("bw:session:*")) - before
        assert 500 < await redis.ttl(key) <= 600
    assert (cookie["httponly"], cookie["samesite"], cookie["max-age"]) == (True, "Lax", "600")
    files = site.server.log.parent.rglob("*.aof")
    on_disk = b"".join(file.read_bytes() for file in files)
    assert key in on_disk
    assert b"ghu_" not in on_disk
    assert cookie.value.encode() not in on_disk


async def test_signing_out_ends_the_session_for_a_copied_cookie_too(site, browser):
    cookies = (await sign_in(site, browser)).history[-1].cookies
    out = f"{site.server.url}/sign-out"
    assert (await go(browser, out)).status == 405
    assert (await go(browser, out, "POST", headers={"Sec-Fetch-Site": "same-site"})).status == 403
    assert await sees(site, browser)
    assert (await go(browser, out, "POST")).ok
    browser.cookie_jar.update_cookies(cookies)
    assert not await sees(site, browser)


async def test_a_sign_in_counts_only_in_the_browser_that_began_it_and_only_once(site, browser):
    foreign = await way_back(site, browser)
    browser.cookie_jar.clear()
    assert (await go(browser, foreign)).status == 400
    own = await way_back(site, browser)
    for wrong in foreign, own.update_query(state="é"), own.update_query(state=""), own.update_query(code="x&é"):
        assert (await go(browser, wrong)).status == 400
    assert (await go(browser, own.update_query(code=foreign.query["code"]))).status == 400  # by PKCE
    assert not await sees(site, browser)

    assert (await go(browser, own)).ok
    assert (await go(browser, own)).ok  # Back
    await go(browser, f"{site.server.url}/sign-out", "POST")
    assert "used already" in await (await go(browser, own)).text()


async def test_cancelling_and_a_wrong_secret_say_so(site, browser, monkeypatch):
    assert "cancelled on GitHub" in await (await sign_in(site, browser, None)).text()
    monkeypatch.setattr(site.github, "client_secret", "rotated")
    assert "benchwarden doctor" in await (await sign_in(site, browser)).text()
    assert not await sees(site, browser)


@pytest.mark.parametrize("failure", ["cancelled", "no cookie", "used code"])
async def test_another_try_returns_to_the_page_that_the_first_was_for(site, browser, failure):
    site.github.at_the_browser = None if failure == "cancelled" else "maintainer"
    back = await way_back(site, browser, next=URL(pull_page(site)).path)
    if failure == "no cookie":
        browser.cookie_jar.clear()
    refused = await (await go(browser, back.update_query(code="used") if failure == "used code" else back)).text()
    assert "only members of the account that owns it" in refused
    site.github.at_the_browser = "maintainer"
    assert (await go(browser, site.server.url + link(refused, "Sign in with GitHub"))).url == URL(pull_page(site))


@pytest.mark.slow
async def test_signing_out_counts_while_redis_is_away(site, browser):
    cookies = (await sign_in(site, browser)).history[-1].cookies
    async with site.redis() as redis:
        sessions = await redis.keys("bw:session:*")
        await redis.execute_command("ACL", "SETUSER", "default", "-get", "-del")
        try:
            refused = await go(browser, pull_page(site))
            assert (refused.status, re.findall(">(Sign in|Sign out)<", await refused.text())) == (503, ["Sign out"])
            out = await go(browser, f"{site.server.url}/sign-out", "POST", allow_redirects=False)
            assert (out.status, out.cookies["benchwarden-session"].value) == (303, "")
        finally:
            await redis.execute_command("ACL", "SETUSER", "default", "+@all")
        browser.cookie_jar.update_cookies(cookies)
        assert not await sees(site, browser)
        async with asyncio.timeout(30):
            while await redis.exists(*sessions) == len(sessions):  # noqa: ASYNC110 (it watches another process)
                await asyncio.sleep(0.1)


async def test_it_returns_only_to_our_own_pages(site, browser):
    own = "/repos/a/b/compare?base=v2.0&head=release%2F3"
    foreign = ["https://other.example", "//other.example", "/\\other.example", "@other.example", "/repos/a\r\nX: y"]
    for wanted in own, *foreign:
        browser.cookie_jar.clear()
        done = await go(browser, await way_back(site, browser, next=wanted), allow_redirects=False)
        assert done.headers["Location"] == site.server.url + (own if wanted == own else "/")


async def test_another_web_process_finishes_a_sign_in_and_knows_its_session(site, browser, folder):
    shared = {name: value for name, value in site.server.environment.items() if name.startswith("BENCHWARDEN_")}
    redis = f"unix://{shared['BENCHWARDEN_DATA_DIR']}/redis/socket"
    other = Server(site.github, folder, role="web", REDIS_URL=redis, **shared)
    site.github.webhook_url = f"{site.server.url}/webhook"
    async with other:
        back = await way_back(site, browser)
        assert (await go(browser, back.with_port(URL(other.url).port))).ok
        assert await sees(site, browser)
        # Begun under another host name, it moves to the one that GitHub will return to.
        assert (await go(browser, f"{other.url}/sign-in")).history[1].url.port == back.port


@pytest.mark.browser
async def test_a_reader_follows_a_comments_link_signs_in_and_is_back_there(site):
    from tests.browser import async_assert_accessible, async_chromium

    site.github.at_the_browser = "maintainer"
    async with async_chromium() as browser:
        page = await browser.new_page()
        await page.goto(pull_page(site))
        await async_assert_accessible(page)
        await page.get_by_role("link", name="Sign in with GitHub").click()
        await page.get_by_role("button", name="Sign out").wait_for()
        assert page.url == pull_page(site)
        assert "parse" in await page.inner_text("main")
        await page.get_by_role("button", name="Sign out").click()
        await page.wait_for_url(f"{site.server.url}/")
        await page.go_back()
        assert await page.inner_text("h1") == "No such page"


@pytest.mark.browser
@pytest.mark.parametrize("how", ["signed out", "expired", "lost access"])
async def test_back_does_not_bring_a_private_page_out_of_the_browsers_cache(site, how):
    from tests.browser import async_chromium

    site.github.at_the_browser, site.repo.roles["reader"] = "reader", "read"
    async with async_chromium(keeps_pages=True) as browser, site.redis() as redis:
        page = await browser.new_page()
        await page.add_init_script("addEventListener('pageshow', e => e.persisted && (sessionStorage.kept = 'yes'))")
        await page.goto(f"{site.server.url}/sign-in")
        await page.goto(pull_page(site))
        assert "parse" in await page.inner_text("main")
        await page.get_by_role("link", name="Benchwarden").click()
        await page.wait_for_url(f"{site.server.url}/")
        if how == "signed out":
            await page.get_by_role("button", name="Sign out").click()
            await page.get_by_role("link", name="Sign in with GitHub").wait_for()
        elif how == "expired":
            await redis.delete(*await redis.keys("bw:session:*"))
        else:
            del site.repo.roles["reader"]
        await page.evaluate("history.go(3 - history.length)")
        await page.get_by_role("heading", name="No such page").wait_for(timeout=15_000)
        # Or the cache was off, and this proves nothing. Some versions of Chromium drop a page when a cookie changes.
        assert how == "signed out" or await page.evaluate("sessionStorage.kept") == "yes"
