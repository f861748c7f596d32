"""A Redis database as lines of JSON, one command each. Unlike an RDB file, this loads in any Redis or Valkey."""

import base64
import json
import time

A_PAST_DATE = 1_500_000_000  # a sorted set's score above this is a time, in seconds since 1970


async def dump(redis):
    commands = [command for key in sorted(await redis.keys()) async for command in _commands(redis, key)]
    return "".join(json.dumps(list(map(_encoded, command))) + "\n" for command in commands)


async def load(redis, text):
    pipeline = redis.pipeline()
    for line in text.splitlines():
        pipeline.execute_command(*map(_decoded, json.loads(line)))
    await pipeline.execute()


async def _commands(redis, key):
    match await redis.type(key):
        case b"string":
            yield "SET", key, await redis.get(key)
        case b"hash":
            for field, value in (await redis.hgetall(key)).items():
                yield "HSET", key, field, value
        case b"set":
            yield "SADD", key, *await redis.smembers(key)
        case b"zset":
            for member, score in await redis.zrange(key, 0, -1, withscores=True):
                yield "ZADD", key, {"from_now": round(score - time.time())} if score > A_PAST_DATE else score, member
        case b"stream":
            for entry, fields in await redis.xrange(key):
                yield "XADD", key, entry, *(part for pair in fields.items() for part in pair)
            for group in await redis.xinfo_groups(key):
                yield "XGROUP", "CREATE", key, group["name"], group["last-delivered-id"], "MKSTREAM"
        case kind:
            raise ValueError(f"{key} is a {kind}, which can't be dumped")
    if (seconds := await redis.ttl(key)) > 0:
        yield "EXPIRE", key, seconds


def _encoded(part):
    if not isinstance(part, bytes):
        return part
    return part.decode() if part.isascii() else {"base64": base64.b64encode(part).decode()}


def _decoded(part):
    match part:
        case {"base64": text}:
            return base64.b64decode(text)
        case {"from_now": seconds}:
            return time.time() + seconds
    return part
