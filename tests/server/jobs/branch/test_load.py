"""A branch's suites are tracked one at a time, but shards that exchange benchmarks stay together."""

import json

import pytest

from tests.server.jobs.branch.stories import check_on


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


@pytest.mark.slow
async def test_the_check_counts_missing_benchmarks_over_all_suites(story):
    whole = {f"bench-{name}": {"parse": 10} for name in ("linux", "mac", "windows")}
    one_gone, two_gone = (dict(list(whole.items())[:count]) for count in (2, 1))
    assert (await pushed(story, *[whole] * 8, one_gone)).conclusion == "success"
    check = await pushed(story, whole, two_gone)
    assert (check.conclusion, check.title) == ("neutral", "Could not tell: 2 of 3 benchmarks are missing")


@pytest.mark.parametrize(("steady", "conclusion"), [({"a": 10, "b": 20, "c": 30}, "success"), ({"a": 10}, "neutral")])
@pytest.mark.slow
async def test_the_check_counts_noisy_timings_over_all_suites(story, steady, conclusion):
    levels = [100, 400, 30, 250, 60, 500, 20, 150, 300, 45, 120]
    commits = ({"bench-cpu": steady, "bench-disk": {"read": level, "write": 2 * level}} for level in levels)
    assert (await pushed(story, *commits)).conclusion == conclusion


async def test_a_shard_whose_benchmarks_have_always_failed_is_not_green(story):
    failure = json.dumps({"benchwarden": 1, "benchmarks": [{"name": "c", "error": "It crashed."}]})
    for _ in range(8):
        sha = story.repo.commit()
        shards = {"bench-1": story.files(a=10), "bench-2": story.files(b=20), "bench-3": {"results.json": failure}}
        run = story.repo.run(artifacts=shards)
    await story.history(0)
    await story.announce(run)
    assert check_on(story, sha).conclusion == "neutral"
    assert "1 benchmark failed to run" in check_on(story, sha).title


@pytest.mark.slow
async def test_a_large_suite_of_sizes_does_not_hide_a_timing_that_breaks_its_limit(story):
    story.configure("benchmarks: [{match: parse, max: 105 ms}]")
    entries = [{"name": f"file{n}", "unit": "B", "samples": [1000 + n], "exact": True} for n in range(1000)]
    sizes = {"sizes.json": json.dumps({"benchwarden": 1, "benchmarks": entries})}
    for level in 100, 103, 97, 102, 98, 104, 96, 101, 99, 100, 130:
        sha = story.repo.commit()
        run = story.repo.run(artifacts={"bench-time": story.files(parse=level), "bench-size": sizes})
    await story.history(0)
    await story.announce(run)
    assert check_on(story, sha).conclusion == "failure"


async def test_shards_that_merge_are_followed_past_the_commits_of_another_workflow(story):
    story.configure("benchmarks: [{match: c, max: 20 ms}]")
    for _ in range(8):
        story.repo.commit()
        story.repo.run(artifacts={"bench-1": story.files(a=10, b=20), "bench-2": story.files(c=30)})
    for _ in range(2):
        story.repo.commit()
        story.repo.run(artifacts={"bench-x": story.files(z=1)}, workflow="Other benchmarks")
    check = await pushed(story, {"bench-1": {"a": 10, "b": 20, "c": 30}})
    assert check.conclusion == "neutral"
    assert "limit" in check.title
