"""Checks on one commit don't hide each other."""

import pytest


def required(pull):
    shown = pull.shown_checks.get("Benchwarden")
    return shown and shown.conclusion


@pytest.mark.parametrize("branch_first", [False, True])
async def test_the_default_branchs_check_does_not_stand_in_for_a_pull_request_from_it(story, branch_first):
    story.repo.commit("release")
    story.run("release", parse=100)
    story.repo.commit()
    if branch_first:
        await story.measure(parse=400)
    pull = story.repo.open_pull("main", base="release")
    assert required(pull) is None

    await story.measure(pull, parse=400)
    if not branch_first:
        await story.measure(parse=400)
    assert required(pull) == "failure"
    assert pull.shown_checks["Benchwarden (default branch)"].conclusion == "neutral"  # one bad commit is no alert yet


async def test_of_two_pull_requests_from_one_commit_the_worse_check_is_shown(story):
    story.run(parse=100)
    story.repo.branches["release"] = story.repo.branches["main"]
    first, second = story.repo.open_pull("fix"), story.repo.open_pull("fix", base="release")
    await story.measure("fix", parse=400)
    await story.say(second, "/bench accept needed")
    assert required(first) == "failure"
    await story.say(first, "/bench accept needed")
    assert required(first) == "success"
    await story.say(second, "/bench revoke")
    assert required(second) == "failure"
