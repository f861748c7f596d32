"""Handles a finished workflow run: finds the branch or the pull requests that its results belong to."""

from collections.abc import Sequence

from bot.config import is_listed
from bot.github import Artifact, WorkflowRun
from bot.server.jobs.branch import update
from bot.server.jobs.collect import (
    artifacts_of,
    batch_of,
    collect_baseline,
    is_benchmark_workflow,
    is_branch_run,
    wanted,
)
from bot.server.jobs.pull_request import head_runs, review
from bot.server.jobs.work import Work
from bot.server.results.missing import problems_and_notes
from bot.server.store.records import pull_key, queue_key


async def finished(work: Work, run: WorkflowRun) -> None:
    artifacts = [] if run.conclusion == "skipped" or run.awaits_approval else await artifacts_of(work, run)
    if not await wanted(work, artifacts) and not await is_benchmark_workflow(work, run):
        return
    if run.event == "merge_group":
        await review.report(work, queue_key(run.head_sha), head_runs.AnnouncedRun(run, artifacts))
        return
    on_default = False
    if is_branch_run(work, run):
        # The stored name covers a run that began before the branch was renamed.
        on_default = run.head_branch in (work.repository.default_branch, (await work.store.branch()).name)
        await _measured_a_branch(work, run, artifacts, on_default=on_default)
    elif run.event not in head_runs.PULL_EVENTS:
        return
    for number in await _pulls_of(work, run, search=not on_default):
        await review.report(work, pull_key(number), head_runs.AnnouncedRun(run, artifacts))


async def _measured_a_branch(work: Work, run: WorkflowRun, artifacts: Sequence[Artifact], *, on_default: bool) -> None:
    batch = await collect_baseline(work, run, artifacts)
    for key in await work.store.waiting_for(run.head_sha):
        await work.enqueue("report", key=key)
    problems, _ = problems_and_notes(batch or batch_of(run, []))
    watched = on_default or is_listed((await work.config()).branches, run.head_branch or "")
    if batch and batch.results and not watched:
        await work.store.add_named_run(batch)
    if watched and run.finished and run.conclusion != "skipped" and (problems or batch is None or batch.uploads):
        await update.update(work, run.head_sha, {run.workflow: problems}, name=None if on_default else run.head_branch)


async def _pulls_of(work: Work, run: WorkflowRun, *, search: bool) -> list[int]:
    """Candidates only: GitHub's own list can name pull requests with a newer head, and is empty for forks."""
    links = [link.number for link in run.pull_requests or () if link and link.repository == work.repository.id]
    if (links and run.source == work.repository.id) or not (search and run.source_name and run.head_branch):
        return links
    pulls = await work.github.open_pulls(run.source_name.partition("/")[0], run.head_branch)
    return [pull.number for pull in pulls if head_runs.belongs_to(run, pull)]
