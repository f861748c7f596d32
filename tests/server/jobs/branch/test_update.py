"""The default branch: a check on each commit, and one issue for each step that lasts."""

import csv
import io
import random

import pytest

from bot.demo.server import eventually
from tests.server.jobs.branch.stories import FAST, SLOW, check_on, edit_record, land
from tests.story import benchwarden


async def test_three_in_a_row_open_one_issue_which_closes_after_three_recovered(main):
    good = await main.land(**FAST)
    pull = main.repo.open_pull("slow")
    first = pull.merge("squash")
    await main.measure(**SLOW)
    second = await main.land(**SLOW)
    assert check_on(main, good).conclusion == "success"
    assert "on this commit, not yet" in check_on(main, first).title
    assert "on 2 commits in a row" in check_on(main, second).title
    assert not main.repo.issues

    third, fourth = await land(main, 2, SLOW)
    (issue,) = main.repo.issues
    assert "`parse`" in issue.body
    assert "`render`" in issue.body
    assert "`steady`" not in issue.body
    assert f"{first} (#{pull.number})" in issue.body
    assert [check_on(main, sha).conclusion for sha in (third, fourth)] == ["failure", "neutral"]

    await land(main, 3, SLOW | {"render": 50})
    assert "1 of 2 recovered" in issue.body
    await land(main, 2, FAST)
    assert issue.state == "open"
    last = await main.land(**FAST)
    assert issue.state == "closed"
    assert check_on(main, last).conclusion == "success"
    assert len(main.repo.issues) == 1


@pytest.mark.slow
async def test_a_step_that_returns_after_recovery_gets_a_new_issue(main):
    for count, levels in (3, SLOW), (6, FAST), (3, SLOW):
        await land(main, count, levels)
    assert [issue.state for issue in main.repo.issues] == ["closed", "open"]


async def test_two_bad_commits_and_a_good_one_raise_nothing(main):
    for levels in SLOW, SLOW, FAST, SLOW:
        await main.land(**levels)
    assert not main.repo.issues


@pytest.mark.slow
async def test_the_order_of_arrival_does_not_matter(story):
    runs = []
    for levels in [FAST] * 13 + [SLOW] * 3:
        story.repo.commit()
        runs.append(story.run(**levels))
    await story.announce(*random.Random(3).sample(runs, len(runs)))
    (issue,) = story.repo.issues
    assert f"The first bad commit is {runs[13].sha}" in issue.body


@pytest.mark.slow
async def test_several_runs_of_one_commit_are_one_step(main):
    sha = await main.land(**SLOW)
    for _ in range(3):
        await main.measure(**SLOW, options={"event": "schedule"})
    assert not main.repo.issues
    assert "on this commit, not yet" in check_on(main, sha).title


@pytest.mark.slow
async def test_unmeasured_commits_neither_count_nor_break_the_streak_and_widen_the_blame(main):
    main.repo.commit()
    late = main.run(**SLOW)
    main.repo.commit()
    await main.land(**SLOW)
    failed = main.repo.commit()
    await main.announce(main.repo.run(conclusion="failure"))
    await main.land(**SLOW)
    assert not main.repo.issues
    assert "failed" in check_on(main, failed).summary

    await main.land(**SLOW)
    (issue,) = main.repo.issues
    assert "one of the 3 commits" in issue.body
    await main.announce(late)
    assert f"The first bad commit is {late.sha}" in issue.body
    assert len(main.repo.issues) == 1


@pytest.mark.slow
async def test_if_a_person_closes_the_issue_the_new_level_stands(main):
    await land(main, 3, SLOW)
    (issue,) = main.repo.issues
    issue.close()
    shas = await land(main, 6, SLOW)
    assert [each.state for each in main.repo.issues] == ["closed"]
    assert check_on(main, shas[-1]).conclusion == "success"

    await land(main, 3, SLOW | {"parse": 400})
    assert [each.state for each in main.repo.issues] == ["closed", "open"]


@pytest.mark.slow
async def test_what_was_accepted_on_its_pull_request_raises_no_issue(main):
    pull = await main.pull(**SLOW)
    await main.say(pull, "/bench accept parse needed")
    pull.merge()
    await main.measure(**SLOW)
    await land(main, 3, SLOW)
    (issue,) = main.repo.issues
    assert "`render`" in issue.body
    assert "`parse`" not in issue.body


