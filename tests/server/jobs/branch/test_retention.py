"""How much of a branch is kept, and the branches that the config's `branches` names."""

import pytest

from tests.server.jobs.branch.stories import FAST, SLOW, check_on, edit_record, land

LONG_AGO = "2020-01-01T00:00:00Z"


async def push(story, branch, levels):
    sha = story.repo.commit(branch)
    await story.measure(branch, **levels)
    return sha


@pytest.mark.slow
async def test_a_release_branch_is_watched_as_main_is_and_keeps_the_history_it_was_cut_from(main):
    main.configure("branches: release/*\nhistory: 10")
    assert check_on(main, await push(main, "release/1", FAST)).conclusion == "success"
    assert not main.repo.checks_on(await push(main, "feature", SLOW))

    await main.history(10, **FAST)  # which pushes the shared commits out of main's own history
    *_, third = [await push(main, "release/1", SLOW) for _ in range(3)]
    (issue,) = main.repo.issues
    assert "on `release/1`" in issue.body
    assert (check_on(main, third).name, check_on(main, third).conclusion) == ("Benchwarden (release/1)", "failure")

    *_, last = await land(main, 3, FAST)
    assert (issue.state, check_on(main, last).conclusion) == ("open", "success")


async def test_a_tag_is_no_branch(story):
    story.configure("branches: v*")
    story.repo.tags["v1"] = sha = story.repo.commit("side")
    await story.measure("v1", **FAST)
    assert not story.repo.checks_on(sha)


@pytest.mark.slow
async def test_a_branch_that_is_no_longer_named_is_hidden_and_after_30_days_left_to_expire(story):
    async def is_shown():
        return '"stable"' in (await story.server.get(f"/api/v1/repos/{story.repo.full_name}"))[1]

    story.configure("branches: stable")
    key = f"bw:r:{story.repo.id}:commit:{await push(story, 'stable', FAST)}"
    async with story.redis() as redis:
        for config in "", "branches: stable", "":
            story.configure(config)
            await story.land(**FAST)
            assert (await is_shown(), await redis.ttl(key)) == (bool(config), -1)
        await edit_record(story, "stable", {"unlisted": LONG_AGO})
        await story.land(**FAST)
        assert await redis.ttl(key) > 0


@pytest.mark.parametrize("record", [{}, {"histories": {}}], ids=["today", "format 2"])
@pytest.mark.slow
async def test_a_lower_history_applies_at_once_but_deletes_only_after_30_days(main, record):
    async def check_with(history):
        main.configure(f"history: {history}")
        return check_on(main, await main.land(**FAST))

    await edit_record(main, None, record)
    for run in main.repo.runs:
        run.artifacts.clear()  # so that nothing can be fetched again
    lowered = await check_with(10)
    assert (lowered.conclusion, "10 runs of history" in lowered.title) == ("success", True)
    assert "6 older runs" in lowered.title
    mended = await check_with(1000)
    assert ("17 runs of history" in mended.title, "older" in mended.title) == (True, False)

    await check_with(10)
    await edit_record(main, None, {"histories": {"10": None, "1000": LONG_AGO}})
    assert "older" not in (await check_with(10)).title
    assert "11 runs of history" in (await check_with(1000)).title
