"""A repository's first backfill, and a pull request that arrives while that is still to come."""

import asyncio
from collections import Counter
from types import SimpleNamespace

import pytest

from bot.demo.server import eventually
from bot.server.jobs.backfill import PROBES, UNDER_WAY
from bot.server.queue import PER_LANE
from tests.story import report


async def installed_with(story, *, commits, requests_left):
    """Too few are left for a backfill that nobody waits for, so it is put off until the hour ends."""
    for _ in range(commits):
        story.repo.commit()
        story.run(parse=100)
    quota = story.repo.installation.quota
    quota.renew()
    quota.used = quota.limit // 2 + 1
    await story.github.install(story.repo)
    await story.server.settled()
    assert not downloads(story)
    quota.used = quota.limit - requests_left
    return quota


def downloads(story):
    return Counter(each.path for each in story.github.downloads if each.repo is story.repo and each.status == 200)


async def test_waiting_pull_requests_get_their_history_even_if_a_try_fails(story):
    await installed_with(story, commits=12, requests_left=2000)
    oldest_but_one = story.repo.artifacts[1]
    story.github.fail("GET", f"^/storage/.*/{oldest_but_one.id}$", times=3)
    first = await story.pull("first", parse=200)
    second = await story.pull("second", parse=200)

    for pull in first, second:
        await eventually(lambda pull=pull: "noise learned from 11 runs" in report(pull))
        assert UNDER_WAY not in report(pull)
    await story.server.settled()
    # The report and the backfill may both fetch the base. The second try fetches nothing again.
    assert sorted(downloads(story).values()) in ([1] * 14, [1] * 13 + [2])

    assert UNDER_WAY not in report(await story.pull("later", parse=200))


async def test_even_an_awaited_backfill_leaves_a_fifth_of_the_rate_limit_and_its_report_says_so(story):
    quota = await installed_with(story, commits=30, requests_left=1050)
    pull = await story.pull(parse=200)

    assert 5 < len(downloads(story)) < 26  # each takes two requests
    assert quota.limit - quota.used > 980
    assert UNDER_WAY in report(pull)
    assert f"noise learned from {len(downloads(story)) - 2} runs" in report(pull)


@pytest.mark.parametrize("first", ["installation", "pull request"])
async def test_a_waiting_pull_request_goes_ahead_of_the_installations_other_backfills(story, first):
    for _ in range(6):
        story.repo.commit()
        story.run(parse=100)
    others, go_on = [story.github.create_repository() for _ in range(PER_LANE + 2)], asyncio.Event()
    cues = [story.github.fail("GET", "/actions/runs$", repo=each, until=go_on) for each in others]
    # The webhook lists repositories in the stand-in's order, and this one is to be last.
    story.github.repositories[story.repo.id] = story.github.repositories.pop(story.repo.id)
    pull = story.repo.open_pull("change")
    run = story.run(pull, parse=200)
    try:
        if first == "pull request":
            await story.announce(run)
        await story.github.install(*others, story.repo)
        await eventually(lambda: sum(not cue.times for cue in cues) == PER_LANE)
        if first == "installation":
            await story.github.announce(run)

        await eventually(lambda: pull.bot_comments and "noise learned from 5 runs" in report(pull))
        assert UNDER_WAY not in report(pull)
        assert sum(not cue.times for cue in cues) == PER_LANE  # the other backfills have not moved
    finally:
        go_on.set()
    await story.server.settled()


@pytest.mark.parametrize("file", ["benchmarks.yml", "Benchmarks.yml"])
async def test_a_benchmark_workflow_may_have_skipped_its_latest_commits(story, file):
    story.repo.workflows["Benchmarks"] = SimpleNamespace(name="Benchmarks", id=1, file=file)
    story.run(parse=100)
    for _ in range(PROBES):
        story.repo.commit()
        story.repo.run()
    await story.github.install(story.repo)
    await story.server.settled()
    assert len(downloads(story)) == 1
