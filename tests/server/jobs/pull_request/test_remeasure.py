"""Automatic confirmation."""

import pytest

from bot.demo.server import eventually
from tests.story import check, report


async def test_nothing_is_measured_again_unless_the_config_asks(story):
    story.run(parse=100)
    await story.pull(parse=400)
    assert not story.repo.reruns


@pytest.mark.parametrize(("second", "fails"), [(140, True), (100, False)])
async def test_a_doubtful_result_is_measured_once_more_before_the_check_concludes(story, second, fails):
    story.configure("confirm: true")
    await story.history(20, parse=100)
    pull = await story.pull(parse=140)
    assert check(pull).status == "in_progress"

    await story.finish_rerun(story.repo.reruns[0], parse=second)
    assert check(pull).status == "completed"
    assert (check(pull).conclusion == "failure") == fails
    assert len(story.repo.reruns) == 1


async def test_a_clean_result_spends_no_minutes(story):
    story.configure("confirm: true")
    story.run(parse=100)
    assert check(await story.pull(parse=100)).conclusion == "success"
    assert not story.repo.reruns


async def test_the_check_concludes_even_if_the_rerun_never_does(story):
    story.configure("confirm: true\nwait: 1 s")
    story.run(parse=100)
    pull = await story.pull(parse=400)
    await eventually(lambda: check(pull).conclusion)
    assert check(pull).conclusion == "failure"
    assert "has not finished" in report(pull)
    assert len(story.repo.reruns) == 1


async def test_a_rerun_that_fails_leaves_the_first_verdict(story):
    story.configure("confirm: true")
    story.run(parse=100)
    pull = await story.pull(parse=400)
    await story.announce(story.repo.reruns[0].finish("cancelled"))
    assert check(pull).conclusion == "failure"
    assert len(story.repo.reruns) == 1


@pytest.mark.parametrize("action", ["synchronize", "closed"])
async def test_a_waiting_check_ends_when_its_pull_request_moves_on(story, action):
    story.configure("confirm: true")
    story.run(parse=100)
    pull = await story.pull(parse=400)
    waiting = check(pull)
    pull.push() if action == "synchronize" else pull.close()
    await story.github.announce_pull(pull, action)
    await story.server.settled()
    assert waiting.conclusion == "failure"


async def test_a_deadline_that_passes_while_the_comment_is_written_still_ends_the_check(story):
    story.configure("confirm: true\nwait: 300 ms")
    story.run(parse=100)
    story.github.fail("POST", "/comments$", repo=story.repo, delay=1)
    pull = await story.pull(parse=400)
    assert await eventually(lambda: check(pull).conclusion) == "failure"
