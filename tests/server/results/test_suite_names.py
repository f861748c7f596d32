"""Several workflows, matrix variants and shards in one report."""

import pytest

from bot.github import WorkflowRun
from bot.server.results.suite_names import suite_name
from tests.story import check, report

HEAD = "4f2a91c" + "0" * 33


def name_of(artifact, *, run_artifacts=(), known=(), number=57, attempt=1):
    run = WorkflowRun(
        id=9876543210,
        workflow_id=1,
        path=".github/workflows/ci.yml",
        event="push",
        run_number=number,
        run_attempt=attempt,
        head_sha=HEAD,
        created_at="2026-01-01T00:00:00Z",
    )
    return suite_name(
        artifact, run, commit="1234567" + "b" * 33, run_artifacts=run_artifacts, known=known
    ).removeprefix("ci/")


@pytest.mark.parametrize(
    ("artifact", "suite"),
    [
        (f"bench-{HEAD}", "bench"),
        ("bench_4f2a91c_linux", "bench_linux"),
        ("1234567-bench", "bench"),
        ("bench-b71e0d3.json", "bench.json"),
        ("bench-57", "bench"),
        ("bench-9876543210-1", "bench"),
        ("bench-py3.57", "bench-py3.57"),
        ("bench-1000000", "bench-1000000"),
        ("bench-x86_64-1", "bench-x86_64-1"),
    ],
)
def test_what_changes_from_run_to_run_is_left_out_of_a_name(artifact, suite):
    assert name_of(artifact) == suite


def test_each_attempt_has_the_same_name():
    names = ["bench-attempt-1", "bench-attempt-2"]
    assert {name_of(name, run_artifacts=names, attempt=2) for name in names} == {"bench-attempt"}


def test_a_shard_or_version_that_equals_the_run_number_keeps_it():
    assert name_of("bench-3", run_artifacts=["bench-2", "bench-3"], number=3) == "bench-3"
    assert name_of("bench-node-20", known={"ci/bench-node-20"}, number=20) == "bench-node-20"


def test_a_short_hash_of_digits_is_told_from_a_size_by_the_known_suites():
    assert name_of("bench-4829173", known={"ci/bench"}) == "bench"
    assert name_of("bench-1000000", known={"ci/bench"}, run_artifacts=["bench"]) == "bench-1000000"


def changed(pull):
    return report(pull).partition("<details>")[0]


async def test_equal_names_in_different_variants_stay_apart(story):
    story.repo.run(artifacts={"bench-3.11": story.files(parse=300), "bench-3.12": story.files(parse=100)})
    pull = story.repo.open_pull("change")
    head = {"bench-3.11": story.files(parse=300), "bench-3.12": story.files(parse=300)}
    await story.announce(story.repo.run(pull, artifacts=head))
    assert "1 benchmark is" in changed(pull)
    assert "bench-3.12" in changed(pull)
    assert "bench-3.11" not in changed(pull)


async def test_a_benchmark_that_moves_to_another_shard_keeps_its_base(story):
    story.repo.run(artifacts={"bench-1": story.files(a=10, b=20), "bench-2": story.files(c=30, d=40)})
    pull = story.repo.open_pull("change")
    head = {"bench-1": story.files(a=10, c=30), "bench-2": story.files(d=40), "bench-3": story.files(b=90)}
    await story.announce(story.repo.run(pull, artifacts=head))
    assert check(pull).conclusion == "failure"
    assert "`b`" in changed(pull)
    assert "new" not in changed(pull)
    assert "missing" not in changed(pull)


async def test_a_variant_that_left_no_results_is_reported_missing(story):
    story.repo.run(artifacts={"bench-linux": story.files(parse=100), "bench-macos": story.files(parse=100)})
    pull = story.repo.open_pull("change")
    await story.announce(story.repo.run(pull, artifacts={"bench-linux": story.files(parse=100)}))
    assert "1 missing" in changed(pull)


@pytest.mark.parametrize("name", ["bench-{0.checkout_sha}", "bench-{0.number}", "bench-{0.id}-{0.attempt}"])
async def test_a_name_that_holds_the_commit_or_the_run_matches_its_base(story, name):
    pull = story.repo.open_pull("change")
    for target, level in (None, 100), (pull, 300):
        run = story.repo.run(target)
        run.upload(name.format(run), story.files(parse=level))
    await story.announce(run)
    assert check(pull).conclusion == "failure"


async def test_two_workflows_share_one_report_which_waits_for_both(story):
    story.run(parse=100, options={"workflow": "Bench A"})
    story.run(parse=300, options={"workflow": "Bench B"})
    pull = story.repo.open_pull("change")
    slow = story.repo.run(pull, workflow="Bench B", status="in_progress")
    await story.measure(pull, parse=100, options={"workflow": "Bench A"})
    assert check(pull).status == "in_progress"

    await story.announce(slow.finish(artifacts={"bench": story.files(parse=900)}))
    assert check(pull).conclusion == "failure"
    assert "bench-b/bench" in changed(pull)
    assert "bench-a/bench" in report(pull)


async def test_main_may_be_measured_by_another_workflow(story):
    await story.measure(parse=100, options={"workflow": "Nightly"})
    assert check(await story.pull(parse=300)).conclusion == "failure"


async def test_after_a_partial_rerun_the_newest_artifact_of_each_name_counts(story):
    story.repo.run(artifacts={"bench-a": story.files(a=100), "bench-b": story.files(b=100)})
    pull = story.repo.open_pull("change")
    run = story.repo.run(pull, artifacts={"bench-a": story.files(a=900), "bench-b": story.files(b=100)})
    await story.announce(run)
    assert check(pull).conclusion == "failure"

    await story.announce(run.rerun(partial=True).finish(artifacts={"bench-a": story.files(a=100)}))
    assert check(pull).conclusion == "success"
    assert "in 1 run" in (await story.say(pull, "/bench explain a")).partition("**Head:**")[2]
    assert "`b`" in report(pull)


async def test_a_workflow_that_uploaded_nothing_is_mentioned_beside_the_others(story):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    await story.announce(story.repo.run(pull, workflow="Bench Go"), story.run(pull, parse=100))
    assert "`bench-go` uploaded no results" in changed(pull)
