import asyncio
import os
import signal
import stat
import sys

import pytest
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import ConstantBackoff
from redis.exceptions import RedisError

from bot.demo.server import eventually
from bot.model import InputError
from bot.server.store.embedded import embedded_redis


async def ask(url, *command):
    async with Redis.from_url(url, decode_responses=True) as redis:
        return await redis.execute_command(*command)


async def process_of(url):
    return (await ask(url, "INFO"))["process_id"]


async def test_it_listens_only_on_a_private_socket_and_keeps_its_data(folder):
    data = folder / "my data"
    async with embedded_redis(data) as url:
        assert (await ask(url, "INFO"))["tcp_port"] == 0
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (data, data / "redis", data / "redis/socket")]
        assert modes == [0o700, 0o700, 0o600]
        await ask(url, "SET", "key", "value")
        process = await process_of(url)
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)
    async with embedded_redis(data) as url:
        assert await ask(url, "GET", "key") == "value"


async def test_a_second_server_is_refused_but_a_command_may_share(folder):
    async with embedded_redis(folder) as url:
        with pytest.raises(InputError, match="Another Benchwarden is using"):
            await embedded_redis(folder).__aenter__()
        process = await process_of(url)
        async with embedded_redis(folder, share=True) as shared:
            assert await process_of(shared) == process
        assert await process_of(url) == process


async def test_it_is_started_again_when_it_dies_and_has_lost_nothing(folder, caplog):
    async with embedded_redis(folder) as url:
        await ask(url, "SET", "key", "value")
        os.kill(await process_of(url), signal.SIGKILL)
        await eventually(lambda: "starting it again" in caplog.text)
        async with Redis.from_url(url, retry=Retry(ConstantBackoff(0.05), 600), retry_on_error=[RedisError]) as redis:
            assert await redis.get("key") == b"value"


async def test_a_frozen_one_is_stopped_all_the_same(folder, monkeypatch):
    monkeypatch.setattr("bot.server.store.embedded.STOP_SECONDS", 0.1)
    async with embedded_redis(folder) as url:
        os.kill(process := await process_of(url), signal.SIGSTOP)
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


CRASH = """
import asyncio, os, pathlib, signal, sys
from bot.server.store.embedded import embedded_redis

async def main():
    async with embedded_redis(pathlib.Path(sys.argv[1])):
        os.kill(os.getpid(), signal.SIGKILL)

asyncio.run(main())
"""


async def test_a_child_that_outlived_a_crash_is_taken_over_and_stopped(folder):
    crashed = await asyncio.create_subprocess_exec(sys.executable, "-c", CRASH, folder)
    assert await crashed.wait() == -signal.SIGKILL
    survivor = await process_of(f"unix://{folder}/redis/socket")
    async with embedded_redis(folder) as url:
        assert await process_of(url) == survivor
    assert not (folder / "redis/socket").exists()


async def test_unreadable_data_is_explained_and_left_alone(folder):
    (folder / "redis").mkdir()
    (folder / "redis/appendonly.aof").write_bytes(b"REDIS0099 from a later version")
    with pytest.raises(InputError, match=r"(?s)would not start.*format version 99.*Valkey"):
        await embedded_redis(folder).__aenter__()
    (kept,) = folder.rglob("appendonly.aof")
    assert kept.read_bytes() == b"REDIS0099 from a later version"


async def test_a_snapshot_that_redis_would_ignore_is_refused(folder):
    (folder / "redis").mkdir()
    (folder / "redis/dump.rdb").write_bytes(b"REDIS0009")
    with pytest.raises(InputError, match=r"rename it to appendonly\.aof"):
        await embedded_redis(folder).__aenter__()


async def test_what_keeps_it_from_starting_is_named(folder, monkeypatch):
    (folder / "file").touch()
    monkeypatch.setenv("PATH", str(folder))
    for data, message in [("x" * 100, "shorter path"), ("file", "Can't write to"), ("data", "No redis-server")]:
        with pytest.raises(InputError, match=message):
            await embedded_redis(folder / data).__aenter__()


async def test_a_cut_off_file_gets_a_line_in_our_log(folder, caplog):
    async with embedded_redis(folder) as url:
        await ask(url, "SET", "key", "value")
    assert not caplog.text
    written = max(folder.rglob("*.aof"), key=lambda path: b"value" in path.read_bytes())
    written.write_bytes(written.read_bytes()[:-3])
    async with embedded_redis(folder):
        assert "append-only file was cut off" in caplog.text


async def test_on_a_full_disk_nobody_is_told_to_restore_a_backup(folder, monkeypatch):
    (folder / "redis").mkdir()
    (folder / "redis/appendonly.aof").write_bytes(b"REDIS0099")  # which keeps it from starting, as a full disk does
    monkeypatch.setattr("bot.server.store.embedded.FULL", 2**60)
    with pytest.raises(InputError, match=r"is full.*Don't restore a backup"):
        await embedded_redis(folder).__aenter__()


async def test_it_stays_down_while_the_disk_is_full_and_then_comes_back(folder, monkeypatch, caplog):
    async with embedded_redis(folder) as url:
        await ask(url, "SET", "key", "value")
        with monkeypatch.context() as patch:
            patch.setattr("bot.server.store.embedded.FULL", 2**60)
            os.kill(await process_of(url), signal.SIGKILL)
            await eventually(lambda: "is full" in caplog.text)
            with pytest.raises(InputError, match="is full"):
                await embedded_redis(folder, share=True).__aenter__()
            with pytest.raises(RedisError):
                await ask(url, "PING")
            (folder / "redis/socket").unlink()
        await eventually((folder / "redis/socket").exists)
        assert await ask(url, "GET", "key") == "value"
