"""Puts a watched branch's measured commits in order, and deletes the results that are too old."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from bot.config import is_listed
from bot.jobs.default_branch.workflow_files import follow_renames
from bot.jobs.results import ancestry
from bot.jobs.runtime.work import Work
from bot.store.records import Batch, Branch

PER_COMMIT = 5  # runs of one workflow; a nightly schedule can measure the same commit for months
MOST = 1000  # the largest `history` that a config may set
IDLE = timedelta(days=400)  # after which a branch other than the default one is forgotten


async def trace(
    work: Work, wanted: Collection[str], *, name: str | None = None, pages: int = 10
) -> tuple[Branch, dict[str, list[Batch]]]:
    """Follow a branch to its tip and back to the `wanted` commits, and drop what is too old.

    `name` is None for the default branch. Returns the measured commits too, oldest first. The caller holds the lock
    `checks.BRANCH`, which is one for all branches, since they share commits.
    """
    # Asked afresh: the branch may have been renamed since the webhook.
    work.repository = await work.github.repository()
    branch, others = await _load(work, name)
    tip = await _tip(work, branch)
    if tip is None:
        return Branch(), {}
    known = branch.line or ([] if branch.is_default else others[0].line)  # a new branch starts from the default one
    commits = await ancestry.ancestors(work.github, tip, known, pages=pages if known else 1)
    commits = await ancestry.extended(work.github, commits, wanted, pages=pages)
    as_run = await work.store.batches_as_run(commits)
    renames = await (follow_renames(work, as_run) if branch.is_default else work.store.renames())
    measured = renames.batches(as_run)
    for alert in (alert for incident in branch.incidents for alert in incident.alerts):
        alert.suite = renames.suite(alert.suite)

    # With a mistake in the config, `history` may have fallen back to its default. Don't delete results for that.
    history = (await work.config()).history
    kept = _within(measured, commits[-ancestry.MAX_COMMITS :], MOST if work.config_mistakes else history)
    gone = [each for each in others if not await _is_still_watched(work, each)]
    shared = {commit for each in others if each not in gone for commit in each.line}
    left = {commit for each in (branch, *gone) for commit in each.line} - {*commits, *shared}
    await work.store.retain(
        kept=_flat(kept),
        dropped=[
            each for each in _flat(measured) if each.commit not in shared and each not in kept.get(each.commit, ())
        ],
        orphaned=_flat(await work.store.batches(list(left))),
    )
    for each in gone:
        await work.store.forget_branch(each.name)

    oldest = next(iter(kept), None)
    too_old = oldest is not None and next(iter(measured)) != oldest
    branch.line = commits[commits.index(oldest) :] if oldest and too_old else commits[-ancestry.MAX_COMMITS :]
    branch.updated = datetime.now(UTC)
    await work.store.save_branch(branch)
    return branch, kept


async def _load(work: Work, name: str | None) -> tuple[Branch, list[Branch]]:
    """The branch, and the other watched ones with the default one first."""
    default, others = await work.store.branch(), await work.store.other_branches()
    if name is None:
        default.name = work.repository.default_branch
        return default, others
    branch = next((each for each in others if each.name == name), Branch(name=name, is_default=False))
    return branch, [default, *(each for each in others if each is not branch)]


async def _tip(work: Work, branch: Branch) -> str | None:
    """None if it was deleted, or is a tag: a run's `head_branch` names those too."""
    if branch.is_default:
        return branch.name
    commit = await work.github.commit(f"heads/{branch.name}")
    return commit.sha if commit else None


async def _is_still_watched(work: Work, branch: Branch) -> bool:
    is_named = is_listed((await work.config()).branches, branch.name) or bool(work.config_mistakes)
    is_idle = branch.updated is not None and datetime.now(UTC) - branch.updated > IDLE
    return branch.is_default or (is_named and not is_idle)


def _flat(measured: Mapping[str, Iterable[Batch]]) -> list[Batch]:
    return [batch for batches in measured.values() for batch in batches]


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
