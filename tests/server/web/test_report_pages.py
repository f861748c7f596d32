"""The page of a pull request, and of an entry of a merge queue."""

import asyncio
import re
from datetime import UTC, datetime
from urllib.parse import urlsplit

import aiohttp
import pytest

from bot.demo.server import Server, eventually
from bot.report.html.page import SERVED_IN_DETAIL
from bot.server.store import Store
from tests.browser import async_assert_accessible, async_chromium
from tests.pages import headline, link, words
from tests.story import Story, check, report

MANY = {f"case {number}": 100 for number in range(SERVED_IN_DETAIL + 5)}


async def get(story, url):
    return await story.server.get(url.removeprefix(story.server.url))


async def page_of(story, pull):
    """Fails unless it says what the comment says."""
    status, html = await get(story, check(pull).details_url)
    assert status == 200
    assert f"### {headline(html)}\n" in report(pull)
    return html


async def test_the_comment_and_the_check_link_to_a_page_that_says_when_and_of_what(story):
    name = "<script>alert(1)</script>"
    story.run(**{name: 100})
    pull, began = story.repo.open_pull("change", title=name), datetime.now(UTC).replace(microsecond=0)
    await story.measure(pull, **{name: 400})
    url = check(pull).details_url
    assert url == f"{story.server.url}/repos/{story.repo.full_name}/pulls/{pull.number}"
    assert url in report(pull)
    html = await page_of(story, pull)
    assert f"#{pull.number} {name}, by author" in words(html)
    assert name not in html
    assert link(html, "The pull request on GitHub").endswith(f"/{story.repo.full_name}/pull/{pull.number}")
    assert began <= datetime.fromisoformat(re.search('datetime="(.*?)"', html)[1]) <= datetime.now(UTC)
    async with aiohttp.request("GET", url) as response:
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert "unsafe" not in response.headers["Content-Security-Policy"]
        assert response.headers["Referrer-Policy"] == "no-referrer"


async def test_the_page_follows_the_comment_through_every_change(story):
    await story.measure(parse=100)
    pull = await story.pull(parse=400)
    assert "slower" in headline(await page_of(story, pull))
    await story.say(pull, "/bench accept it validates now")
    assert "it validates now" in await page_of(story, pull)

    for conclusion, said in ("failure", "failed, so it left no results"), ("success", "uploaded no results"):
        pull.push()
        await story.github.announce_pull(pull, "synchronize")
        await story.server.settled()
        _, html = await get(story, f"/repos/{story.repo.full_name}/pulls/{pull.number}")
        assert f"moved on to {pull.head_sha[:7]}, which has no report yet" in words(html)

        await story.announce(story.repo.run(pull, conclusion=conclusion))
        html = await page_of(story, pull)
        assert headline(html).startswith("Could not tell")
        assert said in words(html)
        assert "moved on" not in html


async def test_the_page_stays_up_while_github_refuses_the_check(story):
    await story.measure(parse=100)
    pull = await story.pull(parse=100)
    path = urlsplit(check(pull).details_url).path
    cue = story.github.fail("*", "/check-runs", repo=story.repo, status=422)
    pull.push()
    await story.github.announce(story.run(pull, parse=400))
    await eventually(lambda: not cue.times)
    status, html = await get(story, path)
    assert (status, "slower" in headline(html)) == (200, True)
    assert f"### {headline(html)}\n" in report(pull)
    await eventually(lambda: story.repo.checks_on(pull.head_sha))


async def test_a_merge_queues_entry_has_a_page_but_is_no_recent_pull_request(story):
    await story.measure(parse=100)
    first, second = await story.pull("first", parse=400), await story.pull("second", parse=100)
    run = await story.measure(first.enqueue(), parse=400)
    (entry,) = story.repo.checks_on(run.sha)
    assert headline((await get(story, entry.details_url))[1]) == entry.title
    async with story.redis() as redis:
        recent = await Store(redis).repository(story.repo.id).reports.recent(10)
    assert [(each.number, each.state) for each in recent] == [(second.number, "clear"), (first.number, "regressed")]


