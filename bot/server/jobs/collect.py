"""From a finished workflow run to stored results."""

import errno
import fcntl
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from bot.config import is_listed
from bot.github import Artifact, BadDownload, NotFound, WorkflowRun, newest_of_each_name
from bot.model import InputError, NoResults, shards
from bot.model.survey import Shard
from bot.server.jobs.work import Work
from bot.server.processes import OverCapacity
from bot.server.results.read import Reading, read_artifact
from bot.server.results.suite_names import suite_name, workflow_of
from bot.server.store import Outage
from bot.server.store.records import Batch, Upload

# Other events run on the default branch's commit, but are often used to check out a pull request.
BRANCH_EVENTS = ("push", "schedule", "workflow_dispatch")
MAX_ARTIFACTS = 256  # as many as a matrix has jobs
MAX_RUN_BYTES = 2**30
MAX_RUN_BENCHMARKS = 100_000
MAX_NAMED = 10  # artifacts in one sentence
DOWNLOAD_PREFIX = "benchwarden-download-"
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_JUST_MADE = 5  # seconds during which a new file may still be unlocked


def is_branch_run(work: Work, run: WorkflowRun) -> bool:
    """Whether it measured the repository's own code. A fork's branch may be called `main` too."""
    return run.event in BRANCH_EVENTS and run.source == work.repository.id


async def is_allowed(work: Work, run: WorkflowRun) -> bool:
    listed = (await work.config()).workflows
    return not listed or is_listed(listed, run.name or "", run.workflow, run.path, Path(run.path).name)


async def is_benchmark_workflow(work: Work, run: WorkflowRun) -> bool:
    """Whether results are expected of this run, decided without listing its artifacts."""
    if (await work.config()).workflows:
        return await is_allowed(work, run)
    return "bench" in run.workflow.lower() or run.workflow in map(workflow_of, await work.store.suites())


async def artifacts_of(work: Work, run: WorkflowRun) -> list[Artifact]:
    """All of them, or none if the config leaves the workflow out."""
    return await work.github.artifacts(run.id) if await is_allowed(work, run) else []


async def wanted(work: Work, artifacts: Sequence[Artifact]) -> list[Artifact]:
    patterns = (await work.config()).artifacts if artifacts else ()
    return [each for each in artifacts if is_listed(patterns, each.name)]


async def is_current(work: Work, batch: Batch | None, run: WorkflowRun) -> bool:
    if batch is None or work.rereads_runs:
        return False
    return batch.attempt >= run.run_attempt and await work.store.has_results(batch)


