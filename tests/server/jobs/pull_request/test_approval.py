"""A run that awaits a maintainer's approval has measured nothing, so the check must not pass."""

from bot.demo.server import eventually
from tests.story import check


async def unapproved(story):
    pull = story.repo.open_pull("change", head_repo=story.repo.fork())
    return pull, story.repo.run(pull, conclusion="action_required")


async def test_the_check_stays_pending_and_the_approved_attempt_is_the_first_measurement(story):
    story.configure("confirm: true")
    story.run(parse=100)
    pull, run = await unapproved(story)
    await story.announce(run)
    early = story.github.deliveries[-1]
    await story.say(pull, "/bench confirm")
    assert check(pull).conclusion is None
    assert "approve" in check(pull).title
    assert not story.repo.reruns

    await story.finish_rerun(run.approve(), parse=400)
    assert story.repo.reruns == [run]  # the confirmation is still to come
    await story.finish_rerun(run, parse=400)
    await story.github.redeliver(early)
    await story.server.settled()
    assert check(pull).conclusion == "failure"


async def test_closing_and_reopening_does_not_pass_the_check(story):
    pull, run = await unapproved(story)
    await story.announce(run)
    pull.close()
    await story.github.announce_pull(pull, "closed")
    await story.server.settled()
    assert check(pull).conclusion is None


async def test_another_workflows_results_do_not_pass_the_check(story):
    story.configure("wait: 1 ms")
    other = {"workflow": "Size bench"}
    story.run(parse=100)
    story.run(size=10, options=other)
    pull = story.repo.open_pull("change", head_repo=story.repo.fork())
    await story.measure(pull, size=10, options=other)
    assert check(pull).conclusion == "success"

    run = story.repo.run(pull, conclusion="action_required")
    await story.announce(run)
    assert pull.shown_checks["Benchwarden"].conclusion is None
    await story.finish_rerun(run.approve(), parse=100)
    assert await eventually(lambda: pull.shown_checks["Benchwarden"].conclusion) == "success"
