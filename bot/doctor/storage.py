"""Whether Redis answers, and would keep what it is given."""

from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack, suppress
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import AuthenticationError, RedisError, ResponseError

from bot.doctor.diagnosis import Diagnosis
from bot.model import InputError
from bot.settings import Settings
from bot.store import Store
from bot.store.embedded import embedded_redis

OLDEST = (6, 2)  # the queue needs XAUTOCLAIM


async def examine(settings: Settings) -> list[Diagnosis]:
    try:
        facts = await _facts(settings)
    except InputError as error:
        return [Diagnosis("fault", "Redis", str(error))]
    except AuthenticationError:
        remedy = "Put the right one in REDIS_URL: redis://:PASSWORD@HOST:6379/0."
        return [Diagnosis("fault", "Redis", "It wants another password.", remedy)]
    except (RedisError, OSError, ValueError) as error:
        # Only the type: the URL may hold a password.
        remedy = "Check that it runs and that REDIS_URL is right, such as redis://localhost:6379/0."
        return [Diagnosis("fault", "Redis", f"It can't be used ({type(error).__name__}).", remedy)]
    return list(judge(facts, "at REDIS_URL" if settings.redis_url else f"embedded, in {settings.data_dir}"))


async def _facts(settings: Settings) -> dict[str, Any]:
    async with AsyncExitStack() as stack:
        if settings.redis_url:
            url = settings.redis_url.get_secret_value()
        else:
            url = await stack.enter_async_context(embedded_redis(settings.data_dir, share=True))
        redis = await stack.enter_async_context(Redis.from_url(url, socket_timeout=5, socket_connect_timeout=5))
        facts: dict[str, Any] = await redis.info()
        await Store(redis).check_format()  # a write, so a replica or a full Redis shows too
        with suppress(ResponseError):  # hosted services forbid CONFIG
            facts["appendfsync"] = (await redis.config_get("appendfsync")).get("appendfsync", "unknown")
        return facts


def judge(facts: Mapping[str, Any], where: str) -> Iterator[Diagnosis]:
    """`facts` are the fields of INFO, with `appendfsync` if it is known."""
    version = str(facts["redis_version"])
    if tuple(map(int, version.split(".")[:2])) < OLDEST:
        yield Diagnosis("fault", "Redis", f"Version {version} is too old.", "Use Redis 6.2 or newer, or Valkey.")
    else:
        yield Diagnosis("ok", "Redis", f"Version {version}, {where}, holds {facts['used_memory'] / 1e6:,.0f} MB.")
    yield _persistence(facts)
    yield _eviction(facts)


def _persistence(facts: Mapping[str, Any]) -> Diagnosis:
    if not facts.get("aof_enabled"):
        text = "The append-only file is off, so a crash of Redis loses queued jobs and recent results."
        return Diagnosis("fault", "Persistence", text, "Set `appendonly yes` and `appendfsync always` in Redis.")
    if facts.get("appendfsync") != "always":
        text = f"appendfsync is {facts.get('appendfsync', 'unknown')}, so a power cut may lose the latest webhooks."
        return Diagnosis("note", "Persistence", text, "Set `appendfsync always` in Redis.")
    return Diagnosis("ok", "Persistence", "Each write is on disk before it is acknowledged.")


def _eviction(facts: Mapping[str, Any]) -> Diagnosis:
    policy = facts.get("maxmemory_policy", "unknown")
    if policy == "noeviction":
        return Diagnosis("ok", "Eviction", "Nothing is evicted.")
    text = f"The policy is {policy}, so at its memory limit Redis may drop jobs and results."

    remedy = "Set `maxmemory-policy noeviction` in Redis."
    return Diagnosis("fault" if facts.get("maxmemory") else "note", "Eviction", text, remedy)
