"""Registering the App through the page, as a browser would."""

import asyncio
import json
import re
import stat
from html.parser import HTMLParser

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from bot.demo.github.calls import Reply
from bot.demo.server import Server, eventually
from bot.github.manifest import OPTIONAL, SUBSCRIBED, apps_page, why_unreachable
from bot.server.settings import Settings
from bot.server.web.setup import Setup
from tests import pages
from tests.story import Story, check, report

PUBLIC = "https://bench.example.com"  # only ever written down: nothing is sent there
NO_APP = dict.fromkeys(
    ["BENCHWARDEN_APP_ID", "BENCHWARDEN_PRIVATE_KEY", "BENCHWARDEN_WEBHOOK_SECRET", "BENCHWARDEN_PUBLIC_URL"], ""
)


class Page(HTMLParser):
    def __init__(self, response, html):
        super().__init__()
        self.status, self.headers, self.url, self.html = response.status, response.headers, response.url, html
        self.action, self.fields, self.text = None, {}, ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        found = dict(attrs)
        if tag == "form":
            self.action = URL(found.get("action", self.url))
        if tag == "input":
            self.fields[found["name"]] = found["value"]

    def handle_data(self, data):
        self.text += data


async def visit(url, form=None):
    assert URL(url).host == "127.0.0.1"
    async with aiohttp.request("GET" if form is None else "POST", url, data=form, allow_redirects=False) as response:
        return Page(response, await response.text())


async def way_back(link, **typed):
    """Fill in the form and agree on GitHub. Returns where GitHub then sends the browser."""
    confirmation = await visit(link, {"public_url": PUBLIC, **typed})
    return URL((await visit(confirmation.action, confirmation.fields)).headers["Location"])


async def link_of(server):
    return (await eventually(lambda: re.search(r"^ +(http\S+)$", server.log.read_text(), re.M)))[1]


@pytest.fixture
async def offer(own_github, folder):
    """Starts the page alone, in this process. Gives its link and its settings."""
    servers = []

    async def start(public_url=None, **others):
        settings = Settings.model_construct(
            github_api_url=own_github.api_url, data_dir=folder / "data", public_url=public_url, **others
        )
        setup, app = Setup(settings, asyncio.get_running_loop().create_future()), web.Application()
        app.add_routes(setup.routes())
        servers.append(server := TestServer(app))
        await server.start_server()
        return server.make_url(URL(setup.link(server.port)).path_qs), settings

    yield start
    for server in servers:
        await server.close()


@pytest.mark.slow
async def test_from_no_app_to_a_comment_without_a_restart(own_github, folder):
    github = own_github
    async with Server(github, folder, **NO_APP) as server:
        link = await link_of(server)
        assert (await server.get("/readyz"))[0] == 503
        assert (await github.ping()).status == 503
        assert set((await visit(link)).fields) == {"organisation", "public_url"}

        back = await way_back(link, organisation="example")
        done = await visit(back)
        assert (done.status, done.headers["Location"]) == (
            303,
            f"{github.web_url}/apps/{github.app.slug}/installations/new",
        )
        assert (github.webhook_url, github.app.events) == (f"{PUBLIC}/webhook", [*SUBSCRIBED, *OPTIONAL])
        assert stat.S_IMODE((folder / "data/credentials.json").stat().st_mode) == 0o600
        for again in await visit(link), await visit(link, {"public_url": PUBLIC}), await visit(back):
            assert (again.status, again.action, 'role="alert"' in again.html) == (200, None, False)
            assert done.headers["Location"] in again.html
        assert github.app.slug + "/" not in (await visit(URL(link).with_query(None))).html

        start = await visit(f"{server.url}/sign-in?moved=1")
        assert re.fullmatch("__Host-.*HttpOnly.*Path=/; SameSite=Lax; Secure", start.headers["Set-Cookie"])
        assert (await visit(start.headers["Location"])).headers["Location"].startswith(f"{PUBLIC}/sign-in/done?code=")

        # The stand-in now grants only what the manifest asked for.
        github.webhook_url = f"{server.url}/webhook"
        story = Story(github, server)
        await story.history(parse=10)
        pull = await story.pull(parse=20)
        assert check(pull).conclusion == "failure"
        assert f"{PUBLIC}/repos/" in report(pull)
        await story.say(pull, "/bench accept needed")
        assert check(pull).conclusion != "failure"
        assert not [each for each in github.requests if each.status == 403]

        assert await server.stop() == 0
        await server.start()
        for again in await visit(link), await visit(back):
            assert (again.status, "The App is registered" in again.text) == (200, True)
        assert (await visit(f"{server.url}/sign-in")).status == 303
        assert f"{PUBLIC}/repos/" in report(await story.pull("another", parse=20))

    log = server.log.read_text()
    assert log.count("token=") == 1
    for secret in back.query["code"], github.webhook_secret, github.client_secret, "PRIVATE KEY", "Traceback":
        assert secret not in log


