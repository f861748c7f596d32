"""A finished workflow becomes one comment and one check."""

import asyncio

import pytest

from bot.demo.server import eventually
from tests.story import check, report, results


async def test_a_slowdown_fails_the_check_and_is_named_in_the_comment(story):
    base = story.run(parse=100, render=50)
    other, pull = story.repo.open_pull("other"), story.repo.open_pull("slower")
    await story.measure(pull, parse=300, render=50)

    above_the_fold = report(pull).partition("<details>")[0]
    assert "`parse`" in above_the_fold
    assert "`render`" not in above_the_fold
    assert base.sha[:7] in above_the_fold
    assert "approximate" not in above_the_fold
    assert (check(pull).name, check(pull).conclusion) == ("Benchwarden", "failure")
    assert not other.comments
    assert not other.checks


async def test_the_same_speed_succeeds(story):
    await story.measure(parse=100)
    pull = await story.pull(parse=100)
    assert check(pull).conclusion == "success"


async def test_with_no_history_a_modest_slowdown_is_only_suspect(story):
    await story.measure(parse=100)
    pull = await story.pull(parse=130)
    assert check(pull).conclusion == "neutral"


async def test_with_a_history_the_same_slowdown_is_proven(story):
    await story.history(20, parse=100)
    pull = await story.pull(parse=130)
    assert check(pull).conclusion == "failure"


@pytest.mark.parametrize("forked", [False, True])
async def test_a_push_takes_at_most_15_requests_even_with_no_results_stored(story, forked):
    await story.history(0)
    story.run(parse=100)
    pull = story.repo.open_pull("change", head_repo=story.repo.fork() if forked else None)
    before = len(story.github.requests)
    await story.measure(pull, parse=300)
    assert check(pull).conclusion == "failure"
    assert len(story.github.requests) - before <= 15

    pull.push()
    before = len(story.github.requests)
    await story.measure(pull, parse=100)
    assert len(story.github.requests) - before <= 10


async def test_an_unchanged_config_is_not_fetched_again(story):
    story.configure("min-change: 12.5%")
    pull = await story.pull(parse=100)
    before = len(story.github.requests)
    pull.push()
    await story.measure(pull, parse=100)
    asked = {each.path.partition("/contents/")[2] for each in story.github.requests[before:]}
    assert asked == {"", ".github"}


async def test_a_repository_whose_installation_was_missed_takes_five_more_once(story):
    story.run(parse=100)
    before = len(story.github.requests)
    pull = await story.pull(parse=300)
    assert len(story.github.requests) - before <= 15 + 5  # to learn who may see it, and its tags

    pull.push()
    before = len(story.github.requests)
    await story.measure(pull, parse=100)
    assert len(story.github.requests) - before <= 10


async def test_duplicate_and_concurrent_deliveries_make_one_comment(story):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    run = story.run(pull, parse=300)
    first, *_ = await asyncio.gather(*(story.github.announce(run) for _ in range(6)))
    await eventually(lambda: pull.checks)
    await story.server.settled()
    await story.github.redeliver(first)
    await story.server.settled()
    assert len(pull.comments) == 1
    assert check(pull).conclusion == "failure"


@pytest.mark.parametrize("force", [False, True])
async def test_a_late_run_of_an_earlier_push_changes_nothing(story, force):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    old = story.run(pull, parse=300)
    pull.push(force=force)
    await story.measure(pull, parse=100)
    before = report(pull)
    await story.announce(old)
    assert report(pull) == before
    assert check(pull).conclusion == "success"


async def test_a_new_push_updates_the_comment(story):
    story.run(parse=100)
    pull = await story.pull(parse=300)
    pull.push(force=True)
    await story.measure(pull, parse=100)
    assert pull.head_sha[:7] in report(pull)
    assert "slower" not in report(pull).partition("<details>")[0]


async def test_a_closed_pull_request_is_left_alone(story):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    run = story.run(pull, parse=300)
    pull.close()
    await story.announce(run)
    assert not pull.comments


async def test_little_is_kept_of_a_closed_pull_request_and_it_can_be_reopened(story):
    story.run(parse=100)
    pull = await story.pull(parse=300)
    earlier = pull.head_sha
    pull.push()
    await story.measure(pull, parse=300)
    pull.close()
    await story.github.announce_pull(pull, "closed")
    await story.server.settled()
    async with story.redis() as redis:
        assert b"parse" not in await redis.get(f"bw:r:{story.repo.id}:review:pull/{pull.number}")
        ttls = [await redis.ttl(f"bw:r:{story.repo.id}:checks:{commit}") for commit in (earlier, pull.head_sha)]
    assert [round(each / 86400) for each in ttls] == [30, 400]

    pull.reopen()
    await story.github.announce_pull(pull, "reopened")
    await story.server.settled()
    await story.say(pull, "/bench accept needed")
    assert check(pull).conclusion == "success"


