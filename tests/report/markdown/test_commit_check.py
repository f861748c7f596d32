import pytest

from bot.analysis.doubts import Doubt
from bot.report.markdown.commit_check import CommitState, summary, title
from tests.report.examples import alert, recovered, row, step, streak

PARSE, LEX = alert("parse"), alert("lex", (0.5, 0.4, 0.6))
STREAK = streak("emit", 2)
CLEAR = "No lasting slowdown found, with 40 runs of history"


@pytest.mark.parametrize(
    ("fields", "said", "detail"),
    [
        ({}, CLEAR, "3 commits in a row"),
        ({"streak": None}, "No slowdown found against the commit's base", "at once"),
        ({"runs": 0}, "Could not tell: this commit has no results", "no results"),
        ({"runs_missing": 2}, "Could not tell: the history needs 2 more runs", "3 commits in a row"),
        ({"problems": ["out.json is empty."]}, "Could not tell: some results are missing", "out.json is empty."),
        ({"doubts": [Doubt("noisy", "it is noisy", "Use rounds.")]}, "Could not tell: it is noisy", "Use rounds."),
        ({"streaks": [STREAK]}, "1 benchmark measured worse on 2 commits in a row, not yet confirmed", "`emit`: on 2"),
        ({"unproven": [row("parse")]}, "1 benchmark may be worse, but it is not proven", "`parse`: 21% slower"),
        ({"incidents": [step(PARSE, pull=88)]}, "1 benchmark is 21% slower since 4f2a91c", "`parse`: 21% slower"),
        ({"incidents": [step(PARSE), step(LEX)]}, "2 benchmarks are up to 50% slower", "`lex`: 50% slower"),
        ({"incidents": [step(recovered(PARSE))]}, CLEAR, "40 runs"),
    ],
)
def test_a_commits_check_shows_the_state(fields, said, detail):
    state = CommitState(**{"runs": 40, "streak": 3} | fields)
    assert title(state) == said
    assert detail in summary(state)
    assert (state.decision.state == "clear") == said.startswith("No ")
