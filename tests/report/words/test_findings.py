from dataclasses import replace
from datetime import UTC, datetime

from bot.analysis import compare_suites
from bot.model.survey import Trace
from bot.report import stored
from bot.report.context import AcceptanceNote, Context
from bot.report.html.page import report_page
from bot.report.markdown import comment
from bot.report.text import terminal
from bot.report.words import causes, overall
from tests.profiles import profile
from tests.surveys import changed, running, surveyed

FOLD, LEX = changed("fold"), changed("lex", 30)
CASES = {"parse_large": 1.3} | {f"parse[{number}]": 1.2 for number in range(17)}
COSTS = {"main;fold": 400, "main;render": 600}


def compared(*profiles, slowdowns=CASES, traces=None, **options):
    sides = surveyed(slowdowns, dict.fromkeys(slowdowns, running(FOLD)) | (traces or {}), **options)
    profiles = tuple(replace(each, is_base=not place) for place, each in enumerate(profiles))
    return compare_suites({"": replace(sides, head=[*sides.head[:-1], replace(sides.head[-1], profiles=profiles)])})


def text(comparison):
    return " ".join(terminal.text(comparison, width=None, colour=False).split())


def top(comparison, context=Context()):  # noqa: B008
    return comment.comment(comparison, context).partition("<details>")[0]


def test_one_profile_explains_all_that_run_the_same_changed_functions():
    profiles = profile(COSTS), profile(COSTS | {"main;fold": 700}, changed=["fold"])
    comparison = compared(*profiles, slowdowns=CASES | {"scan": 1.25}, traces={"scan": running(LEX)})
    rows = {row["name"]: row for row in comparison.to_dict()["benchmarks"]}
    assert (rows["parse[3]"]["profiled"], rows["parse[3]"]["causes"][0]["function"]) == ("parse_large", "fold")
    assert (rows["scan"]["causes"], rows["scan"]["runs_changed"][0]["function"]) == (None, "lex")

    again = stored.Encoded(stored.encode(comparison, Context()), datetime.now(UTC)).decode().comparison
    assert top(again) == top(comparison)
    assert top(again).count("of the added time is in") == 1
    assert report_page(again, Context(), title="").count('aria-label="Flame graph"') == 1
    assert [each.line for each in causes.annotations(again, Context())] == [8, 30]


def test_where_a_profile_names_nothing_the_trace_and_the_counts_do():
    said = text(compared(profile(COSTS, calls={}), profile(COSTS, calls={"render": 3})))
    assert "They run fold (lib.py:8), which head changes. render is called 3 times as often." in said


def test_the_function_that_unchanged_benchmarks_run_too_is_named_last():
    traces = {"parse": running(LEX, FOLD), "scan": running(LEX)}
    first, _ = causes.annotations(compared(slowdowns={"parse": 1.3, "scan": 1}, traces=traces), Context())
    assert (first.line, first.title) == (8, "parse is 30% slower")


def test_an_accepted_row_does_not_stand_for_those_that_fail_the_check():
    accepted = AcceptanceNote("maintainer", "", frozenset({("", "parse_large", "time")}))
    assert "and 16 benchmarks like it" in top(compared(), Context(acceptances=(accepted,)))


def test_the_comment_names_a_few_functions_that_no_benchmark_runs_and_the_page_all():
    comparison = compared(not_benchmarked=tuple(changed(f"<i>unused{number}") for number in range(70)))
    assert top(comparison).count("unused") == 3
    assert report_page(comparison, Context(), title="").count("&lt;i&gt;unused") == 70


def test_thousands_of_long_names_do_not_flood_the_terminal():
    names = [f"test[{'x' * 5000}{number}]" for number in range(2000)]
    sides = surveyed({"quick": 1}, dict.fromkeys(names[:1000], Trace(None, (), "out-of-time")))
    failures = {name: f"error {number % 50}" for number, name in enumerate(names[1000:])}
    comparison = compare_suites({"": replace(sides, head=[replace(run, failures=failures) for run in sides.head])})
    assert "and 997 more" in text(comparison)
    assert len(text(comparison)) < 8000


def test_more_instructions_are_called_slower_by_a_count():
    [row] = compared(slowdowns={"parse": 1.3}).rows
    counted = replace(row, metric="instructions", unit="instructions")
    assert overall.finding([counted]) == "1 benchmark is slower, going by a count: 30% more instructions"
