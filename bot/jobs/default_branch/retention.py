"""Puts a branch's measured commits in order, and deletes the results that are too old."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from bot.jobs.results import ancestry
from bot.jobs.runtime.work import Work
from bot.store.records import Batch, Branch

PER_COMMIT = 5  # runs of one workflow; a nightly schedule can measure the same commit for months
MOST = 1000  # the largest `history` that a config may set


async def trace(work: Work, wanted: Collection[str], *, pages: int = 10) -> tuple[Branch, dict[str, list[Batch]]]:
    """Follow the branch to its tip and back to the `wanted` commits, and drop what is too old.

    Returns the measured commits too, oldest first. The caller holds the branch's lock.
    """
    branch = await work.store.branch()
    # Asked afresh: the branch may have been renamed since the webhook.
    work.repository = await work.github.repository()
    branch.name = work.repository.default_branch
    commits = await ancestry.ancestors(work.github, branch.name, branch.line, pages=pages if branch.line else 1)
    commits = await ancestry.extended(work.github, commits, wanted, pages=pages)
    orphaned = await work.store.batches(list(set(branch.line) - set(commits)))
    measured = await work.store.batches(commits)

    history = (await work.config()).history
    # With a mistake in the config, `history` may have fallen back to its default. Don't delete results for that.
    kept = _within(measured, commits[-ancestry.MAX_COMMITS :], MOST if work.config_mistakes else history)
    dropped = [batch for commit, batches in measured.items() for batch in batches if batch not in kept.get(commit, ())]
    await work.store.retain(
        kept=[batch for batches in kept.values() for batch in batches],
        dropped=dropped,
        orphaned=[batch for batches in orphaned.values() for batch in batches],
    )
    oldest = next(iter(kept), None)
    too_old = oldest is not None and next(iter(measured)) != oldest
    branch.line = commits[commits.index(oldest) :] if oldest and too_old else commits[-ancestry.MAX_COMMITS :]
    await work.store.save_branch(branch)
    return branch, kept


def _within(measured: Mapping[str, Sequence[Batch]], commits: Sequence[str], history: int) -> dict[str, list[Batch]]:
    """The newest `history` commits of each workflow, so that a nightly one isn't crowded out."""
    kept: dict[str, list[Batch]] = {}
    depth: Counter[str] = Counter()
    for commit in reversed(commits):
        here: Counter[str] = Counter()
        for batch in reversed(measured.get(commit, ())):
            here[batch.workflow] += 1
            if depth[batch.workflow] < history and here[batch.workflow] <= PER_COMMIT:
                kept.setdefault(commit, []).insert(0, batch)
        depth.update({batch.workflow for batch in measured.get(commit, ()) if batch.uploads})
    return dict(reversed(kept.items()))
