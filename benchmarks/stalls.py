"""How much longer a healthy repository waits for its check while others' requests stall.

    python -m benchmarks.stalls [--repositories 4 24]

Each stalled repository has four pull requests, which fills its lane. Afterwards the stalls end with a broken
connection, and every one of those pull requests must still get its verdict.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path

from aiohttp import web

from benchmarks.targets import Targets
from bot.demo.github import Pull, Repository
from bot.demo.server import Server, eventually
from bot.server.queue import PER_LANE
from tests.stand_in import FullStandIn
from tests.story import Story

SECONDS = 10
KINDS = ("before the headers", "within the body", "trickling", "in the API")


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


async def delay(folder: Path, repositories: int) -> tuple[float, int]:
    """The healthy repository's delay, and how many of the stalled pull requests got another verdict than theirs."""
    async with Stalling() as github, Server(github, folder) as server:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repositories", type=int, nargs="+", default=[4, 24])
    counts, targets = parser.parse_args().repositories, Targets()
    for count in counts:
        with tempfile.TemporaryDirectory(prefix="bw-") as folder:
            seconds, wrong = asyncio.run(delay(Path(folder), count))
        targets.at_most(f"Seconds of delay, {count} stalled repositories", seconds, SECONDS)
        targets.at_most("Stalled pull requests that lost their verdict", wrong, 0)
    targets.exit()


if __name__ == "__main__":
    main()
