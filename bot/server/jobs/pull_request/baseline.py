"""Finds the baseline and the history for the results of a head commit."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from bot.analysis.comparison import HISTORY
from bot.github import Pull, WorkflowRun
from bot.server.jobs import ancestry, backfill
from bot.server.jobs.collect import BRANCH_EVENTS, collect_baseline, fetch_missing, is_benchmark_workflow, is_branch_run
from bot.server.jobs.work import Work
from bot.server.results.load import Blobs, StoredSides, load_head, load_past, newest_batches
from bot.server.results.sides import OTHER_BASE
from bot.server.results.suite_names import counterparts, family_of, workflow_of
from bot.server.store.records import Batch, Measured, Review, Upload

TRIES = 30  # earlier runs to try on GitHub, when the store has none


@dataclass(frozen=True)
class Base:
    sha: str
    chosen_as: str = field(compare=False)
    approximate: bool = False


@dataclass
class Gathered:
    sides: list[StoredSides] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


async def gather(work: Work, review: Review, batches: Sequence[Batch], pull: Pull | None, branch: str) -> Gathered:
    """Load head's results, with the base's and the history for each. Without `pull`, head is in a merge queue."""
    gathered = Gathered()
    by_base: dict[Base | None, list[Upload]] = {}
    for batch in filter(lambda batch: batch.results, batches):
        if batch.event == "pull_request_target" and not await _measured_the_pull(work, batch):
            gathered.problems.append(
                f"The workflow `{batch.workflow}` runs on `pull_request_target`, and nothing shows that it measured "
                "this pull request. Use `pull_request`, or write `git rev-parse HEAD` to `commit.txt` in the artifact."
            )
            continue
        gathered.problems += [_lost(upload, batch) for upload in await fetch_missing(work, batch)]
        needs_base = not all(upload.both_sides for upload in batch.results)
        base = await _base_of(work, review, batch, pull) if needs_base else None
        # A workflow that checks out `refs/pull/N/merge` gets another merge in a re-run, once the base has moved.
        latest = {upload.suite: upload.commit for upload in batch.results}
        uploads = [upload for upload in batch.results if upload.commit == latest[upload.suite]]
        if len(uploads) < len(batch.results):
            gathered.notes.append(OTHER_BASE)
        for upload in uploads:
            by_base.setdefault(None if upload.both_sides else base, []).append(upload)

    if review.options and review.options.base:
        branch = review.options.base
    for base, uploads in by_base.items():
        head = await load_head(work.store, uploads)
        if base and head:
            gathered.sides.append(await _with_past(work, review, head, base, branch, gathered))
        elif head:
            gathered.sides.append(StoredSides(head, branch))
    return gathered


def _lost(upload: Upload, batch: Batch) -> str:
    return (
        f"The stored results of `{upload.suite}` for `{batch.commit[:7]}` are missing, and GitHub no longer has them. "
        "Run that commit's workflow again, or ask whoever operates Benchwarden to run `benchwarden doctor`."
    )


def _recorded(batch: Batch) -> str | None:
    return next((upload.commit for upload in reversed(batch.results) if upload.commit), None)


async def _merged_onto(work: Work, batch: Batch) -> str | None:
    """If the results record a merge of this head, the commit that it was built on."""
    recorded = _recorded(batch)
    commit = await work.github.commit(recorded) if recorded and recorded != batch.commit else None
    parents = [parent.sha for parent in commit.parents] if commit else []
    return parents[0] if parents[1:] == [batch.commit] else None


async def _measured_the_pull(work: Work, batch: Batch) -> bool:
    return _recorded(batch) == batch.commit or await _merged_onto(work, batch) is not None


async def _base_of(work: Work, review: Review, batch: Batch, pull: Pull | None) -> Base | None:
    if review.options and review.options.base_sha:
        return Base(review.options.base_sha, "what `/bench rerun` asked for")
    if pull is None:
        commit = await work.github.commit(batch.commit)
        return Base(commit.parents[0].sha, "the first parent") if commit and commit.parents else None
    if batch.event in BRANCH_EVENTS or _recorded(batch) == batch.commit:  # head itself was checked out
        target = pull.base_sha if pull.merged_at else pull.base_branch  # after a merge, the branch contains head
        sha = await work.github.merge_base(target, batch.commit)
        return Base(sha, "the merge base, since head itself was measured")
    if parent := await _merged_onto(work, batch):
        return Base(parent, "the first parent of the merge that was measured")
    return Base(await _likely_tip(work, pull, batch), "probably the branch's tip when the run began", approximate=True)


async def _likely_tip(work: Work, pull: Pull, batch: Batch) -> str:
    """`base.sha` can lag behind the branch, so look for a later commit that was pushed before the run began."""
    before = f"<{batch.created:%Y-%m-%dT%H:%M:%SZ}"
    runs = await work.github.runs(branch=pull.base_branch, event="push", created=before)
    pushes = [run for run in runs if is_branch_run(work, run) and run.created_at < batch.created]
    tip = max(pushes, key=lambda run: (run.created_at, run.id)).head_sha if pushes else pull.base_sha
    return tip if tip == pull.base_sha or pull.base_sha in await _ancestors(work, tip) else pull.base_sha


async def _ancestors(work: Work, sha: str) -> list[str]:
    """Nearest first, starting with `sha`."""
    known = (await work.store.branch()).line
    return (await ancestry.ancestors(work.github, sha, known, pages=5 if known else 1))[::-1]


async def _with_past(
    work: Work, review: Review, head: Blobs, base: Base, branch: str, gathered: Gathered
) -> StoredSides:
    notes = gathered.notes
    notes += [note for note in await backfill.start_now(work, review.key) if note not in notes]
    commits = await _ancestors(work, base.sha)
    distances = {sha: distance for distance, sha in enumerate(commits)}
    measured = await work.store.batches(commits)
    if _furthest(head, measured, distances) > 0:
        # Register first. Otherwise a run that ends just after the search would not update this review.
        for sha in commits[: min(_furthest(head, measured, distances), 10)]:
            await work.store.wait_for(sha, review.key)
        if await _fetch(work, head, commits, branch):
            notes.append("The base is still being measured. This report will be updated when that ends.")
        measured = await work.store.batches(commits)

    names = counterparts(head, _suites(measured))
    workflows = {workflow_of(name) for name in names.values()}
    for batch in newest_batches(measured, set(names.values())):
        if lost := await fetch_missing(work, batch):
            # Don't use an older commit instead: the changes since then would be blamed on this head.
            workflows.discard(batch.workflow)
            gathered.problems += [_lost(upload, batch) for upload in lost]
    past = await load_past(
        work.store, measured, wanted=lambda suite: workflow_of(suite) in workflows, runs=HISTORY, samples=True
    )
    own_distances = {commit: distances[commit] for commit in past}
    return StoredSides(head, branch, names, base.sha, base.approximate, past, own_distances, base.chosen_as)


def _suites(measured: Measured) -> set[str]:
    return {upload.suite for batches in measured.values() for batch in batches for upload in batch.results}


def _furthest(head: Collection[str], measured: Measured, distances: Mapping[str, int]) -> int:
    """How many commits back the results of all of head's suites are; `len(distances)` if some have none."""
    nearest: dict[str, int] = {}
    for sha, batches in measured.items():
        for suite in _suites({sha: batches}):
            nearest.setdefault(family_of(suite), distances[sha])
    names = counterparts(head, _suites(measured)).values()
    return max(nearest.get(family_of(name), len(distances)) for name in names)


