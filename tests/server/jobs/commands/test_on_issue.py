"""Commands on a regression issue."""

import pytest


@pytest.mark.slow
async def test_a_regression_issue_answers_and_can_be_accepted(story):
    await story.history(12, parse=100)
    for _ in range(3):
        await story.land(parse=200)
    (issue,) = story.repo.issues

    assert "/bench accept" in await story.say(issue, "/bench rerun")
    assert "write access" in await story.say(issue, "/bench accept fine", "visitor")
    assert "reason" in await story.say(issue, "/bench accept")
    assert issue.state == "open"

    assert "`maintainer`" in await story.say(issue, "/bench accept it validates now")
    sha = await story.land(parse=200)
    assert [each.state for each in story.repo.issues] == ["closed"]
    assert story.repo.checks_on(sha)[0].conclusion == "success"


async def test_other_peoples_issues_get_silence(story):
    issue = story.repo.open_issue("Slow", "<!-- benchwarden: pasted -->")
    assert not await story.say(issue, "/bench accept fine")
    assert issue.state == "open"
