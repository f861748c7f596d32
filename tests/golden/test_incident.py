"""What is said about a lasting slowdown of a branch, in the cases that a story would take long to reach."""

from dataclasses import replace

import pytest

from bot.report import branch, incident
from bot.report.incident import Onset
from tests.golden.files import assert_golden
from tests.report.examples import alert, step

PARSE, LEX = alert("parse"), alert("lex", (0.49, 0.44, 0.54))
NOTES = {
    "drift": step(replace(PARSE, kind="drift"), replace(LEX, kind="drift"), crept_until="c" * 40),
    "further_step": step(LEX, pull=88, further=(Onset("c" * 40, "d" * 40, pull=93),)),
    "span": step(PARSE, unmeasured=2, pull=88),
}


@pytest.mark.parametrize("name", NOTES)
def test_an_incident(name):
    note = replace(NOTES[name], issue=94)
    recovered = replace(note, recovered=frozenset(("", each.name, each.metric) for each in note.alerts))
    state = branch.CommitState(runs=60, streak=3, incidents=[note])
    texts = {
        "issue": f"title: {incident.title(note)}\n\n{incident.body(note)}",
        "check": f"title: {branch.title(state)}\n\n{branch.summary(state)}",
        "issue, once recovered": incident.body(recovered),
    }
    if not note.crept_until:
        texts["comment on the pull request"] = incident.on_pull(note, (note.start, *note.further)[-1])
    for heading, each in ("announcement", note), ("announcement of the recovery", recovered):
        texts[heading] = "\n".join(incident.announcement(each, "OWNER/REPO", "https://github.com/OWNER/REPO")) + "\n"
    assert_golden(f"incident/{name}.md", "\n".join(f"======== {heading}\n{text}" for heading, text in texts.items()))
