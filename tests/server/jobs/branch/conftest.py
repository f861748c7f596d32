import pytest

from tests.server.jobs.branch.stories import FAST


@pytest.fixture
async def main(story):
    await story.history(15, **FAST)
    return story