@pytest.mark.parametrize("token", [None, "", "wrong", "é"])
async def test_the_page_needs_its_token(offer, token):
    link, _ = await offer()
    address = link.with_query({} if token is None else {"token": token})
    for page in await visit(address), await visit(address, {"public_url": PUBLIC}):
        assert page.status == 403
        assert "console" in page.text
        assert link.query["token"] not in page.html


async def test_a_registration_that_started_elsewhere_is_refused(offer, own_github):
    link, settings = await offer()
    back = await way_back(link)
    for wrong in {"state": "forged"}, {"state": ""}, {"state": link.query["token"]}, {"code": "../app"}, {"code": ""}:
        assert (await visit(back.update_query(wrong))).status == 403
    assert not own_github.requests
    assert settings.credentials() is None


@pytest.mark.parametrize(
    ("typed", "prefix"),
    [
        ("", ""),
        (" my-team ", "/organizations/my-team"),
        ("@my-team", "/organizations/my-team"),
        ("https://github.com/my-team/", "/organizations/my-team"),
        ("github.com/orgs/my-team", "/organizations/my-team"),
        ("a" * 39, "/organizations/" + "a" * 39),
    ],
)
async def test_the_app_is_registered_with_the_account_that_was_typed(offer, typed, prefix):
    link, _ = await offer()
    page = await visit(link, {"organisation": typed, "public_url": PUBLIC})
    assert page.action.path == f"{prefix}/settings/apps/new"
    assert (await visit(page.action, page.fields)).status == 302


@pytest.mark.parametrize("typed", ["bench.example.com", " HTTPS://Bench.example.com/ ", f"{PUBLIC}/webhook"])
async def test_the_public_address_may_be_typed_loosely(offer, typed):
    link, _ = await offer()
    manifest = json.loads((await visit(link, {"public_url": typed})).fields["manifest"])
    assert manifest["hook_attributes"]["url"] == f"{PUBLIC}/webhook"


@pytest.mark.parametrize(
    ("field", "typed", "message"),
    [
        ("public_url", "localhost:8080", "tunnel"),
        ("public_url", "http://127.0.0.1:8080", "tunnel"),
        ("public_url", "http://[::1]:8080", "tunnel"),
        ("public_url", "http://0.0.0.0", "tunnel"),
        ("public_url", "http://app.localhost.", "tunnel"),
        ("public_url", "", "public address, such as"),
        ("public_url", "ftp://bench.example.com", "public address, such as"),
        ("public_url", f"{PUBLIC}/?a=b", "public address, such as"),
        ("public_url", "https//bench.example.com", "https:// is mistyped"),
        ("public_url", "https:/bench.example.com", "https:// is mistyped"),
        ("public_url", "https;//bench.example.com", "https:// is mistyped"),
        ("public_url", "http/bench.example.com", "https:// is mistyped"),
        ("public_url", f"https://{PUBLIC}", "https:// is mistyped"),
        ("public_url", "bench.example,com", "not a host's name"),
        ("public_url", "bench..example.com", "not a host's name"),
        ("public_url", f"{PUBLIC}/setup", "one of the server's pages"),
        ("organisation", "my team", "organisation's name"),
        ("organisation", "https://github.com/", "organisation's name"),
        ("organisation", "my-team/project", "organisation's name"),
        ("organisation", "github.com/my-team/project", "organisation's name"),
        ("organisation", '"><b>', "organisation's name"),
    ],
)
async def test_a_mistake_is_named_and_what_was_typed_is_kept(offer, field, typed, message):
    link, _ = await offer()
    form = {"organisation": "", "public_url": PUBLIC, field: typed}
    page = await visit(link, form)
    assert (page.status, page.fields) == (400, form)
    assert message in re.search('role="alert">(.*)', page.html)[1].replace("&#39;", "'")


