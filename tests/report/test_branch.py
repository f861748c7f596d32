import pytest

from bot.analysis import Streak
from bot.report.branch import commit_state, issue_body, issue_title
from tests.report.examples import BASE, HEAD, Rendered, alert, step

PARSE, LEX = alert("parse"), alert("lex", (0.5, 0.4, 0.6))
STREAK = Streak("emit", "time", first=7, length=2)


def recovered(*names):
    return frozenset(("", name, "time") for name in names)


def test_the_issue_names_the_commit_its_pull_request_and_each_range():
    slowdown = step(PARSE, LEX, pull=88, page_url="https://example.org/history")
    body = Rendered(issue_body(slowdown))
    assert issue_title(slowdown) == "2 benchmarks are up to 50% slower since 4f2a91c"
    assert f"The first bad commit is {HEAD} (#88); the last good one is {BASE}." in body.prose
    assert body.text.index("40% to 60%") < body.text.index("12% to 30%")
    assert body.links == ["https://example.org/history"]


def test_unmeasured_commits_share_the_suspicion():
    body = issue_body(step(PARSE, unmeasured=2))
    assert f"one of the 3 commits after {BASE}, up to and including {HEAD}." in body
    assert "first bad commit" not in body


def test_the_issue_follows_a_recovery():
    partly = Rendered(issue_body(step(PARSE, LEX, recovered=recovered("lex")))).text
    assert partly.startswith("1 benchmark is 21% slower on main.")
    assert "1 of 2 recovered so far." in partly
    assert partly.index("21% slower12%") < partly.index("50% slower, recovered")
    wholly = issue_body(step(PARSE, LEX, recovered=recovered("lex", "parse")))
    assert wholly.startswith("**Everything has recovered** on `main`.")
    assert "close it" not in wholly


@pytest.mark.parametrize(
    ("state", "title", "detail"),
    [
        ({}, "No lasting slowdown found, with 40 runs of history", "3 commits in a row"),
        ({"runs": 1}, "Too early to judge, with 1 run of history", "3 commits in a row"),
        ({"streaks": [STREAK]}, "1 benchmark measured worse on 2 of 3 commits, not yet confirmed", "`emit`: 2 of 3"),
        ({"steps": [step(PARSE, pull=88)]}, "1 benchmark is 21% slower since 4f2a91c", "`parse`: 21% slower"),
        ({"steps": [step(PARSE), step(LEX)]}, "2 benchmarks are up to 50% slower", "`lex`: 50% slower"),
        (
            {"steps": [step(PARSE, recovered=recovered("parse"))]},
            "No lasting slowdown found, with 40 runs of history",
            "Judged on 40 runs",
        ),
        ({"problems": ["out.json is empty."]}, "Some results are missing", "out.json is empty."),
    ],
)
def test_a_commits_check_shows_the_state(state, title, detail):
    said, summary = commit_state(**{"streaks": [], "steps": [], "streak": 3, "runs": 40} | state)
    assert said == title
    assert detail in summary
