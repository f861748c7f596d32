import json

from bot.formats.rounds import Manifest
from tests.profiles import pull_with_profiles
from tests.story import check, report
from tests.surveys import changed, files_of, running, surveyed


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


async def test_without_a_profile_the_traced_function_is_annotated_at_heads_line(story):
    pull, profiled = pull_with_profiles(story.repo)
    merge = json.loads(profiled["manifest.json"])["head"]
    sides = surveyed({"parse": 1.3}, {"parse": running(changed("fold"))})
    files = files_of(sides) | {"manifest.json": Manifest(head=merge, survey=sides.survey).dumps()}
    await story.announce(story.repo.run(pull, artifacts={"bench": files}))
    assert [(each["path"], each["start_line"]) for each in check(pull).annotations] == [("lib.py", 5)]
