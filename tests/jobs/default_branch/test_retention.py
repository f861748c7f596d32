"""Branches other than the default one, which the config's `branches` names."""

from tests.jobs.default_branch.stories import FAST, SLOW, check_on, land


async def push(story, branch, levels):
    sha = story.repo.commit(branch)
    await story.measure(branch, **levels)
    return sha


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


async def test_a_branch_that_is_no_longer_named_leaves_its_results_to_expire(story):
    story.configure("branches: stable")
    key = f"bw:r:{story.repo.id}:commit:{await push(story, 'stable', FAST)}"
    async with story.redis() as redis:
        assert await redis.ttl(key) == -1
        story.configure("")
        await story.land(**FAST)
        assert await redis.ttl(key) > 0
