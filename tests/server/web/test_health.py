import asyncio
import os
import signal
from contextlib import contextmanager

import pytest
from redis.asyncio import Redis

from bot.demo.server import Server
from bot.server.store.embedded import embedded_redis
from bot.server.store.errors import redis_trouble


@contextmanager
def frozen(process):
    os.kill(process, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(process, signal.SIGCONT)


@pytest.mark.slow
async def test_health_follows_the_process_and_readiness_follows_redis(own_github, folder):
    async with (
        embedded_redis(folder) as url,
        Server(own_github, folder, REDIS_URL=url, BENCHWARDEN_DRAIN_SECONDS="0") as server,
    ):
        assert await server.get("/healthz") == await server.get("/readyz") == (200, "ok\n")
        assert "<form" not in (await server.get("/setup"))[1]
        await own_github.ping()
        own_github.webhook_secret = "another"
        await own_github.ping()
        metrics = (await server.get("/metrics"))[1]
        assert 'benchwarden_webhooks_total{status="200"} 1.0' in metrics
        assert 'benchwarden_webhooks_total{status="401"} 1.0' in metrics
        assert "benchwarden_jobs_set_aside 0.0" in metrics

        async with Redis.from_url(url) as redis:
            process = (await redis.info())["process_id"]
        with frozen(process):
            alive, ready, metrics = await asyncio.gather(*map(server.get, ["/healthz", "/readyz", "/metrics"]))
        assert (alive[0], ready, metrics[0]) == (200, (503, redis_trouble(TimeoutError()) + "\n"), 200)
        assert "benchwarden_jobs_due NaN" in metrics[1]  # not the last figure, which may be long out of date
        assert (await server.get("/readyz"))[0] == 200

        with frozen(process):
            assert await asyncio.wait_for(server.stop(), 60) == 0
