"""Pushes that measure their commit against the push before, on one machine."""

import re

import pytest

from tests.server.jobs.branch.stories import FAST, Pushes, check_on
from tests.story import results


async def test_a_step_opens_its_issue_at_once_and_closes_when_it_is_undone(story):
    pushes = Pushes(story)
    good = await pushes.push()
    assert check_on(story, good).conclusion == "success"
    bad = await pushes.push(parse=115)
    (issue,) = story.repo.issues
    assert re.fullmatch(f"1 benchmark is 1[456]% slower since {bad[:7]}", issue.title)
    assert check_on(story, bad).conclusion == "failure"

    assert check_on(story, await pushes.push()).conclusion == "neutral"
    await pushes.push(parse=107)
    assert issue.state == "open"
    undone = await pushes.push(parse=100)
    assert [each.state for each in story.repo.issues] == ["closed"]
    assert check_on(story, undone).conclusion == "success"
    await story.announce(next(run for run in story.repo.runs if run.sha == bad))
    assert check_on(story, bad).conclusion == "failure"


async def test_a_lost_run_and_a_push_of_several_commits_blame_only_that_push(story):
    pushes = Pushes(story)
    await pushes.push()
    base = story.repo.commit()
    pushes.run()  # and it never ends
    await pushes.push(commits=3, parse=115)
    (issue,) = story.repo.issues
    assert f"one of the 3 commits after {base}" in issue.body


@pytest.mark.slow
async def test_a_step_after_the_issue_was_closed_or_a_change_accepted_gets_its_own(story):
    pushes = Pushes(story)
    pull = story.repo.open_pull("slow")
    await story.announce(story.repo.run(pull, artifacts={"bench-paired": pushes.folder(parse=120)}))
    await story.say(pull, "/bench accept needed")
    accepted = pull.merge()
    await story.announce(pushes.run(parse=120))
    assert (story.repo.issues, check_on(story, accepted).conclusion) == ([], "success")

    await pushes.push(parse=140)
    story.repo.issues[0].close()
    await pushes.push(parse=160)
    assert [each.state for each in story.repo.issues] == ["closed", "open"]


async def test_plain_results_beside_paired_ones_keep_their_three_in_a_row(main):
    pushes = Pushes(main)
    for number in range(3):
        assert not main.repo.issues
        main.repo.commit()
        run = pushes.run()
        run.upload("bench", {"results.json": results(number, **FAST | {"render": 100})})
        await main.announce(run)
    (issue,) = main.repo.issues
    assert "`render`" in issue.body
