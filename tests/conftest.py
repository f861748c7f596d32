"""One stand-in for GitHub and one real server are shared by all stories. Each story has a repository of its own."""

import asyncio
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from bot.demo.server import Server
from tests.stand_in import FullStandIn
from tests.story import Story

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def folder():
    """Shorter than `tmp_path`, as a Redis socket's path must be."""
    with tempfile.TemporaryDirectory(prefix="bw-") as path:
        yield Path(path)


@pytest.fixture
async def own_github():
    """For a test that starts servers of its own."""
    async with FullStandIn() as github:
        yield github


@pytest.fixture(scope="session")
async def github():
    async with FullStandIn() as github:
        yield github


@pytest.fixture(scope="session")
async def server(github):
    with tempfile.TemporaryDirectory(prefix="bw-") as path:
        # No regular job runs in the middle of a story.
        async with Server(github, Path(path), BENCHWARDEN_CATCH_UP_SECONDS="86400") as server:
            yield server


@pytest.fixture
async def story(github, server):
    from tests import contract  # slow to import

    story = Story(github, server)
    logged = server.log.stat().st_size
    yield story
    github.behave()
    await server.settled()
    log = server.log.read_bytes()[logged:].decode()
    print(log)
    assert "Traceback" not in log
    await asyncio.to_thread(contract.check, github, story.repo)
