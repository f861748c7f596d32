"""How fast webhooks are acknowledged, also while analyses run or a crowd visits the pages."""

import asyncio
import hmac
import json
import multiprocessing
import re
import time
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from multiprocessing.synchronize import Event
from pathlib import Path
from statistics import median
from typing import Any

import aiohttp
import numpy as np
from aiohttp import web
from redis.asyncio import Redis

from benchmarks import suite
from benchmarks.server.rig import running
from benchmarks.targets import Targets
from bot.demo.github import StandIn, WorkflowRun
from bot.demo.github.payloads import events
from bot.demo.server import PATIENCE, Server, eventually, free_port
from tests.stand_in import FullStandIn

SPAWN = multiprocessing.get_context("spawn")
FLOOD_SECONDS = 3
PROBES, INTERVAL = 300, 0.025  # in each round
BUSY_REPOSITORIES = 2  # one for each of a worker's children
CONNECTIONS = 32  # of a flood
HEAD_START = 2  # seconds for the crowd to gather
# A request's first lines. Each time, {new} is something that was never asked for.
CROWDS = {
    "nobody": "",
    "one report": "GET /repos/{name}/pulls/1 HTTP/1.1",
    "pages that are in no cache": "GET /repos/{name}?q={new} HTTP/1.1",
    "pages that don't exist": "GET /repos/example/{new} HTTP/1.1",
    "made-up tokens": "GET /api/v1/repos/example/{new}/incidents HTTP/1.1\r\nAuthorization: Bearer ghp_{new}",
}


@dataclass(frozen=True)
class Load:
    """Sends one signed webhook many times. It uses plain sockets and its own process, so that it adds little cost."""

    port: int
    body: bytes
    secret: str

    def rate(self, seconds: float) -> float:
        """Deliveries a second, with each connection sending its next as soon as it has an answer."""
        return asyncio.run(self._rate(seconds))

    def waits(self, count: int, interval: float) -> list[float]:
        """Seconds until each answer. They are sent on time, however slow the earlier ones are."""
        return asyncio.run(self._waits(count, interval))

    async def _rate(self, seconds: float) -> float:
        began, answers = time.perf_counter(), 0

        async def flood() -> None:
            nonlocal answers
            async with self._connection() as send:
                while time.perf_counter() < began + seconds:
                    await send()
                    answers += 1

        await asyncio.gather(*(flood() for _ in range(CONNECTIONS)))
        return answers / (time.perf_counter() - began)

    async def _waits(self, count: int, interval: float) -> list[float]:
        async def one(delay: float) -> float:
            await asyncio.sleep(delay)
            began = time.perf_counter()
            async with self._connection() as send:
                await send()
                return time.perf_counter() - began

        return await asyncio.gather(*(one(0.1 + index * interval) for index in range(count)))

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[Callable[[], Awaitable[None]]]:
        signature = hmac.digest(self.secret.encode(), self.body, "sha256").hex()
        start = (
            "POST /webhook HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(self.body)}\r\nX-GitHub-Event: workflow_run\r\n"
            f"X-Hub-Signature-256: sha256={signature}\r\nX-GitHub-Delivery: "
        )
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)

        async def send() -> None:
            writer.write(f"{start}{uuid.uuid4()}\r\n\r\n".encode() + self.body)
            headers = await reader.readuntil(b"\r\n\r\n")
            text = await reader.readline()
            if not headers.startswith(b"HTTP/1.1 202"):
                raise RuntimeError(f"The delivery was not queued: {headers + text!r}")

        with closing(writer):
            yield send


def load_for(github: StandIn, port: int | str) -> Load:
    """What most deliveries are: the end of a workflow that has no benchmarks."""
    repo = github.create_repository()
    repo.installation.quota.limit = 10**9
    run = repo.run(repo.open_pull("change"), workflow="Lint")
    return Load(int(port), json.dumps(events.workflow_run(repo, run)).encode(), github.webhook_secret)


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


