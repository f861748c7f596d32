from urllib.parse import urlsplit

import aiohttp

from bot.demo.server import Server
from tests.story import Story, check, report


async def status_of(story, url):
    return (await story.server.get(urlsplit(url).path))[0]


async def test_the_comment_and_the_check_link_to_a_page_that_cannot_be_guessed(story):
    name = "<script>alert(1)</script>"
    story.run(**{name: 100})
    pull = await story.pull(**{name: 400})
    url = check(pull).details_url
    assert url in report(pull)
    async with aiohttp.request("GET", url) as response:
        html = await response.text()
    assert "&lt;script&gt;alert(1)" in html
    assert name not in html
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert "unsafe" not in response.headers["Content-Security-Policy"]
    assert response.headers["Referrer-Policy"] == "no-referrer"

    assert check(await story.pull("other", **{name: 100})).details_url != url
    for path in "/pages", "/pages/", "/pages/" + "A" * 22:
        assert (await story.server.get(path))[0] == 404
    assert url.rpartition("/")[2] not in story.server.log.read_text()


async def test_the_repository_page_links_its_commits(story):
    await story.history(5, parse=100)
    sha = await story.land(parse=100)
    _, html = await story.server.get(urlsplit(story.repo.checks_on(sha)[0].details_url).path)
    assert f"{story.repo.full_name}/commit/{sha}" in html


async def test_a_private_repository_has_pages_only_while_its_config_says_so(story):
    story.repo.private = True
    story.run(parse=100)
    pull = await story.pull(parse=400)
    assert "/pages/" not in report(pull)
    assert check(pull).details_url is None

    story.configure("pages: true")
    await story.say(pull, "/bench rerun")
    url = check(pull).details_url
    assert await status_of(story, url) == 200

    story.configure("pages: false")
    await story.say(pull, "/bench rerun")
    assert await status_of(story, url) == 404
    assert "/pages/" not in report(pull)


async def test_going_private_takes_the_pages_down(story):
    url = check(await story.pull(parse=100)).details_url
    await story.github.make_private(story.repo)
    await story.server.settled()
    assert await status_of(story, url) == 404


async def test_without_a_public_url_there_are_no_links(own_github, folder):
    async with Server(own_github, folder, BENCHWARDEN_PUBLIC_URL="") as server:
        story = Story(own_github, server)
        story.run(parse=100)
        pull = await story.pull(parse=400)
    assert "http" not in report(pull)
    assert check(pull).details_url is None
