import re
from base64 import b64encode
from dataclasses import replace
from hashlib import sha256
from html import unescape

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.analysis import Comparison, Streak, compare, trends
from bot.analysis.result import Limit
from bot.model import Run
from bot.report import overall, page
from bot.report.context import AcceptanceNote, Baseline, Context, Timeline
from tests.pages import COMMITS, MARKUP, every_kind, one_sided, report, repository, row, series, sha, side, step


def words(html):
    body = re.sub(r"<(style|script)>.*?</\1>", "", html, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())


def listed(html):
    return re.findall(r'class="name"><bdi>(.*?)</bdi>', html)


def assert_drawable(html):
    geometry = re.findall(r' (?:d|c?[xy][12]?|width|height|transform|data-worse)="([^"]*)"', html)
    assert not [value for value in geometry if re.search("nan|inf|None", value)]
    assert ' width="-' not in html


def test_the_headline_is_the_comments_and_the_worst_comes_first():
    html = report(every_kind())
    assert overall.headline(Comparison("separate", tuple(every_kind())), Context()) in words(html)
    assert listed(html) == ["allocs", "throughput", "slow", "crashed", "doubtful", "quick", "noisy", "steady", "added"]


def test_a_row_tells_all_that_its_verdict_rests_on():
    text = words(report([row("slow", "regressed", 0.21, 0.3)]))
    assert "300 ms → 363 ms 21% slower regressed, 19% to 23%" in text
    assert "Head: median 363 ms of 20 samples in 1 run" in text
    assert "30 earlier runs" in text
    assert "Noise 1%, floor 5%" in text
    assert "t = -19.250, df = 37.500" in text


def test_a_base_level_that_is_not_the_base_runs_own_is_explained():
    assert "Head is compared with" not in report([row("steady")])
    assert "Head is compared with 1.1 s" in report([row("steady", reference=1.1)])


def test_a_limit_is_shown_whether_or_not_it_is_broken():
    rows = [
        row("grown", "regressed", 0.0, limit=Limit("max", 0.9, "broken")),
        row("steady", limit=Limit("max", 0.8, "inherited")),
    ]
    text = words(report(rows))
    assert "100 ms over its limit of 900 ms" in text
    assert "200 ms over its limit of 800 ms, but no worse than the base" in text


def test_what_was_excused_or_could_not_be_seen_is_said():
    context = Context(
        sha(2),
        (Baseline(sha(1), "main", approximate=True, distance=2),),
        problems=("One artifact has expired.",),
        acceptances=(AcceptanceNote("maintainer", "It validates now.", frozenset({("", "slow", "time")})),),
    )
    rows = [*every_kind(), row("extra", "regressed", 0.5, gates=False)]
    text = words(report(rows, context, warnings=("A debug build.",)))
    assert "0000002 against 0000001 on main (approximate) (2 commits back)." in text
    for expected in "has expired", "It validates now", "regressed, accepted", "report only", "debug", "out of memory":
        assert expected in text


@pytest.mark.parametrize("rows", [[], [one_sided("added", "new")]])
def test_with_nothing_to_compare_there_are_no_empty_charts(rows):
    html = report(rows)
    assert "to compare" in words(html)
    assert 'class="chart"' not in html


@pytest.mark.parametrize(
    "html", [report(every_kind()), repository([series("a", [1, 2])])], ids=["report", "repository"]
)
def test_the_policy_allows_the_pages_own_style_and_script_and_nothing_else(html):
    sources = {}
    for tag in "style", "script":
        [inline] = re.findall(f"<{tag}>(.*?)</{tag}>", html, flags=re.DOTALL)
        sources[tag] = f"'sha256-{b64encode(sha256(inline.encode()).digest()).decode()}'"
    assert page.CONTENT_SECURITY_POLICY.split("; ") == [
        "default-src 'none'",
        f"style-src {sources['style']}",
        f"script-src {sources['script']}",
        "base-uri 'none'",
        "form-action 'none'",
    ]
    assert f'http-equiv="Content-Security-Policy" content="{page.CONTENT_SECURITY_POLICY}"' in unescape(html)
    assert '<meta name="referrer" content="no-referrer">' in html


def test_every_string_stays_text():
    text = f"{MARKUP}\u202e\x00\ud800"
    context = Context(text, (Baseline(text, text),), (text,), (text,), (AcceptanceNote(text, text, frozenset()),))
    rows = [row(text, "regressed", 0.2, metric=text, unit=text, suite=text, reason=text, error=text), row("other")]
    tracked = [replace(series(text, [1, 1, 2, 2]), metric=text, unit=text, suite=text), series("other", [1] * 4)]
    alert = replace(step(text, 2), metric=text, unit=text, suite=text)
    for html in report(rows, context, text, warnings=(text,)), repository(tracked, [alert], name=text, branch=text):
        assert "<img" not in html
        assert html.count("<script") == 1
        assert "{{ 7 * 7 }}\\u202e\\x00\\ud800" in html
        assert not set(html) & set("\u202e\x00\ud800")


