"""Follows benchmarks that move between the shards of a suite. Pure."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeAlias, TypeVar

import numpy as np

from bot.analysis.stats.nan_arrays import Positions
from bot.model import Key, Run
from bot.model.history import Benchmarks, History
from bot.server.results.suite_names import family_of

T = TypeVar("T")
Jobs: TypeAlias = Mapping[str, Sequence[History]]  # one commit's results, by suite
Shards: TypeAlias = Mapping[str, Mapping[Key, str]]  # for each sharded family, the suite of each benchmark


def shards_of(*commits: Mapping[str, Sequence[Run | History]]) -> dict[str, dict[Key, str]]:
    """Where a family is sharded, the suite that each benchmark has in the first of `commits` that has it.

    Shards share no benchmark within a commit; matrix variants do.
    """
    shards: dict[str, dict[Key, str]] = {}
    sharded, variants = set(), set()
    for suites in commits:
        for family, members in _families(suites).items():
            if len(members) > 1:
                sharded.add(family)
            seen: dict[Key, str] = {}
            listed = ((each.key, suite) for suite, jobs in members.items() for job in jobs for each in job.benchmarks)
            if family in variants or any(seen.setdefault(key, suite) != suite for key, suite in listed):
                variants.add(family)
            shards[family] = seen | shards.get(family, {})
    return {family: found for family, found in shards.items() if found and family in sharded - variants}


def rows_of(newest_first: Sequence[Jobs], shards: Shards) -> dict[str, list[list[History]]]:
    """Each suite's jobs, oldest first, to be stacked. A benchmark that has moved is in the shard that has it now."""

    @cache  # most commits are sharded alike
    def split(suite: str, listed: Benchmarks) -> dict[str, tuple[Benchmarks, Positions]]:
        now, columns = shards[family_of(suite)], defaultdict(list)
        for column, each in enumerate(listed):
            columns[now.get(each.key, suite)].append(column)
        return {name: (tuple(listed[j] for j in own), np.array(own)) for name, own in columns.items()}

    rows: dict[str, list[list[History]]] = defaultdict(list)
    for jobs in reversed(newest_first):
        pieces: dict[tuple[str, int], list[History]] = defaultdict(list)  # by suite and job
        for suite, own in jobs.items():
            for index, job in enumerate(own):
                if family_of(suite) not in shards:
                    pieces[suite, index].append(job)
                    continue
                for name, (benchmarks, columns) in split(suite, job.benchmarks).items():
                    tables = {figure: table.take(columns, axis=1) for figure, table in job.tables.items()}
                    runs = job.runs if name == suite else [replace(job.runs[0], failures={})]
                    is_whole = name == suite and len(benchmarks) == len(job.benchmarks)
                    pieces[name, index].append(job if is_whole else History(benchmarks, tables, runs, job.bases))
        for (suite, _), row in pieces.items():
            rows[suite].append(row)
    return dict(rows)


def _families(suites: Mapping[str, T]) -> dict[str, dict[str, T]]:
    found: dict[str, dict[str, T]] = {}
    for suite, jobs in suites.items():
        found.setdefault(family_of(suite), {})[suite] = jobs
    return found
