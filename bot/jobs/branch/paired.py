"""What each of a branch's paired runs shows. Each is judged once, since that needs all its samples."""

import hashlib
import json
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from bot.analysis import Policy
from bot.analysis.links import FIGURES, Changes, changes_of
from bot.jobs.runtime.work import Work
from bot.model import Sides
from bot.model.past import Heading
from bot.results.sides import joined
from bot.store import codec
from bot.store.records import Upload

_FORMAT = 2  # of a stored PairedRun; raise it to have all judged again
_LATELY = 20  # commits; the suites that ran in these share the false-alarm budget


@dataclass(frozen=True)
class PairedRun:
    base: str | None  # the commit, where the results record it
    changes: Changes

    def encoded(self) -> bytes:
        """A JSON line, then the figures as little-endian float64, then the headings as zlib of JSON."""
        header = json.dumps([self.base, len(self.changes.headings)]).encode() + b"\n"
        return (
            header
            + self.changes.table.astype("<f8").tobytes()
            + zlib.compress(json.dumps(self.changes.headings).encode())
        )


def decoder() -> Callable[[bytes], PairedRun]:
    """Its runs share their headings, where those are equal."""
    known: dict[Heading, Heading] = {}

    @cache
    def headings(packed: bytes) -> list[Heading]:
        return [known.setdefault(each, each) for each in map(tuple, json.loads(zlib.decompress(packed)))]

    def decode(blob: bytes) -> PairedRun:
        start = blob.index(b"\n") + 1
        base, count = json.loads(blob[:start])
        table = np.frombuffer(blob, "<f8", count * len(FIGURES), start).reshape(len(FIGURES), count)
        return PairedRun(base, Changes(headings(blob[start + table.nbytes :]), table))

    return decode


async def load_paired(
    work: Work, newest_first: Mapping[str, Sequence[Upload]], wanted: Collection[str]
) -> dict[tuple[str, str], bytes]:
    """An encoded PairedRun by commit and suite, for the `wanted` suites. `newest_first` has those of all suites."""
    uploads: dict[tuple[str, str], list[str]] = {}
    for commit, measured in newest_first.items():
        for upload in measured:
            if upload.both_sides and upload.suite in wanted:
                uploads.setdefault((commit, upload.suite), []).append(upload.id)
    lately = (upload for measured in list(newest_first.values())[:_LATELY] for upload in measured)
    policy, suites = (await work.config()).policy, len({upload.suite for upload in lately if upload.both_sides}) or 1
    digests = [digest_of(suite, ids, policy, suites) for (_, suite), ids in uploads.items()]
    found = {}
    for (commit, suite), digest, run in zip(uploads, digests, await work.store.paired_runs(digests), strict=True):
        if run is None:
            blobs = list(filter(None, await work.store.results([("samples", each) for each in uploads[commit, suite]])))
            if not blobs:
                continue
            run = await work.compute(_judge, suite, blobs, policy, suites)
            if len(blobs) == len(uploads[commit, suite]):  # a missing object may come back
                await work.store.save_paired_run(digest, run)
        found[commit, suite] = run
    return found


def digest_of(suite: str, uploads: list[str], policy: Policy, suites: int) -> str:
    """Of all that a PairedRun depends on, so that a stored one can't go stale."""
    return hashlib.sha256(repr((_FORMAT, suite, uploads, policy, suites)).encode()).hexdigest()


def _judge(suite: str, blobs: Sequence[bytes], policy: Policy, suites: int) -> bytes:
    """Several runs of a commit add their rounds, if they had the same base. The first is the push's own."""
    attempts = [each for each in map(codec.decode, blobs) if isinstance(each, Sides)]
    base = _base_of(attempts[0])
    sides = joined([each for each in attempts if _base_of(each) == base])
    return PairedRun(base, changes_of(suite, sides, policy, suites)).encoded()


def _base_of(sides: Sides) -> str | None:
    return next((run.commit for run in sides.base if run.commit), None)
