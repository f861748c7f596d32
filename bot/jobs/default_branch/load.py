"""Loads a branch's history a suite at a time, so that a matrix needs no more memory than one of its jobs."""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from bot.jobs.default_branch import incidents
from bot.jobs.default_branch.history import History
from bot.jobs.default_branch.paired import load_paired
from bot.jobs.results.load import MeasuredCommit, load_past
from bot.jobs.results.read import runs_of
from bot.jobs.results.shards import Homes, shard_homes
from bot.jobs.results.suite_names import family_of, workflow_of
from bot.jobs.runtime.work import Work
from bot.model import Key
from bot.model.past import lists_of
from bot.store.records import Batch, Branch

TELLING = 3  # the latest commits, which say whether suites are shards, and which benchmark belongs to which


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
    for group in groups:
        yield History(
            branch.line,
            workflows,
            await _load(work, newest_first, group.names),
            await load_paired(work, uploads, group.names),
            policy,
            settled,
            suites,
            group.homes,
        )


async def _groups(work: Work, newest_first: Mapping[str, Sequence[Batch]], names: Sequence[str]) -> list[_Group]:
    """The suites of one family. Each stands alone, unless they are shards that have exchanged benchmarks."""
    latest = await _load(work, dict(islice(newest_first.items(), TELLING)), names) if len(names) > 1 else []
    if not (latest and (homes := await work.compute(_homes, latest))):
        return [_Group([name]) for name in names]
    ((family, shards),) = homes.items()
    now = {
        name: await work.compute(_homes_now, name, await _load(work, newest_first, [name]), shards) for name in names
    }
    if any(found - {name} for name, found in now.items()):
        return [_Group(names, len(set().union(*now.values())), homes)]
    return [_Group([name], homes={family: {}}) for name in names if now[name]]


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