async def collect(
    work: Work, run: WorkflowRun, uploaded: Sequence[Artifact], earlier: Batch | None, *, confirming: bool = False
) -> Batch:
    """Read the newest artifact of each name, and keep the results of `earlier` attempts as further runs."""
    artifacts = await wanted(work, uploaded)
    newest = {each.name: each for each in newest_of_each_name(artifacts)}
    stored = await _still_wanted(work, run, earlier)
    known = {upload.id: upload for upload in stored}
    # A full re-run drops the old artifacts. One that is still listed was replaced by a partial re-run.
    listed = {str(each.id) for each in (newest.values() if confirming else artifacts)}
    uploads = [each for each in stored if each.id not in listed and (each.sound or confirming or not artifacts)]
    downloaded = 0
    for count, artifact in enumerate(newest.values(), 1):
        downloaded += min(artifact.size_in_bytes, MAX_RUN_BYTES // 4)
        if excess := _excess(count, downloaded, sum(upload.benchmarks for upload in uploads)):
            problem = f"The workflow `{run.workflow}` uploaded {excess}; the rest was not read. Upload less."
            uploads.append(Upload(id=str(artifact.id), artifact=artifact.name, suite="", problem=problem))
            break
        upload = known.get(str(artifact.id)) or await _read(work, run, artifact, list(newest))
        upload.sound |= run.conclusion == "success"
        uploads.append(upload)
    if all(_is_unrelated(upload) for upload in uploads) and not await is_benchmark_workflow(work, run):
        return batch_of(run, [])
    await work.remember()
    batch = batch_of(run, uploads)
    if not uploads:
        batch.unmatched = sorted({each.name for each in uploaded})[:MAX_NAMED]
    if earlier and earlier.attempt > batch.attempt:  # a late delivery
        batch.attempt, batch.conclusion = earlier.attempt, earlier.conclusion
    return batch


async def _still_wanted(work: Work, run: WorkflowRun, earlier: Batch | None) -> list[Upload]:
    if not (earlier and await is_allowed(work, run) and await work.store.has_results(earlier)):
        return []
    patterns = (await work.config()).artifacts
    return [upload.model_copy() for upload in earlier.results if is_listed(patterns, upload.artifact)]


def _is_unrelated(upload: Upload) -> bool:
    """Whether only its name matched, as "workbench-dist" does. An unknown format in "bench-results" is reported."""
    return upload.foreign and not re.search(r"(?<![a-z])bench", upload.artifact, re.IGNORECASE)


def batch_of(run: WorkflowRun, uploads: list[Upload]) -> Batch:
    return Batch(
        run=run.id,
        attempt=run.run_attempt,
        workflow=run.workflow,
        event=run.event,
        conclusion=run.conclusion,
        branch=run.head_branch or "",
        commit=run.head_sha,
        created=run.created_at,
        uploads=uploads,
    )


def _excess(artifacts: int, downloaded: int, benchmarks: int) -> str | None:
    if artifacts > MAX_ARTIFACTS:
        return f"over {MAX_ARTIFACTS} artifacts"
    if downloaded > MAX_RUN_BYTES:
        return f"over {MAX_RUN_BYTES // 2**30} GB"
    return f"over {MAX_RUN_BENCHMARKS:,} benchmarks" if benchmarks > MAX_RUN_BENCHMARKS else None


async def _read(work: Work, run: WorkflowRun, artifact: Artifact, names: Sequence[str]) -> Upload:
    upload = Upload(id=str(artifact.id), artifact=artifact.name, suite="", sound=False)
    held: Sequence[Shard] = ()
    try:
        reading = await _download(work, artifact)
    except BadDownload as error:
        upload.problem = f"The artifact `{artifact.name}` {error}."
    except OverCapacity as error:
        upload.problem = f"The artifact `{artifact.name}` {error.need}. Upload fewer or smaller result files."
    except InputError as error:
        upload.problem = f"The artifact `{artifact.name}` could not be read. {str(error)[:1000]}"
        upload.foreign = isinstance(error, NoResults)
    else:
        upload.benchmarks, upload.both_sides = reading.benchmarks, reading.both_sides
        upload.profiled, held = reading.profiled, reading.shards
        upload.commit = reading.commit or _commit_in(artifact.name, run)
    # All shards have one suite's name, so its history doesn't depend on their number.
    name = shards.without_shard(artifact.name, held)
    names = [*map(shards.without_suffix, names)] if held else names
    upload.suite = suite_name(name, run, commit=upload.commit, run_artifacts=names, known=await work.store.suites())
    return upload


async def _download(work: Work, artifact: Artifact) -> Reading:
    with temporary_file() as file:
        await work.github.download(artifact, file)
        reading = await work.compute(read_artifact, Path(file.name), artifact.name)
    await work.store.save_results(str(artifact.id), reading.samples, reading.levels)
    return reading


async def fetch_missing(work: Work, batch: Batch) -> list[Upload]:
    """Download again the results that the store has lost. Returns those that GitHub no longer has either.

    The batch is not changed, because the lost objects may be restored.
    """
    missing = {upload.id: upload for upload in batch.results if not await work.store.can_read(upload)}
    if missing and batch.event != "import":
        with suppress(NotFound):  # the run was deleted
            for artifact in await work.github.artifacts(batch.run):
                if str(artifact.id) in missing:
                    with suppress(BadDownload, OverCapacity, InputError):
                        await _download(work, artifact)
                        del missing[str(artifact.id)]
    return list(missing.values())


def _commit_in(name: str, run: WorkflowRun) -> str | None:
    """`github.sha` in a name is the merge commit. The head's own hash says nothing about what was checked out."""
    hashes = set(re.findall(r"(?<![0-9a-f])[0-9a-f]{40}(?![0-9a-f])", name)) - {run.head_sha}
    return hashes.pop() if len(hashes) == 1 and run.event == "pull_request" else None


async def collect_baseline(work: Work, run: WorkflowRun, artifacts: Sequence[Artifact] | None = None) -> Batch | None:
    """Store a run of one of the repository's own branches, as a baseline for others."""
    # The Action fails its job when it finds a regression. Its results are still complete, and are the most important.
    failed = run.conclusion == "failure" and bool(artifacts)
    if not is_branch_run(work, run) or not (run.conclusion == "success" or failed):
        return None
    earlier = await work.store.batch(run.head_sha, run.id)
    if artifacts is None:
        if await is_current(work, earlier, run):
            return earlier
        artifacts = await artifacts_of(work, run)
    batch = await collect(work, run, artifacts, earlier)
    if failed:
        unusable = [upload for upload in batch.uploads if not (upload.both_sides or upload.sound)]
        await work.store.drop_results(unusable)
        batch.uploads = [upload for upload in batch.uploads if upload not in unusable]
        if not any(upload.both_sides for upload in batch.results):
            return None
    for upload in batch.results:
        if run.event != "push" and upload.commit not in (None, run.head_sha):
            upload.problem = f"The artifact `{upload.artifact}` was measured on another commit, so it is no baseline."
    await work.store.add_suites([upload.suite for upload in batch.results])
    await work.store.add_batch(batch)  # even an empty one, so that GitHub isn't asked again
    current = {upload.id for upload in batch.results}
    await work.store.drop_results(each for each in (earlier.results if earlier else ()) if each.id not in current)
    return batch


@contextmanager
def temporary_file() -> Iterator[IO[bytes]]:
    """A file that is locked while in use, so that `sweep_downloads` deletes only those that a killed worker left."""
    made = False
    try:
        with tempfile.NamedTemporaryFile(prefix=DOWNLOAD_PREFIX) as file:
            made = True
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file
    except OSError as error:
        if made and error.errno not in _FULL:
            raise
        raise Outage(f"Can't write to the temporary folder: {error.strerror}. Free space, or set TMPDIR.") from None


def sweep_downloads() -> None:
    with suppress(OSError):  # no temporary folder is usable, which the next download reports
        for path in Path(tempfile.gettempdir()).glob(f"{DOWNLOAD_PREFIX}*"):
            with suppress(OSError), path.open("rb") as file:
                if time.time() - path.stat().st_mtime > _JUST_MADE:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.unlink()
