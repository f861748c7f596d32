"""What a crowd of visitors costs: the waits of webhooks and of a user with a token, and requests to GitHub.

    python -m benchmarks.visitors [--connections 500] [--seconds 10]

One process serves the web side and does the jobs. Each connection asks again as soon as it has an answer.
"""

import argparse
import asyncio
import json
import multiprocessing
import re
import tempfile
import time
import uuid
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import aiohttp
import numpy as np

from benchmarks import suite
from benchmarks.targets import Targets
from benchmarks.webhook_load import Load
from bot.demo.github.payloads import events
from bot.demo.server import Server
from tests.stand_in import FullStandIn

INTERVAL = 0.025  # between webhooks
HEAD_START = 2  # seconds for the crowd to gather
# A request's first lines. Each time, {new} is something that was never asked for.
CROWDS = {
    "nobody": "",
    "one report": "GET /repos/{name}/pulls/1 HTTP/1.1",
    "pages that are in no cache": "GET /repos/{name}?{new} HTTP/1.1",
    "pages that don't exist": "GET /repos/example/{new} HTTP/1.1",
    "made-up tokens": "GET /api/v1/repos/example/{new}/incidents HTTP/1.1\r\nAuthorization: Bearer ghp_{new}",
}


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
        query, headers = {"new": uuid.uuid4().hex}, {"Authorization": f"Bearer {token}"}
        async with aiohttp.request("GET", url, params=query, headers=headers) as response:
            await response.read()
        waits.append(time.monotonic() - began if response.ok else np.inf)
        await asyncio.sleep(0.5)
    return waits


async def measure(github: FullStandIn, server: Server, connections: int, seconds: float, targets: Targets) -> None:
    public, private, busy = (github.create_repository(private=each) for each in (False, True, False))
    for repo, commits in (public, 10), (private, 1):
        for _ in range(commits):
            suite.measure(repo)
        await github.install(repo)
        await server.settled()
        await github.announce(suite.measure(repo))
    await github.announce(suite.measure(public, public.open_pull("change")))
    await server.settled()

    busy.installation.quota.limit = 10**9
    body = json.dumps(events.workflow_run(busy, busy.run(busy.open_pull("change"), workflow="Lint"))).encode()
    port, token = int(server.environment["PORT"]), github.user_token("maintainer")
    load, own = Load(port, body, github.webhook_secret), f"{server.url}/api/v1/repos/{private.full_name}/incidents"
    spent = public.installation.quota.used + private.installation.quota.used
    await member_waits(own, token, 1)
    worst = 0.0
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as others:
        for title, start in CROWDS.items():
            github.requests.clear()
            visits = others.submit(crowd, port, start, public.full_name, connections, seconds + HEAD_START + 1)
            await asyncio.sleep(HEAD_START)
            began, used = time.monotonic(), loop_seconds(server)
            webhooks = asyncio.wrap_future(others.submit(load.waits, int(seconds / INTERVAL), INTERVAL))
            member = await member_waits(own, token, seconds)
            middle, tail = np.percentile(await webhooks, [50, 99]) * 1000
            worst, share = max(worst, tail), (loop_seconds(server) - used) / (time.monotonic() - began)
            statuses = dict(sorted((await asyncio.wrap_future(visits)).items()))
            refused = sum(each.status == 401 for each in github.requests)
            print(f"  {title}: answers {statuses}; {refused} bad tokens sent to GitHub")
            print(f"    webhooks: median {middle:.1f} ms, p99 {tail:.1f} ms; the event loop took {share:.0%} of a core")
            served = [each for each in member if each < np.inf]
            print(f"    a user: {len(served)} of {len(member)} served, median {np.median(member) * 1000:.0f} ms")
            await server.settled()
    targets.at_most("Webhooks' p99 in any crowd, in ms (GitHub waits 10,000)", worst, 250)
    spent = public.installation.quota.used + private.installation.quota.used - spent
    targets.at_most("Requests from the App's rate limit", spent, 0)


async def run(folder: Path, connections: int, seconds: float, targets: Targets) -> None:
    async with FullStandIn() as github, Server(github, folder, BENCHWARDEN_CATCH_UP_SECONDS="3600") as server:
        await measure(github, server, connections, seconds, targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--connections", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=10)
    given, targets = parser.parse_args(), Targets()
    with tempfile.TemporaryDirectory(prefix="bw-") as folder:
        asyncio.run(run(Path(folder), given.connections, given.seconds, targets))
    targets.exit()


if __name__ == "__main__":
    main()