@pytest.mark.parametrize("host", ["bench", "bench.internal", "10.1.2.3:8080", "[fd00::1]"])
def test_only_an_enterprise_server_can_reach_an_inside_address(host):
    assert "inside your network" in why_unreachable(f"https://{host}", URL("https://api.github.com"))
    assert why_unreachable(f"https://{host}/bench", URL("https://git.example.com/api/v3")) is None


async def test_an_address_from_the_environment_is_not_asked_for(offer):
    link, _ = await offer(PUBLIC)
    assert set((await visit(link)).fields) == {"organisation"}
    manifest = json.loads((await visit(link, {"public_url": "https://other.example.com"})).fields["manifest"])
    assert (manifest["url"], manifest["redirect_url"]) == (PUBLIC, str(link.with_path("/setup/done")))

    link, _ = await offer("http://localhost:8080")
    page = await visit(link, {"organisation": ""})
    assert page.status == 400
    assert "restart with that as BENCHWARDEN_PUBLIC_URL" in page.text


@pytest.mark.parametrize(
    ("api", "site"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.team.ghe.com", "https://team.ghe.com"),
        ("https://git.example.com:8443/api/v3", "https://git.example.com:8443"),
        ("https://api.example.com/api/v3", "https://api.example.com"),
    ],
)
def test_the_web_host_follows_from_the_api(api, site):
    assert str(apps_page(api)) == f"{site}/settings/apps"


async def test_a_reload_mends_a_failure_of_github_or_of_the_disk(offer, own_github):
    link, settings = await offer()
    back = await way_back(link)
    own_github.fail("POST", "conversions", status=502)
    page = await visit(back)
    assert (page.status, "Reload" in page.text, back.query["code"] in page.text) == (502, True, False)

    settings.data_dir.write_text("in the way")
    page = await visit(back)
    assert (page.status, "not saved" in page.text) == (500, True)

    settings.data_dir.unlink()
    assert (await visit(back)).status == 303
    assert settings.credentials().private_key.get_secret_value() == own_github.private_key


async def test_neither_the_token_nor_the_code_goes_to_an_address_that_the_browser_has_not_reached(offer):
    link, settings = await offer(PUBLIC)
    assert "example.com" not in Setup(settings, None).invitation(8080)
    assert (await way_back(link)).origin() == link.origin()

    behind_a_proxy = {"Referer": f"https://inside.example.com/bench/setup?{link.query_string}"}
    async with aiohttp.request("GET", link.update_query(organisation=""), headers=behind_a_proxy) as response:
        manifest = json.loads(Page(response, await response.text()).fields["manifest"])
    assert manifest["redirect_url"] == "https://inside.example.com/bench/setup/done"


async def test_what_was_typed_can_be_changed_before_and_undone_after(offer):
    link, settings = await offer()
    typed = {"organisation": "my-taem", "public_url": PUBLIC}
    change = pages.link((await visit(link, typed)).html, "Change that")
    assert (await visit(link.join(URL(change)))).fields == typed

    await visit(await way_back(link, **typed))
    finished = pages.words((await visit(link)).html)
    assert f"belongs to my-taem , and GitHub sends to {PUBLIC}" in finished
    assert f"delete {settings.credentials_file}, and restart" in finished
    assert str(settings.data_dir) not in (await visit(link.with_query(None))).html


