import re
from base64 import b64encode
from dataclasses import replace
from hashlib import sha256
from html import unescape

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.analysis import Comparison, Range, compare
from bot.analysis.reasons import Reason
from bot.analysis.result import Limit
from bot.model import Run
from bot.report.context import AcceptanceNote, Baseline, Context
from bot.report.html import page
from bot.report.html.templates import content_security_policy
from bot.report.words import overall
from tests.pages import MARKUP, every_kind, one_sided, report, row, sha, side, words
from tests.report.words.test_causes import compared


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


def test_what_could_have_been_missed_is_said_beside_a_regression():
    assert "changes under about 5% could have been missed" in words(
        report([row("slow", "regressed", 0.2), row("calm")])
    )


def test_long_names_that_differ_only_in_the_middle_are_listed_apart():
    names = [f"{'a' * 300}<{kind}>{'z' * 300}" for kind in ("int", "float")]
    first, second = listed(report([row(name) for name in names]))
    assert "a&lt;int&gt;z" in first
    assert "a&lt;float&gt;z" in second


def test_backticks_become_code_wherever_a_sentence_is_shown():
    text = "Run `<it>` again."
    context = Context(problems=(text,), notes=(text,), acceptances=(AcceptanceNote("maintainer", text, frozenset()),))
    noisy = row("noisy", "inconclusive", floor=5.0, why=Reason("example", text))  # which adds advice
    html = report([noisy, one_sided("crashed", "missing", error=text)], context, warnings=(text,))
    assert html.count("Run <code>&lt;it&gt;</code> again.") == 6
    assert "<code>benchwarden run</code>" in html
    assert "`" not in words(html)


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


def test_the_policy_allows_the_pages_own_style_and_script_and_nothing_else():
    html = report(every_kind())
    sources = {}
    for tag in "style", "script":
        [inline] = re.findall(f"<{tag}>(.*?)</{tag}>", html, flags=re.DOTALL)
        sources[tag] = f"'sha256-{b64encode(sha256(inline.encode()).digest()).decode()}'"
    assert content_security_policy().split("; ") == [
        "default-src 'none'",
        f"style-src {sources['style']}",
        f"script-src {sources['script']}",
        "base-uri 'none'",
        "form-action 'none'",
    ]
    assert f'http-equiv="Content-Security-Policy" content="{content_security_policy()}"' in unescape(html)
    assert '<meta name="referrer" content="no-referrer">' in html


def test_every_string_stays_text():
    text = f"{MARKUP}\u202e\x00\ud800"
    context = Context(text, (Baseline(text, text),), (text,), (text,), (AcceptanceNote(text, text, frozenset()),))
    rows = [
        row(text, "regressed", 0.2, metric=text, unit=text, suite=text, why=Reason("example", text), error=text),
        row("other"),
    ]
    html = report(rows, context, text, warnings=(text,))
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
    assert "Left out: 10,000 benchmarks unchanged." in html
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


def test_the_top_of_the_page_names_a_benchmark_that_failed():
    html = report([*(row(f"slow {each}", "regressed", 0.2) for each in range(9)), *every_kind()])
    assert "failed crashed" in words(html.partition('class="overview"')[0])


def test_the_flame_graph_says_why_its_whole_differs_from_the_verdict():
    comparison = compared()
    assert "Under the profiler" not in report(comparison.rows)
    doubled = replace(comparison.rows[0], change=Range(1.0, 0.98, 1.02))
    assert "Under the profiler, head costs 30% more than base, while the benchmark is 2× slower" in report([doubled])