@pytest.mark.slow
async def test_an_acceptance_on_a_pull_request_that_was_not_merged_excuses_nothing(main):
    await main.say(await main.pull(**SLOW), "/bench accept needed")
    await land(main, 3, SLOW)
    assert len(main.repo.issues) == 1


@pytest.mark.slow
async def test_with_issues_off_the_check_carries_the_alert(main):
    main.repo.has_issues = False
    *_, third = await land(main, 3, SLOW)
    assert check_on(main, third).conclusion == "failure"
    assert "`parse`" in check_on(main, third).summary


@pytest.mark.slow
async def test_an_issue_whose_reply_is_lost_is_not_opened_twice(main):
    main.github.fail("POST", "/issues$", repo=main.repo, lose_reply=True)
    *_, third = await land(main, 3, SLOW)
    await eventually(lambda: main.repo.checks_on(third))
    assert len(main.repo.issues) == 1


@pytest.mark.slow
async def test_commits_that_were_force_pushed_away_do_not_count(main):
    good = main.repo.branches["main"]
    await land(main, 2, SLOW)
    main.repo.branches["main"] = good
    sha = await main.land(**SLOW)
    assert not main.repo.issues
    assert "on this commit, not yet" in check_on(main, sha).title


@pytest.mark.slow
async def test_a_rewritten_step_keeps_its_issue(main):
    good = main.repo.branches["main"]
    await land(main, 3, SLOW)
    main.repo.branches["main"] = good
    first, *_ = await land(main, 3, SLOW)
    (issue,) = main.repo.issues
    assert issue.state == "open"
    assert first in issue.body


@pytest.mark.slow
async def test_a_streak_survives_renaming_the_branch_and_the_repository(main):
    await main.land(**SLOW)
    main.repo.commit()
    under_way = main.run(**SLOW)
    await main.github.rename_default_branch(main.repo, "trunk")
    await main.github.rename(main.repo, f"{main.repo.name}-renamed")
    await main.announce(under_way)
    await main.land(**SLOW)
    (issue,) = main.repo.issues
    assert "`trunk`" in issue.body


async def test_the_streak_is_configurable(main):
    main.configure("streak: 2")
    await land(main, 2, SLOW)
    assert len(main.repo.issues) == 1


async def stored_commits(story):
    _, table, _ = await benchwarden(story.server, "export", story.repo.full_name, "--per-job")
    return list(dict.fromkeys(row["commit"] for row in csv.DictReader(io.StringIO(table))))


@pytest.mark.slow
async def test_history_is_bounded_but_a_typo_does_not_cut_it(main):
    main.configure("history: 10\nstreek: 3")
    await main.land(**FAST)
    assert len(await stored_commits(main)) == 16

    main.configure("history: 10")
    await edit_record(main, None, {"histories": {"10": None}})  # as if it had been so for 30 days
    last = await main.land(**FAST)
    commits = await stored_commits(main)
    assert (len(commits), commits[-1]) == (10, last)


@pytest.mark.parametrize("rule", ["ignore", "report-only"])
@pytest.mark.slow
async def test_an_issue_closes_once_its_benchmarks_no_longer_count(main, rule):
    await land(main, 3, FAST | {"parse": 200})
    main.configure(f"benchmarks: [{{match: parse, {rule}: true}}]")
    *_, last = await land(main, 3, FAST | {"parse": 400})
    (issue,) = main.repo.issues
    assert (issue.state, issue.state_reason) == ("closed", "not_planned")
    assert check_on(main, last).conclusion == "success"


@pytest.mark.slow
async def test_a_further_step_updates_the_issue_and_only_the_earlier_level_closes_it(main):
    await land(main, 3, FAST | {"parse": 150})
    first, _, third = await land(main, 3, FAST | {"parse": 300})
    (issue,) = main.repo.issues
    assert " 3× slower" in issue.title
    assert f"worse again with {first}" in issue.body
    assert check_on(main, third).conclusion == "failure"
    await land(main, 3, FAST | {"parse": 120})
    assert issue.state == "open"
    await land(main, 3, FAST)
    assert [each.state for each in main.repo.issues] == ["closed"]


async def test_results_that_a_partial_rerun_replaced_are_deleted(story):
    run = await story.measure(parse=100)
    await story.finish_rerun(run.rerun(partial=True), parse=100)
    async with story.redis() as redis:
        assert len(await redis.keys(f"bw:r:{story.repo.id}:samples:*")) == 1
