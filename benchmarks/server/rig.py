"""The set-up of every measurement: a server, its Redis and a stand-in for GitHub, and what the server has used."""

import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from redis.asyncio import Redis

from bot.demo.github import StandIn
from bot.demo.server import Server
from bot.server.store.embedded import embedded_redis


class Rig(NamedTuple):
    github: StandIn
    server: Server
    redis: Redis


@asynccontextmanager
async def running(github: StandIn | None = None, *, role: str = "all", **variables: str) -> AsyncIterator[Rig]:
    with tempfile.TemporaryDirectory(prefix="bw-") as folder:
        async with (
            embedded_redis(Path(folder)) as url,
            Redis.from_url(url) as redis,
            github or StandIn() as started,
            Server(started, Path(folder), role=role, REDIS_URL=url, **variables) as server,
        ):
            yield Rig(started, server, redis)


def processes(server: Server) -> list[Path]:
    """The folders under /proc of the server, which comes first, and of all processes below it."""
    found = [Path(f"/proc/{server.process.pid}")]
    for process in found:  # the list grows as it is walked
        found += [Path("/proc", pid) for each in process.glob("task/*/children") for pid in each.read_text().split()]
    return found


def cpu_seconds(server: Server) -> float:
    """Includes its children, also those that have ended."""
    ticks = ((each / "stat").read_text().rpartition(")")[2].split()[11:15] for each in processes(server))
    return sum(int(tick) for own in ticks for tick in own) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(server: Server) -> list[float]:
    """For each of its `processes`."""
    statuses = ((each / "status").read_text() for each in processes(server))
    return [int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6 for status in statuses]
