"""Opens what the server and the operator's commands need, from the settings."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing

import aiohttp
from redis.asyncio import Redis
from redis.exceptions import RedisError

from bot.github import App, GitHubError, NotFound, RateLimited, Repository, RepositoryAPI
from bot.model import InputError
from bot.model.words import some
from bot.server.jobs.work import Services, Work
from bot.server.notifier import Notifier
from bot.server.processes import Processes
from bot.server.queue import Job, NotQueued, Queue, open_queue
from bot.server.queue.slots import JOBS_PER_SLOT
from bot.server.settings import Credentials, Settings
from bot.server.store import Busy, Outage, Store
from bot.server.store.embedded import embedded_redis
from bot.server.store.errors import redis_trouble
from bot.server.store.objects import Objects
from bot.server.store.records import StoredRepo


@asynccontextmanager
async def open_work(settings: Settings, name: str, kind: str) -> AsyncIterator[Work]:
    """The repository called `name`, for an operator's command. What GitHub refuses becomes an `InputError`."""
    credentials = settings.credentials()
    if credentials is None:
        raise InputError("There are no credentials. Run this with the server's settings, once the App is set up.")
    async with open_storage(settings) as storage, open_services(settings, credentials, *storage) as services:
        try:
            yield Work(services, Job(kind=kind), await _repository(services.app, name))
        except GitHubError as error:
            raise InputError(f"{error}. Check the App with a plain `benchwarden doctor`, then try again.") from None
        except (Busy, RateLimited):
            raise InputError("The repository is busy or rate limited. Try again in a few minutes.") from None


async def _repository(app: App, name: str) -> Repository:
    try:
        installation = (await app.call("GET", f"/repos/{name}/installation"))["id"]
        return await RepositoryAPI(app.installation(installation), name).repository()
    except NotFound:
        raise InputError(f"The App is not installed on {name}. Check the name, or install it there.") from None


async def repos_named(store: Store, name: str) -> list[StoredRepo]:
    """For an operator's command. A repository that the App can access comes before those that it has lost."""
    repos = await store.repos()
    if named := [repo for repo in repos if repo.full_name.lower() == name.lower()]:
        return sorted(named, key=lambda repo: repo.hidden is not None)
    stored = some(sorted(repo.full_name for repo in repos), 20)
    raise InputError(
        f"Nothing is stored for {name}. Repositories with data: "
        f"{stored or 'none. Use the REDIS_URL or BENCHWARDEN_DATA_DIR of the server'}."
    )


@asynccontextmanager
async def open_storage(settings: Settings, *, share: bool = True) -> AsyncIterator[tuple[Store, Queue]]:
    async with open_store(settings, share=share) as (store, url), open_queue(url) as queue:
        yield store, queue


@asynccontextmanager
async def open_store(settings: Settings, *, share: bool = True) -> AsyncIterator[tuple[Store, str]]:
    """The store and its Redis's URL. What goes wrong with storage inside the block becomes an `InputError`.

    With `share`, an embedded Redis that a running server has started is used too.
    """
    async with AsyncExitStack() as stack:
        if settings.redis_url:
            url = settings.redis_url.get_secret_value()
        else:
            url = await stack.enter_async_context(embedded_redis(settings.data_dir, share=share))
        objects = Objects(settings.results_url) if settings.results_url else None
        try:
            redis = await stack.enter_async_context(Redis.from_url(url, socket_timeout=10, max_connections=5000))
            store = Store(redis, objects, lease=settings.lease_seconds)
            await asyncio.wait_for(store.check_format(), 10)
        except InputError:
            raise
        except (RedisError, OSError, ValueError) as error:
            raise InputError(redis_trouble(error)) from None
        try:
            yield store, url
        except RedisError as error:
            raise InputError(redis_trouble(error)) from None
        except (Outage, NotQueued) as error:
            raise InputError(str(error)) from None


def open_session(connections: int = 100) -> aiohttp.ClientSession:
    """For speaking to GitHub. It keeps no cookies, as it speaks for more than one identity."""
    connector = aiohttp.TCPConnector(limit=connections)
    return aiohttp.ClientSession(connector=connector, trust_env=True, cookie_jar=aiohttp.DummyCookieJar())


@asynccontextmanager
async def open_app(settings: Settings, credentials: Credentials) -> AsyncIterator[App]:
    # One connection for each job, so that stalled jobs can't take them all.
    async with open_session(settings.concurrency * JOBS_PER_SLOT) as session:
        yield App(
            session,
            app_id=credentials.app_id,
            private_key=credentials.private_key.get_secret_value(),
            api_url=settings.github_api_url,
            write_interval=settings.write_interval_seconds,
        )


@asynccontextmanager
async def open_services(
    settings: Settings, credentials: Credentials, store: Store, queue: Queue
) -> AsyncIterator[Services]:
    settings = settings.completed_by(credentials)
    urls = settings.notify_urls
    notifier = await asyncio.to_thread(Notifier, urls.get_secret_value()) if urls else None
    async with open_app(settings, credentials) as app:
        with closing(Processes(settings.processes, settings.memory_mb)) as processes:
            yield Services(app, store, queue, processes, settings, notifier)
