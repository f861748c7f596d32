"""Ids and times, as GitHub gives them."""

import itertools
from datetime import UTC, datetime

# One sequence for all kinds, so that an id of the wrong kind finds nothing. Like GitHub's, it outgrows 32 bits.
_ids = itertools.count(5_000_000_000)


def new_id() -> int:
    return next(_ids)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def iso(time: datetime | None) -> str | None:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if time else None
