"""Puts a watched branch's measured commits in order, and deletes the results that are too old.

One push can change the config by mistake. So what a change of the config leaves out is deleted only after `GRACE`.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from bot.config import is_listed
from bot.server.jobs import ancestry
from bot.server.jobs.branch.workflow_files import follow_renames
from bot.server.jobs.work import Work
from bot.server.store.records import Batch, Branch, Measured

PER_COMMIT = 5  # runs of one workflow; a nightly schedule can measure the same commit for months
MAX_HISTORY = 1000  # the largest `history` that a config may set
GRACE = timedelta(days=30)
IDLE = timedelta(days=400)  # after which a branch other than the default one is forgotten


async def trace(
    work: Work, wanted: Collection[str], *, name: str | None = None, pages: int = 10
) -> tuple[Branch, dict[str, list[Batch]]]:
    """Follow a branch to its tip and back to the `wanted` commits, and drop what is too old.

    `name` is None for the default branch. Returns the measured commits too, oldest first. The caller holds the lock
    `BRANCH`, which is one for all branches, since they share commits.
    """
    # Ask GitHub again: the branch may have been renamed since the webhook.
    work.repository = await work.github.repository()
    branch, others = await _load(work, name)
    tip = await _tip(work, branch)
    if tip is None:
        return Branch(), {}
    known = branch.line or ([] if branch.is_default else others[0].line)  # a new branch starts from the default one
    commits = await ancestry.ancestors(work.github, tip, known, pages=pages if known else 1)
    commits = await ancestry.extended(work.github, commits, wanted, pages=pages)
    before_renames = await work.store.batches_before_renames(commits)
    renames = await (follow_renames(work, before_renames) if branch.is_default else work.store.renames())
    measured = renames.batches(before_renames)
    for alert in (alert for incident in branch.incidents for alert in incident.alerts):
        alert.suite = renames.suite(alert.suite)

    stored = _within(measured, commits[-ancestry.MAX_COMMITS :], await _depth(work, branch, measured, wanted))
    used = await in_use(work, stored)
    branch.left_out = len(_flat(stored)) - len(_flat(used))
    gone = [each for each in others if await _is_gone(work, each)]
    shared = {commit for each in others if each not in gone for commit in each.line}
    left = {commit for each in (branch, *gone) for commit in each.line} - {*commits, *shared}
    await work.store.retain(
        kept=_flat(stored),
        dropped=[
            each for each in _flat(measured) if each.commit not in shared and each not in stored.get(each.commit, ())
        ],
        orphaned=_flat(await work.store.batches(list(left))),
    )
    for each in gone:
        await work.store.forget_branch(each.name)

    oldest = next(iter(stored), None)
    too_old = oldest is not None and next(iter(measured)) != oldest
    branch.line = commits[commits.index(oldest) :] if oldest and too_old else commits[-ancestry.MAX_COMMITS :]
    branch.updated, branch.unlisted, branch.ahead = datetime.now(UTC), None, 0
    await work.store.save_branch(branch)
    return branch, used


async def in_use(work: Work, measured: Measured) -> dict[str, list[Batch]]:
    """The measured commits that are within the config's `history`. `measured` is oldest first."""
    history = (await work.config()).history
    return _within(measured, list(measured), MAX_HISTORY if work.config_mistakes else history)


async def _depth(work: Work, branch: Branch, measured: Measured, new: Collection[str]) -> int:
    """How many commits of each workflow to keep. Notes a change of `history` in the branch."""
    history, now = (await work.config()).history, datetime.now(UTC)
    if work.config_mistakes:  # `history` may have fallen back to its default
        return MAX_HISTORY
    if not branch.histories:  # not recorded yet, so infer it from how many runs are stored
        earlier = (measured.get(commit, ()) for commit in branch.line if commit not in new)
        counts = Counter(name for batches in earlier for name in {each.workflow for each in batches if each.uploads})
        branch.histories = {MAX_HISTORY if max(counts.values(), default=0) > history else history: None}
    longer = {size: until or now + GRACE for size, until in branch.histories.items() if size > history}
    branch.histories = {history: None} | {size: until for size, until in longer.items() if until > now}
    return max(branch.histories)


async def _load(work: Work, name: str | None) -> tuple[Branch, list[Branch]]:
    """The branch, and the other watched ones with the default one first."""
    default, *others = await work.store.branches()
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


async def _is_gone(work: Work, branch: Branch) -> bool:
    """Whether to forget the branch. Also stores since when the config has not listed it."""
    if branch.is_default:
        return False
    listed, now = is_listed((await work.config()).branches, branch.name), datetime.now(UTC)
    unlisted = None if listed or work.config_mistakes else branch.unlisted or now
    if unlisted != branch.unlisted:
        branch.unlisted = unlisted
        await work.store.save_branch(branch)
    return now - (unlisted or now) > GRACE or now - (branch.updated or now) > IDLE


def _flat(measured: Mapping[str, Iterable[Batch]]) -> list[Batch]:
    return [batch for batches in measured.values() for batch in batches]


def _within(measured: Measured, commits: Sequence[str], history: int) -> dict[str, list[Batch]]:
    """The newest `history` commits of each workflow, so that a frequent one doesn't push out a nightly one."""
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
