"""How long a pull request waits for its report."""

import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median

from aiohttp import web

from benchmarks import compare_speed, suite
from benchmarks.server.rig import running
from benchmarks.targets import Targets
from bot.demo.github import Pull, Repository, StandIn
from bot.demo.server import PATIENCE, Server, eventually
from bot.server.jobs.backfill import COMMITS
from bot.server.queue import PER_LANE
from tests.stand_in import FullStandIn
from tests.story import Story

HISTORY = 60
STALL_SECONDS, FIRST_DAY_SECONDS = 10, 60  # the targets
KINDS = ("before the headers", "within the body", "trickling", "in the API")


async def until_comment(github: StandIn, server: Server, repo: Repository) -> float:
    pull = repo.open_pull(f"change-{len(repo.pulls)}")
    run = suite.measure(repo, pull)
    began = time.monotonic()
    await github.announce(run)
    while not pull.comments:  # noqa: ASYNC110 (asking the server would slow it)
        await asyncio.sleep(0.005)
    seconds = time.monotonic() - began
    await server.settled()
    if f"from {HISTORY} runs" not in pull.comments[0].body or pull.checks[0].conclusion != "failure":
        raise RuntimeError(f"The report is not the expected one:\n{pull.comments[0].body[:2000]}")
    return seconds


async def comment(targets: Targets, *, rounds: int = 9) -> None:
    """Seconds from a webhook to its comment, for 1,000 benchmarks with 60 runs of history, against `compare`.

    The seconds are by the clock, and include the stand-in's own work but no network. Those of `compare` are CPU time.
    """
    async with running() as (github, server, _):
        repo = github.create_repository()
        for _ in range(HISTORY):
            suite.measure(repo)
        await github.install(repo)
        await server.settled()
        await github.announce(suite.measure(repo))  # the base
        await server.settled()
        async with asyncio.timeout(PATIENCE * rounds):
            report = median([await until_comment(github, server, repo) for _ in range(rounds)])
    with tempfile.TemporaryDirectory() as folder:
        command = compare_speed.compare(compare_speed.files(Path(folder), 1000, 30))
        compare = median(compare_speed.cost(command).seconds for _ in range(rounds))
    print(f"  webhook to comment {report:.2f} s; compare {compare:.2f} s")
    targets.at_most("Webhook to comment over compare", report / compare, 3)


class Stalling(FullStandIn):
    def __init__(self) -> None:
        super().__init__()
        self.ended = asyncio.Event()
        self._kinds: dict[int, str] = {}

    def stall(self, repo: Repository, kind: str) -> None:
        if kind == "in the API":
            self.fail("GET", "/artifacts$", repo=repo, times=float("inf"), until=self.ended)
        else:
            self._kinds[repo.id] = kind

    async def _storage(self, request: web.Request) -> web.Response:
        kind = self._kinds.get(int(request.match_info["repo_id"]))
        if kind is None or self.ended.is_set():
            return await super()._storage(request)
        response = web.StreamResponse()
        if kind != "before the headers":
            await response.prepare(request)
            await response.write(b"PK")
        while not self.ended.is_set() and request.transport:
            if kind == "trickling":
                await response.write(b".")
            await asyncio.sleep(0.5)
        if request.transport:
            request.transport.abort()
        return web.Response()


async def slower_pull(story: Story, branch: str) -> Pull:
    pull: Pull = story.repo.open_pull(branch)
    await story.github.announce(story.run(pull, parse=300))
    return pull


async def checked(pull: Pull) -> None:
    await eventually(lambda: pull.checks)


async def seconds_to_check(story: Story, branch: str) -> float:
    began = time.perf_counter()
    pull = await slower_pull(story, branch)
    await checked(pull)
    return time.perf_counter() - began


async def delay(repositories: int) -> tuple[float, int]:
    """The healthy repository's delay, and how many of the stalled pull requests got a wrong verdict."""
    async with running(Stalling()) as (github, server, _):
        healthy, *others = (Story(github, server) for _ in range(1 + repositories))
        for story in healthy, *others:
            story.run(parse=100)
        usual = min([await seconds_to_check(healthy, f"usual-{number}") for number in range(3)])

        stalled = []
        for number, story in enumerate(others):
            github.stall(story.repo, KINDS[number % len(KINDS)])
            stalled += [await slower_pull(story, f"stalled-{each}") for each in range(PER_LANE)]
        slowest = max([await seconds_to_check(healthy, f"meanwhile-{number}") for number in range(3)])
        if any(pull.checks for pull in stalled):
            raise RuntimeError("A request that should have stalled didn't.")

        github.ended.set()
        for pull in stalled:
            await checked(pull)
        return slowest - usual, sum(pull.checks[0].conclusion != "failure" for pull in stalled)


async def stalls(targets: Targets, *, repositories: tuple[int, ...] = (4, 24)) -> None:
    """How much longer a healthy repository waits for its check while others' requests stall.

    Each stalled repository has four pull requests, which fills its lane. Afterwards the stalls end with a broken
    connection, and every one of those pull requests must still get its verdict.
    """
    for count in repositories:
        seconds, wrong = await delay(count)
        targets.at_most(f"Seconds of delay, {count} stalled repositories", seconds, STALL_SECONDS)
        targets.at_most("Stalled pull requests that lost their verdict", wrong, 0)


async def seconds_to_history(story: Story) -> float:
    began, pull = time.perf_counter(), story.repo.open_pull("change")
    await story.github.announce(story.run(pull, parse=100))
    async with asyncio.timeout(10 * FIRST_DAY_SECONDS):
        while not any(f"from {COMMITS - 1} runs" in each.body for each in pull.bot_comments):  # noqa: ASYNC110
            await asyncio.sleep(0.2)
    return time.perf_counter() - began


async def first_day(targets: Targets, *, repositories: int = 200, rate_limit: int = 5000) -> None:
    """How long a pull request waits for its history when the App has just been installed on many repositories.

    They share one rate limit, and each has 60 measured commits. One pull request comes at once, and another when the
    backfills have stopped for the hour. Both are in repositories at the end of the queue.
    """
    async with running(FullStandIn()) as (github, server, _):
        stories = [Story(github, server) for _ in range(repositories)]
        for story in stories:
            for _ in range(COMMITS):
                story.repo.commit()
                story.run(parse=100)
        quota = stories[0].repo.installation.quota
        quota.limit = rate_limit
        await github.install(*(story.repo for story in stories))

        targets.at_most("Seconds, while the backfills run", await seconds_to_history(stories[-1]), FIRST_DAY_SECONDS)
        while await server.metric("benchwarden_jobs_due"):  # noqa: ASYNC110 (it watches another process)
            await asyncio.sleep(1)
        used, done = quota.used, len({each.repo for each in github.downloads})
        print(f"In the first hour, {used:,} of {quota.limit:,} requests reach {done} of {repositories} repositories.")
        targets.at_most("Seconds, once they have stopped", await seconds_to_history(stories[-2]), FIRST_DAY_SECONDS)
        print(f"That took {quota.used - used} requests.")
