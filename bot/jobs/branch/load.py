"""Loads a branch's history a suite at a time, so that a matrix needs no more memory than one of its jobs."""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from bot.analysis.comparison import HISTORY
from bot.jobs.branch import incidents
from bot.jobs.branch.history import History
from bot.jobs.branch.paired import load_paired
from bot.jobs.runtime.work import Work
from bot.model import Key
from bot.model.past import lists_of
from bot.results.load import Blobs, MeasuredCommit, StoredSides, load_head, load_past
from bot.results.read import runs_of
from bot.results.shards import Homes, shard_homes
from bot.results.suite_names import family_of, workflow_of
from bot.store.records import Batch, Branch, Upload

TELLING = 3  # a family's latest commits, which say whether its suites are shards, and which benchmark belongs to which


@dataclass(frozen=True)
class _Group:
    """Suites that have to be loaded together."""

    names: Collection[str]
    suites: int = 1  # that they make, once each benchmark is in the shard that has it now
    homes: Homes = field(default_factory=dict)


async def histories(work: Work, branch: Branch, measured: Mapping[str, Sequence[Batch]]) -> AsyncIterator[History]:
    """`measured` is oldest first, and so are the suites."""
    newest_first = {
        commit: batches for commit, batches in reversed([*measured.items()]) if any(each.results for each in batches)
    }
    uploads = {commit: [u for batch in batches for u in batch.results] for commit, batches in newest_first.items()}
    workflows = {commit: {workflow_of(upload.suite) for upload in each} for commit, each in uploads.items()}
    families: dict[str, list[str]] = {}
    for name in dict.fromkeys(upload.suite for each in reversed(uploads.values()) for upload in each):
        families.setdefault(family_of(name), []).append(name)
    groups = [group for names in families.values() for group in await _groups(work, newest_first, names)]

    policy, settled, suites = (await work.config()).policy, incidents.settled(branch), sum(g.suites for g in groups)
    newest, expected = next(iter(uploads), ""), _expected(uploads)

    async def history_of(group: _Group) -> History:
        past, sides = await _load(work, newest_first, group.names), None
        if not expected.isdisjoint(group.names):
            head = await load_head(work.store, [each for each in uploads[newest] if each.suite in group.names])
            sides = _against_earlier(branch, newest, head, past)
        paired = await load_paired(work, uploads, group.names)
        return History(branch.line, workflows, past, paired, policy, settled, suites, group.homes, sides)

    for group in groups:
        yield await history_of(group)


def _expected(newest_first: Mapping[str, Sequence[Upload]]) -> set[str]:
    """The newest commit's suites, and those that its workflows had before. Other workflows may not have finished."""
    commits = ({upload.suite for upload in uploads} for uploads in newest_first.values())
    own = next(commits, set())
    workflows = set(map(workflow_of, own))
    earlier = ({suite for suite in suites if workflow_of(suite) in workflows} for suites in commits)
    return own | next(filter(None, earlier), set())


def _against_earlier(branch: Branch, commit: str, head: Blobs, past: Sequence[MeasuredCommit]) -> StoredSides:
    at, earlier = incidents.positions(branch), [each for each in past if each.commit != commit][:HISTORY]
    distances = {each.commit: at[commit] - 1 - at[each.commit] for each in earlier}
    return StoredSides(head, branch.name, past=earlier, distances=distances)


async def _groups(work: Work, newest_first: Mapping[str, Sequence[Batch]], names: Sequence[str]) -> list[_Group]:
    """The suites of one family. Each stands alone, unless they are shards that have exchanged benchmarks."""
    own = (each for each in newest_first.items() if any(u.suite in names for batch in each[1] for u in batch.results))
    latest = await _load(work, dict(islice(own, TELLING)), names) if len(names) > 1 else []
    if not (latest and (homes := await work.compute(_homes, latest))):
        return [_Group([name]) for name in names]
    ((family, shards),) = homes.items()
    now = {
        name: await work.compute(_homes_now, name, await _load(work, newest_first, [name]), shards) for name in names
    }
    if any(found - {name} for name, found in now.items()):
        return [_Group(names, len(set().union(*now.values())), homes)]
    # A shard in which everything failed is no suite to track, but the check has to know of it.
    return [_Group([name], len(now[name]), {family: {}}) for name in names]


async def _load(
    work: Work, newest_first: Mapping[str, Sequence[Batch]], names: Collection[str]
) -> list[MeasuredCommit]:
    return await load_past(work.store, newest_first, wanted=names.__contains__, samples=False)


def _homes(latest: Sequence[MeasuredCommit]) -> Homes:
    """Runs in a child process."""
    return shard_homes(*runs_of(each.suites for each in latest))


def _homes_now(name: str, past: Sequence[MeasuredCommit], homes: Mapping[Key, str]) -> set[str]:
    """The shards that today have the benchmarks which this one has had. Runs in a child process."""
    runs = [run for suites in runs_of(each.suites for each in past) for run in suites[name]]
    return {homes.get(each.key, name) for each in set().union(*lists_of(runs))}