def test_a_huge_report_keeps_its_regressions_and_says_what_it_left_out():
    steady = row("steady", history=np.linspace(1, 1.01, 1000), base=side(1.0, 1000), head=side(1.0, 1000))
    rows = [replace(steady, name=f"case {number}") for number in range(19_999)]
    html = report([*rows, row("slow", "regressed", 0.2)])
    assert listed(html)[0] == "slow"
    assert len(listed(html)) == page.LISTED
    assert "Left out: 17,500 benchmarks unchanged." in html
    assert len(html.encode()) < 8_000_000


def test_a_huge_name_does_not_make_a_huge_page():
    assert len(report([row("x" * 1_000_000, "regressed", 0.2, unit="y" * 1_000_000)])) < 50_000


NUMBERS = st.one_of(st.sampled_from([0.0, 1.0, -1.0, 1e-9, 5e-324, 1e300, -1e300]), st.floats(-1e12, 1e12))
RUNS = st.dictionaries(st.sampled_from("abc"), st.lists(NUMBERS, min_size=1, max_size=4), min_size=1)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(RUNS, min_size=2, max_size=12), st.sampled_from(["lower", "higher"]), st.sampled_from(["s", "B", ""]))
def test_whatever_the_analysis_concludes_can_be_drawn(samples, better, unit):
    runs = [Run.from_samples(each, unit=unit, better=better) for each in samples]
    comparison = compare(runs[-2:-1], runs[-1:], design="separate", history=runs[:-2])
    assert_drawable(page.report_page(comparison, Context(), title=""))
    timeline = Timeline("", tuple(map(sha, range(len(runs)))), trends({"": runs})[""])
    assert_drawable(page.repository_page("project", "main", [timeline], commit_url=COMMITS))


def test_the_repository_page_leads_with_steps_and_links_their_commits():
    tracked = [
        series("calm", [1] * 20),
        series("wild", [1, 2] * 10, noise=0.3),
        series("rising", [1] * 18 + [2, 2]),
        series("stepped", [1] * 12 + [1.3] * 8),
    ]
    html = repository(tracked, [step("stepped", 12)], [Streak("rising", "time", 18, 2)])
    assert listed(html) == ["stepped", "rising", "wild", "calm"]
    assert "stepped 30% slower 1 s → 1.3 s 0000012 1.3 s" in words(html)
    assert f'at <a href="{COMMITS}/{sha(12)}">' in html
    assert "Worse for 2 runs, not yet confirmed" in words(html)
    assert "Benchmark Noise Floor wild 30% 120%" in words(html)


def test_a_drift_is_given_as_a_span_and_marks_no_commit():
    drift = replace(step("crept", 5), kind="drift", until=15)
    html = repository([series("crept", [1] * 5 + [1 + n / 36 for n in range(1, 12)])], [drift])
    assert "1 confirmed drift for the worse" in words(html)
    assert "gradually, from 0000005 to 0000015" in words(html)
    assert 'class="step"' not in html[html.index("<article") : html.index("</article>")]


def test_a_step_older_than_the_chart_is_listed_but_not_drawn():
    html = repository([series("old", [1] * 10 + [1.3] * 290)], [step("old", 10)])
    card = html[html.index("<article") : html.index("</article>")]
    assert re.findall(r"<code>(\d+)</code>", card) == ["0000100", "0000299", "0000010"]
    assert 'class="step"' not in card


def test_benchmarks_that_are_young_or_long_gone_say_so():
    text = words(repository([series("young", [np.nan] * 299 + [1], None), series("gone", [1] + [np.nan] * 299)]))
    assert "Too few runs to know its noise" in text
    assert "Not in the latest 200 runs" in text


def test_a_huge_repository_keeps_its_steps():
    tracked = [series(f"case {number}", [1, 1, 1.3, 1.3]) for number in range(page.LISTED + 1)]
    html = repository(tracked, [step(tracked[-1].name, 2)])
    assert listed(html)[0] == tracked[-1].name
    assert "2,500 most notable of 2,501" in html


def test_a_repository_without_results_says_what_to_do():
    assert "No results on main yet" in page.repository_page("project", "main", [], commit_url=COMMITS)
