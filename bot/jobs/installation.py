"""The App is installed on a repository, or loses it. What may be lost is hidden first, as GitHub may be away."""

from datetime import UTC, datetime, timedelta

from bot.github import Repository, Uninstalled
from bot.github.installations import locate
from bot.jobs import backfill, homes
from bot.jobs.runtime.queue import Job
from bot.jobs.runtime.work import Services, Work
from bot.store.records import Home

SECOND_PASS = timedelta(minutes=30)


async def added(services: Services, job: Job, repositories: list[Repository]) -> None:
    await backfill.queue_all(services, repositories, job.delivery)
    # Narrowing an installation from all repositories to some can arrive as the adding of those that stay.
    for installation in {repository.installation for repository in repositories}:
        await services.queue.add(Job(kind="narrowed", arguments={"installation": installation}, delivery=job.delivery))


async def narrowed(services: Services, job: Job, installation: int) -> None:
    """Erases the repositories that the App has lost, though no webhook names them."""
    await homes.refresh_installation(services, job, installation, erase=True)
    await _drop_failed_jobs(services, installation)


async def removed(
    services: Services, job: Job, installation: int, repositories: list[int] | None = None, again: bool = True
) -> None:
    """Without `repositories`, any of the installation's may be gone. One that another installation has is kept."""
    if repositories:
        named = [home for home in await services.store.homes() if home.id in repositories]
        await homes.hide(services, [home for home in named if home.installation == installation])
        for home in named:
            await homes.refresh(services, job, home, erase=True)
        await _drop_failed_jobs(services, installation)
    else:
        await homes.hide(services, await _homes_of(services, installation))
        await narrowed(services, job, installation)
    if again:  # for what jobs that were under way have stored since
        arguments = {"installation": installation, "repositories": repositories, "again": False}
        later = datetime.now(UTC) + SECOND_PASS
        await services.queue.add(Job(kind="removed", arguments=arguments, delivery=job.delivery), at=later)


async def suspended(services: Services, job: Job, installation: int) -> None:
    await homes.hide(services, await _homes_of(services, installation))
    await homes.refresh_installation(services, job, installation)  # the suspension may be over already


async def changed(work: Work) -> None:
    """The repository's name, owner, visibility, default branch or `pages` may be other than its `Home` says."""
    if home := await work.services.store.home(work.repository.id):
        if work.repository.private and not home.private:
            await homes.hide(work.services, [home])
        await homes.refresh(work.services, work.job, home)


async def pushed(work: Work, key: str | None = None) -> None:
    """The default branch has a new commit, from the pull request `key` if that is known. It may change the config."""
    if key:
        await work.enqueue("report", key=key)
    await work.notice_changes()


async def _homes_of(services: Services, installation: int) -> list[Home]:
    return [home for home in await services.store.homes() if home.installation == installation]


async def _drop_failed_jobs(services: Services, installation: int) -> None:
    """They hold names and comments, and their installation can't run them once it has lost the repository."""
    for failed in await services.store.failed_jobs():
        then = Job.model_validate_json(failed.job).repository
        if then and then.installation == installation:
            try:
                now = await locate(services.app, then.id, then.full_name)
            except Uninstalled:
                continue
            if not now or now.installation != installation:
                await services.store.drop_failed(failed.id)
