"""`benchwarden serve`: the web side, the worker, or both."""

import asyncio
import gc
import logging
import signal
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from functools import partial
from typing import Literal

from aiohttp import web

from bot.model import InputError
from bot.server.jobs import collect
from bot.server.jobs.dispatch import REGULAR, run_job
from bot.server.jobs.upgrade import upgrade
from bot.server.queue import Job, NotQueued, Queue
from bot.server.settings import Credentials, Settings, misspelled_variables
from bot.server.store import Store
from bot.server.web import access, api, dashboard, report_pages, webhook
from bot.server.web.health import Health
from bot.server.web.permissions import Permissions
from bot.server.web.rendering import RENDERER, Renderer
from bot.server.web.setup import Setup
from bot.server.web.sign_in import SignIn
from bot.server.web.visitors import Visitors
from bot.server.wiring import open_services, open_session, open_storage

log = logging.getLogger(__name__)

Role = Literal["all", "web", "worker"]
SWEEP_SECONDS = 3600
DASHBOARD: list[Callable[[Store], list[web.RouteDef]]] = [report_pages.routes, dashboard.routes, api.routes]


async def serve(settings: Settings, role: Role) -> None:
    """Runs until SIGTERM or SIGINT, then finishes what is under way."""
    for sentence in misspelled_variables():
        log.warning("%s", sentence)
    credentials = _credentials(settings, role)
    if role != "all" and not settings.redis_url:
        raise InputError(f"--role {role} needs REDIS_URL, so that web and workers share one Redis.")
    gc.freeze()  # otherwise each full collection scans everything imported, while webhooks wait
    stop = asyncio.Event()
    for each in signal.SIGTERM, signal.SIGINT:
        asyncio.get_running_loop().add_signal_handler(each, stop.set)

    async with open_storage(settings, share=False) as (store, queue), AsyncExitStack() as stack:
        await upgrade(store, queue)
        app = _routes(role, store, queue, lambda: credentials.result() if credentials.done() else None, settings.serves)
        setup = Setup(settings, credentials)
        if role != "worker":
            app.add_routes(setup.routes())
            await stack.enter_async_context(_dashboard(app, settings, credentials, store))
        async with _listening(app, settings) as port:
            if not credentials.done():
                # Not through the log: it is for a person, and must show at any level.
                print(setup.invitation(port), file=sys.stderr, flush=True)
            worker = None
            if role != "web":
                worker = asyncio.create_task(_work(settings, credentials, store, queue))
                worker.add_done_callback(lambda _: stop.set())
            await stop.wait()
            log.info("Stopping")
            deadline = time.monotonic() + settings.drain_seconds
            if worker:
                worker.cancel()  # it takes no more jobs, and finishes those it has
        if worker:
            await _drain(worker, deadline - time.monotonic())


def _credentials(settings: Settings, role: Role) -> asyncio.Future[Credentials]:
    """A future that has its result already, or gets it from the set-up page."""
    credentials: asyncio.Future[Credentials] = asyncio.get_running_loop().create_future()
    if found := settings.credentials():
        credentials.set_result(found)
    elif role == "all":
        settings.check_can_save()  # before GitHub hands out a key that it will never show again
    else:
        raise InputError(
            f"--role {role} needs the App's credentials. Set BENCHWARDEN_APP_ID, BENCHWARDEN_PRIVATE_KEY and "
            "BENCHWARDEN_WEBHOOK_SECRET. To register an App, run `benchwarden serve` without --role."
        )
    return credentials


def _routes(
    role: Role, store: Store, queue: Queue, credentials: Callable[[], Credentials | None], serves: Callable[[str], bool]
) -> web.Application:
    app = web.Application(client_max_size=webhook.MAX_BYTES)
    health = Health(store, queue, credentials)
    app.router.add_get("/healthz", health.alive)
    app.router.add_get("/readyz", health.ready)
    app.router.add_get("/metrics", health.metrics)
    if role != "worker":
        app.router.add_post("/webhook", webhook.Webhook(store, queue, credentials, serves).receive)
    return app


@asynccontextmanager
async def _dashboard(
    app: web.Application, settings: Settings, credentials: asyncio.Future[Credentials], store: Store
) -> AsyncIterator[None]:
    def current() -> Settings:
        return settings.completed_by(credentials.result()) if credentials.done() else settings

    async with open_session() as session:
        with closing(Renderer(settings.memory_mb)) as app[RENDERER]:
            visitors = Visitors(current, store, Permissions(session, settings.github_api_url, settings.access_seconds))
            app.add_routes(visitors.admit_to(SignIn(session).routes()))
            for routes in DASHBOARD:
                app.add_routes(visitors.admit_to(routes(store)))
            app.middlewares.append(visitors.for_other_addresses(access.no_such_address))
            yield


@asynccontextmanager
async def _listening(app: web.Application, settings: Settings) -> AsyncIterator[int]:
    """Yields the port."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=10)  # a page's address is a secret
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port, backlog=1024).start()
        except OSError as error:
            raise InputError(
                f"Can't listen on {settings.host}:{settings.port}: {error.strerror}. Set PORT or BENCHWARDEN_HOST."
            ) from None
        port = runner.addresses[0][1]
        log.info("Listening", extra={"host": settings.host, "port": port})
        yield port
    finally:
        await runner.cleanup()


async def _work(settings: Settings, credentials: asyncio.Future[Credentials], store: Store, queue: Queue) -> None:
    found = await asyncio.shield(credentials)
    async with open_services(settings, found, store, queue) as services:
        regular = [Job(kind=kind, id=kind.replace("_", "-")) for kind in REGULAR]
        chores = [asyncio.create_task(_every(settings.catch_up_seconds, partial(queue.add, job))) for job in regular]
        chores.append(asyncio.create_task(_every(SWEEP_SECONDS, partial(_sweep, store, queue))))
        try:
            run = partial(run_job, services, settings.attempts)
            await queue.work(run, concurrency=settings.concurrency, lease=settings.lease_seconds)
        finally:
            for chore in chores:
                chore.cancel()


async def _every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        with suppress(NotQueued):
            await chore()
        await asyncio.sleep(seconds)


async def _sweep(store: Store, queue: Queue) -> None:
    await asyncio.to_thread(collect.sweep_downloads)  # not a job, since each worker has a temporary folder of its own
    if store.blobs.has_objects:
        await queue.add(Job(kind="sweep", id="sweep"))


async def _drain(worker: asyncio.Task[None], seconds: float) -> None:
    if not (await asyncio.wait([worker], timeout=seconds))[0]:
        log.warning("Some jobs did not finish in time. They will be run again.")
    while not worker.done():  # cancel repeatedly: its clean-up may be waiting for a frozen Redis
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.wait([worker], timeout=1)
    with suppress(asyncio.CancelledError):
        await worker
