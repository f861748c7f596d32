"""What the server stores for a repository."""

import tempfile
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from redis.asyncio import Redis

from benchmarks import suite
from benchmarks.server.rig import running
from benchmarks.targets import Targets
from bot.demo.github import Pull
from bot.server.store import Store
from bot.server.store.objects import Objects
from tests.stand_in import FullStandIn

REPOSITORIES, HISTORY = 200, 200
PULLS, PUSHES = 10, 3  # a day, and to each; every pull request is merged
DAY = 86_400
FOR_GOOD = 400  # days, for growth that never expires
KEY_BYTES = 64  # of Redis's tables of keys and expiries, which MEMORY USAGE leaves out


class Usage(NamedTuple):
    lasting: int  # in keys that don't expire by themselves
    expiring: int
    byte_days: float  # each key's bytes times the days that it will be kept
    objects: int


async def usage(redis: Redis, folder: Path) -> Usage:
    if size_of(folder):  # count only the objects in use; the others go after a week
        await Store(redis, Objects(folder.as_uri())).blobs.sweep(timedelta(0))
    lasting = expiring = byte_days = 0
    async for key in redis.scan_iter():
        size, ttl = KEY_BYTES + (await redis.memory_usage(key, samples=0) or 0), await redis.ttl(key)
        if ttl == -1:
            lasting += size
        else:
            expiring += size
        byte_days += size * (FOR_GOOD if ttl == -1 else ttl / DAY)
    return Usage(lasting, expiring, byte_days, size_of(folder))


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file() and path.name != "unused.json")


async def storage(targets: Targets, *, benchmarks: int = 1000, history: int = 20, objects: bool = False) -> None:
    """Bytes that a repository takes, whether they stop growing, and the total for 200 busy repositories.

    With --objects, results are kept in a folder that serves as an object store.
    """
    with tempfile.TemporaryDirectory(prefix="bw-") as folder:
        await measure(targets, Path(folder), benchmarks, history, objects=objects)


async def measure(targets: Targets, folder: Path, benchmarks: int, history: int, *, objects: bool) -> None:
    results_url = folder.as_uri() if objects else ""
    async with running(FullStandIn(), BENCHWARDEN_RESULTS_URL=results_url) as (github, server, redis):
        repo = github.create_repository()
        repo.commit(files={".github/benchwarden.yml": f"history: {history}"})

        async def after(runs: list[Pull | None], what: str) -> Usage:
            for pull in runs:
                await github.announce(suite.measure(repo, pull, benchmarks=benchmarks))
                await server.settled()
            found = await usage(redis, folder)
            print(f"  {what:<40}{found.lasting:>12,}{found.expiring:>12,}{found.objects:>12,}")
            return found

        print(f"  {'Bytes after':<40}{'Lasting':>12}{'Expiring':>12}{'Objects':>12}")
        half = await after([None] * (history // 2), f"{history // 2} runs of the default branch")
        full = await after([None] * (history - history // 2), f"{history} runs: the history is full")
        later = await after([None] * 2 * history, f"{3 * history} runs")
        pulls: list[Pull | None] = [repo.open_pull(f"change-{number}") for number in range(PULLS)]
        opened = await after(pulls, f"and {PULLS} pull requests")
        pushed = await after(pulls * (PUSHES - 1), f"and {PUSHES - 1} more pushes to each")
        for pull in filter(None, pulls):
            pull.merge()
            await github.announce_pull(pull, "closed")
        day = await after([None] * PULLS, f"and {PULLS} merges: one day in all")

    def bulk(found: Usage) -> int:
        return found.objects or found.lasting + found.expiring

    runs = history - history // 2
    print(f"  A run of the default branch: {(bulk(full) - bulk(half)) // runs:,} bytes")
    print(f"  A pull request: {(bulk(opened) - bulk(later)) // PULLS:,} bytes")
    # Once as much expires each day as is added, Redis holds each day's keys for as long as they are kept.
    steady = (full.lasting - half.lasting) / runs * HISTORY + day.byte_days - later.byte_days
    gigabytes = steady * REPOSITORIES / 1e9
    print(f"  Redis for {REPOSITORIES} such repositories, after {FOR_GOOD} days: {gigabytes:.2f} GB")
    targets.at_most("Bytes after three histories' runs over one's", bulk(later) / bulk(full), 1.05)
    targets.at_most("Bytes after more pushes over before", bulk(pushed) / bulk(opened), 1.05)
    if objects:
        targets.at_most("That, in GB", gigabytes, 2)
    else:
        targets.at_most("Lasting bytes with pull requests over without", pushed.lasting / later.lasting, 1.05)