async def test_a_report_that_is_not_there_says_why(story):
    pull = await story.pull(parse=100)
    status, html = await get(story, f"/repos/{story.repo.full_name}/pulls/999")
    assert (status, headline(html)) == (404, "There is no report yet")
    async with story.redis() as redis:
        await redis.delete(*(f"bw:r:{story.repo.id}:{kind}:pull/{pull.number}" for kind in ("report", "comparison")))
    status, html = await get(story, check(pull).details_url)
    assert (status, headline(html)) == (404, "This report is no longer kept")
    await story.say(pull, "/bench rerun")
    await page_of(story, pull)


async def test_a_large_report_lists_every_row_and_gives_the_details_of_that_same_report(story):
    story.run(**MANY)
    pull = await story.pull(**MANY)
    html = await page_of(story, pull)
    assert (html.count("<summary><span"), html.count("Welch t")) == (len(MANY), SERVED_IN_DETAIL)
    _, file = await get(story, link(html, "Save as one file"))
    assert file.count("Welch t") == len(MANY)
    assert 'href="/' not in file

    row = link(html, "Samples and history")
    assert (await get(story, row))[1].count("Welch t") == 1
    pull.push()
    await story.measure(pull, **MANY)
    status, html = await get(story, row)
    assert (status, headline(html)) == (409, "The report has changed")


async def test_a_private_repository_has_secret_links_only_while_its_config_says_so(story):
    story.repo.private = True
    story.run(parse=100)
    pull = await story.pull(parse=400)
    assert "/pages/" not in report(pull)

    story.configure("pages: true")
    await story.say(pull, "/bench rerun")
    url, html = check(pull).details_url, await page_of(story, pull)
    assert re.fullmatch(f"{story.server.url}/pages/.{{22}}", url)
    assert 'href="/repos/' not in html
    assert check(await story.pull("other", parse=100)).details_url != url
    paths = "/pages", "/pages/", "/pages/" + "A" * 22, f"{url}/compare", f"/repos/{story.repo.full_name}/pulls/1"
    assert {status for status, _ in await asyncio.gather(*(get(story, path) for path in paths))} == {404}
    assert url.rpartition("/")[2] not in story.server.log.read_text()

    await story.measure(parse=100)
    branch = story.repo.checks_on(story.repo.branches["main"])[0].details_url
    latest = await story.land(parse=100)
    assert "/pages/" in branch
    assert f"{story.repo.full_name}/commit/{latest}" in (await get(story, branch))[1]

    story.configure("pages: false")
    await story.say(pull, "/bench rerun")
    assert [(await get(story, each))[0] for each in (url, branch)] == [404, 404]
    assert "/pages/" not in report(pull)


async def test_going_private_takes_the_pages_down(story):
    url = check(await story.pull(parse=100)).details_url
    assert (await get(story, url))[0] == 200
    await story.github.make_private(story.repo)
    await story.server.settled()
    assert (await get(story, url))[0] == 404


async def test_without_a_public_url_there_are_no_links(own_github, folder):
    async with Server(own_github, folder, BENCHWARDEN_PUBLIC_URL="") as server:
        story = Story(own_github, server)
        story.run(parse=100)
        pull = await story.pull(parse=400)
    assert "http" not in report(pull)
    assert server.url not in (check(pull).details_url or "")


@pytest.mark.browser
async def test_in_a_browser_a_row_fetches_its_details_and_the_form_compares(story):
    story.repo.tags["v1"] = story.repo.commit()
    await story.measure(**MANY)
    pull = await story.pull(**MANY)
    await story.land(**MANY | {"case 7": 400})
    async with async_chromium() as browser:
        page, errors = await browser.new_page(), []
        page.on("console", lambda message: errors.append(message.text))
        await page.goto(check(pull).details_url)
        last = await page.locator("#list > *").last.get_attribute("id")
        await page.goto(f"{check(pull).details_url}#{last}")
        await page.locator(f"#{last}").get_by_label("Samples").wait_for()

        await page.goto(f"{story.server.url}/repos/{story.repo.full_name}/compare")
        await async_assert_accessible(page)
        await page.get_by_label("From").fill("v1")
        await page.get_by_role("button", name="Compare").click()
        await page.get_by_role("heading", name=re.compile("1 benchmark is .* slower")).wait_for()
        await page.get_by_label("Filter by name").fill("case 7")
        await async_assert_accessible(page)
    assert not errors