async def test_a_pasted_marker_is_not_our_comment(story):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    text = "<!-- benchwarden -->\nMine"
    copies = [pull.comment("author", text) for _ in range(120)]  # more than a page
    copies += [pull.comment("other[bot]", text, app_id=1), pull.comment("author", text, app_id=story.github.app_id)]
    await story.measure(pull, parse=300)
    assert "`parse`" in report(pull)
    assert {copy.body for copy in copies} == {text}


async def test_a_deleted_comment_comes_back_with_the_next_push(story):
    story.run(parse=100)
    pull = await story.pull(parse=300)
    pull.comments.clear()
    pull.push()
    await story.measure(pull, parse=300)
    assert "`parse`" in report(pull)


@pytest.mark.parametrize("path", ["/comments$", "/check-runs$"])
async def test_a_write_whose_reply_is_lost_is_not_made_twice(story, path):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    story.github.fail("POST", path, repo=story.repo, lose_reply=True)
    await story.measure(pull, parse=300)
    await eventually(lambda: any(each.method == "PATCH" for each in story.github.requests_for(story.repo)))
    await story.server.settled()
    assert len(pull.comments) == 1
    assert check(pull).conclusion == "failure"


async def test_a_refused_comment_still_leaves_a_check(story):
    story.run(parse=100)
    story.github.fail("POST", "/comments$", repo=story.repo, status=403)
    pull = await story.pull(parse=300)
    assert check(pull).conclusion == "failure"
    assert "locked" in check(pull).summary


async def test_a_pull_request_opened_after_its_push_was_measured_gets_a_report(story):
    story.run(parse=100)
    story.repo.commit("change")
    await story.measure("change", parse=300)
    pull = story.repo.open_pull("change")
    await story.github.announce_pull(pull, "opened")
    await story.server.settled()
    assert check(pull).conclusion == "failure"


async def test_a_push_and_a_pull_request_run_of_one_workflow_count_once(story):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    await story.measure(pull, parse=100)
    await story.measure("change", parse=300)
    assert check(pull).conclusion == "success"


@pytest.mark.parametrize(("conclusion", "words"), [("failure", "failed"), ("cancelled", "was cancelled")])
async def test_a_run_that_did_not_succeed_says_so(story, conclusion, words):
    await story.measure(parse=100, options={"workflow": "CI"})
    pull = story.repo.open_pull("change")
    await story.announce(story.repo.run(pull, workflow="CI", conclusion=conclusion))
    assert check(pull).conclusion == "neutral"
    assert f"`ci` {words}" in check(pull).summary
    assert not pull.comments


async def test_a_failed_run_replaces_the_numbers_of_the_push_before(story):
    story.run(parse=100)
    pull = await story.pull(parse=100)
    pull.push()
    await story.announce(story.repo.run(pull, conclusion="failure"))
    assert "failed" in report(pull)
    assert "`parse`" not in report(pull)


async def test_a_workflow_that_skipped_its_benchmarks_concludes_the_check(story):
    pull = story.repo.open_pull("docs")
    await story.announce(story.repo.run(pull, conclusion="skipped"))
    assert check(pull).conclusion == "neutral"
    assert not pull.comments


@pytest.mark.parametrize("conclusion", ["success", "failure"])
async def test_other_workflows_get_silence(story, conclusion):
    await story.measure(parse=100)
    pull = story.repo.open_pull("change")
    await story.announce(story.repo.run(pull, workflow="Lint", conclusion=conclusion, artifacts={"logs": {"a": "b"}}))
    assert not pull.comments
    assert not pull.checks


async def test_an_unreadable_file_is_named(story):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    await story.announce(story.repo.run(pull, artifacts={"bench": {"cut.json": results(parse=100)[:150]}}))
    assert check(pull).conclusion == "neutral"
    assert "cut.json" in check(pull).summary


async def test_other_files_and_artifacts_are_passed_over(story):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    files = story.files(parse=100) | {"notes.txt": "hello", "../../chart.png": b"\x89PNG\0\0"}
    await story.announce(story.repo.run(pull, artifacts={"bench": files, "bench-binary": {"a.out": b"\x7fELF\0"}}))
    assert check(pull).conclusion == "success"


async def test_an_artifact_that_is_one_bare_file_is_read(story):
    pull = story.repo.open_pull("change")
    for target, level in (None, 100), (pull, 300):
        run = story.repo.run(target)
        run.upload("bench.json", results(parse=level).encode(), archive=False)
    await story.announce(run)
    assert check(pull).conclusion == "failure"


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [("size", 300 * 2**20, "larger than 256 MB"), ("expired", True, "expired"), ("digest", "sha256:0", "checksum")],
)
async def test_an_artifact_that_cannot_be_fetched_says_why(story, field, value, words):
    pull = story.repo.open_pull("change")
    run = story.run(pull, parse=100)
    setattr(run.artifacts[0], field, value)
    await story.announce(run)
    assert check(pull).conclusion == "neutral"
    assert words in check(pull).summary


