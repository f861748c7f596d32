"""Stored results, loaded but still encoded, on their way to a child process."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from bot.store import RepositoryStore
from bot.store.records import Batch
from bot.store.repository import Detail

MAX_VALUES = 1_000_000  # of history in one analysis: 50 runs of the largest suite that we read

Blobs: TypeAlias = dict[str, list[bytes]]  # by suite, one for each job


@dataclass(frozen=True)
class Measured:
    commit: str
    suites: Blobs


@dataclass(frozen=True)
class StoredSides:
    """Some of a head's suites, and their baselines and history."""

    head: Blobs
    branch: str
    names: dict[str, str] = field(default_factory=dict)  # a suite's name on the base branch, if it differs
    base: str | None = None
    approximate: bool = False
    past: Sequence[Measured] = ()  # the base, if it was measured, then its ancestors
    distances: Mapping[str, int] = field(default_factory=dict)  # of each of those from the base
    chosen_as: str = ""  # why `base` is the base


async def load_past(
    store: RepositoryStore,
    newest_first: Mapping[str, Sequence[Batch]],
    *,
    wanted: Callable[[str], bool] = bool,
    runs: int,
    samples: bool,
) -> list[Measured]:
    """Up to `runs` commits of each suite, newest first, as medians. With `samples`, the newest has samples."""
    chosen: list[tuple[str, str, Detail, str]] = []
    seen: dict[str, int] = {}
    values = 0
    for commit, batches in newest_first.items():
        uploads = [upload for batch in batches for upload in batch.results if wanted(upload.suite)]
        for upload in uploads:
            is_newest = upload.suite not in seen
            if is_newest or (seen[upload.suite] < runs and values < MAX_VALUES):
                chosen.append((commit, upload.suite, "samples" if samples and is_newest else "levels", upload.id))
                values += upload.benchmarks
        for suite in {upload.suite for upload in uploads}:
            seen[suite] = seen.get(suite, 0) + 1
    past: dict[str, Blobs] = {}
    for (commit, suite, _, _), blob in zip(chosen, await store.results([each[2:] for each in chosen]), strict=True):
        if blob:
            past.setdefault(commit, {}).setdefault(suite, []).append(blob)
    return [Measured(commit, suites) for commit, suites in past.items()]
