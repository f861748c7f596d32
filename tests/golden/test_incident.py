"""What is said about a lasting slowdown of a branch, in the cases that a story would take long to reach."""

import pytest

from bot.model.incident import Step
from bot.report.markdown import commit_check, incident
from tests.golden.files import assert_golden
from tests.report.examples import alert, recovered, step

PARSE, LEX = alert("parse"), alert("lex", (0.49, 0.44, 0.54))
NOTES = {
    "drift": step(*(each.model_copy(update={"kind": "drift"}) for each in (PARSE, LEX)), kind="drift", until="c" * 40),
    "further_step": step(
        LEX, pull=88, further=[Step(first="c" * 40, confirmed="c" * 40, last_good="d" * 40, unmeasured=0, pull=93)]
    ),
    "span": step(PARSE, unmeasured=2, pull=88),
}


@pytest.mark.parametrize("name", NOTES)
def test_an_incident(name):
    note = NOTES[name].model_copy(update={"issue": 94})
    over = note.model_copy(update={"alerts": list(map(recovered, note.alerts))})
    state = commit_check.CommitState(runs=60, streak=3, incidents=[note])
    texts = {
        "issue": f"title: {incident.title(note)}\n\n{incident.body(note, 'main')}",
        "check": f"title: {commit_check.title(state)}\n\n{commit_check.summary(state)}",
        "issue, once recovered": incident.body(over, "main"),
    }
    if not note.crept_until:
        texts["comment on the pull request"] = incident.on_pull(note, note.steps[-1], "main")
    for heading, each in ("announcement", note), ("announcement of the recovery", over):
        texts[heading] = (
            "\n".join(incident.announcement(each, "main", "OWNER/REPO", "https://github.com/OWNER/REPO")) + "\n"
        )
    assert_golden(f"incident/{name}.md", "\n".join(f"======== {heading}\n{text}" for heading, text in texts.items()))
