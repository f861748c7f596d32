"""The real server's pages in Chromium."""

import re

import numpy as np
import pytest
from playwright.async_api import expect
from redis.asyncio import Redis

from bot.report.html.frame import benchmark_id
from bot.server.store import Store
from tests.browser import async_assert_accessible, async_chromium
from tests.pages import MARKUP
from tests.server.jobs.branch.stories import Pushes
from tests.timelines import SUITE, alert, incident, save, series, sha, timeline

pytestmark = pytest.mark.browser

LONG = "tests/a_folder/test_a_module.py::TestSomething::test_a_very_long_name" + "_and_more" * 9
REPOSITORY = "/repos/example/by-hand"
CHART = f"{REPOSITORY}/benchmarks/{benchmark_id((SUITE, 'parse', 'time'))}"
PAGES = ["/", REPOSITORY, CHART, f"{REPOSITORY}/incidents", f"{REPOSITORY}/incidents/at20"]


@pytest.fixture(scope="module")
async def browser(github, server):
    """Run N of `parse` took 100 + N ms."""
    rows = [series(name, 0.1 + np.arange(40) / 1000, max=0.15) for name in ("parse", LONG, MARKUP)]
    rows += [series(f"case {number}", [1] * 40) for number in range(50)]
    incidents = [
        incident(20, alert("parse"), alert(LONG), alert(MARKUP)),
        incident(5, alert("parse"), state="accepted"),
    ]
    # A worker that comes back to this module has made it already.
    made = (each for each in github.repositories.values() if each.name == "by-hand")
    if not (repo := next(made, None)):
        await github.install(repo := github.create_repository("by-hand"))
    await server.settled()
    async with Redis(unix_socket_path=f"{server.environment['BENCHWARDEN_DATA_DIR']}/redis/socket") as redis:
        stored = await Store(redis).find_repo(repo.id)
        await save(Store(redis), stored, [timeline(*rows, cpus=["EPYC", "Xeon"] * 20)], incidents)
    async with async_chromium() as browser:
        yield browser


@pytest.fixture
async def visit(browser, server):
    """The test fails if a page logs an error, breaks its policy or asks another host for anything."""
    pages, trouble = [], []

    async def visit(path, width=1280, **options):
        page = await browser.new_page(base_url=server.url, viewport={"width": width, "height": 900}, **options)
        pages.append(page)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith(server.url) or trouble.append(request.url))
        assert (await page.goto(path)).ok
        return page

    yield visit
    for page in pages:
        await page.close()
    assert not trouble


async def at_run(page, run, runs=40):
    box = await page.locator(".floorline").bounding_box()
    return box["x"] + box["width"] * (run + 0.5) / runs, box["y"] - 40


async def expect_selected(page, run):
    await expect(page.locator("#selected a").first).to_have_attribute(
        "href", re.compile(f"/by-hand/commit/{sha(run)}$")
    )
    await expect(page.locator("#selected dd").nth(2)).to_have_text(f"{100 + run} ms")
    await expect(page.locator("#selected dd").last).to_have_text("Xeon" if run % 2 else "EPYC")


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (320, "dark")])
async def test_every_page_is_accessible_and_fits(visit, width, scheme):
    page = await visit("/", width, color_scheme=scheme)
    for path in PAGES:
        assert (await page.goto(path)).ok, path
        assert await page.evaluate("document.documentElement.scrollWidth") == width, path
        assert await page.locator("img").count() == 0
        await async_assert_accessible(page)


async def test_pointing_shows_a_value_and_the_selected_commit_stays_on_the_way_to_its_link(visit):
    page = await visit(CHART)
    await page.mouse.click(*await at_run(page, 30))
    await page.mouse.move(*await at_run(page, 7), steps=5)
    await expect(page.locator("#tip")).to_contain_text(f"107 ms{sha(7)[:7]}8 Mar 2026")
    await page.locator("#selected a").first.hover()
    await expect_selected(page, 30)
    await page.reload()
    await expect_selected(page, 30)


