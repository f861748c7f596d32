from tests.action.jobs import pull_event
from tests.profiles import pull_with_profiles


async def test_the_link_is_to_heads_line_although_a_merge_was_measured(runner, repo):
    pull, files = pull_with_profiles(repo)
    await runner.publish(pull_event(pull), files)
    assert f"/blob/{pull.head_sha}/lib.py#L5>" in pull.comments[0].body
