"""Stored results as the rows of a table, one upload in memory at a time."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import dataclass

from bot.model import Identity, InputError, Sides
from bot.report import csv_export
from bot.report.words.figures import plural
from bot.server.jobs.pull_request import head_runs
from bot.server.results.conclude import read_verdicts
from bot.server.store import RepositoryStore, codec
from bot.server.store.records import Batch, Branch


@dataclass(frozen=True)
class ExportedBatch:
    branch: str
    batch: Batch
    verdicts: Mapping[Identity, str]


async def export(
    store: RepositoryStore, *, branches: Sequence[str], per_job: bool
) -> AsyncIterator[Iterable[Sequence[str]]]:
    """Yields the rows of each job in turn: the default branch oldest first, other branches, then pull requests.

    If objects are missing, it raises `InputError` after the last row, so that nobody takes the table for complete.
    """
    missing = 0
    async for source in _sources(store):
        if branches and source.branch not in branches:
            continue
        batch = source.batch
        for upload in batch.results:
            (blob,) = await store.results([("samples", upload.id)])
            if blob is None:
                missing += await store.has_results(batch)  # else they have expired
                continue
            results = codec.decode(blob)
            runs = results.head if isinstance(results, Sides) else [results]
            verdicts = {row[1:]: verdict for row, verdict in source.verdicts.items() if row[0] == upload.suite}
            for number, run in enumerate(runs, 1):
                yield csv_export.rows(
                    run,
                    branch=source.branch,
                    commit=batch.commit,
                    time="" if batch.event == "import" else batch.created.isoformat(),
                    suite=upload.suite,
                    job=upload.id if len(runs) == 1 else f"{upload.id}.{number}",
                    verdicts=verdicts,
                    per_job=per_job,
                )
    if missing:
        raise InputError(
            f"The table lacks {plural(missing, 'upload')}, whose objects are missing from the object store. "
            "Nothing was deleted. Export again once they are back; `benchwarden doctor` counts them."
        )


async def _sources(store: RepositoryStore) -> AsyncIterator[ExportedBatch]:
    branches = await store.branches()
    branch, on_branch, steps = branches[0], set(branches[0].line), _steps(branches)
    others = [commit for commit in await store.commits() if commit not in on_branch]
    for commit, batches in (await store.batches([*branch.line, *others])).items():
        for batch in batches:
            if commit in on_branch or batch.branch != branch.name:  # else it was force-pushed away
                yield ExportedBatch(branch.name if commit in on_branch else batch.branch, batch, steps.get(commit, {}))
    for key in await store.review_keys():
        verdicts = {row[:3]: row[3] for row in read_verdicts(await store.verdicts(key))}
        for batch in head_runs.counted(await store.review(key)):
            yield ExportedBatch(key, batch, verdicts)


def _steps(branches: Sequence[Branch]) -> dict[str, dict[Identity, str]]:
    """The verdicts of each commit that an incident blames. A drift blames none."""
    found: dict[str, dict[Identity, str]] = {}
    for branch in branches:
        at = branch.places
        for incident in branch.incidents:
            for alert in *incident.alerts, *incident.retired:
                for step in incident.steps_of(alert, at):
                    found.setdefault(step.first, {})[alert.identity] = "regressed"
    return found
