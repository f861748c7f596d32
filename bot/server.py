"""`benchwarden serve`: the web side, the worker, or both."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Literal

from aiohttp import web

from bot.jobs.queue import Job, NotQueued, Queue
from bot.jobs.runner import run_job
from bot.model import InputError
from bot.settings import Credentials, Settings
from bot.store import Store
from bot.web import pages, webhook
from bot.web.health import Health
from bot.wiring import open_services, open_storage

log = logging.getLogger(__name__)

Role = Literal["all", "web", "worker"]
DRAIN = 25  # seconds; what is unfinished by then goes to another worker


async def serve(settings: Settings, role: Role) -> None:
    """Runs until SIGTERM or SIGINT, then finishes what is under way."""
    loop = asyncio.get_running_loop()
    credentials: asyncio.Future[Credentials] = loop.create_future()
    found = settings.credentials()
    if found is None:
        raise InputError("Set BENCHWARDEN_APP_ID, BENCHWARDEN_PRIVATE_KEY and BENCHWARDEN_WEBHOOK_SECRET.")
    credentials.set_result(found)
    if role != "all" and not settings.redis_url:
        raise InputError(f"--role {role} needs REDIS_URL, so that web and workers share one Redis.")
    stop = asyncio.Event()
    for each in signal.SIGTERM, signal.SIGINT:
        loop.add_signal_handler(each, stop.set)

    async with open_storage(settings, share=False) as (store, queue):
        app = _routes(role, store, queue, lambda: credentials.result() if credentials.done() else None)
        async with _listening(app, settings):
            worker = None
            if role != "web":
                worker = asyncio.create_task(_work(settings, credentials, store, queue))
                worker.add_done_callback(lambda _: stop.set())
            await stop.wait()
            log.info("Stopping")
        if worker:
            await _drain(worker)


def _routes(role: Role, store: Store, queue: Queue, credentials: Callable[[], Credentials | None]) -> web.Application:
    app = web.Application(client_max_size=webhook.MAX_BYTES)
    health = Health(store, queue, credentials)
    app.router.add_get("/healthz", health.alive)
    app.router.add_get("/readyz", health.ready)
    app.router.add_get("/metrics", health.metrics)
    if role != "worker":
        app.router.add_post("/webhook", webhook.Webhook(queue, credentials).receive)
        app.router.add_get(pages.ROUTE, partial(pages.show, store))
    return app


@asynccontextmanager
async def _listening(app: web.Application, settings: Settings) -> AsyncIterator[None]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=10)  # a page's address is a secret
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port, backlog=1024).start()
        except OSError as error:
            raise InputError(
                f"Can't listen on {settings.host}:{settings.port}: {error.strerror}. Set PORT or BENCHWARDEN_HOST."
            ) from None
        log.info("Listening", extra={"host": settings.host, "port": runner.addresses[0][1]})
        yield
    finally:
        await runner.cleanup()


async def _work(settings: Settings, credentials: asyncio.Future[Credentials], store: Store, queue: Queue) -> None:
    async with open_services(settings, await asyncio.shield(credentials), store, queue) as services:
        catching_up = asyncio.create_task(_catch_up_every(settings.catch_up_seconds, queue))
        try:
            run = partial(run_job, services, settings.attempts)
            await queue.work(run, concurrency=settings.concurrency, lease=settings.lease_seconds)
        finally:
            catching_up.cancel()


async def _catch_up_every(seconds: float, queue: Queue) -> None:
    while True:
        with suppress(NotQueued):
            await queue.add(Job(kind="catch_up", id="catch-up"))
        await asyncio.sleep(seconds)


async def _drain(worker: asyncio.Task[None]) -> None:
    worker.cancel()  # it takes no more jobs, and finishes those it has
    if not (await asyncio.wait([worker], timeout=DRAIN))[0]:
        log.warning("Some jobs did not finish in time. They will be run again.")
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
    with suppress(asyncio.CancelledError):
        await worker