async def _fetch(work: Work, head: Collection[str], commits: Sequence[str], branch: str) -> bool:
    """Store GitHub's runs that are nearer to the base than the stored ones. True if the base's run is unfinished."""
    distances = {sha: distance for distance, sha in enumerate(commits)}
    workflows = {workflow_of(suite) for suite in head}

    async def commits_back() -> int:
        return _furthest(head, await work.store.batches(commits), distances)

    async def of_interest(runs: Sequence[WorkflowRun]) -> list[WorkflowRun]:
        own = [run for run in runs if is_branch_run(work, run) and run.head_sha in distances]
        likely = [run for run in own if run.workflow in workflows or await is_benchmark_workflow(work, run)]
        return sorted(likely or own, key=lambda run: (distances[run.head_sha], -run.created_at.timestamp(), -run.id))

    at_base = await of_interest(await work.github.runs(head_sha=commits[0]))
    for run in at_base[:TRIES]:
        await collect_baseline(work, run)
    limit = await commits_back()
    running = limit > 0 and any(not run.finished and run.workflow in workflows for run in at_base)
    for name in dict.fromkeys([branch, work.repository.default_branch]):
        if limit <= 1:
            break
        runs = await of_interest(await work.github.runs(branch=name, status="success", pages=2))
        for run in [run for run in runs if run.head_sha != commits[0]][:TRIES]:
            if distances[run.head_sha] < limit:
                await collect_baseline(work, run)
                limit = await commits_back()
    return running
