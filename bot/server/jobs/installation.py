"""The App is installed on a repository, or loses it. What may be lost is hidden first, as GitHub may be away."""

from bot.github import Repository
from bot.server.jobs import backfill, repository_state
from bot.server.jobs.work import Services, Work
from bot.server.queue import Job
from bot.server.store.records import Home


async def added(services: Services, job: Job, repositories: list[Repository]) -> None:
    await backfill.queue_all(services, repositories, job.delivery)
    # Narrowing an installation from all repositories to some can arrive as the adding of those that stay.
    for installation in {repository.installation for repository in repositories}:
        await services.queue.add(Job(kind="narrowed", arguments={"installation": installation}, delivery=job.delivery))


async def narrowed(services: Services, job: Job, installation: int) -> None:
    """Hides the repositories that the App has lost, though no webhook names them."""
    await repository_state.refresh_installation(services, job, installation, hidden_too=True)


async def removed(
    services: Services, job: Job, installation: int, repositories: list[int] | None = None, again: bool = False
) -> None:
    """Without `repositories`, any of the installation's may be gone. One that another installation has is shown again.

    `again` has no effect. Jobs that format 2 has in its queue still name it.
    """

    async def named() -> list[Home]:
        return [home for home in await _homes_of(services, installation) if not repositories or home.id in repositories]

    # The grace starts now, also for one that a suspension has hidden for weeks.
    await repository_state.hide(services, [home.model_copy(update={"hidden": None}) for home in await named()])
    if repositories:
        for home in await named():
            await repository_state.refresh(services, job, home)
    else:
        await narrowed(services, job, installation)


async def suspended(services: Services, job: Job, installation: int) -> None:
    await repository_state.hide(services, await _homes_of(services, installation))
    await repository_state.refresh_installation(services, job, installation)  # the suspension may be over already


async def changed(work: Work) -> None:
    """The repository's name, owner, visibility, default branch or `pages` may be other than its `Home` says."""
    if home := await work.services.store.home(work.repository.id):
        await repository_state.refresh(work.services, work.job, home)


async def pushed(work: Work, key: str | None = None) -> None:
    """The default branch has a new commit, from the pull request `key` if that is known. It may change the config."""
    if key:
        await work.enqueue("report", key=key)
    await work.notice_changes()


async def _homes_of(services: Services, installation: int) -> list[Home]:
    return [home for home in await services.store.homes() if home.installation == installation]
