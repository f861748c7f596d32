"""Keeps each `StoredRepo` and its tags up to date, so that the web side needn't ask GitHub to serve a page."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from bot.github import GitHubError, RateLimited, Repository, Unavailable, Uninstalled
from bot.github.app import locate, repositories_of
from bot.model import InputError
from bot.server.jobs.branch import tracking
from bot.server.jobs.work import Services, Work
from bot.server.queue import Job
from bot.server.results.two_commits import POLICY
from bot.server.store import Store
from bot.server.store.records import StoredRepo, TagsAndPolicy

log = logging.getLogger(__name__)

GRACE = timedelta(days=30)  # for which a lost repository stays hidden before it is erased
SETTLED = timedelta(minutes=1)  # `pushed_at` is in seconds, and GitHub's copies of a file can lag behind it
FORMER_NAMES = 10
FAILURES = (GitHubError, RateLimited, InputError)  # the last comes from reading a config
TAG_PAGES = 3  # of 100


async def hide(services: Services, repos: Sequence[StoredRepo]) -> None:
    version, now = await services.store.next_version(), datetime.now(UTC)
    for repo in repos:
        await services.store.replace_repo(repo.model_copy(update={"hidden": repo.hidden or now}), version)


async def erase(store: Store, repo: StoredRepo) -> None:
    for failed in await store.failed_jobs():  # they hold names and comments
        repository = Job.model_validate_json(failed.job).repository
        if repository and repository.id == repo.id:
            await store.drop_failed(failed.id)
    await store.forget(repo.id)


async def refresh(services: Services, job: Job, repo: StoredRepo) -> None:
    """Ask GitHub about one repository. If the App no longer has it, it is hidden, and after `GRACE` erased."""
    version = await services.store.next_version()
    try:
        repository = await locate(services.app, repo.id, repo.full_name)
    except Uninstalled:
        await hide(services, [repo.model_copy(update={"hidden": None})])  # a suspension restarts the grace period
        return
    if repository:
        await _record(Work(services, job, repository), repo.model_copy(update={"pushed": None}), version)
    elif _is_overdue(repo):
        await erase(services.store, repo)
    else:
        await hide(services, [repo])


async def refresh_installation(services: Services, job: Job, installation: int, *, hidden_too: bool = False) -> None:
    """Refresh all of an installation's repositories. It costs a request per hundred, and one for each new push."""
    version = await services.store.next_version()
    try:
        listed = {each.id: each for each in await repositories_of(services.app, installation)}
    except Unavailable:
        raise
    except GitHubError:  # removed or suspended
        listed = {}
    failure: Exception | None = None
    for repo in await services.store.repos():
        try:
            if repo.id in listed:
                await _record(Work(services, job, listed[repo.id]), repo, version)
            elif repo.installation == installation and (hidden_too or _is_overdue(repo) or not repo.hidden):
                await refresh(services, job, repo)
        except FAILURES as error:
            failure = error  # the others must not depend on this one
            if not repo.hidden and repo.id not in listed:
                await hide(services, [repo])
    if failure:
        raise failure


async def refresh_all(services: Services, job: Job, installation: int | None = None) -> None:
    """Runs every few minutes, to find changes that had no webhook. Each installation gets its own job."""
    if installation is None:
        for each in {repo.installation for repo in await services.store.repos()}:
            await services.queue.add(Job(kind=job.kind, arguments={"installation": each}, id=f"refresh-homes-{each}"))
        return
    try:
        await refresh_installation(services, job, installation)
    except FAILURES as error:  # no retry, since the next regular refresh comes soon
        log.warning("Can't tell who may see the repositories of installation %d: %s", installation, error)


async def _record(work: Work, repo: StoredRepo, version: int) -> None:
    repository, now = work.repository, datetime.now(UTC)
    if repository.private and not repo.private:  # before anything that can fail
        await work.services.store.replace_repo(repo.model_copy(update={"private": True}), version)
    pages, revoked = repo.pages, False
    if not _has_same_config(repo, repository):
        pages, written = await work.pages(), (await work.config()).pages
        # A mistake in the config only disables the secret links. They work again once it is fixed.
        revoked = written is False or (repository.private and not written and not work.config_mistakes)
        await _queue_tags(work, version)
    names = dict.fromkeys([repo.full_name, *repo.former_names])
    fresh = StoredRepo(
        **repository.model_dump(),
        former_names=[name for name in names if name != repository.full_name][:FORMER_NAMES],
        pages=pages,
        pushed=repository.pushed_at if repository.pushed_at and now - repository.pushed_at > SETTLED else None,
        checked=now,
        hears_pushes=repo.hears_pushes,
    )
    if await work.services.store.replace_repo(fresh, version) and revoked:
        await work.store.secret_links.erase()


def _is_overdue(repo: StoredRepo) -> bool:
    return repo.hidden is not None and datetime.now(UTC) - repo.hidden > GRACE


def _has_same_config(repo: StoredRepo, repository: Repository) -> bool:
    before = repo.pushed, repo.default_branch, repo.private
    return repo.pushed is not None and before == (repository.pushed_at, repository.default_branch, repository.private)


async def _queue_tags(work: Work, version: int) -> None:
    """The caller has just read the config, so the policy is passed on to save a request."""
    repository, arguments = work.repository, {"policy": await _policy(work), "look": version}
    job = Job(kind="refs", repository=repository, arguments=arguments, id=f"refs-{repository.id}")
    await work.services.queue.add(job)


async def refresh_tags(work: Work, policy: str | None = None, look: int = 0) -> None:
    """`look` is the repository's version when `policy` was read. Queued jobs have it under this name."""
    tags = await work.github.tags(pages=TAG_PAGES)
    repo = await work.services.store.find_repo(work.repository.id)
    if not repo:
        return  # erased meanwhile
    if policy is None or repo.version > look:  # the config was read again while this job waited
        policy = await _policy(work)
    await work.store.save_tags_and_policy(TagsAndPolicy(tags=tags, policy=policy))
    await tracking.count_unmeasured(work)


async def _policy(work: Work) -> str:
    return POLICY.dump_json((await work.config()).policy).decode()