async def rates(sender: ProcessPoolExecutor, rounds: int) -> dict[str, float]:
    async with (
        running(role="web") as (github, server, redis),
        bare_server(github.webhook_secret, server.environment["REDIS_URL"]) as bare,
    ):
        loads = {"bare": load_for(github, bare), "ours": load_for(github, server.environment["PORT"])}
        taken: dict[str, list[float]] = {name: [] for name in loads}
        for _ in range(rounds):
            for name, load in loads.items():
                taken[name].append(await asyncio.wrap_future(sender.submit(load.rate, FLOOD_SECONDS)))
                await redis.flushall()
    return {name: median(each) for name, each in taken.items()}


async def waits(sender: ProcessPoolExecutor, rounds: int, role: str) -> tuple[list[float], list[float], int]:
    """Seconds until each answer, without and with analyses, and how many reports those made."""
    async with running(role=role) as (github, front, _), AsyncExitStack() as stack:
        if role == "web":
            worker = Server(github, front.log.parent, role="worker", REDIS_URL=front.environment["REDIS_URL"])
            await stack.enter_async_context(worker)
        runs = [await reported_run(github, front) for _ in range(BUSY_REPOSITORIES)]
        load, idle, busy = load_for(github, front.environment["PORT"]), [], []
        for _ in range(rounds):
            idle += await asyncio.wrap_future(sender.submit(load.waits, PROBES, INTERVAL))
            probing = asyncio.wrap_future(sender.submit(load.waits, PROBES, INTERVAL))
            await asyncio.gather(*(analyse_until(github, probing, run) for run in runs))
            busy += await probing
            await front.settled()
        return idle, busy, sum(len(run.repo.comments[0].earlier_bodies) for run in runs)


async def reported_run(github: StandIn, server: Server) -> WorkflowRun:
    repo = github.create_repository()
    for _ in range(20):
        suite.measure(repo)
    await github.install(repo)
    await server.settled()
    run = suite.measure(repo, repo.open_pull("change"))
    await github.announce(run)
    await server.settled()
    return run


async def analyse_until(github: StandIn, probing: asyncio.Future[Any], run: WorkflowRun) -> None:
    """Has the same results downloaded, read and reported on again and again, under a new artifact id."""
    edits = run.repo.comments[0].earlier_bodies
    while not probing.done():
        before, data = len(edits), run.artifacts[0].data
        run.repo.pulls[0].push()
        await github.announce(run.repo.run(run.repo.pulls[0], artifacts={"bench": data}))
        await eventually(lambda before=before: len(edits) > before)


async def webhooks(targets: Targets, *, rounds: int = 5) -> None:
    """How fast webhooks are acknowledged: against a bare handler, and while analyses run.

    Redis syncs each write to the disk that holds the temporary folder. The conditions take turns, round by round.
    """
    with ProcessPoolExecutor(1, SPAWN) as sender:
        rate = await rates(sender, rounds)
        print(f"  {rate['ours']:,.0f} deliveries a second; the bare handler takes {rate['bare']:,.0f}")
        targets.at_least("Rate over the bare handler's", rate["ours"] / rate["bare"], 0.5)
        for layout, role in ("web and worker apart", "web"), ("one process", "all"):
            idle, busy, reports = await waits(sender, rounds, role)
            for name, seconds in ("idle", idle), (f"during {reports} reports", busy):
                middle, tail = np.percentile(seconds, [50, 99]) * 1000
                print(f"  {layout}, {name}: median {middle:.1f} ms, p99 {tail:.1f} ms")
            targets.at_most(f"p99 busy over idle, {layout}", np.percentile(busy, 99) / np.percentile(idle, 99), 2)


def crowd(port: int, start: str, name: str, connections: int, seconds: float) -> Counter[int]:
    """How often each status came."""
    statuses: Counter[int] = Counter()

    async def visitor() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            while True:
                lines = start.format(name=name, new=uuid.uuid4().hex)
                writer.write(f"{lines}\r\nHost: 127.0.0.1\r\nAccept-Encoding: gzip\r\n\r\n".encode())
                headers = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(re.findall(rb"Content-Length: (\d+)", headers)[0]))
                statuses[int(headers.split()[1])] += 1

    async def everybody() -> None:
        ended, _ = await asyncio.wait([asyncio.create_task(visitor()) for _ in range(connections)], timeout=seconds)
        for each in ended:
            each.result()  # only an error ends one

    if start:
        asyncio.run(everybody())
    return statuses


