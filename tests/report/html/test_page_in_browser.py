from dataclasses import replace
from itertools import combinations

import pytest
from playwright.sync_api import expect

from bot.report.context import Context
from bot.report.html.charts.entries import anchor_of
from bot.report.html.page import report_page
from tests.browser import assert_accessible, chromium
from tests.pages import MARKUP, every_kind, report, row
from tests.report.words.test_causes import CONTEXT, HEAD, compared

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
    return page.locator("#list > :visible .name bdi").all_text_contents()


def anchor(name):
    return f"#{anchor_of(row(name))}"


def cases(count):
    steady = row("steady", base=None, head=None, history=None)
    return [replace(steady, name=f"Case {number}") for number in range(count)]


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
    page = visit(busy_report(), width=320, anchor=anchor(LONG))
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.evaluate("[...document.querySelectorAll('#list > *')].every(e => e.scrollWidth <= e.clientWidth)")
    expect(page.locator(f"{anchor(LONG)} .floor")).to_be_in_viewport()
    expect(page.locator(".columns .floor")).to_be_visible()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_axe_finds_nothing(visit, scheme, width):
    context = Context("1" * 40, problems=("The workflow `bench` failed.",), notes=("A note.",))
    html = report([*every_kind(), *compared().rows], context, warnings=("A debug build.",))
    assert_accessible(visit(html, anchor=anchor("slow"), width=width, color_scheme=scheme))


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
    slow = page.locator(anchor("slow"))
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


def test_a_long_list_can_be_filtered_paged_and_linked_to(visit):
    page = visit(report([*cases(299), row("slow", "regressed", 0.2)]), anchor=anchor("Case 100"))
    expect(page.locator(f"{anchor('Case 100')} .detail")).to_be_in_viewport()

    search = page.get_by_label("Filter by name")
    search.fill("298 case")
    assert names(page) == ["Case 298"]
    search.fill("nothing")
    expect(page.get_by_text("No benchmark matches.")).to_be_visible()
    page.locator(".relative .degradation a").click()
    expect(page.locator(f"{anchor('slow')} .detail")).to_be_in_viewport()

    page.get_by_label("Show", exact=True).select_option("regressed")
    assert names(page) == ["slow"]
    page.get_by_label("Show", exact=True).select_option("unchanged")
    for shown, first_new in ("240 of 299", "Case 60"), ("299 of 299", "Case 240"):
        page.get_by_role("button", name="Show more").press("Enter")
        expect(page.locator("#count")).to_have_text(f"Showing {shown}")
        expect(page.locator(f"{anchor(first_new)} summary")).to_be_focused()


def test_a_link_finds_its_benchmark_whatever_its_rank(visit):
    link = visit(report([row("a"), row("b", "regressed", 0.2)])).locator(".findings a").get_attribute("href")
    page = visit(report([row("a", "regressed", 0.5), row("b")]), anchor=link)
    expect(page.locator("#list [open] bdi")).to_have_text("b")


def test_a_saved_or_printed_page_has_every_row(visit):
    page = visit(report(cases(100)))
    page.get_by_label("Sort").select_option(label="By name")
    page.emulate_media(media="print")
    assert len(names(page)) == 100
    page.get_by_label("Filter by name").fill("99")
    saved = page.content()
    assert len(names(visit(saved, java_script_enabled=False))) == 100
    again = visit(saved)
    again.get_by_role("button", name="Show more").click()
    assert names(again) == [f"Case {number}" for number in range(100)]


def test_after_back_the_controls_and_the_list_agree(visit):
    page = visit(report(every_kind()))

    def state():
        return page.get_by_label("Filter by name").input_value(), page.get_by_label("Sort").input_value(), names(page)

    page.get_by_label("Filter by name").fill("s")
    page.get_by_label("Sort").select_option("name")
    chosen = "s", "name", ["allocs", "crashed", "noisy", "slow", "steady"]
    assert state() == chosen
    page.goto("about:blank")
    page.go_back()
    assert state() == chosen

    page.locator(".findings a", has_text="throughput").click()  # which the filter hides
    expect(page.get_by_label("Filter by name")).to_have_value("")
    page.go_back()
    expect(page.get_by_label("Filter by name")).to_have_value("s")
    assert state() == chosen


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


def test_the_flame_graphs_narrow_boxes_are_reached_by_keys_and_by_a_search_from_any_zoom(visit):
    page = visit(report_page(compared(HEAD | {"main;render;tiny": 10}), CONTEXT, title=""))
    box = {name: page.locator(f".flame svg svg:has(text:text-is('{name}'))") for name in ("fold", "render", "tiny")}
    box["render"].press("ArrowDown")
    expect(box["tiny"]).to_be_focused()
    expect(page.locator(".flame output")).to_contain_text("tiny")
    page.keyboard.press("ArrowUp")
    expect(box["render"]).to_be_focused()

    box["fold"].press("Enter")
    expect(box["tiny"]).to_be_hidden()
    page.get_by_label("Find a function or file").fill("tiny")
    expect(box["tiny"]).to_be_visible()
    page.keyboard.press("Enter")
    expect(box["tiny"]).to_be_focused()


def test_the_filter_finds_a_long_name_by_any_part(visit):
    name = f"{'start_' * 30}needle{'_end' * 40}"
    page = visit(report([row(name), row("other")]))
    for typed in name, "NEEDLE":
        page.get_by_label("Filter by name").fill(typed)
        assert [each[:5] for each in names(page)] == ["start"]


@pytest.mark.parametrize("width", [320, 1280])
def test_no_label_of_a_chart_overprints_another_or_leaves_the_screen(visit, width):
    counts = row("W" * 60, "regressed", 0.9, 1_873_456_211, unit="instructions", metric="instructions")
    rate = row("解析" * 30, "regressed", -0.3, 7.7e11, unit="B/s", better="higher")
    matrix = [row("m" * 40, "regressed", 2, suite=f"ci/bench-{job}-latest-3.13") for job in ("windows-x64", "ubuntu")]
    page = visit(report([counts, rate, *matrix, *(row(f"case {each}") for each in range(14))]), width=width)
    page.evaluate("document.querySelectorAll('#list > *').forEach((row) => (row.open = true))")
    for view in "Change", "Measured values":
        page.locator(".switch").get_by_text(view).click()
        charts = page.locator("svg.chart:visible, svg.samples, svg.history").evaluate_all(
            """charts => charts.map((chart) => [...chart.querySelectorAll("text")].map((text) => ({
                words: text.textContent, slanted: text.matches(".label"), ...text.getBoundingClientRect().toJSON()
            })))"""
        )
        for labels in charts:
            assert not [each["words"] for each in labels if each["left"] < 0 or each["right"] > width]
            for a, b in combinations([each for each in labels if not each["slanted"]], 2):
                apart = a["right"] <= b["left"] or b["right"] <= a["left"] or abs(a["top"] - b["top"]) > 8
                assert apart, (a["words"], b["words"])
    assert page.evaluate("document.documentElement.scrollWidth") == width
