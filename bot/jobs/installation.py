"""The App is installed on a repository, or removed from it."""

from datetime import UTC, datetime, timedelta

from bot.github import Repository
from bot.jobs.runtime.queue import Job
from bot.jobs.runtime.work import Services, Work
from bot.store.records import Home


async def added(services: Services, job: Job, repositories: list[Repository]) -> None:
    for repository in repositories:
        await services.queue.add(
            Job(kind="backfill", repository=repository, id=f"backfill-{repository.id}", delivery=job.delivery)
        )


async def removed(services: Services, job: Job, installation: int, repositories: list[int] | None = None) -> None:
    """Without `repositories`, all of the installation's. One that has moved to another installation is kept."""
    remaining: set[int] = set()
    if repositories == []:  # narrowing an installation from all repositories to some names none of them
        listed = services.app.installation(installation).items("/installation/repositories", "repositories", pages=1000)
        remaining = {each["id"] async for each in listed}

    def is_removed(repository: Home | Repository) -> bool:
        named = repository.id in repositories if repositories else repository.id not in remaining
        return named and repository.installation == installation

    for home in await services.store.homes():
        if is_removed(home):
            await services.store.forget(home.id)
    for failed in await services.store.failed_jobs():
        repository = Job.model_validate_json(failed.job).repository
        if repository and is_removed(repository):
            await services.store.drop_failed(failed.id)


async def uninstalled(services: Services, job: Job, installation: int) -> None:
    await removed(services, job, installation)
    # Once more, for what jobs that were under way have stored since. GitHub never reuses an installation's id.
    again = Job(kind="removed", arguments={"installation": installation}, delivery=job.delivery)
    await services.queue.add(again, at=datetime.now(UTC) + timedelta(minutes=30))


async def changed(work: Work) -> None:
    """The repository was renamed, transferred or made private."""
    work.repository = await work.github.repository()
    await work.remember()
    if work.repository.private and not (await work.config()).pages:
        await work.store.pages.erase()
