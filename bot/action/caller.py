"""Tells apart the calls of a reusable workflow. They have the same job id, and no view of their caller's matrix."""

import asyncio
import os
from pathlib import Path

from bot.action.job import WorkflowJob
from bot.measure.workspace import git
from bot.model import InputError


def caller_of(job: WorkflowJob, root: Path, *, named: bool) -> str:
    """The name of the calling job, with its matrix. Empty if this job is in the workflow that was started."""
    from bot.measure.detect.existing_commands import jobs_in
    from bot.measure.detect.project import table

    path = os.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].removeprefix(f"{job.repository}/")
    jobs = jobs_in((git.file_at(root, "HEAD", path) or b"").decode(errors="replace"))
    if "steps" in table(jobs, job.id) or not any("uses" in table(each) for each in jobs.values()):
        return ""
    if len(names := asyncio.run(_names(job))) == 1:
        return names[0].rpartition(" / ")[0]
    if named:
        return ""
    raise InputError(
        "Calls of a reusable workflow would replace each other's results. Give the job `actions: read`, in the caller "
        "too, or give the Action a `name` that differs in each call."
    )


async def _names(job: WorkflowJob) -> list[str]:
    from bot.github import GitHubError, RateLimited

    try:
        async with job.github() as github:
            return await github.jobs_on(job.run, os.environ.get("RUNNER_NAME", ""))
    except RateLimited as error:
        raise InputError(f"GitHub would not name this job: {error}. Re-run it.") from None
    except GitHubError as error:
        if error.status in (403, 404):
            return []
        raise InputError(f"GitHub would not name this job: {error}. Re-run it.") from None
