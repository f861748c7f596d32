"""Head is held against the right results, and the report says when they are second best."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.story import check, report


def against(sha):
    return f"against `{sha[:7]}`"


def minutes_ago(count):
    return {"created_at": datetime.now(UTC) - timedelta(minutes=count)}


async def test_a_fork_gets_its_report(story):
    story.run(parse=100)
    rival = story.repo.open_pull("change", head_repo=story.repo.fork("rival"))
    pull = story.repo.open_pull("change", head_repo=story.repo.fork())
    await story.measure(pull, parse=300)
    assert check(pull).conclusion == "failure"
    assert "`parse`" in report(pull)
    assert not rival.comments


@pytest.mark.parametrize("event", ["pull_request", "push"])
async def test_a_forks_main_never_becomes_a_baseline(story, event):
    story.run(parse=100)
    tip = story.repo.commit()
    # The fork's main is at the very commit that the next pull request builds on.
    planted = story.repo.open_pull("main", head_repo=story.repo.fork())
    assert planted.head_sha == tip
    await story.measure(planted, parse=900, options={"event": event})

    pull = await story.pull(parse=300)
    assert check(pull).conclusion == "failure"
    assert "1 commit back" in report(pull)


@pytest.mark.parametrize("event", ["issue_comment", "workflow_dispatch"])
async def test_a_run_on_main_that_checked_out_something_else_is_no_baseline(story, event):
    run = story.repo.run(event=event, artifacts={"bench": story.files(parse=900) | {"commit.txt": "ab12" * 10}})
    await story.announce(run)
    pull = await story.pull(parse=300)
    assert check(pull).conclusion == "neutral"


async def test_the_base_is_the_commit_that_the_measured_merge_was_built_on(story):
    await story.measure(parse=100)
    pull = story.repo.open_pull("change")
    built_on = await story.land(parse=300)
    run = story.run(pull, parse=300)
    await story.land(parse=50)
    await story.announce(run)
    assert pull.base_sha != built_on
    assert against(built_on) in report(pull)
    assert "approximate" not in report(pull)
    assert check(pull).conclusion == "neutral"  # its short history has a step, which hides the noise


async def test_results_of_the_head_itself_are_held_against_the_merge_base(story):
    forked_at = await story.land(parse=100)
    pull = story.repo.open_pull("change")
    await story.land(parse=20)
    await story.announce(
        story.repo.run(pull, artifacts={"bench": story.files(parse=100) | {"commit.txt": pull.head_sha}})
    )
    assert against(forked_at) in report(pull)
    assert check(pull).conclusion == "success"


async def test_unrecorded_results_take_the_latest_push_before_their_run_and_say_so(story):
    await story.measure(parse=100, options=minutes_ago(30))
    pull = story.repo.open_pull("change")
    before = story.repo.commit()
    await story.measure(parse=300, options=minutes_ago(20))
    run = story.run(pull, parse=300, recorded=False, options=minutes_ago(10))
    await story.land(parse=50)
    await story.announce(run)
    assert against(before) in report(pull)
    assert "approximate" in report(pull)


async def test_a_recorded_commit_that_is_no_merge_of_head_is_not_believed(story):
    slow = await story.land(parse=300)
    story.repo.commit()
    await story.measure(parse=100)
    pull = story.repo.open_pull("change")
    await story.announce(story.repo.run(pull, artifacts={"bench": story.files(parse=300) | {"commit.txt": slow}}))
    assert against(pull.base_sha) in report(pull)
    assert "approximate" in report(pull)


async def test_a_pull_request_into_another_branch_uses_that_branch(story):
    await story.measure(parse=100)
    release = story.repo.commit("release")
    story.run("release", parse=300)
    pull = story.repo.open_pull("fix", base="release")
    await story.measure(pull, parse=300)
    assert f"{against(release)} on `release`" in report(pull)
    assert check(pull).conclusion == "neutral"  # its short history has a step, which hides the noise


async def test_the_nearest_measured_ancestor_stands_in(story):
    story.run(parse=900)
    measured = story.repo.commit()
    story.run(parse=100)
    story.repo.commit()
    story.run(parse=900).artifacts[0].expire()
    story.repo.commit()
    story.run(parse=900).artifacts[0].expire(listed=False)
    story.repo.commit()
    story.run(parse=900, options={"conclusion": "failure"})
    story.repo.commit()  # filtered out by its paths

    pull = await story.pull(parse=300)
    assert against(measured) in report(pull)
    assert "4 commits back" in report(pull)
    assert check(pull).conclusion == "failure"


@pytest.mark.parametrize("also", [{}, {"render": 50}])
async def test_a_benchmark_that_the_base_did_not_measure_is_held_against_the_nearest_run_that_did(story, also):
    await story.land(parse=100, render=50)
    has_it = await story.land(parse=100)
    await story.land(render=50)
    await story.land(render=50)
    pull = await story.pull(parse=300, **also)
    assert check(pull).conclusion == "failure"
    assert f"`{has_it[:7]}`, 2 commits before" in report(pull)


async def test_a_merged_side_branch_is_no_ancestor_to_compare_with(story):
    measured = await story.land(parse=100)
    merged = story.repo.open_pull("side")
    await story.measure("side", parse=900)
    merged.merge()
    pull = await story.pull(parse=300)
    assert against(measured) in report(pull)


async def test_the_report_is_redone_when_the_bases_run_ends(story):
    base = story.repo.run(status="in_progress")
    pull = await story.pull(parse=300)
    assert check(pull).conclusion == "neutral"
    assert "still being measured" in report(pull)

    await story.announce(base.finish(artifacts={"bench": story.files(parse=100)}))
    assert check(pull).conclusion == "failure"
    assert "still being measured" not in report(pull)


async def test_stored_results_outlive_their_artifact(story):
    (await story.measure(parse=100)).artifacts[0].expire(listed=False)
    assert check(await story.pull(parse=300)).conclusion == "failure"


@pytest.mark.parametrize(("checked_out_the_pull", "conclusion"), [(False, "neutral"), (True, "failure")])
async def test_pull_request_target_counts_only_if_it_measured_the_pull(story, checked_out_the_pull, conclusion):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    run = story.repo.run(pull, event="pull_request_target")
    commit = pull.merge_sha if checked_out_the_pull else run.checkout_sha
    run.upload("bench", story.files(parse=300) | {"commit.txt": commit})
    await story.announce(run)
    assert check(pull).conclusion == conclusion


async def test_an_approximate_base_that_is_still_being_measured_is_waited_for(story):
    await story.measure(parse=100, options=minutes_ago(30))
    pull = story.repo.open_pull("innocent")
    story.repo.commit()
    under_way = story.repo.run(status="in_progress", **minutes_ago(20))
    await story.measure(pull, parse=400, recorded=False)
    assert "still being measured" in report(pull)
    await story.announce(under_way.finish(artifacts={"bench": story.files(parse=400)}))
    assert check(pull).conclusion == "neutral"  # not slower, but two runs that far apart make the noise huge


async def test_rerun_fetches_a_base_that_could_not_be_downloaded_before(story):
    story.github.fail("GET", "/zip$", repo=story.repo, status=404)
    await story.measure(parse=100)
    pull = await story.pull(parse=400)
    assert check(pull).conclusion == "neutral"
    await story.say(pull, "/bench rerun")
    assert check(pull).conclusion == "failure"
