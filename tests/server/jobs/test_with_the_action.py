"""A team starts with the Action, and then installs the App."""

from tests.action.jobs import Runner, pull_event, rounds, write
from tests.story import benchwarden, check, report


async def job(story, target, folder, *options):
    """Report as the Action's last steps do, and upload the folder as they do."""
    write(folder, rounds(Parse=1.3, Render=1))
    arguments = ["publish", folder, "--html", folder / "report.html", *options]
    ended = await Runner(story.repo, folder.with_suffix(".runner")).step(pull_event(target), *arguments)
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert "report.html" in files
    conclusion = "failure" if ended.status else "success"
    return story.repo.run(target, workflow="Benchwarden", conclusion=conclusion, artifacts={"bench-measure": files})


async def test_the_app_reads_the_actions_artifact_and_each_keeps_to_its_own_comment(story, tmp_path):
    pull = story.repo.open_pull("change")
    await story.announce(await job(story, pull, tmp_path / "first"))
    actions, apps = pull.comments
    assert check(pull).conclusion == "failure"
    assert "Parse" in actions.body
    assert "Parse" in apps.body
    assert "`fail-on: never`" in apps.body

    pull.push()
    await story.announce(await job(story, pull, tmp_path / "second", "--no-comment", "--fail-on", "never"))
    await story.say(pull, "/bench accept it validates now")
    assert not actions.earlier_bodies
    assert "`fail-on: never`" not in report(pull)
    assert check(pull).conclusion == "success"


async def test_a_push_whose_job_failed_on_its_regression_still_joins_the_history(story):
    paired = story.repo.run(conclusion="failure", artifacts={"bench-measure": rounds(Parse=1.3)})
    story.repo.commit()
    one_side = story.run(render=100, options={"conclusion": "failure"})
    await story.announce(paired, one_side)
    _, exported, _ = await benchwarden(story.server, "export", story.repo.full_name)
    assert paired.sha in exported
    assert one_side.sha not in exported
