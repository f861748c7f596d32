"""The job in which this process runs, as the runner's GITHUB_* variables describe it."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Self

from bot.measure.workspace import git
from bot.measure.workspace.workflow_event import WorkflowEvent
from bot.model import InputError

if TYPE_CHECKING:
    from bot.github import RepositoryAPI


def workflow_name() -> str:
    file = PurePosixPath(os.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0])
    return file.stem or os.environ.get("GITHUB_WORKFLOW", "")


def suite_name(workflow: str, artifact: str) -> str:
    """The App names a suite the same way, so that a rule of the config matches in both."""
    return f"{workflow}/{artifact}"


@dataclass(frozen=True)
class WorkflowJob:
    event: WorkflowEvent
    repository: str
    commit: str
    branch: str
    workflow: str  # the stem of its file, as the App names it
    id: str
    run: int
    attempt: int
    server_url: str
    api_url: str
    token: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        variable = os.environ.get
        event = WorkflowEvent.from_environment()
        if event is None or not variable("GITHUB_REPOSITORY"):
            raise InputError("This works only inside a GitHub Actions workflow. Elsewhere, use `benchwarden compare`.")
        if not variable("GITHUB_TOKEN"):
            raise InputError("GITHUB_TOKEN is not set. Give this step `env: {GITHUB_TOKEN: '${{ github.token }}'}`.")
        return cls(
            event=event,
            repository=os.environ["GITHUB_REPOSITORY"],
            commit=variable("GITHUB_SHA", ""),
            branch=variable("GITHUB_REF_NAME", ""),
            workflow=workflow_name(),
            id=variable("GITHUB_JOB", ""),
            run=int(variable("GITHUB_RUN_ID") or 0),
            attempt=int(variable("GITHUB_RUN_ATTEMPT") or 1),
            server_url=variable("GITHUB_SERVER_URL", "https://github.com"),
            api_url=variable("GITHUB_API_URL", "https://api.github.com"),
            token=os.environ["GITHUB_TOKEN"].strip(),
        )

    @property
    def default_branch(self) -> str:
        # A `schedule` event names no repository, and always runs on the default branch.
        return self.event.get("repository.default_branch") or self.branch

    @property
    def is_for_label(self) -> bool:
        """Whether another run may be measuring the same push. Never for a re-run, whose purpose is to measure again."""
        action = self.event.get("action")
        with_labels = action == "opened" and self.event.get("pull_request.labels")
        labels_changed = action in ("labeled", "unlabeled") or bool(with_labels)
        return self.event.name == "pull_request" and self.attempt == 1 and labels_changed

    def run_url(self, run: int) -> str:
        return f"{self.server_url}/{self.repository}/actions/runs/{run}"

    @asynccontextmanager
    async def github(self) -> AsyncIterator[RepositoryAPI]:
        # Imported late: with a new environment it takes seconds, and finding the base seldom needs it.
        import aiohttp

        from bot.github import RepositoryAPI
        from bot.github.client import WorkflowClient

        async with aiohttp.ClientSession(trust_env=True, cookie_jar=aiohttp.DummyCookieJar()) as session:
            yield RepositoryAPI(WorkflowClient(session, token=self.token, api_url=self.api_url), self.repository)


def caller_of(job: WorkflowJob, root: Path, *, named: bool) -> str:
    """The name of the calling job, with its matrix. Empty if this job is in the workflow that was started.

    All calls of a reusable workflow have the same job id and can't see their caller's matrix, so GitHub is asked.
    """
    from bot.measure.detect.existing_commands import jobs_in
    from bot.measure.detect.project import table

    path = os.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].removeprefix(f"{job.repository}/")
    jobs = jobs_in((git.file_at(root, "HEAD", path) or b"").decode(errors="replace"))
    if "steps" in table(jobs, job.id) or not any("uses" in table(each) for each in jobs.values()):
        return ""
    if len(names := asyncio.run(_jobs_on_this_runner(job))) == 1:
        return names[0].rpartition(" / ")[0]
    if named:
        return ""
    raise InputError(
        "Calls of a reusable workflow would replace each other's results. Give the job `actions: read`, in the caller "
        "too, or give the Action a `name` that differs in each call."
    )


async def _jobs_on_this_runner(job: WorkflowJob) -> list[str]:
    from bot.github import GitHubError, RateLimited

    try:
        async with job.github() as github:
            return await github.jobs_on(job.run, os.environ.get("RUNNER_NAME", ""))
    except (GitHubError, RateLimited) as error:
        if isinstance(error, GitHubError) and error.status in (403, 404):
            return []
        raise InputError(f"GitHub would not name this job: {error}. Re-run it.") from None