async def test_dragging_zooms_and_back_undoes_it(visit):
    page = await visit(CHART)
    await page.mouse.move(*await at_run(page, 10))
    await page.mouse.down()
    await page.mouse.move(*await at_run(page, 20))
    await page.mouse.up()
    await expect(page.get_by_role("heading", name="11 of 40 runs")).to_be_visible()
    await expect(page.locator("#runs tbody tr").last).to_have_attribute("data-commit", sha(10)[:12])
    await page.go_back()
    await expect(page.get_by_role("heading", name="40 runs", exact=True)).to_be_visible()


async def test_the_keyboard_finds_selects_zooms_and_pans(visit):
    page = await visit(CHART)
    chart = page.get_by_role("slider")

    async def leave_by(key):
        async with page.expect_event("load"):
            await page.keyboard.press(key)
        await expect(chart).to_be_focused()

    await page.get_by_label("Find a commit").fill(sha(21)[:7])
    await leave_by("Enter")
    await page.keyboard.press("ArrowLeft")
    await expect_selected(page, 20)
    assert (await chart.get_attribute("aria-valuetext")).startswith(f"120 ms, {sha(20)[:7]}, 21 Mar 2026")
    await leave_by("+")
    await page.keyboard.press("Home")
    await expect_selected(page, 10)
    await leave_by("ArrowLeft")
    await expect_selected(page, 9)


async def test_a_phone_shows_floors_and_selects_by_a_tap(visit):
    page = await visit(REPOSITORY, 360, has_touch=True)
    await expect(page.locator(".benchmarks [data-label=Floor]").first).to_have_text("4%", use_inner_text=True)
    await expect(page.locator(".benchmarks [data-label=Floor]").first).to_be_visible()
    await page.goto(CHART)
    await page.locator("#chart").scroll_into_view_if_needed()
    await page.touchscreen.tap(*await at_run(page, 13))
    await expect_selected(page, 13)


async def test_after_back_the_filter_agrees_with_the_list(visit):
    page = await visit(REPOSITORY)
    await page.get_by_label("Find a benchmark").fill("parse")
    await page.get_by_label("Show", exact=True).select_option("regressed")
    await page.get_by_role("button", name="Search").click()
    await expect(page.locator(".benchmarks tbody tr")).to_have_count(1)
    await page.go_back()
    await expect(page.locator(".benchmarks tbody tr")).to_have_count(50)
    await expect(page.get_by_label("Find a benchmark")).to_have_value("")
    await expect(page.get_by_label("Show", exact=True)).to_have_value("")


async def test_without_javascript_runs_can_be_zoomed_and_read(visit):
    page = await visit(CHART, java_script_enabled=False)
    await page.get_by_role("link", name="Zoom in").click()
    await page.get_by_text("These runs as a table").click()
    await expect(page.locator("#runs tbody tr:visible")).to_have_count(20)


async def test_an_incident_of_paired_pushes_leads_to_its_comparison_and_to_a_chart_with_its_gap(story, visit):
    pushes = Pushes(story)
    for changes in {"parse": 108}, {}, {"parse": 116}:
        await pushes.push(**changes)
    await pushes.cancel()
    await pushes.push()
    page = await visit(re.search(r"History and charts\]\(<?([^>)]+)", story.repo.issues[0].body)[1])
    said = await page.get_by_role("heading", level=1).inner_text()
    assert story.repo.issues[0].title.startswith(said)

    await page.get_by_role("link", name="Compare before and after").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(re.compile("1 benchmark is 1[567]% slower"))
    await async_assert_accessible(page)
    await page.go_back()
    await page.get_by_role("link", name="parse").click()
    await expect(page.locator("#chart line.gap")).to_have_count(1)
    assert (await page.locator("#chart .trace").get_attribute("d")).count("M") == 2
    await async_assert_accessible(page)
