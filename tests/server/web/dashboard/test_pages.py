"""What the pages say, for branches that are built by hand."""

import re
from html import unescape

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.model.incident import Step
from bot.report.html.frame import PageFrame, benchmark_id
from bot.server.store.records import Branch
from bot.server.store.summary import BranchSummary
from bot.server.web.dashboard import pages
from bot.server.web.dashboard.branch import Unknown
from bot.server.web.dashboard.queries import BenchmarksQuery, ChartQuery, IncidentsQuery, SearchQuery
from tests.pages import MARKUP
from tests.timelines import REPO, SUITE, alert, branch_of, drawn_from, incident, series, sha, timeline

STEPPED = [1] * 12 + [1.3] * 8


def words(html):
    body = re.sub(r"<(style|script)>.*?</\1>", "", html, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body.replace("<wbr>", ""))).split())


def listed(html):
    return [words(each) for each in re.findall(r'(?s)<th scope="row">(.*?)<td', html)]


def short(place):
    return sha(place)[:7]


def repository(stored, **query):
    return pages.repository(*stored, BenchmarksQuery(**query), [], [])


def benchmark(stored, name, metric="time", **query):
    return pages.benchmark(*stored, benchmark_id((SUITE, name, metric)), ChartQuery(**query))


def marks(html):
    """The kind of each step or drift on the chart, and its left end and width."""
    found = re.findall(r'<g class="episode ([^"]*)">\s*<rect x="(.*?)%" width="(.*?)%"', html)
    return [(kind, float(left), float(width)) for kind, left, width in found]


def test_an_open_incident_stays_when_its_step_has_left_the_history():
    stored = drawn_from([timeline(series("parse", [1.3] * 20))], [incident(-50, alert("parse"), issue=7)])
    assert "1 open regression" in words(repository(stored))
    assert "Issue #7" in words(repository(stored))
    assert "30% slower" in words(benchmark(stored, "parse"))
    assert marks(benchmark(stored, "parse")) == []


def test_a_step_that_no_incident_has_is_not_claimed():
    stored = drawn_from([timeline(series("parse", STEPPED))])
    assert "slower" not in words(repository(stored)) + words(benchmark(stored, "parse"))


def test_every_page_gives_the_span_that_the_issue_gives():
    stored = drawn_from(
        [timeline(series("parse", STEPPED), every=3)], [incident(36, alert("parse"), unmeasured=2)], commits=60
    )
    span = f"one of the 3 commits after {short(33)} , up to and including {short(36)}"
    for html in repository(stored), benchmark(stored, "parse"), pages.incident(*stored, "at36", IncidentsQuery()):
        assert span in words(html)
    assert marks(benchmark(stored, "parse")) == [("step regressed", 60, 0)]


def test_a_drift_is_a_span_and_a_further_step_marks_only_its_own_benchmark():
    again = Step(first=sha(16), last_good=sha(15), confirmed=sha(18), unmeasured=0)
    incidents = [
        incident(12, alert("twice", steps={sha(14): 0.2, sha(18): 0.1}), alert("once"), further=[again]),
        incident(5, alert("crept", kind="drift", first=sha(5), last=sha(14)), kind="drift"),
    ]
    stored = drawn_from([timeline(*(series(name, STEPPED) for name in ("twice", "once", "crept")))], incidents)
    assert marks(benchmark(stored, "twice")) == [("step regressed", 60, 0), ("step regressed", 80, 0)]
    assert marks(benchmark(stored, "once")) == [("step regressed", 60, 0)]
    assert marks(benchmark(stored, "crept")) == [("drift regressed", 25, 50)]
    assert f"little by little, after {short(4)} and up to {short(14)}" in words(benchmark(stored, "crept"))


