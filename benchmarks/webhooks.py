"""How fast webhooks are acknowledged: against a bare handler, and while analyses run.

    python -m benchmarks.webhooks [--rounds 5]

Redis syncs each write to the disk that holds the temporary folder. The conditions take turns, round by round.
"""

import argparse
import asyncio
import hmac
import json
import multiprocessing
import tempfile
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from multiprocessing.synchronize import Event
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from aiohttp import web
from redis.asyncio import Redis

from benchmarks import suite
from benchmarks.targets import Targets
from benchmarks.webhook_load import Load
from bot.demo.github import StandIn, WorkflowRun
from bot.demo.github.payloads import events
from bot.demo.server import PATIENCE, Server, eventually, free_port
from bot.server.store.embedded import embedded_redis

SPAWN = multiprocessing.get_context("spawn")
FLOOD_SECONDS = 3
PROBES, INTERVAL = 300, 0.025  # in each round
BUSY_REPOSITORIES = 2  # one for each of a worker's children


def serve_bare(port: int, secret: str, redis_url: str, listening: Event) -> None:
    redis = Redis.from_url(redis_url)

    async def receive(request: web.Request) -> web.Response:
        expected = "sha256=" + hmac.digest(secret.encode(), await request.read(), "sha256").hex()
        if not hmac.compare_digest(request.headers["x-hub-signature-256"], expected):
            return web.Response(status=401, text="Wrong signature.\n")
        await redis.rpush("bare", request.headers["x-github-delivery"])
        return web.Response(status=202, text="Queued.\n")

    app = web.Application()
    app.router.add_post("/webhook", receive)
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=lambda _: listening.set())


@asynccontextmanager
async def bare_server(secret: str, redis_url: str) -> AsyncIterator[int]:
    port, listening = free_port(), SPAWN.Event()
    process = SPAWN.Process(target=serve_bare, args=(port, secret, redis_url, listening))
    process.start()
    try:
        await asyncio.to_thread(listening.wait, PATIENCE)
        yield port
    finally:
        process.kill()
        process.join()


class Bench:
    def __init__(self, github: StandIn, sender: ProcessPoolExecutor, rounds: int) -> None:
        self._github, self._sender, self._rounds = github, sender, rounds
        # What most deliveries are: the end of a workflow that has no benchmarks.
        repo = github.create_repository()
        repo.installation.quota.limit = 10**9
        run = repo.run(repo.open_pull("change"), workflow="Lint")
        self._body = json.dumps(events.workflow_run(repo, run)).encode()

    async def rates(self, folder: Path) -> dict[str, float]:
        async with (
            embedded_redis(folder) as url,
            Redis.from_url(url) as redis,
            bare_server(self._github.webhook_secret, url) as bare,
            Server(self._github, folder, role="web", REDIS_URL=url) as server,
        ):
            loads = {"bare": self._load(bare), "ours": self._load(int(server.environment["PORT"]))}
            taken: dict[str, list[float]] = {name: [] for name in loads}
            for _ in range(self._rounds):
                for name, load in loads.items():
                    taken[name].append(await self._send(load.rate, FLOOD_SECONDS))
                    await redis.flushall()
        return {name: median(each) for name, each in taken.items()}

    async def waits(self, folder: Path, roles: list[str]) -> tuple[list[float], list[float], int]:
        """Seconds until each answer, without and with analyses, and how many reports those made."""
        async with AsyncExitStack() as stack:
            url = await stack.enter_async_context(embedded_redis(folder))
            front, *_ = [
                await stack.enter_async_context(Server(self._github, folder, role=role, REDIS_URL=url))
                for role in roles
            ]
            runs = [await self._reported_run(front) for _ in range(BUSY_REPOSITORIES)]
            load = self._load(int(front.environment["PORT"]))
            idle: list[float] = []
            busy: list[float] = []
            for _ in range(self._rounds):
                idle += await self._send(load.waits, PROBES, INTERVAL)
                probing = self._send(load.waits, PROBES, INTERVAL)
                await asyncio.gather(*(self._analyse_until(probing, run) for run in runs))
                busy += await probing
                await front.settled()
            return idle, busy, sum(len(run.repo.comments[0].earlier_bodies) for run in runs)

    async def _reported_run(self, server: Server) -> WorkflowRun:
        repo = self._github.create_repository()
        for _ in range(20):
            suite.measure(repo)
        await self._github.install(repo)
        await server.settled()
        run = suite.measure(repo, repo.open_pull("change"))
        await self._github.announce(run)
        await server.settled()
        return run

    async def _analyse_until(self, probing: asyncio.Future[Any], run: WorkflowRun) -> None:
        """Has the same results downloaded, read and reported on again and again, under a new artifact id."""
        edits = run.repo.comments[0].earlier_bodies
        while not probing.done():
            before, data = len(edits), run.artifacts[0].data
            run.repo.pulls[0].push()
            await self._github.announce(run.repo.run(run.repo.pulls[0], artifacts={"bench": data}))
            await eventually(lambda before=before: len(edits) > before)

    def _load(self, port: int) -> Load:
        return Load(port, self._body, self._github.webhook_secret)

    def _send(self, how: Callable[..., Any], *arguments: float) -> asyncio.Future[Any]:
        return asyncio.wrap_future(self._sender.submit(how, *arguments))


async def measure(folder: Path, rounds: int, targets: Targets) -> None:
    with ProcessPoolExecutor(1, SPAWN) as sender:
        async with StandIn() as github:
            bench = Bench(github, sender, rounds)
            rates = await bench.rates(folder)
            print(f"  {rates['ours']:,.0f} deliveries a second; the bare handler takes {rates['bare']:,.0f}")
            targets.at_least("Rate over the bare handler's", rates["ours"] / rates["bare"], 0.5)
            for layout, roles in ("web and worker apart", ["web", "worker"]), ("one process", ["all"]):
                idle, busy, reports = await bench.waits(Path(tempfile.mkdtemp(dir=folder)), roles)
                for name, waits in ("idle", idle), (f"during {reports} reports", busy):
                    middle, tail = np.percentile(waits, [50, 99]) * 1000
                    print(f"  {layout}, {name}: median {middle:.1f} ms, p99 {tail:.1f} ms")
                targets.at_most(f"p99 busy over idle, {layout}", np.percentile(busy, 99) / np.percentile(idle, 99), 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    targets = Targets()
    with tempfile.TemporaryDirectory(prefix="bw-") as folder:
        asyncio.run(measure(Path(folder), rounds, targets))
    targets.exit()


if __name__ == "__main__":
    main()
