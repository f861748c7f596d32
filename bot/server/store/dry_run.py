"""A repository's store for a dry run: it reads from Redis, and keeps newly downloaded results only in memory."""

from collections.abc import Sequence
from typing import Any, Self

from bot.server.store.blobs import Blobs
from bot.server.store.records import Batch, Upload
from bot.server.store.repository import Detail, RepositoryStore
from bot.server.store.secret_links import SecretLinks

_READS = {"exists", "get", "hget", "hgetall", "hvals", "mget", "scan_iter", "zrangebyscore", "execute"}


class _ReadOnly:
    """Refuses every write, so that one which `DryRunStore` doesn't override never reaches Redis."""

    def __init__(self, redis: Any) -> None:
        self._redis = redis

    def __getattr__(self, command: str) -> Any:
        if command not in _READS:
            raise RuntimeError(f"A dry run must not send {command} to Redis.")
        return getattr(self._redis, command)

    def pipeline(self, **options: Any) -> Self:
        return type(self)(self._redis.pipeline(**options))


class _DryRunBlobs(Blobs):
    async def _write(self, key: str, value: bytes) -> bytes:
        raise RuntimeError(f"A dry run must not write {key} to the object store.")


class _DryRunSecretLinks(SecretLinks):
    async def reserve(self, name: str) -> str:
        token: bytes | None = await self._redis.hget(self._index, name)
        return token.decode() if token else "NOT-DRAWN-YET"


class DryRunStore(RepositoryStore):
    def __init__(self, real: RepositoryStore) -> None:
        redis = _ReadOnly(real._redis)
        super().__init__(redis, _DryRunBlobs(redis, real._blobs._objects), real._prefix, real._lease)
        self.secret_links = _DryRunSecretLinks(self._redis, real.secret_links._index)
        self._results: dict[tuple[Detail, str], bytes] = {}
        self._batches: dict[tuple[str, int], Batch] = {}
        self._suites: set[str] = set()

    # Writes that the same job reads back: kept in memory

    async def save_results(self, upload: str, samples: bytes, levels: bytes) -> None:
        self._results |= {("samples", upload): samples, ("levels", upload): levels}

    async def results(self, wanted: Sequence[tuple[Detail, str]]) -> list[bytes | None]:
        stored = await super().results(wanted)
        return [blob or self._results.get(key) for key, blob in zip(wanted, stored, strict=True)]

    async def can_read(self, upload: Upload) -> bool:
        return ("samples", upload.id) in self._results or await super().can_read(upload)

    async def has_results(self, batch: Batch) -> bool:
        return all(await self.results([("samples", upload.id) for upload in batch.results]))

    async def add_batch(self, batch: Batch) -> None:
        self._batches[batch.commit, batch.run] = batch

    async def batch(self, commit: str, run: int) -> Batch | None:
        return self._batches.get((commit, run)) or await super().batch(commit, run)

    async def batches_before_renames(self, commits: Sequence[str]) -> dict[str, list[Batch]]:
        stored = await super().batches_before_renames(commits)
        merged = {(batch.commit, batch.run): batch for batches in stored.values() for batch in batches} | self._batches
        found: dict[str, list[Batch]] = {}
        for batch in sorted(merged.values(), key=lambda batch: (batch.created, batch.run)):
            found.setdefault(batch.commit, []).append(batch)
        return {commit: found[commit] for commit in commits if commit in found}

    async def add_suites(self, suites: Sequence[str]) -> None:
        self._suites.update(suites)

    async def suites(self) -> set[str]:
        return await super().suites() | self._suites

    # Writes that only a later job would read: skipped

    async def wait_for_backfill(self, review: str) -> bool:
        return False

    async def _discard(self, *_: Any, **__: Any) -> None:
        pass

    drop_results = wait_for = _discard
