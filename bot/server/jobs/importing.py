"""Takes over the history that github-action-benchmark kept."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.formats.tools.github_action_benchmark import align
from bot.model import InputError, Run
from bot.server.jobs.branch import retention, tracking
from bot.server.jobs.work import Work
from bot.server.results.load import decoded, load_past
from bot.server.results.read import reading_of
from bot.server.results.suite_names import workflow_of
from bot.server.store.records import BRANCH, Batch, Upload

LONG_AGO = datetime.fromtimestamp(0, UTC)
PAGES = 50  # of commits to search for the imported ones


@dataclass(frozen=True)
class Imported:
    source: str
    suite: str
    runs: int
    kept: int  # commits that now have results in the default branch's history


async def import_history(work: Work, sources: Mapping[str, Sequence[Run]], into: str | None) -> list[Imported]:
    """Each of `sources` continues the suite `into`, or else the one stored suite that has its benchmarks."""
    latest = await _latest(work)
    suites = {source: into or _suite_for(source, runs, latest) for source, runs in sources.items()}
    if len(set(suites.values())) < len(suites):
        raise InputError(
            f"The file's suites ({', '.join(suites)}) can't be told apart here. "
            "Import them one at a time, with --suite NAME --into WORKFLOW/ARTIFACT."
        )
    await work.remember()
    most = (await work.config()).history
    commits: set[str] = set()
    for source, suite in suites.items():
        runs = sources[source][-2 * most :]  # some will turn out not to be on the default branch
        commits |= await _store(work, suite, align(runs, latest[suite]) if suite in latest else runs)
    async with work.store.lock(BRANCH):
        _, measured = await retention.trace(work, commits, pages=PAGES)
    await tracking.refresh(work)

    def kept(source: str) -> int:
        own = {run.commit for run in sources[source]}
        return sum(commit in own and _has(batches, suites[source]) for commit, batches in measured.items())

    return [Imported(source, suite, len(sources[source]), kept(source)) for source, suite in suites.items()]


async def _latest(work: Work) -> dict[str, Run]:
    measured = await work.store.batches((await work.store.branch()).line[::-1])
    past = await load_past(work.store, measured, runs=1, samples=False)
    return {suite: jobs[-1][0] for each in decoded(past) for suite, jobs in each.items()}


def _suite_for(source: str, runs: Sequence[Run], latest: Mapping[str, Run]) -> str:
    fits = [suite for suite, run in latest.items() if align(runs[-1:], run)[0].by_key.keys() & run.by_key.keys()]
    if len(fits) == 1:
        return fits[0]
    found = f"Several stored suites have the benchmarks of {source!r}: {', '.join(fits)}."
    raise InputError(
        f"{found if fits else f'No stored suite has the benchmarks of {source!r} yet.'} Name the one to continue with "
        "--into WORKFLOW/ARTIFACT: for bench.yml and an artifact called results, that is --into bench/results."
    )


def _has(batches: Sequence[Batch], suite: str) -> bool:
    return any(upload.suite == suite for batch in batches for upload in batch.results)


async def _store(work: Work, suite: str, runs: Sequence[Run]) -> set[str]:
    by_commit = {run.commit: run for run in runs if run.commit and run.benchmarks}
    stored = await work.store.batches(list(by_commit))
    for commit, run in by_commit.items():
        if _has(stored.get(commit, ()), suite):
            continue  # imported before, or read from its artifact, which has the samples too
        digest = hashlib.sha256(f"{suite} {commit}".encode()).hexdigest()[:12]
        reading = reading_of(run)
        upload = Upload(id=f"import-{digest}", artifact="data.js", suite=suite, benchmarks=reading.benchmarks)
        await work.store.save_results(upload.id, reading.samples, reading.levels)
        batch = Batch(
            run=-int(digest, 16),  # GitHub's own ids are positive
            workflow=workflow_of(suite),
            event="import",
            branch=work.repository.default_branch,
            commit=commit,
            created=LONG_AGO,
            uploads=[upload],
        )
        await work.store.add_batch(batch)
    return set(by_commit)
