"""A branch's suites are tracked one at a time, but shards that exchange benchmarks stay together."""

from tests.jobs.default_branch.stories import check_on


async def pushed(story, *commits):
    """Each commit is a dict of artifacts and their levels. The App hears only of the last."""
    for artifacts in commits:
        sha = story.repo.commit()
        run = story.repo.run(artifacts={name: story.files(**levels) for name, levels in artifacts.items()})
    await story.history(0)
    await story.announce(run)
    return check_on(story, sha)


async def test_each_variant_of_a_matrix_has_its_own_history(story):
    usual, slow = ({"bench-1": {"parse": 10}, "bench-2": {"parse": level}} for level in (20, 40))
    check = await pushed(story, *[usual] * 8, *[slow] * 3)
    (issue,) = story.repo.issues
    assert issue.title.startswith("1 benchmark is 2")
    assert "11 runs" in check.summary


async def test_a_benchmark_takes_its_history_along_to_another_shard(story):
    before = {"bench-1": {"a": 10, "b": 20}, "bench-2": {"c": 30}}
    after = {"bench-1": {"a": 10}, "bench-2": {"c": 30}, "bench-3": {"b": 40}}
    await pushed(story, *[before] * 8, *[after] * 3)
    (issue,) = story.repo.issues
    assert "`b`" in issue.body
