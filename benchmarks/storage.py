"""Bytes of Redis that a run takes, and that they stop growing once the history is full.

python -m benchmarks.storage [--benchmarks 1000] [--history 20]
"""

import argparse
import asyncio
import tempfile
from pathlib import Path
from typing import NamedTuple

from redis.asyncio import Redis

from benchmarks import suite
from benchmarks.targets import Targets
from bot.demo.github import Pull, StandIn
from bot.demo.server import Server
from bot.store.embedded import embedded_redis

PULLS = PUSHES = 5


class Usage(NamedTuple):
    total: int
    lasting: int  # in keys that don't expire by themselves


async def usage(redis: Redis) -> Usage:
    total = lasting = 0
    async for key in redis.scan_iter():
        size = await redis.memory_usage(key, samples=0) or 0
        total += size
        lasting += size if await redis.ttl(key) == -1 else 0
    return Usage(total, lasting)


async def measure(folder: Path, benchmarks: int, history: int, targets: Targets) -> None:
    async with (
        embedded_redis(folder) as url,
        Redis.from_url(url) as redis,
        StandIn() as github,
        Server(github, folder, REDIS_URL=url) as server,
    ):
        repo = github.create_repository()
        repo.commit(files={".github/benchwarden.yml": f"history: {history}"})

        async def after(runs: list[Pull | None], what: str) -> Usage:
            for pull in runs:
                await github.announce(suite.measure(repo, pull, benchmarks=benchmarks))
                await server.settled()
            found = await usage(redis)
            print(f"  {what:<36}{found.total:>12,} bytes, of which {found.lasting:>11,} don't expire")
            return found

        half = await after([None] * (history // 2), f"{history // 2} runs of the default branch")
        full = await after([None] * (history - history // 2), f"{history} runs: the history is full")
        later = await after([None] * 2 * history, f"{3 * history} runs")
        pulls: list[Pull | None] = [repo.open_pull(f"change-{number}") for number in range(PULLS)]
        opened = await after(pulls, f"and {PULLS} pull requests")
        pushed = await after(pulls * PUSHES, f"and {PUSHES} more pushes to each")

    print(f"  A run of the default branch: {(full.lasting - half.lasting) // (history - history // 2):,} bytes")
    print(f"  A pull request, with its page: {(opened.total - later.total) // PULLS:,} bytes")
    targets.at_most("Bytes after three histories' runs over one's", later.total / full.total, 1.05)
    targets.at_most("Bytes after more pushes over before", pushed.total / opened.total, 1.05)
    targets.at_most("Lasting bytes with pull requests over without", pushed.lasting / later.lasting, 1.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--benchmarks", type=int, default=1000, help="of 30 samples each")
    parser.add_argument("--history", type=int, default=20, help="the config's setting")
    options = parser.parse_args()
    targets = Targets()
    with tempfile.TemporaryDirectory(prefix="bw-") as folder:
        asyncio.run(measure(Path(folder), options.benchmarks, options.history, targets))
    targets.exit()


if __name__ == "__main__":
    main()
