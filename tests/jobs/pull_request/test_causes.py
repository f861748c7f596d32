from tests.profiles import pull_with_profiles
from tests.story import check, report


async def test_the_cause_is_linked_and_annotated_once_at_heads_line(story):
    pull, files = pull_with_profiles(story.repo)
    run = story.repo.run(pull)
    run.upload("bench", files)
    await story.announce(run)

    link = f"/blob/{pull.head_sha}/lib.py#L5>)), which this pull request changes"
    assert link in report(pull)
    assert link in await story.say(pull, "/bench explain parse_large")
    await story.say(pull, "/bench rerun")
    assert [(each["path"], each["start_line"]) for each in check(pull).annotations] == [("lib.py", 5)]
