"""The servers of a chaos run: web processes, workers, their Redis and their object store."""

import asyncio
import json
import os
import random
import shutil
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any, Self

from redis.asyncio import Redis
from redis.exceptions import RedisError

from bot.demo.server import PATIENCE, Server
from bot.server.store.objects import Objects
from tests.s3 import S3Server
from tests.stand_in import FullStandIn

WEBS, WORKERS = 2, 3
VICTIMS = ("worker", "redis", "worker", "web")  # in turn


def _hurry(pulls: int) -> dict[str, str]:
    """The defaults are 30 s and 5 min, which would only make the run longer.

    Each catch-up also queues a job for each installation. With many of those, the queue must have time to empty.
    """
    return {"BENCHWARDEN_LEASE_SECONDS": "4", "BENCHWARDEN_CATCH_UP_SECONDS": str(max(3, pulls // 30))}


class RedisServer:
    process: asyncio.subprocess.Process

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.url = f"unix://{folder}/redis.socket"

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self.process.returncode is None:
            await self.kill()

    async def start(self) -> None:
        options = "--port 0 --unixsocket redis.socket --logfile redis.log --appendonly yes --appendfsync always"
        self.process = await asyncio.create_subprocess_exec("redis-server", *options.split(), cwd=self._folder)
        async with asyncio.timeout(PATIENCE), Redis.from_url(self.url) as client:
            while True:
                with suppress(RedisError):
                    await client.dbsize()
                    return
                await asyncio.sleep(0.02)

    async def kill(self) -> None:
        self.process.kill()
        await self.process.wait()

    async def back_up(self) -> bytes:
        async with Redis.from_url(self.url) as client:
            await client.save()
        return (self._folder / "dump.rdb").read_bytes()

    def restore(self, backup: bytes) -> None:
        """While it is stopped."""
        shutil.rmtree(self._folder / "appendonlydir", ignore_errors=True)
        (self._folder / "appendonly.aof").write_bytes(backup)


@dataclass
class Fleet:
    folder: Path
    variables: dict[str, str]
    redis: RedisServer
    webs: list[Server]
    workers: list[Server]
    s3: S3Server | None
    objects: Objects | None

    def victims(self, dice: random.Random) -> Iterator[tuple[str, RedisServer | S3Server | Server]]:
        kinds = {"redis": [self.redis], "s3": [self.s3], "web": self.webs, "worker": self.workers}
        for kind in cycle((*VICTIMS, "s3") if self.s3 else VICTIMS):
            yield kind, dice.choice(kinds[kind])

    def tries(self) -> list[dict[str, Any]]:
        """The line that a worker logs at the end of each try of a job."""
        lines = [line for each in self.workers for line in each.log.read_text().splitlines(keepends=True)]
        return [json.loads(line) for line in lines if '"next_try"' in line and line.endswith("}\n")]

    def deliveries_done(self) -> set[str | None]:
        return {each.get("delivery") for each in self.tries() if each["message"] == "Job done"}


async def start(stack: AsyncExitStack, github: FullStandIn, folder: Path, store: str, pulls: int) -> Fleet:
    """`store` is where results go: "redis", "folder" or "s3"."""
    redis = await stack.enter_async_context(RedisServer(folder))
    variables = {"REDIS_URL": redis.url, "TMPDIR": str(folder), "BENCHWARDEN_LOG_LEVEL": "info", **_hurry(pulls)}
    s3 = await stack.enter_async_context(S3Server(folder)) if store == "s3" else None
    if s3:
        variables |= s3.variables
        os.environ.update(s3.variables)  # for `Fleet.objects`
    elif store == "folder":
        variables["BENCHWARDEN_RESULTS_URL"] = (folder / "objects").as_uri()
    servers = [Server(github, folder, role=role, **variables) for role in ["web"] * WEBS + ["worker"] * WORKERS]
    async with asyncio.TaskGroup() as starting:
        for server in servers:
            starting.create_task(stack.enter_async_context(server))
    url = variables.get("BENCHWARDEN_RESULTS_URL")
    return Fleet(folder, variables, redis, servers[:WEBS], servers[WEBS:], s3, Objects(url) if url else None)
