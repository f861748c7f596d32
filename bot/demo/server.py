"""A real `benchwarden serve`, as a child process that knows only the stand-in."""

import asyncio
import os
import random
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from bot.demo.github import StandIn
from bot.model import InputError

T = TypeVar("T")
PATIENCE = 90  # seconds
# Below the system's ports for outgoing connections, so that none of those takes a port while its server is down.
_PORTS = random.SystemRandom().sample(range(15_000, 32_000), 5000)


def free_port() -> int:
    """Never the same one twice."""
    while True:
        port = _PORTS.pop()
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


async def eventually(condition: Callable[[], T]) -> T:
    """The first true value of `condition`."""
    async with asyncio.timeout(PATIENCE):
        while not (value := condition()):  # noqa: ASYNC110 (it watches other processes)
            await asyncio.sleep(0.02)
    return value


class Server:
    """Keyword arguments are environment variables. An empty one counts as unset."""

    process: asyncio.subprocess.Process

    def __init__(self, github: StandIn, folder: Path, *, role: str = "all", **variables: str) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.log = folder / f"server-{port}.log"
        self._role = role
        # The user's own settings must not point this server at a real App, Redis or proxy.
        inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith("BENCHWARDEN_")}
        self.environment = inherited | {
            "BENCHWARDEN_APP_ID": str(github.app_id),
            "BENCHWARDEN_PRIVATE_KEY": github.private_key,
            "BENCHWARDEN_WEBHOOK_SECRET": github.webhook_secret,
            "BENCHWARDEN_GITHUB_API_URL": github.api_url,
            "BENCHWARDEN_PUBLIC_URL": self.url,
            "BENCHWARDEN_PUBLIC_DASHBOARD": "true",
            "BENCHWARDEN_DATA_DIR": str(folder / "data"),
            "BENCHWARDEN_WRITE_INTERVAL_SECONDS": "0",
            "PORT": str(port),
            "REDIS_URL": "",
            "no_proxy": "127.0.0.1",
            **variables,
        }
        if role != "worker":
            github.webhook_url = f"{self.url}/webhook"

    async def __aenter__(self) -> Self:
        try:
            await self.start()
        except BaseException:
            await self.stop()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def start(self) -> None:
        command = [sys.executable, "-m", "bot", "serve", "--role", self._role]
        with self.log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *command, env=self.environment, stdout=log, stderr=log, cwd=self.log.parent
            )
        async with asyncio.timeout(PATIENCE):
            while self.process.returncode is None:
                try:
                    await self.get("/healthz")
                    return
                except aiohttp.ClientConnectionError:
                    await asyncio.sleep(0.05)
        raise InputError(f"The server would not start:\n{self.log.read_text()}")

    async def stop(self) -> int:
        if self.process.returncode is None:
            self.process.terminate()
        return await self.process.wait()

    async def kill(self) -> None:
        self.process.kill()
        await self.process.wait()

    async def get(self, path: str) -> tuple[int, str]:
        async with aiohttp.request("GET", self.url + path) as response:
            return response.status, await response.text()

    async def metric(self, name: str) -> float:
        _, text = await self.get("/metrics")
        # Parsing the whole page would be most of the cost of `settled`.
        families = text_string_to_metric_families("\n".join(row for row in text.splitlines() if row.startswith(name)))
        return sum(sample.value for family in families for sample in family.samples if sample.name == name)

    async def settled(self) -> None:
        """Wait until no job is running or due. One that waits for a later try doesn't count."""
        async with asyncio.timeout(PATIENCE):
            while await self.metric("benchwarden_jobs_due"):  # noqa: ASYNC110 (it watches another process)
                await asyncio.sleep(0.06)
