"""Stored results, loaded but still encoded, on their way to a child process."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from bot.model.history import History
from bot.server.store import RepositoryStore, history_codec
from bot.server.store.records import Batch, Measured, Upload
from bot.server.store.repository import Detail

Blobs: TypeAlias = dict[str, list[bytes]]  # by suite, one for each job
Past: TypeAlias = dict[str, Blobs]  # by commit, newest first


@dataclass(frozen=True)
class StoredSides:
    """Some of a head's suites, and their baselines and history."""

    head: Blobs
    branch: str
    names: dict[str, str] = field(default_factory=dict)  # a suite's name on the base branch, if it differs
    base: str | None = None
    approximate: bool = False
    past: Past = field(default_factory=dict)  # the base, if it was measured, then its ancestors
    distances: Mapping[str, int] = field(default_factory=dict)  # of each of those from the base
    chosen_as: str = ""  # why `base` is the base


async def load_head(store: RepositoryStore, uploads: Sequence[Upload], *, own_bases: bool = True) -> Blobs:
    """Load samples. Without `own_bases`, a job that measured both sides gives only its head's medians."""
    wanted: list[tuple[Detail, str]] = [
        ("levels" if upload.both_sides and not own_bases else "samples", upload.id) for upload in uploads
    ]
    head: Blobs = {}
    for upload, blob in zip(uploads, await store.results(wanted), strict=True):
        if blob:
            head.setdefault(upload.suite, []).append(blob)
    return head


def newest_batches(newest_first: Measured, suites: Collection[str], runs: int = 1) -> Iterator[Batch]:
    """The batches of the last `runs` commits that measured each of the suites."""
    seen: Counter[str] = Counter()
    for batches in newest_first.values():
        for batch in batches:
            if any(upload.suite in suites and seen[upload.suite] < runs for upload in batch.results):
                yield batch
        seen.update({upload.suite for batch in batches for upload in batch.results})


async def load_past(
    store: RepositoryStore,
    newest_first: Measured,
    *,
    wanted: Callable[[str], bool] = bool,
    runs: float = math.inf,
    samples: bool,
    instead: Mapping[tuple[str, str], bytes] | None = None,
) -> Past:
    """Up to `runs` commits of each suite, as medians. With `samples`, the newest has samples.

    `instead` has, by commit and suite, what takes the place of all its uploads.
    """
    chosen: list[tuple[str, str, Detail, str]] = []
    seen: Counter[str] = Counter()
    past: Past = {commit: {} for commit in newest_first}
    for commit, batches in newest_first.items():
        uploads = [upload for batch in batches for upload in batch.results if wanted(upload.suite)]
        for upload in uploads:
            if instead and (commit, upload.suite) in instead:
                past[commit][upload.suite] = [instead[commit, upload.suite]]
            elif (newer := seen[upload.suite]) < runs:
                has_samples = samples and not newer and not upload.both_sides
                chosen.append((commit, upload.suite, "samples" if has_samples else "levels", upload.id))
        seen.update({upload.suite for upload in uploads})
    for (commit, suite, _, _), blob in zip(chosen, await store.results([each[2:] for each in chosen]), strict=True):
        if blob:
            past[commit].setdefault(suite, []).append(blob)
    return {commit: suites for commit, suites in past.items() if suites}


def decoded(past: Past) -> list[dict[str, list[History]]]:
    """For each commit, each suite's jobs. This empties `past`, so that its memory is freed with that of the result."""
    decode = history_codec.Decoder().decode

    def job(blob: bytes, commit: str) -> History:
        found = decode(blob)
        return replace(found, runs=[replace(found.runs[0], commit=commit)])

    return [
        {suite: [job(blob, commit) for blob in blobs] for suite, blobs in past.pop(commit).items()}
        for commit in list(past)
    ]
