import pytest


async def queued(story, pull, behind=None, **levels):
    run = await story.measure(pull.enqueue(behind=behind), **levels)
    (entry,) = story.repo.checks_on(run.sha)
    return entry


async def test_a_merge_queues_entry_gets_a_concluded_check_and_no_comment(story):
    await story.measure(parse=100)
    pull = story.repo.open_pull("change")
    assert (await queued(story, pull, parse=400)).conclusion == "failure"
    assert not pull.comments


async def test_acceptances_carry_over_into_the_queue_and_to_the_entries_behind(story):
    await story.measure(parse=100, render=100)
    first = await story.pull("first", parse=400, render=100)
    await story.say(first, "/bench accept needed")
    assert (await queued(story, first, parse=400, render=100)).conclusion == "success"
    second, third = story.repo.open_pull("second"), story.repo.open_pull("third")
    assert (await queued(story, second, first, parse=400, render=100)).conclusion == "success"
    assert (await queued(story, third, second, parse=400, render=400)).conclusion == "failure"


@pytest.mark.slow
async def test_what_two_queued_pull_requests_accepted_adds_up(story):
    await story.history(15, parse=100)
    first, second = await story.pull("first", parse=200), await story.pull("second", parse=200)
    for pull in first, second:
        await story.say(pull, "/bench accept needed")
    assert (await queued(story, first, parse=200)).conclusion == "success"
    assert (await queued(story, second, first, parse=400)).conclusion == "success"
