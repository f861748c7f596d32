"""Sends one signed webhook over and over. Plain sockets and a process of its own keep it out of the figures."""

import asyncio
import hmac
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass

CONNECTIONS = 32


@dataclass(frozen=True)
class Load:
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