def test_what_is_over_or_gone_does_not_look_current():
    rows = [series(name, STEPPED) for name in ("back", "half back", "worse", "wanted")]
    rows += [series("deleted", [1] * 15 + [np.nan] * 5), series("broken", [1] * 19 + [np.nan], error="No memory.")]
    incidents = [
        incident(3, alert("back", recovered=True), state="recovered"),
        incident(6, alert("wanted"), state="accepted"),
        incident(9, state="recovered"),
        incident(12, alert("worse"), alert("half back", recovered=True)),
    ]
    stored = drawn_from([timeline(*rows)], incidents)
    html = repository(stored)
    assert listed(html) == ["worse", "broken", "back", "half back", "wanted", "deleted"]
    assert listed(repository(stored, status="regressed")) == ["worse"]
    assert "half back" not in html[html.index('id="open"') : html.index('id="past"')]
    for said in "1 open regression", "deleted Not in the latest run", "broken Failed", "no longer tracked", "Accepted":
        assert said in words(html)
    for name in "back", "half back", "wanted":
        assert [kind for kind, *_ in marks(benchmark(stored, name))] == ["step"]
    assert f"Last measured, at {short(14)}" in words(benchmark(stored, "deleted"))


def test_a_rate_and_a_time_that_changed_alike_read_alike():
    rate = {"metric": "rate", "unit": "ops/s", "better": "higher"}
    rows = series("timed", STEPPED, floor=0.25), series("rated", STEPPED, floor=0.2, **rate)
    stored = drawn_from([timeline(*rows)], [incident(12, alert("timed", 1, 2), alert("rated", 100, 50, **rate))])
    table = words(repository(stored).partition("<tbody>")[2])
    assert (table.count("2× slower"), table.count("25%")) == (2, 2)
    assert "Typical floor 4%" in words(repository(stored))  # also beside a regression


def test_long_names_stay_apart_and_links_do_not_depend_on_rank():
    names = ["a" * 150 + middle + "z" * 150 for middle in "12"]
    stored = drawn_from([timeline(*(series(name, STEPPED) for name in names))])
    assert len(set(listed(repository(stored)))) == 2
    assert names[1] in words(benchmark(stored, names[1]))
    reordered = drawn_from([timeline(*(series(name, STEPPED) for name in ["new", *names[::-1]]))])
    assert names[1] in words(benchmark(reordered, names[1]))


def test_a_link_follows_a_benchmark_to_its_new_name_or_suite_but_never_guesses():
    moved = timeline(series("moved", STEPPED, suite="new/results"), series("both", STEPPED, suite="new/results"))
    other = timeline(
        series("now", STEPPED, suite="x/y", former=[("then", "time")]), series("both", STEPPED, suite="x/y")
    )
    stored = drawn_from([moved, other])
    assert "moved Time on main, in new/results" in words(benchmark(stored, "moved"))
    assert "Formerly then" in words(benchmark(stored, "then"))
    with pytest.raises(Unknown):
        benchmark(stored, "both")


def test_the_list_is_searched_sorted_and_paged():
    stored = drawn_from([timeline(*(series(f"Case {n}", [1, 1], floor=n / 1000) for n in range(120)))])
    assert listed(repository(stored))[9:11] == ["Case 9", "Case 10"]
    assert listed(repository(stored, q="119 case")) == ["Case 119"]
    second = repository(stored, sort="floor", page=2)
    assert listed(second)[0] == "Case 69"
    assert 'rel="next" href="/repos/team/project?page=3&sort=floor#benchmarks"' in unescape(second)
    assert "101 to 120 of 120" in words(repository(stored, page=9))
    assert "No benchmark matches" in repository(stored, q="nothing")


@pytest.mark.parametrize(
    ("typed", "selected", "notice"),
    [
        (short(6).upper(), 6, None),
        (short(7), 8, "The first run that includes it"),
        (short(39), 38, "The latest run, which is older"),
        ("0123456", 38, "has no commit or tag 0123456"),
        ("b", 38, "Several commits"),
    ],
)
def test_a_commit_can_be_looked_up(typed, selected, notice):
    stored = drawn_from([timeline(series("parse", 0.1 + np.arange(20) / 1e5), every=2)], commits=40)
    html = benchmark(stored, "parse", commit=typed)
    assert f"Selected commit {short(selected)} " in words(html)
    assert f"Value {100 + selected / 200:g} ms CPU model EPYC 7763" in words(html)
    assert notice in words(html) if notice else 'class="notice"' not in html
    assert "`" not in words(html)


