"""The App gains or loses a repository. One that may be lost is hidden first, since GitHub may be down."""

from bot.github import Repository
from bot.server.jobs import backfill, repository_state
from bot.server.jobs.work import Services, Work
from bot.server.queue import Job
from bot.server.store.records import StoredRepo


async def added(services: Services, job: Job, repositories: list[Repository]) -> None:
    await backfill.queue_all(services, repositories, job.delivery)
    # When an installation goes from all repositories to some, the webhook may list only those that stay, as added.
    for installation in {repository.installation for repository in repositories}:
        await services.queue.add(Job(kind="narrowed", arguments={"installation": installation}, delivery=job.delivery))


async def narrowed(services: Services, job: Job, installation: int) -> None:
    """Hides the repositories that the App has lost, though no webhook names them."""
    await repository_state.refresh_installation(services, job, installation, hidden_too=True)


async def removed(
    services: Services, job: Job, installation: int, repositories: list[int] | None = None, again: bool = False
) -> None:
    """Without `repositories`, any of the installation's may be gone. One that another installation has is shown again.

    `again` is ignored. Jobs that were queued in format 2 have it.
    """

    async def named() -> list[StoredRepo]:
        return [repo for repo in await _repos_of(services, installation) if not repositories or repo.id in repositories]

    # The grace period starts now, even for a repository that a suspension has hidden for weeks.
    await repository_state.hide(services, [repo.model_copy(update={"hidden": None}) for repo in await named()])
    if repositories:
        for repo in await named():
            await repository_state.refresh(services, job, repo)
    else:
        await narrowed(services, job, installation)


async def suspended(services: Services, job: Job, installation: int) -> None:
    await repository_state.hide(services, await _repos_of(services, installation))
    await repository_state.refresh_installation(services, job, installation)  # the suspension may be over already


async def changed(work: Work) -> None:
    """The repository's name, owner, visibility, default branch or `pages` may have changed."""
    if repo := await work.services.store.find_repo(work.repository.id):
        await repository_state.refresh(work.services, work.job, repo)


async def pushed(work: Work, key: str | None = None) -> None:
    """The default branch has a new commit, from the pull request `key` if that is known. It may change the config."""
    if key:
        await work.enqueue("report", key=key)
    await work.notice_changes()


async def _repos_of(services: Services, installation: int) -> list[StoredRepo]:
    return [repo for repo in await services.store.repos() if repo.installation == installation]
