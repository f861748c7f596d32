"""What each of a branch's paired runs shows. Each is judged once, since that needs all its samples."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from bot.analysis import Policy
from bot.analysis.chain import Change, changes_of
from bot.jobs.results.load import Measured
from bot.jobs.results.sides import joined
from bot.jobs.runtime.work import Work
from bot.model import Sides
from bot.store import codec
from bot.store.records import Batch

_FORMAT = 1  # of a stored PairedRun; raise it to have all judged again
_LATELY = 20  # commits; the suites that ran in these share the false-alarm budget


@dataclass(frozen=True)
class PairedRun:
    base: str | None  # the commit, where the results record it
    changes: list[Change]


JSON = TypeAdapter(PairedRun)


async def load_paired(
    work: Work, measured: Mapping[str, Sequence[Batch]], past: Sequence[Measured]
) -> dict[tuple[str, str], bytes]:
    """A PairedRun as JSON, by commit and suite, for those in `past`."""
    uploads: dict[tuple[str, str], list[str]] = {}
    for each in past:
        for upload in (upload for batch in measured[each.commit] for upload in batch.results):
            if upload.both_sides and upload.suite in each.suites:
                uploads.setdefault((each.commit, upload.suite), []).append(upload.id)
    policy, latest = (await work.config()).policy, {each.commit for each in past[:_LATELY]}
    suites = len({suite for commit, suite in uploads if commit in latest}) or 1
    digests = [
        hashlib.sha256(repr((_FORMAT, suite, ids, policy, suites)).encode()).hexdigest()
        for (_, suite), ids in uploads.items()
    ]
    found = {}
    for (commit, suite), digest, run in zip(uploads, digests, await work.store.paired_runs(digests), strict=True):
        if run is None:
            blobs = list(filter(None, await work.store.results([("samples", each) for each in uploads[commit, suite]])))
            if not blobs:
                continue
            run = await work.compute(_judge, suite, blobs, policy, suites)
            await work.store.save_paired_run(digest, run)
        found[commit, suite] = run
    return found


def _judge(suite: str, blobs: Sequence[bytes], policy: Policy, suites: int) -> bytes:
    """Several runs of a commit add their rounds, if they had the same base. The first is the push's own."""
    attempts = [each for each in map(codec.decode, blobs) if isinstance(each, Sides)]
    base = _base_of(attempts[0])
    sides = joined([each for each in attempts if _base_of(each) == base])
    return JSON.dump_json(PairedRun(base, changes_of(suite, sides, policy, suites)))


def _base_of(sides: Sides) -> str | None:
    return next((run.commit for run in sides.base if run.commit), None)
