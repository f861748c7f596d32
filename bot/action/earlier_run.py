"""A label starts a run of its own. That run takes the results of an earlier one for the same push, if there is one."""

import asyncio
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bot import formats
from bot.action import failure, runner
from bot.action.job import WorkflowJob
from bot.formats.input.files import walk
from bot.formats.limits import Tally
from bot.github import BadDownload, GitHubError, RateLimited, RepositoryAPI, WorkflowRun, newest_of_each_name
from bot.measure.rounds.folder import MANIFEST, RESULT, UNFINISHED
from bot.model import InputError, Sides

PATIENCE = 15 * 60  # seconds, which leaves the job time to measure for itself
PAUSE = 15


async def reuse(job: WorkflowJob, name: str, base: str, folder: Path) -> None:
    """Fill the folder from the artifact `name`, or leave it empty."""
    try:
        async with job.github() as github:
            for run in await _finished_runs(job, github):
                with TemporaryDirectory(dir=folder.parent) as scratch:
                    if await _fetch(github, run, name, base, Path(scratch)):
                        shutil.copytree(Path(scratch, "results"), folder, dirs_exist_ok=True)
                        runner.annotate("notice", f"These results were measured in {job.run_url(run.id)}.")
                        return
    except (GitHubError, RateLimited, BadDownload, InputError) as error:
        runner.annotate(
            "notice", f"Measuring again: earlier results could not be read, which needs `actions: read`. {error}"
        )


async def _finished_runs(job: WorkflowJob, github: RepositoryAPI) -> list[WorkflowRun]:
    """Newest first. Only older runs are waited for, so that no two wait for each other."""
    sha, branch, source = (job.event.get(f"pull_request.head.{key}") for key in ("sha", "ref", "repo.id"))
    deadline = time.monotonic() + PATIENCE
    while True:
        listed = await github.runs(head_sha=sha, event="pull_request")
        own = (run for run in listed if (run.workflow, run.head_branch, run.source) == (job.workflow, branch, source))
        older = [run for run in own if run.id < job.run]
        finished = [run for run in older if run.status == "completed"]
        if finished == older or time.monotonic() > deadline:
            return sorted(finished, key=lambda run: run.updated_at or run.created_at, reverse=True)
        await asyncio.sleep(PAUSE)


async def _fetch(github: RepositoryAPI, run: WorkflowRun, name: str, base: str, scratch: Path) -> bool:
    """Whether the run has a whole measurement against this base, or against an earlier commit of its branch."""
    artifact = next((each for each in newest_of_each_name(await github.artifacts(run.id)) if each.name == name), None)
    if not artifact or artifact.expired:
        return False
    with (scratch / "zip").open("w+b") as archive:
        await github.download(artifact, archive)
    (folder := scratch / "results").mkdir()
    for file in walk(scratch / "zip", Tally()):
        if file.path == failure.NOTE:
            return False
        if file.path == MANIFEST or RESULT.fullmatch(file.path):
            (folder / file.path).write_bytes(file.read())
    found = formats.read(folder, name=name)
    if not isinstance(found, Sides) or UNFINISHED in found.warnings or not (old := found.base[0].commit):
        return False
    return old == base or await github.merge_base(old, base) == old
