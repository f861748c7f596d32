"""The bytes and the server's CPU time for the first load of a pull request's page, and of two commits compared.

    python -m benchmarks.report_pages [--benchmarks 5000] [--commits 200] [--rounds 5]

The bytes are those sent, which are gzipped. The CPU time is that of the web process and its children, once they have
started; Redis is not counted. Each round asks for a page that the cache doesn't have. Linux only.
"""

import argparse
import asyncio
import gzip
import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import aiohttp
from redis.asyncio import Redis

from benchmarks import suite
from benchmarks.targets import Targets
from bot.demo.github import StandIn
from bot.demo.server import Server
from bot.model import Run
from bot.server.results import two_commits
from bot.server.results.read import reading_of
from bot.server.results.revisions import Revisions
from bot.server.store import Store
from bot.server.store.embedded import embedded_redis
from bot.server.store.records import Batch, Branch, Home, Upload
from bot.server.store.reports import StoredReport

NAME = "team/project"


def sha(number: int) -> str:
    return f"{number:07d}".ljust(40, "a")


async def seed(store: Store, benchmarks: int, commits: int, rounds: int) -> None:
    """A branch whose last commit is slower, and that commit's comparison as the report of some pull requests."""
    now, own = datetime.now(UTC), store.repository(1)
    await store.remember(Home(id=1, full_name=NAME, installation=1, private=False, checked=now))
    for number in range(commits):
        count = 30 if number >= commits - rounds - 1 else 1  # the others are only ever read as medians
        run = Run.from_samples(suite.samples(benchmarks, count, seed=number, slower=number == commits - 1), unit="s")
        reading = reading_of(run)
        await own.save_results(str(number), reading.samples, reading.levels)
        upload = Upload(id=str(number), artifact="bench", suite="benchmarks/bench", benchmarks=benchmarks)
        fields = {"workflow": "benchmarks", "event": "push", "branch": "main", "commit": sha(number), "created": now}
        await own.add_batch(Batch(run=number, uploads=[upload], **fields))
    await own.save_branch(Branch(name="main", line=[*map(sha, range(commits))]))

    revisions = await Revisions.load(own)
    base, head = await revisions.find(sha(commits - 2)), await revisions.find("main")
    blob = (await two_commits.prepared(revisions, base, head))()
    print(f"  a stored comparison: {len(blob) / benchmarks:.0f} bytes a benchmark")
    for number in range(1, rounds + 1):
        fields = {"head": head.commit, "state": "regressed", "headline": "", "time": now, "digest": "0"}
        await own.reports.save(StoredReport(key=f"pull/{number}", number=number, **fields), blob)


def cpu_seconds(process: int) -> float:
    """With its children."""
    ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    children = [
        each for task in Path(f"/proc/{process}/task").iterdir() for each in (task / "children").read_text().split()
    ]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(cpu_seconds(int(child)) for child in children)


async def load(server: Server, below: str) -> tuple[float, bytes]:
    before = cpu_seconds(server.process.pid)
    async with (
        aiohttp.ClientSession(auto_decompress=False, raise_for_status=True) as session,
        session.get(f"{server.url}/repos/{NAME}{below}", headers={"Accept-Encoding": "gzip"}) as response,
    ):
        body = await response.read()
    return cpu_seconds(server.process.pid) - before, body


async def measure(folder: Path, targets: Targets, benchmarks: int, commits: int, rounds: int) -> None:
    pages = {
        "A pull request": [f"/pulls/{number + 1}" for number in range(rounds)],
        "Two commits": [f"/compare?base={sha(commits - 2 - number)}" for number in range(rounds)],
    }
    async with embedded_redis(folder / "redis") as url, Redis.from_url(url) as redis, StandIn() as github:
        await seed(Store(redis), benchmarks, commits, rounds)
        async with Server(github, folder, role="web", REDIS_URL=url) as server:
            print(f"  the first visit after a start, to the form: {(await load(server, '/compare'))[0]:.2f} s")
            for what, paths in pages.items():
                loads = [await load(server, path) for path in paths]
                again, body = await load(server, paths[-1])
                html = gzip.decompress(body)
                print(f"  {what}: {len(html) / 1000:,.0f} kB unpacked; {again:.2f} s from the cache")
                targets.at_most(f"{what}, CPU seconds", median(seconds for seconds, _ in loads), 1)
                targets.at_most(f"{what}, kB sent", len(body) / 1000, 500)
                targets.at_least(f"{what}, rows in the document", html.count(b'<details id="b-'), benchmarks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in ("benchmarks", 5000), ("commits", 200), ("rounds", 5):
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments, targets = parser.parse_args(), Targets()
    with tempfile.TemporaryDirectory(prefix="bw-") as folder:
        asyncio.run(measure(Path(folder), targets, **vars(arguments)))
    targets.exit()


if __name__ == "__main__":
    main()