async def test_an_app_that_github_made_for_another_account_is_not_saved(offer):
    link, settings = await offer()
    confirmation = await visit(link, {"organisation": "my-team", "public_url": PUBLIC})
    personal = confirmation.action.with_path("/settings/apps/new", keep_query=True)
    page = await visit((await visit(personal, confirmation.fields)).headers["Location"])
    assert "for operator, not for my-team" in page.text
    assert (page.url.join(page.action).path, settings.credentials()) == ("/setup", None)
    assert (await visit(await way_back(link, organisation="My-Team"))).status == 303


@pytest.mark.parametrize("accounts", [None, frozenset({"my-team"})])
async def test_the_app_is_public_only_if_the_accounts_are_listed(offer, accounts):
    link, _ = await offer(accounts=accounts)
    assert json.loads((await visit(link, {"public_url": PUBLIC})).fields["manifest"])["public"] == bool(accounts)


async def test_an_expired_code_says_to_start_again(offer, own_github):
    link, _ = await offer()
    back = await way_back(link)
    own_github.manifests.clear()
    assert "Delete the unfinished App" in (await visit(back)).text
    assert (await visit(await way_back(link))).status == 303


async def test_of_two_tabs_only_one_registers(offer):
    link, _ = await offer()
    tabs = await asyncio.gather(*map(visit, [await way_back(link), await way_back(link)]))
    assert sorted((page.status, "second registration" in page.text) for page in tabs) == [(200, True), (303, False)]


@pytest.fixture
def no_secret(own_github):
    """GitHub registers the App without a webhook secret, and takes one later."""
    own_github.webhook_secret = None

    @own_github.routes.add("PATCH /app/hook/config", credential="jwt")
    def set_secret(call):
        call.world.webhook_secret = json.loads(call.body)["secret"]
        return Reply({"secret": "********"})


@pytest.mark.usefixtures("no_secret")
async def test_a_missing_webhook_secret_is_made_up_and_sent_to_github(offer, own_github):
    link, settings = await offer()
    assert (await visit(await way_back(link))).status == 303
    assert settings.credentials().webhook_secret.get_secret_value() == own_github.webhook_secret
    assert len(own_github.webhook_secret) == 64


@pytest.mark.usefixtures("no_secret")
async def test_the_keys_are_kept_if_github_refuses_that_secret(offer, own_github):
    link, settings = await offer()
    own_github.fail("PATCH", "hook/config", status=422)
    page = await visit(await way_back(link))
    assert "Copy webhook_secret" in page.text
    assert (await visit(page.url)).html == page.html
    assert "/installations/new" in page.html
    assert settings.credentials().webhook_secret.get_secret_value() not in page.html


@pytest.mark.browser
async def test_a_browser_gets_through_to_the_installation_and_back(offer, own_github):
    from tests.browser import chromium

    def click_through(link):
        with chromium() as browser:
            page = browser.new_page()
            page.goto(link)
            page.get_by_label("Organisation").fill("my-team")
            page.get_by_label("Public address").fill(PUBLIC)
            with page.expect_request("**/setup?organisation=*") as sent:
                page.get_by_role("button", name="Next").click()
            assert sent.value.headers["referer"] == link
            page.get_by_role("button", name="Register on").click()
            page.wait_for_url("**/installations/new")
            offered = page.inner_text("body")
            for step in page.go_back, page.reload, page.go_back:
                step()
                assert page.inner_text("h1") == "The App is registered"
            return offered

    link, settings = await offer()
    assert await asyncio.to_thread(click_through, str(link)) == "Install Benchwarden my-team"
    assert settings.credentials().app_id == own_github.app_id
