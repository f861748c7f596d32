from dataclasses import replace

import pytest
from playwright.sync_api import expect

from bot.report.page import report_page
from tests.browser import chromium
from tests.pages import MARKUP, every_kind, report, row
from tests.report.test_causes import CONTEXT, compared

pytestmark = pytest.mark.browser

LONG = "tests/a_folder/test_a_module.py::TestSomething::test_a_very_long_name" + "_and_more" * 9


def busy_report():
    return report([*every_kind(), row(LONG, "regressed", 0.1), row(MARKUP, "regressed", 0.1, unit=MARKUP)], title=LONG)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML from a file. The test fails if the page logs an error, breaks its policy or asks for anything."""
    pages, trouble = [], []

    def visit(html, *, anchor="", width=1280, **options):
        path = tmp_path / "page.html"
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        pages.append(page)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or trouble.append(request.url))
        page.goto(path.as_uri() + anchor)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not trouble


def names(page):
    return page.locator("#list .name bdi").all_text_contents()


def colour(locator, name):
    value = locator.first.evaluate("(element, name) => getComputedStyle(element)[name]", name)
    return [int(part) for part in value.removeprefix("rgb(").removesuffix(")").split(",")]


def luminance(rgb):
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (part / 255 for part in rgb)]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_names_stay_text(visit):
    page = visit(busy_report())
    assert MARKUP in names(page)
    assert page.locator("img").count() == 0
    assert page.title().endswith("Benchwarden")


def test_nothing_overflows_a_small_phone(visit):
    page = visit(busy_report(), width=320, anchor="#b1")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.evaluate("[...document.querySelectorAll('#list > *')].every(e => e.scrollWidth <= e.clientWidth)")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast_and_regressions_are_red(visit, scheme):
    page = visit(report(every_kind()), color_scheme=scheme)
    paper = luminance(colour(page.locator("body"), "backgroundColor"))
    assert (paper < 0.1) == (scheme == "dark")
    for selector in "h1", "small", ".regressed .change b", ".suspect .change b", ".improved .change b":
        darker, lighter = sorted([paper, luminance(colour(page.locator(selector), "color"))])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, selector
    red, green, blue = colour(page.locator(".gap.regressed"), "fill")
    assert red > 2 * max(green, blue)


def test_every_verdict_has_its_own_shape(visit):
    page = visit(report(every_kind()))
    signs = page.locator("#list > *").evaluate_all(
        "rows => rows.map(row => [row.dataset.kind, getComputedStyle(row.querySelector('i'), '::before').content])"
    )
    assert len(set(dict(signs).values())) == len(dict(signs)) == 7


def test_the_report_works_without_javascript(visit):
    page = visit(report(every_kind()), java_script_enabled=False)
    expect(page.get_by_label("Filter by name")).to_be_hidden()
    slow = page.locator("#b2")
    slow.locator("summary").click()
    for part in slow.get_by_label("Samples"), slow.get_by_label("History"), slow.get_by_text("Welch"):
        expect(part).to_be_visible()
    expect(page.locator(".measured")).to_be_hidden()
    page.get_by_text("Measured values").click()
    expect(page.locator(".measured")).to_be_visible()
    expect(page.locator(".relative")).to_be_hidden()


def test_sorting_puts_rows_without_a_figure_last(visit):
    page = visit(report(every_kind()))
    for order, first, last in [
        ("Worst change first", ["allocs", "throughput"], "added"),
        ("Best change first", ["quick", "steady"], "added"),
        ("Highest floor first", ["noisy", "throughput"], "added"),
        ("By name", ["added", "allocs"], "throughput"),
    ]:
        page.get_by_label("Sort").select_option(label=order)
        assert (names(page)[:2], names(page)[-1]) == (first, last)


def test_two_thousand_benchmarks_can_be_filtered_paged_and_linked_to(visit):
    steady = row("steady")
    rows = [replace(steady, name=f"Case {number}") for number in range(1999)]
    page = visit(report([*rows, row("slow", "regressed", 0.2)]), anchor="#b100")
    expect(page.locator("#b100 .detail")).to_be_in_viewport()

    search = page.get_by_label("Filter by name")
    search.fill("1998 case")
    assert names(page) == ["Case 1998"]
    search.fill("nothing")
    expect(page.get_by_text("No benchmark matches.")).to_be_visible()
    page.locator(".relative .degradation a").click()
    expect(page.locator("#b0 .detail")).to_be_in_viewport()

    page.get_by_label("Show", exact=True).select_option("regressed")
    assert names(page) == ["slow"]
    page.get_by_label("Show", exact=True).select_option("unchanged")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#count")).to_have_text("Showing 240 of 1,999")


def test_the_flame_graph_can_be_zoomed_and_searched(visit):
    page = visit(report_page(compared(), CONTEXT, title=""))
    box = {name: page.locator(f".flame svg svg:has(text:text-is('{name}'))") for name in ("normalise", "render")}
    box["normalise"].click()
    expect(box["normalise"]).to_have_attribute("width", "100%")
    expect(box["render"]).to_be_hidden()
    page.get_by_role("button", name="Zoom out").click()
    expect(box["render"]).to_be_visible()
    page.get_by_label("Find a function or file").fill("SORT")
    expect(page.locator(".flame svg svg:not(.faded) text")).to_have_text(["sorted"])
    expect(page.locator(".flame output")).to_contain_text("25.4%")
