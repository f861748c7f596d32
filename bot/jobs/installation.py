"""The App is installed on a repository, or removed from it."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from bot.github import Repository, WorkflowRun
from bot.jobs import checks
from bot.jobs.default_branch import retention
from bot.jobs.results.collect import collect_baseline, is_branch_run
from bot.jobs.runtime.queue import Job
from bot.jobs.runtime.work import Services, Work
from bot.store.records import Home

BACKFILL_COMMITS = 60  # of each workflow; more would hardly improve the estimate of noise
BACKFILL_AGE = timedelta(days=90)  # GitHub's default retention of artifacts
BACKFILL_WINDOWS = 10  # of 200 runs
PROBES = 5  # runs in a row without results, after which a workflow is taken to have none
SKIPS = 30  # the same for a benchmark workflow, which may skip commits that change no code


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


async def backfill(work: Work, branch: str | None = None) -> None:
    """Store the recent results of a watched branch, or the default one.

    It opens no issue, and leaves half the rate limit untouched.
    """
    work.github.quota.spare_half()
    work.repository = await work.github.repository()
    await work.remember()
    wanted = min(BACKFILL_COMMITS, (await work.config()).history)
    commits: dict[int, set[str]] = {}  # by workflow
    misses: Counter[int] = Counter()
    seen: set[int] = set()
    query = {"branch": branch or work.repository.default_branch, "status": "success"}

    def is_wanted(run: WorkflowRun) -> bool:
        found = len(commits.get(run.workflow_id, ()))
        return found < wanted and misses[run.workflow_id] < (SKIPS if found or "bench" in run.workflow else PROBES)

    for _ in range(BACKFILL_WINDOWS):
        runs = [run for run in await work.github.runs(pages=2, **query) if run.id not in seen]
        for run in runs:
            if is_branch_run(work, run) and is_wanted(run) and datetime.now(UTC) - run.created_at < BACKFILL_AGE:
                work.github.quota.spare_half()
                batch = await collect_baseline(work, run)
                misses[run.workflow_id] = 0 if batch and batch.results else misses[run.workflow_id] + 1
                if batch and batch.results:
                    commits.setdefault(run.workflow_id, set()).add(run.head_sha)
        if not any(map(is_wanted, runs)):
            break
        seen.update(run.id for run in runs)
        # A filtered list stops at 1,000 runs, so go back in windows.
        query["created"] = f"<={min(run.created_at for run in runs):%Y-%m-%dT%H:%M:%SZ}"

    if commits:
        async with work.store.lock(checks.BRANCH):
            await retention.trace(work, set().union(*commits.values()), name=branch)
