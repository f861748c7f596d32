"""Whether Redis and the object store answer, and are set up not to lose data."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import ResponseError

from bot.model import InputError
from bot.server.doctor.diagnosis import Diagnosis
from bot.server.settings import Settings
from bot.server.store import Outage, Store
from bot.server.wiring import open_store

OLDEST = (6, 2)  # the queue needs XAUTOCLAIM
NEARLY_FULL = 0.8  # of `maxmemory`


async def examine(settings: Settings) -> list[Diagnosis]:
    where = "at REDIS_URL" if settings.redis_url else f"embedded, in {settings.data_dir}"
    try:
        async with open_store(settings) as (store, url):
            await store.check_writes()  # finds a replica or a full Redis
            found = list(judge(await _facts(url), where))
            return [*found, await _objects(store)] if settings.results_url else found
    except InputError as error:
        return [Diagnosis("fault", "Redis", str(error))]


async def _objects(store: Store) -> Diagnosis:
    try:
        await store.blobs.check()
        missing = await store.blobs.count_missing()
    except Outage as outage:
        return Diagnosis("fault", "Object store", str(outage), "Jobs wait until it works.")
    if missing:
        text = f"It works, but lacks {missing:,} of the objects that Redis names."
        remedy = "Copy them back from a backup. Until then, reports fetch what they need from GitHub, where it lasts."
        return Diagnosis("fault", "Object store", text, remedy)
    if left := len(await store.blobs.in_redis()):
        text = f"It works, but Redis still holds {left:,} large values."
        return Diagnosis("note", "Object store", text, "Run `benchwarden move-results`.")
    return Diagnosis("ok", "Object store", "It works, and holds all results.")


async def _facts(url: str) -> dict[str, Any]:
    async with Redis.from_url(url, socket_timeout=5, socket_connect_timeout=5) as redis:
        facts: dict[str, Any] = await redis.info()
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
    if facts["used_memory"] > NEARLY_FULL * (limit := facts.get("maxmemory", 0)) > 0:
        text = f"Redis is near its `maxmemory` of {limit / 1e6:,.0f} MB, at which webhooks are refused."
        yield Diagnosis("note", "Memory", text, "Raise the limit, or keep results in an object store.")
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
