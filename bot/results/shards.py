"""Follows benchmarks that move between the shards of a suite. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from bot.analysis.stats.nan_arrays import Positions
from bot.model import Key, Run
from bot.model.past import Benchmarks, picked, with_benchmarks
from bot.results.suite_names import family_of

Suites: TypeAlias = Mapping[str, Sequence[Run]]  # of one commit
Homes: TypeAlias = Mapping[str, Mapping[Key, str]]  # for each sharded family, the suite of each benchmark


class _Share(NamedTuple):
    """What one suite gets of a commit's shards."""

    suite: str
    benchmarks: Benchmarks
    positions: Positions  # among the benchmarks of all shards
    mixed: bool  # some were measured by another shard


def shard_homes(*commits: Suites) -> dict[str, dict[Key, str]]:
    """Where a family is sharded, the suite that each benchmark has in the first of `commits` that has it.

    Shards share no benchmark within a commit; matrix variants do.
    """
    homes: dict[str, dict[Key, str]] = {}
    sharded, variants = set(), set()
    for suites in commits:
        for family, members in _families(suites).items():
            if len(members) > 1:
                sharded.add(family)
            seen: dict[Key, str] = {}
            listed = ((each.key, suite) for suite, runs in members.items() for run in runs for each in run.benchmarks)
            if family in variants or any(seen.setdefault(key, suite) != suite for key, suite in listed):
                variants.add(family)
            homes[family] = seen | homes.get(family, {})
    return {family: found for family, found in homes.items() if found and family in sharded - variants}


def realigned(commits: Sequence[Suites], homes: Homes) -> Iterator[Suites]:
    """Each commit's results, with each benchmark that has moved to another shard put into that one."""
    known: dict[object, list[_Share]] = {}  # most commits are sharded alike
    for suites in commits:
        result = {suite: runs for suite, runs in suites.items() if family_of(suite) not in homes}
        for family, members in _families(suites).items():
            for index in range(max(map(len, members.values())) if family in homes else 0):
                shards = {suite: runs[index] for suite, runs in members.items() if index < len(runs)}
                layout = tuple((suite, id(run.benchmarks)) for suite, run in shards.items())
                if layout not in known:
                    known[layout] = list(_shares(shards, homes[family]))
                for share in known[layout]:
                    result[share.suite] = [*result.get(share.suite, ()), _run_of(share, shards)]
        yield result


def _families(suites: Suites) -> dict[str, dict[str, Sequence[Run]]]:
    found: dict[str, dict[str, Sequence[Run]]] = {}
    for suite, runs in suites.items():
        found.setdefault(family_of(suite), {})[suite] = runs
    return found


def _shares(shards: Mapping[str, Run], homes: Mapping[Key, str]) -> Iterator[_Share]:
    listed = [(suite, each) for suite, run in shards.items() for each in run.benchmarks]
    groups: dict[str, dict[Key, int]] = {}
    for position, (suite, each) in enumerate(listed):
        groups.setdefault(homes.get(each.key, suite), {})[each.key] = position
    for suite, group in groups.items():
        own = shards[suite].benchmarks if suite in shards else ()
        benchmarks = tuple(listed[position][1] for position in group.values())
        mixed = benchmarks != own and not group.keys() <= {each.key for each in own}
        yield _Share(suite, own if benchmarks == own else benchmarks, np.array([*group.values()]), mixed)


def _run_of(share: _Share, shards: Mapping[str, Run]) -> Run:
    own = shards.get(share.suite, Run(()))
    if share.benchmarks is own.benchmarks:
        return own
    run = with_benchmarks(own, share.benchmarks, picked([*shards.values()], share.positions))
    return replace(run, cpu=None) if share.mixed and len({each.cpu for each in shards.values()}) > 1 else run
