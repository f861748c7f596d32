"""A watched branch's check is green only for what was measured."""

import json

from tests.server.jobs.branch.stories import FAST, Pushes, check_on, land
from tests.story import results


async def test_a_short_history_is_not_green(story):
    await story.history(4, **FAST)
    fifth, sixth = await land(story, 2, FAST)
    assert check_on(story, fifth).title == "Could not tell: the history needs 1 more run"
    assert [check_on(story, sha).conclusion for sha in (fifth, sixth)] == ["neutral", "success"]


async def test_benchmarks_that_failed_or_vanished_are_not_green(main):
    failed, file = main.repo.commit(), json.loads(results(parse=100, render=50))
    file["benchmarks"].append({"name": "steady", "error": "It crashed."})
    await main.announce(main.repo.run(artifacts={"bench": {"results.json": json.dumps(file)}}))
    await main.land(**FAST)
    vanished = await main.land(steady=10)
    assert [check_on(main, sha).conclusion for sha in (failed, vanished)] == ["failure", "neutral"]
    assert "1 benchmark now fails to run" in check_on(main, failed).title
    assert "2 of 3 benchmarks are missing" in check_on(main, vanished).title


async def test_timings_that_are_too_noisy_are_not_green(story):
    for level in [100, 400, 30, 250, 60, 500, 20, 150, 300, 45]:
        story.repo.commit()
        story.run(parse=level)
    await story.history(0)
    shown = check_on(story, await story.land(parse=120))
    assert (shown.conclusion, shown.title) == ("neutral", "Could not tell: the timings were too noisy to judge")


async def test_the_commit_that_passes_a_limit_fails_and_later_ones_say_so(main):
    main.configure("benchmarks: [{match: parse, max: 150 ms}]")
    within, broke, later = [await main.land(**FAST | {"parse": level}) for level in (100, 200, 200)]
    assert [check_on(main, sha).conclusion for sha in (within, broke, later)] == ["success", "failure", "neutral"]
    assert check_on(main, later).title.startswith("1 benchmark is over its limit")
    assert "over its limit of 150 ms" in check_on(main, later).summary


async def test_a_workflow_that_failed_keeps_the_check_from_green_until_it_succeeds(story):
    pushes, sha = Pushes(story), story.repo.commit()
    folder = pushes.folder()
    failed = story.repo.run(workflow="Other benchmarks", conclusion="failure")
    await story.announce(failed, pushes.run())
    assert check_on(story, sha).title == "Could not tell: some results are missing"
    await story.announce(failed.rerun().finish(artifacts={"bench-other": folder}))
    assert check_on(story, sha).conclusion == "success"
