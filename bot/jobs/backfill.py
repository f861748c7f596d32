"""Store the results that GitHub still has from before the App watched a branch."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from bot.github import WorkflowRun
from bot.jobs import checks
from bot.jobs.default_branch import retention
from bot.jobs.results.collect import collect_baseline, is_branch_run
from bot.jobs.runtime.work import Work

BACKFILL_COMMITS = 60  # of each workflow; more would hardly improve the estimate of noise
BACKFILL_AGE = timedelta(days=90)  # GitHub's default retention of artifacts
BACKFILL_WINDOWS = 10  # of 200 runs
PROBES = 5  # runs in a row without results, after which a workflow is taken to have none
SKIPS = 30  # the same for a benchmark workflow, which may skip commits that change no code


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