def test_zooming_keeps_the_selected_run_in_view():
    stored = drawn_from([timeline(series("parse", STEPPED))], [incident(12, alert("parse"))])
    for place, first, last, found in (13, 9, 16, [("step regressed", 37.5, 0)]), (0, 0, 7, []):
        html = benchmark(stored, "parse", commit=sha(place), runs=8)
        assert re.findall(r'data-commit="(\w+)"', html) == [sha(each)[:12] for each in range(last, first - 1, -1)]
        assert marks(html) == found


def test_a_limit_is_drawn_unless_it_would_flatten_the_line():
    stored = drawn_from([timeline(series("near", STEPPED, max=1.2), series("far", STEPPED, max=60.0))])
    assert "Past its limit of 1.2 s" in words(benchmark(stored, "near"))
    assert '<line class="limit"' in benchmark(stored, "near")
    assert "Limit At most 60 s" in words(benchmark(stored, "far"))
    assert '<line class="limit"' not in benchmark(stored, "far")


def test_every_string_stays_text():
    text = f"{MARKUP}\u202e\x00"
    fields = {"suite": text, "metric": text, "unit": text}
    rows = (
        series(text, [1, 1, np.nan], error=text, max=1.0, former=[(text, text)], **fields),
        series("b", [1] * 3, suite=text),
    )
    lines = [timeline(*rows, cpus=[text, "other", text])]
    stored = drawn_from(
        lines, [incident(1, alert(text, **fields))], name=text, is_default=False, problems={sha(2): {"w": [text]}}
    )
    for html in (
        pages.front(PageFrame(user=text), [(REPO, [stored[0].summary])], SearchQuery(q=text[:2])),
        pages.front(PageFrame(user=text), [(REPO, [stored[0].summary])], SearchQuery()),
        pages.repository(*stored, BenchmarksQuery(), [stored[0].summary] * 2, []),
        repository(stored, q=MARKUP),
        pages.benchmark(*stored, benchmark_id((text, text, text)), ChartQuery(commit=MARKUP)),
        pages.incidents(*stored, IncidentsQuery()),
        pages.incident(*stored, "at1", IncidentsQuery()),
    ):
        assert "<img" not in html
        assert html.count("<script") == 1
        assert not set(words(html)) & set("\u202e\x00")


NUMBERS = st.one_of(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from([0.0, 1.0, np.nan]))


@settings(max_examples=60)
@given(st.lists(NUMBERS, max_size=12), NUMBERS.filter(np.isfinite), st.sampled_from(["s", "B", "", "ops/s"]))
def test_any_numbers_can_be_drawn(earlier, latest, unit):
    stored = drawn_from([timeline(series("x", [*earlier, latest], unit=unit, max=1.0))])
    for html in repository(stored), benchmark(stored, "x"):
        geometry = re.findall(r' (?:d|c?[xy][12]?|width|transform|data-[xy])="([^"]*)"', html)
        assert not [value for value in geometry if re.search("nan|inf|None", value)]


def test_the_front_page_puts_trouble_first_and_never_calls_the_unmeasured_fine():
    lines = [timeline(series("parse", STEPPED))]
    branches = {
        "empty": Branch(),
        "calm": branch_of(lines),
        "failing": branch_of(lines, problems={sha(19): {"Benchmarks": ["It failed."]}}),
        "slow": branch_of(lines, [incident(12, alert("parse"), alert("lex", after=1.5))]),
    }
    found = [
        (REPO.model_copy(update={"full_name": f"t/{name}"}), [BranchSummary.of(b)]) for name, b in branches.items()
    ]
    html = pages.front(PageFrame(), found, SearchQuery())
    assert listed(html) == ["t/slow", "t/failing", "t/calm", "t/empty"]
    assert f"t/slow 1 open regression lex 50% slower, and 1 more 20 Mar 2026, 12:00 UTC {short(19)} 1 4%" in words(html)
    assert "t/failing Results are missing" in words(html)
    assert "t/empty No results yet" in words(html)


@pytest.mark.parametrize(
    ("frame", "advice"),
    [
        (PageFrame(), "benchwarden doctor"),
        (PageFrame(sign_in="/in"), "Sign in with GitHub"),
        (PageFrame(user="ada"), "ada can read"),
    ],
)
def test_an_empty_front_page_says_what_to_do(frame, advice):
    text = words(pages.front(frame, [], SearchQuery()))
    assert advice in text
    assert "benchwarden init" in text