@pytest.mark.slow
async def test_thousands_of_benchmarks_fit_with_the_worst_first(story):
    levels = {f"ベンチマーク_{'長' * 30}_{number}": 100 for number in range(3000)}
    story.run(worst=100, **levels)
    pull = await story.pull(**dict.fromkeys(levels, 400), worst=2000)
    assert len(report(pull).encode()) < 65_535
    assert report(pull).index("`worst`") < report(pull).index("ベンチマーク")
    assert check(pull).conclusion == "failure"


async def test_rounds_need_no_base_run(story):
    pull = story.repo.open_pull("change")
    files = {}
    for number in range(1, 13):
        files[f"base-{number}.json"] = results(number, parse=100 + 5 * number)
        files[f"head-{number}.json"] = results(-number - 20, parse=1.06 * (100 + 5 * number))
    await story.announce(story.repo.run(pull, artifacts={"bench": files}))
    assert check(pull).conclusion == "failure"
    assert "one machine" in report(pull)


async def test_runs_that_skipped_their_benchmarks_are_asked_about_once(story):
    story.run(parse=100)
    for _ in range(7):
        story.repo.commit()
        story.repo.run()
    pull = await story.pull(parse=400)
    assert check(pull).conclusion == "failure"
    pull.push()
    before = len(story.github.requests)
    await story.measure(pull, parse=100)
    assert len(story.github.requests) - before <= 15


async def test_a_cancelled_rerun_erases_no_evidence(story):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    run = await story.measure(pull, parse=400)
    await story.announce(run.rerun().finish("cancelled"))
    await story.say(pull, "/bench rerun", "author")
    assert check(pull).conclusion == "failure"
    await story.finish_rerun(run.rerun(), parse=400)
    assert "in 2 runs" in await story.say(pull, "/bench explain parse")


async def test_the_results_of_a_failed_attempt_give_way_to_its_rerun(story):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    run = await story.measure(pull, parse=900, options={"conclusion": "failure"})
    await story.finish_rerun(run.rerun(), parse=100)
    assert check(pull).conclusion == "success"
    assert "in 2 runs" not in await story.say(pull, "/bench explain parse")


async def test_after_a_partial_rerun_the_later_artifact_counts_though_its_id_is_lower(story):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    run = await story.measure(pull, parse=100, options={"conclusion": "failure"})
    await story.finish_rerun(run.rerun(partial=True), parse=300)
    assert run.artifacts[1].id < run.artifacts[0].id
    assert check(pull).conclusion == "failure"


async def test_artifacts_whose_names_do_not_fit_are_named(story):
    pull = story.repo.open_pull("change")
    for target in None, pull:
        run = story.repo.run(target, artifacts={"logs": {"a.log": "text"}})
        run.upload("results.json", results(parse=100).encode(), archive=False)
        await story.announce(run)
        (shown,) = story.repo.checks_on(run.sha)
        assert shown.conclusion == "neutral"
        assert all(word in shown.summary for word in ("`logs`", "`results.json`", "`archive: false`", "`*bench*`"))


async def test_time_alone_does_not_lift_a_failure(story):
    await story.measure(parse=100)
    pull = story.repo.open_pull("change")
    (await story.measure(pull, parse=400)).artifacts[0].expire(listed=False)
    async with story.redis() as redis:
        for key in await redis.keys(f"bw:r:{story.repo.id}:*"):
            if 0 < await redis.ttl(key) <= 90 * 86400:
                await redis.delete(key)
    assert "expired" in await story.say(pull, "/bench rerun", "author")
    assert check(pull).conclusion == "failure"


async def test_a_comment_that_fails_does_not_keep_back_the_check(story):
    story.run(parse=100)
    story.github.fail("POST", "/comments$", repo=story.repo, status=422)
    pull = await story.pull(parse=400)
    assert check(pull).conclusion == "failure"
    await eventually(lambda: pull.comments)


async def test_an_artifact_that_only_happens_to_match_gets_silence(story):
    pull = story.repo.open_pull("change")
    await story.announce(story.repo.run(pull, workflow="Build", artifacts={"workbench-dist": {"app.txt": "hello"}}))
    assert not pull.checks
    await story.announce(story.repo.run(pull, workflow="CI", artifacts={"bench-results": {"out.txt": "hello"}}))
    assert "bench-results" in check(pull).summary


async def test_a_pull_request_that_is_given_another_base_is_judged_again(story):
    story.run(parse=100)
    story.repo.commit("first")
    story.run("first", parse=400)
    story.repo.commit("second", parents=[story.repo.branches["first"]])
    pull = story.repo.open_pull("second")
    await story.measure("second", parse=400)
    assert check(pull).conclusion == "failure"

    opened = await story.github.announce_pull(pull, "opened")
    await story.server.settled()
    pull.base, before = "first", pull.base_sha
    edited = {"action": "edited", "changes": {"base": {"ref": {"from": "main"}, "sha": {"from": before}}}}
    await story.github.deliver("pull_request", opened.payload | edited)
    await story.server.settled()
    assert check(pull).conclusion == "neutral"  # not slower, but two runs that far apart make the noise huge
