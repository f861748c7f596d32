"""What one repository does to the server stays with that repository."""

import asyncio
import math
import os
import re
import signal
import sys
import tempfile
import time
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from bot.demo.server import PATIENCE, Server, eventually
from bot.github import download
from bot.model import InputError
from bot.server.processes import MAX_SECONDS, Processes
from bot.server.queue import PER_LANE
from bot.server.store.embedded import embedded_redis
from tests import oversized
from tests.stand_in import FullStandIn
from tests.story import Story, check


async def assert_reports(story):
    story.run(parse=100)
    pull = story.repo.open_pull("sound")
    await story.github.announce(story.run(pull, parse=300))
    await eventually(lambda: pull.checks)
    assert check(pull).conclusion == "failure"


@pytest.fixture(scope="module")
async def small_server():
    """With the least memory that it may be given, and no more slots than one repository may take."""
    settings = {"BENCHWARDEN_MEMORY_MB": "512", "BENCHWARDEN_CONCURRENCY": str(PER_LANE)}
    with tempfile.TemporaryDirectory(prefix="bw-") as path:
        async with FullStandIn() as github, Server(github, Path(path), **settings) as server:
            yield github, server


@pytest.mark.parametrize("name", oversized.CASES)
@pytest.mark.slow
async def test_an_oversized_artifact_is_refused_and_the_server_goes_on(small_server, name):
    story, case = Story(*small_server), oversized.CASES[name]
    pull = story.repo.open_pull("oversized")
    run = story.repo.run(pull)
    case.upload(run)
    await story.announce(run)

    assert check(pull).conclusion == "neutral"
    assert "The artifact `bench`" in check(pull).summary
    assert re.search(case.reason, check(pull).summary)
    assert "Traceback" not in story.server.log.read_text()
    await assert_reports(story)


@pytest.fixture
async def impatient(own_github, folder):
    """A story whose server has the least memory, and tries each job once."""
    async with Server(own_github, folder, BENCHWARDEN_MEMORY_MB="512", BENCHWARDEN_ATTEMPTS="1") as server:
        yield Story(own_github, server)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.slow
async def test_a_history_past_the_memory_cap_is_the_operators_matter_and_passes_no_check(impatient):
    story = impatient
    await story.history(6, parse=100)
    commit = await story.land(parse=100)
    (on_main,) = story.repo.checks_on(commit)
    assert on_main.conclusion == "success"
    packer = zlib.compressobj()
    start, megabyte = (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    async with story.redis() as redis:
        oldest = story.repo.runs[0].artifacts[0]
        await redis.set(f"bw:r:{story.repo.id}:levels:{oldest.id}", b"\1" + start + 600 * megabyte)

    await story.github.announce(story.run(parse=100, options={"workflow": "Bench more"}))
    pull = story.repo.open_pull("change")
    await story.github.announce(story.run(pull, parse=100))
    await eventually(lambda: pull.checks and all(each.conclusion == "neutral" for each in story.repo.checks))
    for each in check(pull), *story.repo.checks_on(commit):
        assert "BENCHWARDEN_MEMORY_MB" in each.summary
        assert "upload" not in each.summary.lower()
    assert "BENCHWARDEN_MEMORY_MB" in story.server.log.read_text()


async def test_a_rate_limited_repository_waits_while_the_others_go_on(small_server):
    limited, other = Story(*small_server), Story(*small_server)
    limited.github.exhaust(limited.repo, 3600)
    for number in range(3 * PER_LANE):
        await limited.github.announce(limited.run(limited.repo.open_pull(f"change-{number}"), parse=100))

    await assert_reports(other)
    await limited.server.settled()
    assert not limited.repo.checks
    assert 0 < len(limited.github.requests_for(limited.repo)) <= PER_LANE  # once told to wait, it asks no more
    assert await limited.server.metric("benchwarden_jobs_set_aside") == 0


@pytest.mark.slow
async def test_a_repository_with_many_slow_downloads_leaves_a_slot_for_the_others(own_github, folder):
    async with (
        embedded_redis(folder) as url,  # the server is killed below, and would leave its own running
        Server(own_github, folder, BENCHWARDEN_CONCURRENCY=str(PER_LANE + 1), REDIS_URL=url) as server,
    ):
        huge, other = Story(own_github, server), Story(own_github, server)
        own_github.fail("GET", "/storage/", repo=huge.repo, times=math.inf, delay=3600)
        for number in range(3 * PER_LANE):
            await own_github.announce(huge.run(huge.repo.open_pull(f"change-{number}"), parse=100))
        await eventually(lambda: len(own_github.downloads) >= PER_LANE)

        await assert_reports(other)
        assert sum(each.repo is huge.repo for each in own_github.downloads) == PER_LANE
        assert await server.metric("benchwarden_jobs_due") >= 3 * PER_LANE
        await server.kill()  # or it would wait for the downloads


async def test_more_stalled_repositories_than_slots_hold_up_nobody_and_lose_nothing(small_server):
    github, _ = small_server
    stalled, released = [], asyncio.Event()
    for path in ["^/storage/", "/artifacts$", "/pulls/"] * 2:
        story = Story(*small_server)
        github.fail("GET", path, repo=story.repo, until=released)
        story.run(parse=100)
        stalled.append(pull := story.repo.open_pull("stalled"))
        await github.announce(story.run(pull, parse=300))

    async with asyncio.timeout(download.PATIENCE - 5):  # before any of them would give up by itself
        await assert_reports(Story(*small_server))
    assert not any(pull.checks for pull in stalled)
    released.set()
    await eventually(lambda: all(pull.checks for pull in stalled))
    assert {check(pull).conclusion for pull in stalled} == {"failure"}


@pytest.fixture
async def processes():
    with closing(Processes(2, 512)) as processes:
        yield processes


async def test_a_repository_with_endless_analyses_leaves_a_process_for_the_others(processes):
    for _ in range(3):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(processes.run("huge", time.sleep, 3600), 0.1)
    assert await asyncio.wait_for(processes.run("other", abs, -1), PATIENCE) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
async def test_work_past_the_memory_cap_is_refused(processes):
    with pytest.raises(InputError, match="more memory than the server allows"):
        await processes.run("huge", bytearray, 600 * 2**20)
    assert await processes.run("huge", abs, -1) == 1


@pytest.mark.slow
async def test_a_child_that_dies_takes_no_other_work_with_it(processes, folder):
    os.mkfifo(pipe := folder / "pipe")
    innocent = asyncio.create_task(processes.run("other", pipe.read_text))
    await asyncio.sleep(0)
    with pytest.raises(InputError, match="needs more memory"):  # which no job takes for a passing fault
        await processes.run("huge", os._exit, 1)
    await asyncio.to_thread(pipe.write_text, "done")
    assert await innocent == "done"
    assert await asyncio.gather(processes.run("huge", abs, -1), processes.run("other", abs, -2)) == [1, 2]


@pytest.mark.slow
async def test_a_child_that_died_by_chance_is_replaced_unnoticed(processes):
    os.kill(await processes.run("any", os.getpid), signal.SIGKILL)
    assert await processes.run("any", abs, -1) == 1


async def test_work_past_the_time_limit_is_refused(processes):
    spin_with_little_time_left = "import signal; signal.setitimer(signal.ITIMER_PROF, 0.05)\nwhile True: pass"
    with pytest.raises(InputError, match="takes over 5 minutes"):
        await processes.run("huge", exec, spin_with_little_time_left, {})
    assert await processes.run("huge", signal.getitimer, signal.ITIMER_PROF) > (MAX_SECONDS - 1, 0)