def loop_seconds(server: Server) -> float:
    """The CPU time of the server's main thread, which receives the webhooks. Linux only."""
    return int(Path(f"/proc/{server.process.pid}/schedstat").read_text().split()[0]) / 1e9


async def member_waits(url: str, token: str, seconds: float) -> list[float]:
    """Seconds until each answer, for a user who asks for something new twice a second. A refusal counts as endless."""
    waits, until = [], time.monotonic() + seconds
    while (began := time.monotonic()) < until:
        query, headers = {"q": uuid.uuid4().hex}, {"Authorization": f"Bearer {token}"}
        async with aiohttp.request("GET", url, params=query, headers=headers) as response:
            await response.read()
        waits.append(time.monotonic() - began if response.ok else np.inf)
        await asyncio.sleep(0.5)
    return waits


async def measure_crowds(
    github: FullStandIn, server: Server, connections: int, seconds: float, targets: Targets
) -> None:
    public, private = (github.create_repository(private=each) for each in (False, True))
    for repo, commits in (public, 10), (private, 1):
        for _ in range(commits):
            suite.measure(repo)
        await github.install(repo)
        await server.settled()
        await github.announce(suite.measure(repo))
    await github.announce(suite.measure(public, public.open_pull("change")))
    await server.settled()

    port, token = int(server.environment["PORT"]), github.user_token("maintainer")
    load, own = load_for(github, port), f"{server.url}/api/v1/repos/{private.full_name}/benchmarks"
    spent = public.installation.quota.used + private.installation.quota.used
    await member_waits(own, token, 1)
    worst, unserved = 0.0, 0
    with ProcessPoolExecutor(2, SPAWN) as others:
        for title, start in CROWDS.items():
            github.requests.clear()
            visits = others.submit(crowd, port, start, public.full_name, connections, seconds + HEAD_START + 1)
            await asyncio.sleep(HEAD_START)
            began, used = time.monotonic(), loop_seconds(server)
            answers = asyncio.wrap_future(others.submit(load.waits, int(seconds / INTERVAL), INTERVAL))
            member = await member_waits(own, token, seconds)
            middle, tail = np.percentile(await answers, [50, 99]) * 1000
            worst, share = max(worst, tail), (loop_seconds(server) - used) / (time.monotonic() - began)
            statuses = dict(sorted((await asyncio.wrap_future(visits)).items()))
            refused = sum(each.status == 401 for each in github.requests)
            print(f"  {title}: answers {statuses}; {refused} bad tokens sent to GitHub")
            print(f"    webhooks: median {middle:.1f} ms, p99 {tail:.1f} ms; the event loop took {share:.0%} of a core")
            served = [each for each in member if each < np.inf]
            print(f"    a user: {len(served)} of {len(member)} served, median {np.median(member) * 1000:.0f} ms")
            unserved += len(member) - len(served)
            await server.settled()
    targets.at_most("Requests of the user that were refused", unserved, 0)
    targets.at_most("Webhooks' p99 in any crowd, in ms (GitHub waits 10,000)", worst, 250)
    spent = public.installation.quota.used + private.installation.quota.used - spent
    targets.at_most("Requests from the App's rate limit", spent, 0)


async def visitors(targets: Targets, *, connections: int = 500, seconds: float = 10.0) -> None:
    """What a crowd of visitors costs: the waits of webhooks and of a user with a token, and requests to GitHub.

    One process serves the web side and does the jobs. Each connection asks again as soon as it has an answer.
    """
    async with running(FullStandIn(), BENCHWARDEN_CATCH_UP_SECONDS="3600") as (github, server, _):
        await measure_crowds(github, server, connections, seconds, targets)
