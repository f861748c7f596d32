"""A Redis server of our own, for when `REDIS_URL` is unset."""

import asyncio
import fcntl
import logging
import os
import shutil
import subprocess
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal
from urllib.parse import quote

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import BusyLoadingError, RedisError

from bot.model import InputError

log = logging.getLogger(__name__)

PROGRAMS = ("redis-server", "valkey-server")
MAX_SOCKET_PATH = 103  # bytes; macOS has the lowest limit
STOP_SECONDS = 5
FULL = 2**20  # a disk with fewer bytes free counts as full


@asynccontextmanager
async def embedded_redis(data_dir: Path, *, share: bool = False) -> AsyncIterator[str]:
    """Yield the URL of the data folder's Redis. With `share`, use that of a server which is running already."""
    server = _Server(data_dir / "redis")
    with server.open_lock() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not share:
                raise InputError(
                    f"Another Benchwarden is using {data_dir}. Stop it, or set REDIS_URL to let several share a Redis."
                ) from None
            if server.is_full():
                raise InputError(server.full_disk_message()) from None
            yield server.url
            return
        async with AsyncExitStack() as stack:
            stack.push_async_callback(server.stop)  # also if we are interrupted while it loads
            await server.start()
            stack.callback(asyncio.create_task(server.keep_alive()).cancel)
            yield server.url


class _Server:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._socket = folder / "socket"
        self._child: subprocess.Popen[bytes] | None = None
        self.url = f"unix://{quote(str(self._socket))}"

    def open_lock(self) -> BinaryIO:
        if len(os.fsencode(self._socket)) > MAX_SOCKET_PATH:
            raise InputError(f"{self._socket} is too long for a socket. Set BENCHWARDEN_DATA_DIR to a shorter path.")
        try:
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            return (self._folder / "lock").open("wb")
        except OSError as error:
            raise InputError(
                f"Can't write to {self._folder}: {error.strerror}. Set BENCHWARDEN_DATA_DIR to a folder of yours."
            ) from None

    async def start(self) -> None:
        if await self._state() == "down":  # otherwise it is still running from before this server crashed
            self._child = self._spawn()
        while await self._state() != "up":
            if self._child and self._child.poll() is not None:
                raise InputError(self.full_disk_message() if self._ran_out_of_space() else self._why_it_ended())
            await asyncio.sleep(0.02)
        # Redis reports this only in its own log, which nobody reads.
        if self._child and "Truncating the AOF" in self._log_text():
            log.warning(
                "Redis's append-only file was cut off, and its unfinished last write was dropped. A crash or a full "
                "disk does that, and loses nothing that was acknowledged. If the file was copied, the copy was cut "
                "short, and later data is missing."
            )

    async def keep_alive(self) -> None:
        while True:
            await asyncio.sleep(1)
            if not await self._has_ended():
                continue
            log.error(
                "%s",
                self.full_disk_message() if self._ran_out_of_space() else "The embedded Redis ended; starting it again",
            )
            # On a full disk, Redis would start, seem ready, and stop at its first write.
            while self.is_full():  # noqa: ASYNC110 (it watches a disk)
                await asyncio.sleep(1)
            try:
                await self.start()
            except InputError as error:
                log.error("%s", error)

    async def stop(self) -> None:
        if self._child:
            self._child.terminate()
            with suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(self._child.wait, STOP_SECONDS)
            self._child.kill()  # if it is frozen; what it acknowledged is on disk already
            await asyncio.to_thread(self._child.wait)
            return
        with suppress(RedisError, TimeoutError):
            async with asyncio.timeout(STOP_SECONDS), self._client() as redis:
                await redis.shutdown()

    async def _has_ended(self) -> bool:
        if self._child:
            return self._child.poll() is not None
        return await self._state() == "down"

    def _client(self) -> Redis:
        return Redis(unix_socket_path=str(self._socket), retry=Retry(NoBackoff(), 0), socket_timeout=None)

    async def _state(self) -> Literal["up", "loading", "down"]:
        try:
            async with self._client() as redis:
                await redis.execute_command("PING")  # type: ignore[no-untyped-call]
        except BusyLoadingError:
            return "loading"
        except RedisError:
            return "down"
        return "up"

    def _spawn(self) -> subprocess.Popen[bytes]:
        program = next(filter(None, map(shutil.which, PROGRAMS)), None)
        if not program:
            raise InputError("No redis-server or valkey-server is on PATH. Install one, or set REDIS_URL.")
        if (snapshot := next(self._folder.glob("*.rdb"), None)) and not any(self._folder.glob("appendonly*")):
            raise InputError(
                f"Redis would ignore {snapshot} and start empty. To restore it, rename it to appendonly.aof."
            )
        options = {
            "port": "0",
            "unixsocket": str(self._socket),
            "unixsocketperm": "600",
            "dir": str(self._folder),
            "appendonly": "yes",
            "appendfsync": "always",
            "save": "",
            "repl-diskless-sync-delay": "0",  # or a backup waits five seconds for replicas
        }
        arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
        with self._open_log() as output:
            # In a new session, so that Ctrl-C doesn't stop it while jobs are still finishing.
            return subprocess.Popen(
                [program, *arguments], stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )

    def _open_log(self) -> BinaryIO:
        try:
            return (self._folder / "log").open("wb")
        except OSError as error:
            raise InputError(f"Can't write to {self._folder}: {error.strerror}. Nothing stored is lost.") from None

    def _log_text(self) -> str:
        return (self._folder / "log").read_text(errors="replace")

    def is_full(self) -> bool:
        return shutil.disk_usage(self._folder).free < FULL

    def _ran_out_of_space(self) -> bool:
        """Redis's log is on the same disk and may be empty, so check both."""
        return self.is_full() or any(words in self._log_text() for words in ("No space left", "quota exceeded"))

    def full_disk_message(self) -> str:
        return (
            f"The disk that holds {self._folder} is full, so the embedded Redis can't run. Free some space. "
            "Don't restore a backup: nothing stored is lost."
        )

    def _why_it_ended(self) -> str:
        last_lines = self._log_text().splitlines()[-4:]
        return "\n".join(
            [
                f"The embedded Redis would not start, and its data in {self._folder} was left as it is. It said:",
                *last_lines,
                "Data written by Redis may not load in Valkey, nor the reverse, nor in an older version. "
                "If you changed the program, put the one that wrote the data back on PATH. "
                "If the data is damaged, restore a backup as docs/operating.md describes.",
            ]
        )
