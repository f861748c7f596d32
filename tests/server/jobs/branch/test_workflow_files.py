import pytest

from tests.server.jobs.branch.stories import FAST, SLOW, check_on
from tests.story import check, report

OLD_FILE = ".github/workflows/benchmarks.yml"
RENAMED = {"options": {"workflow": "Performance"}}


def remove_old_file(story):
    sha = story.repo.commit()
    del story.repo.commits[sha].files[OLD_FILE]


@pytest.mark.slow
async def test_a_renamed_workflow_keeps_its_history_issue_baselines_and_acceptances(story):
    story.repo.commit(files={OLD_FILE: "on: push"})
    await story.history(12, **FAST)
    slow_parse = FAST | {"parse": 200}
    for _ in range(3):
        await story.land(**slow_parse)
    pull = await story.pull(**SLOW)
    await story.say(pull, "/bench accept needed")

    remove_old_file(story)
    sha = await story.land(**slow_parse, **RENAMED)
    assert "16 runs" in check_on(story, sha).summary
    pull.push()
    await story.measure(pull, **SLOW, **RENAMED)
    assert check(pull).conclusion == "success"
    assert "1 regression accepted" in report(pull)
    assert "15 earlier runs" in report(pull)

    for _ in range(3):
        await story.land(**FAST | {"steady": 15}, **RENAMED)
    assert [(issue.state, issue.state_reason) for issue in story.repo.issues] == [
        ("closed", "completed"),
        ("open", None),
    ]


@pytest.mark.slow
async def test_a_second_workflow_with_the_same_artifact_is_no_rename_and_a_deleted_one_closes_its_issue(story):
    story.repo.commit(files={OLD_FILE: "on: schedule"})
    await story.history(8, **FAST)
    for _ in range(3):
        await story.land(**SLOW)
    for _ in range(3):
        sha = await story.land(**FAST, **RENAMED)
    (issue,) = story.repo.issues
    assert issue.state == "open"
    assert "3 runs of history" in check_on(story, sha).summary

    await story.measure(**SLOW, options={"sha": story.repo.commits[sha].parents[0]})  # so both ran on one commit
    remove_old_file(story)
    for _ in range(2):
        await story.land(**FAST, **RENAMED)
    assert (issue.state, issue.state_reason) == ("closed", "not_planned")
