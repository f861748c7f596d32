"""One repository's data. Its keys hold the repository's id, so a rename changes nothing."""

import time
from collections.abc import Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import timedelta
from typing import Any, Literal, TypeAlias, get_args

from bot.server.store import locks
from bot.server.store.blobs import Blobs
from bot.server.store.records import Batch, Branch, Check, Renames, Review, TagsAndPolicy, Upload
from bot.server.store.reports import Reports
from bot.server.store.secret_links import SecretLinks
from bot.server.store.summary import BranchSummary, summaries_of

# Results expire, unless `retain` keeps them as part of a watched branch's history.
RESULTS_KEPT = timedelta(days=30)
REVIEWS_KEPT = timedelta(days=400)
NAMED_RUNS = 1000

Detail: TypeAlias = Literal["samples", "levels"]  # everything, or only each benchmark's median
Form: TypeAlias = Literal["whole", "recent"]  # of a timeline


class RepositoryStore:
    def __init__(self, redis: Any, blobs: Blobs, prefix: str, lease: float) -> None:
        self.secret_links = SecretLinks(redis, prefix + "pages")
        self.reports = Reports(redis, blobs, prefix)
        self._redis = redis
        self._blobs = blobs
        self._prefix = prefix
        self._lease = lease

    def _key(self, *parts: object) -> str:
        return self._prefix + ":".join(map(str, parts))

    async def _names(self, kind: str) -> list[str]:
        keys = self._redis.scan_iter(self._key(kind, "*"), count=5000)
        return sorted({key.decode().removeprefix(self._key(kind, "")) async for key in keys})

    def lock(self, name: str) -> AbstractAsyncContextManager[None]:
        return locks.hold(self._redis, self._key("lock", name), self._lease)

    async def erase(self) -> None:
        await self.secret_links.erase()
        if keys := [key async for key in self._redis.scan_iter(self._key("*"), count=5000)]:
            await self._redis.unlink(*keys)

    # Results

    async def save_results(self, upload: str, samples: bytes, levels: bytes) -> None:
        await self._blobs.put(self._key("levels", upload), levels, RESULTS_KEPT, replace=False)
        await self._blobs.put(self._key("samples", upload), samples, RESULTS_KEPT, replace=False)

    async def results(self, wanted: Sequence[tuple[Detail, str]]) -> list[bytes | None]:
        return await self._blobs.get([self._key(*each) for each in wanted])

    async def can_read(self, upload: Upload) -> bool:
        return await self._blobs.has(self._result_keys([upload]))

    async def has_results(self, batch: Batch) -> bool:
        """Whether its results have not expired. Their objects may still be missing."""
        keys = self._result_keys(batch.results)
        return not keys or await self._redis.exists(*keys) == len(keys)

    def _result_keys(self, uploads: Iterable[Upload]) -> list[str]:
        return [self._key(detail, upload.id) for upload in uploads for detail in ("samples", "levels")]

    async def drop_results(self, uploads: Iterable[Upload]) -> None:
        await self._blobs.drop(self._result_keys(uploads))

    # Measured commits. Only these can be baselines, so a pull request's batches never come here.

    async def add_batch(self, batch: Batch) -> None:
        key = self._key("commit", batch.commit)
        pipeline = self._redis.pipeline()
        pipeline.hset(key, batch.run, batch.model_dump_json())
        pipeline.ttl(key).hlen(key)
        _, ttl, batches = await pipeline.execute()
        if ttl >= 0 or batches == 1:  # otherwise `retain` has kept the commit, and it must not expire
            await self._redis.expire(key, RESULTS_KEPT)

    async def batch(self, commit: str, run: int) -> Batch | None:
        found = await self._redis.hget(self._key("commit", commit), run)
        return Batch.model_validate_json(found) if found else None

    async def commits(self) -> list[str]:
        return await self._names("commit")

    async def batches(self, commits: Sequence[str]) -> dict[str, list[Batch]]:
        """The commits that have batches, in the order given, each with its batches oldest first.

        Those of a workflow that was renamed come under its new name.
        """
        return (await self.renames()).batches(await self.batches_before_renames(commits))

    async def batches_before_renames(self, commits: Sequence[str]) -> dict[str, list[Batch]]:
        pipeline = self._redis.pipeline(transaction=False)
        for commit in commits:
            pipeline.hvals(self._key("commit", commit))
        return {
            commit: sorted(map(Batch.model_validate_json, found), key=lambda batch: (batch.created, batch.run))
            for commit, found in zip(commits, await pipeline.execute(), strict=True)
            if found
        }

    async def retain(self, *, kept: Iterable[Batch], dropped: Sequence[Batch], orphaned: Iterable[Batch]) -> None:
        """`orphaned` batches were force-pushed away. They are left to expire, since a force push may be undone."""
        # Results first, since only the batch lists them.
        await self.drop_results(upload for batch in dropped for upload in batch.results)
        pipeline = self._redis.pipeline()
        for batch in orphaned:
            for key in self._key("commit", batch.commit), *self._result_keys(batch.results):
                pipeline.expire(key, RESULTS_KEPT)
        for batch in kept:
            for key in self._key("commit", batch.commit), *self._result_keys(batch.results):
                pipeline.persist(key)
        for batch in dropped:
            pipeline.hdel(self._key("commit", batch.commit), batch.run)
        await pipeline.execute()

    async def renames(self) -> Renames:
        return Renames.model_validate_json(await self._redis.get(self._key("renames")) or "{}")

    async def save_renames(self, renames: Renames) -> None:
        await self._redis.set(self._key("renames"), renames.model_dump_json())

    # The analysed paired runs. This is only a cache.

    async def paired_runs(self, digests: Sequence[str]) -> list[bytes | None]:
        return await self._blobs.get([self._key("paired", each) for each in digests])

    async def save_paired_run(self, digest: str, run: bytes) -> None:
        await self._blobs.put(self._key("paired", digest), run, RESULTS_KEPT)

    # Watched branches

    async def branch(self, name: str | None = None) -> Branch:
        """Without `name`, the default branch."""
        return Branch.model_validate_json(await self.encoded_branch(name))

    async def branches(self) -> list[Branch]:
        """The default branch, then the others."""
        others = await self._redis.hvals(self._key("branches"))
        return [await self.branch(), *map(Branch.model_validate_json, others)]

    async def encoded_branch(self, name: str | None) -> bytes:
        """As JSON, for a child process to parse. Without `name`, the default branch."""
        found = self._redis.hget(self._key("branches"), name) if name else self._redis.get(self._key("watch"))
        return await found or b"{}"

    async def save_branch(self, branch: Branch) -> None:
        pipeline = self._redis.pipeline()
        if branch.is_default:
            pipeline.set(self._key("watch"), branch.model_dump_json())
        else:
            pipeline.hset(self._key("branches"), branch.name, branch.model_dump_json())
        if branch.unlisted:
            pipeline.hdel(self._key("summaries"), branch.name)
        else:
            pipeline.hset(self._key("summaries"), branch.slot, BranchSummary.of(branch).model_dump_json())
        await pipeline.execute()

    async def forget_branch(self, name: str) -> None:
        branch = await self.branch(name)
        await self.drop_timelines(branch, [each.name for each in branch.suites or ()])
        await self._redis.pipeline().hdel(self._key("branches"), name).hdel(self._key("summaries"), name).execute()

    async def reset_timelines(self) -> list[Branch]:
        """Delete the timelines of all branches, and mark them as pending. Returns these branches."""
        branches = [each for each in await self.branches() if each.line]
        for branch in branches:
            await self.drop_timelines(branch, [each.name for each in branch.suites or ()])
            branch.suites = None
            await self.save_branch(branch)
        return branches

    async def summaries(self) -> list[BranchSummary]:
        """The default branch's summary, even before it has results, then the others by name."""
        return summaries_of(await self._redis.hgetall(self._key("summaries")))

    async def save_timeline(self, branch: Branch, suite: str, whole: bytes, recent: bytes) -> None:
        for form, blob in ("whole", whole), ("recent", recent):
            await self._blobs.put(self._key("timeline", form, branch.slot, suite), blob, None)

    async def timelines(self, slot: str, suites: Iterable[str], form: Form) -> list[bytes]:
        """`slot` is a `Branch.slot`."""
        return list(filter(None, await self._blobs.get([self._key("timeline", form, slot, each) for each in suites])))

    async def drop_timelines(self, branch: Branch, suites: Iterable[str]) -> None:
        keys = [self._key("timeline", form, branch.slot, suite) for suite in suites for form in get_args(Form)]
        await self._blobs.drop(keys)

    # What is needed to compare two commits without asking GitHub

    async def tags_and_policy(self) -> TagsAndPolicy:
        return TagsAndPolicy.model_validate_json(await self._redis.get(self._key("refs")) or "{}")

    async def save_tags_and_policy(self, found: TagsAndPolicy) -> None:
        await self._redis.set(self._key("refs"), found.model_dump_json())

    async def add_named_run(self, batch: Batch) -> None:
        """For a tag, or a branch that isn't watched: this is the only way to find its results by name."""
        key = self._key("ref-runs")
        run = f"{batch.run:020} {batch.commit} {batch.branch}"  # the id orders runs of the same second
        pipeline = self._redis.pipeline().zadd(key, {run: batch.created.timestamp()})
        await pipeline.zremrangebyrank(key, 0, -NAMED_RUNS - 1).expire(key, RESULTS_KEPT).execute()

    async def named_runs(self) -> list[tuple[str, str]]:
        """The branch or tag and the commit of each run, newest first."""
        found = await self._redis.zrevrangebyscore(
            self._key("ref-runs"), "+inf", time.time() - RESULTS_KEPT.total_seconds()
        )
        return [(name, commit) for _, commit, name in (each.decode().split(" ", 2) for each in found)]

    # Suites that were measured recently, except by forks

    async def suites(self) -> set[str]:
        return await self._members("suites")

    async def add_suites(self, suites: Sequence[str]) -> None:
        await self._add("suites", suites, timedelta(days=90))

    # Reviews

    async def review(self, key: str) -> Review:
        found = await self._redis.get(self._key("review", key))
        review = Review.model_validate_json(found) if found else Review(key=key)
        if review.acceptances:
            review.acceptances = list(map((await self.renames()).acceptance, review.acceptances))
        return review

    async def save_review(self, review: Review) -> None:
        await self._redis.set(self._key("review", review.key), review.model_dump_json(), ex=REVIEWS_KEPT)
        if review.acceptances:
            await self._add("consenting", [review.key], REVIEWS_KEPT)

    async def review_keys(self) -> list[str]:
        return await self._names("review")

    async def reviews_with_acceptances(self) -> list[Review]:
        return [await self.review(key) for key in sorted(await self._members("consenting"))]

    async def verdicts(self, review: str) -> bytes | None:
        return (await self._blobs.get([self._key("verdicts", review)]))[0]

    async def save_verdicts(self, review: str, verdicts: bytes) -> None:
        await self._blobs.put(self._key("verdicts", review), verdicts, RESULTS_KEPT)

    async def waiting_for(self, commit: str) -> set[str]:
        return await self._members(f"waiting:{commit}")

    async def wait_for(self, commit: str, review: str) -> None:
        await self._add(f"waiting:{commit}", [review], timedelta(days=7))

    # The default branch's first backfill, and the reviews that wait for it

    async def wait_for_backfill(self, review: str) -> bool:
        """False if the backfill has ended. That is checked again last, so one that ends later finds the review."""
        if not await self._redis.exists(self._key("backfilled")):
            await self.wait_for("backfill", review)
        return not await self._redis.exists(self._key("backfilled"))

    async def waiting_for_backfill(self) -> set[str]:
        return await self.waiting_for("backfill")

    async def mark_backfilled(self) -> None:
        await self._redis.set(self._key("backfilled"), 1)

    async def drop_waiting_for_backfill(self) -> None:
        await self._redis.unlink(self._key("waiting", "backfill"))

    # Checks

    async def checks(self, commit: str) -> dict[str, Check]:
        found = await self._redis.hgetall(self._key("checks", commit))
        return {owner.decode(): Check.model_validate_json(check) for owner, check in found.items()}

    async def save_check(self, commit: str, owner: str, check: Check) -> None:
        key = self._key("checks", commit)
        # Only a pull request's check may change much later. If this record has expired, a new check is made.
        kept = REVIEWS_KEPT if owner.startswith("pull/") else RESULTS_KEPT
        await self._redis.pipeline().hset(key, owner, check.model_dump_json()).expire(key, kept).execute()

    async def retire_checks(self, commit: str) -> None:
        """A later push has replaced the commit as a pull request's head."""
        await self._redis.expire(self._key("checks", commit), RESULTS_KEPT)

    async def drop_check(self, commit: str, owner: str) -> None:
        await self._redis.hdel(self._key("checks", commit), owner)

    # Commands

    async def is_answered(self, command: str) -> bool:
        return bool(await self._redis.get(self._key("command", command)) == b"done")

    async def mark_answered(self, command: str) -> None:
        await self._redis.set(self._key("command", command), "done", ex=timedelta(days=8))  # outlasts redelivery

    async def count_command(self, who: str, command: str, window: timedelta) -> int:
        """The command's number, from 1, among those of `who` within the window. A retry gets the same number."""
        key, now = self._key("rate", who), time.time()
        pipeline = self._redis.pipeline()
        pipeline.zremrangebyscore(key, 0, now - window.total_seconds()).zadd(key, {command: now}, nx=True)
        pipeline.expire(key, window).zrank(key, command)
        return int((await pipeline.execute())[-1]) + 1

    # Sets whose members expire one by one

    async def _add(self, name: str, members: Sequence[str], kept: timedelta) -> None:
        if members:
            key, now = self._key(name), time.time()
            pipeline = self._redis.pipeline().zremrangebyscore(key, 0, now)
            await pipeline.zadd(key, dict.fromkeys(members, now + kept.total_seconds())).expire(key, kept).execute()

    async def _members(self, name: str) -> set[str]:
        return {each.decode() for each in await self._redis.zrangebyscore(self._key(name), time.time(), "+inf")}
