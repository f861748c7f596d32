"""Keeps each repository's `Home` true to GitHub, so that the web side can tell who may see it without asking."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from bot.github import GitHubError, RateLimited, Repository, Unavailable, Uninstalled
from bot.github.app import locate, repositories_of
from bot.model import InputError
from bot.server.jobs import tags
from bot.server.jobs.work import Services, Work
from bot.server.queue import Job
from bot.server.store import Store
from bot.server.store.records import Home

log = logging.getLogger(__name__)

GRACE = timedelta(days=30)  # for which a lost repository stays hidden before it is erased
SETTLED = timedelta(minutes=1)  # `pushed_at` is in seconds, and GitHub's copies of a file can lag behind it
FORMER_NAMES = 10
FAILURES = (GitHubError, RateLimited, InputError)  # the last comes from reading a config


async def hide(services: Services, homes: Sequence[Home]) -> None:
    look, now = await services.store.next_look(), datetime.now(UTC)
    for home in homes:
        await services.store.replace_home(home.model_copy(update={"hidden": home.hidden or now}), look)


async def erase(store: Store, home: Home) -> None:
    for failed in await store.failed_jobs():  # they hold names and comments
        repository = Job.model_validate_json(failed.job).repository
        if repository and repository.id == home.id:
            await store.drop_failed(failed.id)
    await store.forget(home.id)


async def refresh(services: Services, job: Job, home: Home) -> None:
    """Ask GitHub about one repository. If the App no longer has it, it is hidden, and after `GRACE` erased."""
    look = await services.store.next_look()
    try:
        repository = await locate(services.app, home.id, home.full_name)
    except Uninstalled:
        await hide(services, [home.model_copy(update={"hidden": None})])  # no grace runs out during a suspension
        return
    if repository:
        await _record(Work(services, job, repository), home.model_copy(update={"pushed": None}), look)
    elif _is_overdue(home):
        await erase(services.store, home)
    else:
        await hide(services, [home])


async def refresh_installation(services: Services, job: Job, installation: int, *, hidden_too: bool = False) -> None:
    """The same for all of an installation's, at one request for each hundred and one for each that was pushed to."""
    look = await services.store.next_look()
    try:
        listed = {each.id: each for each in await repositories_of(services.app, installation)}
    except Unavailable:
        raise
    except GitHubError:  # removed or suspended
        listed = {}
    failure: Exception | None = None
    for home in await services.store.homes():
        try:
            if home.id in listed:
                await _record(Work(services, job, listed[home.id]), home, look)
            elif home.installation == installation and (hidden_too or _is_overdue(home) or not home.hidden):
                await refresh(services, job, home)
        except FAILURES as error:
            failure = error  # the others must not depend on this one
            if not home.hidden and home.id not in listed:
                await hide(services, [home])
    if failure:
        raise failure


async def refresh_all(services: Services, job: Job, installation: int | None = None) -> None:
    """Runs every few minutes, for the changes that no webhook told of. Each installation gets a job of its own."""
    if installation is None:
        for each in {home.installation for home in await services.store.homes()}:
            await services.queue.add(Job(kind=job.kind, arguments={"installation": each}, id=f"refresh-homes-{each}"))
        return
    try:
        await refresh_installation(services, job, installation)
    except FAILURES as error:  # not tried again, since a retry's wait would soon be longer than the next look's
        log.warning("Can't tell who may see the repositories of installation %d: %s", installation, error)


async def _record(work: Work, home: Home, look: int) -> None:
    repository, now = work.repository, datetime.now(UTC)
    if repository.private and not home.private:  # before anything that can fail
        await work.services.store.replace_home(home.model_copy(update={"private": True}), look)
    pages, revoked = home.pages, False
    if not _has_same_config(home, repository):
        pages, written = await work.pages(), (await work.config()).pages
        # A mistake in the config closes the links at most. They work again once it is mended.
        revoked = written is False or (repository.private and not written and not work.config_mistakes)
        await tags.queue(work, look)
    names = dict.fromkeys([home.full_name, *home.former_names])
    fresh = Home(
        **repository.model_dump(),
        former_names=[name for name in names if name != repository.full_name][:FORMER_NAMES],
        pages=pages,
        pushed=repository.pushed_at if repository.pushed_at and now - repository.pushed_at > SETTLED else None,
        checked=now,
        hears_pushes=home.hears_pushes,
    )
    if await work.services.store.replace_home(fresh, look) and revoked:
        await work.store.pages.erase()


def _is_overdue(home: Home) -> bool:
    return home.hidden is not None and datetime.now(UTC) - home.hidden > GRACE


def _has_same_config(home: Home, repository: Repository) -> bool:
    before = home.pushed, home.default_branch, home.private
    return home.pushed is not None and before == (repository.pushed_at, repository.default_branch, repository.private)
