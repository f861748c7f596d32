"""Finds the comparison that a page or the API is asked for: a review's, or that of two commits."""

import asyncio
import gzip
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256

from aiohttp import web

from bot.report.stored import Encoded
from bot.server.results import two_commits
from bot.server.results.revisions import NotMeasured, Revision, Revisions
from bot.server.store import RepositoryStore
from bot.server.store.records import StoredRepo, number_of
from bot.server.store.reports import KEPT, StoredReport
from bot.server.web import error_pages, rendering
from bot.server.web.visitors import VISIT


@dataclass(frozen=True)
class Source:
    version: Hashable  # changes with anything that is shown of it
    digest: str  # changes with its figures
    load: Callable[[], Awaitable[Encoded]]


class NoComparison(Exception):
    def __init__(
        self,
        title: str,
        text: str,
        kind: type[web.HTTPError] = web.HTTPNotFound,
        instead: tuple[str, str] | None = None,
    ) -> None:
        """`instead` is a base and a head that can be compared."""
        super().__init__(text)
        self.title, self.text, self.kind, self.instead = title, text, kind, instead

    def http_error(self, request: web.Request) -> web.HTTPError:
        return error_pages.http_error(request, self.kind, self.title, self.text)


def store_of(request: web.Request, repo: StoredRepo) -> RepositoryStore:
    return request[VISIT].store.repository(repo.id)


async def report_of(store: RepositoryStore, key: str) -> StoredReport:
    if report := await store.reports.get(key):
        return report
    head = (await store.review(key)).head
    if head and (check := (await store.checks(head)).get(key)) and check.conclusion:
        again = " While it is open, `/bench rerun` or another push makes a new one." if number_of(key) else ""
        text = f"A report is kept for {KEPT.days} days after its last change.{again}"
        raise NoComparison("This report is no longer kept", text)
    text = "It follows when a benchmark workflow has finished. That may be waiting for a maintainer's approval."
    raise NoComparison("There is no report yet", text)


def of_report(request: web.Request, repo: StoredRepo, report: StoredReport) -> Source:
    async def load() -> Encoded:
        if blob := await store_of(request, repo).reports.comparison(report.key):
            return Encoded(blob, report.time)
        text = "Its figures were lost or have expired."
        raise error_pages.http_error(request, web.HTTPNotFound, "This report is no longer kept", text)

    return Source((repo.id, report.version), report.digest, load)


async def find(revisions: Revisions, base: str, head: str) -> tuple[Revision, Revision]:
    """Without `head`, it is the default branch."""
    base, head = base.strip(), head.strip() or revisions.branches[0].name
    if not base:
        raise NoComparison("Say what to compare", "Give `base` as a branch, a tag or a commit.", web.HTTPBadRequest)
    if not head:
        raise NoComparison("Nothing is measured yet", "Run the benchmarks on pushes to the default branch.")
    found: list[Revision] = []
    for name in base, head:
        try:
            found.append(await revisions.find(name))
        except NotMeasured as error:
            instead = ((base, error.instead) if found else (error.instead, head)) if error.instead else None
            raise NoComparison(error.title, error.text, instead=instead) from None
    if found[0].commit == found[1].commit:
        text = f"For both, the results are those of `{found[0].commit[:7]}`. Choose another for one of them."
        raise NoComparison("These are the same commit", text, web.HTTPBadRequest)
    return found[0], found[1]


async def of_revisions(
    request: web.Request, repo: StoredRepo, revisions: Revisions, base: Revision, head: Revision
) -> Source:
    """Analyses on request, and caches the result. It waits for the renderer, so never call it inside a `prepare`."""
    sides = [(each.name, each.commit, each.batches) for each in (base, head)]
    paired = [
        (each.updated, each.suites) for each in revisions.branches if any(suite.paired for suite in each.suites or ())
    ]
    digest = sha256(repr((repo.id, sides, revisions.policy, paired)).encode()).hexdigest()[:12]

    prepare = partial(two_commits.prepared, revisions, base, head)
    gzipped = await request.app[rendering.RENDERER].gzipped(request, ("two commits", repo.id, digest), prepare)

    async def load() -> Encoded:
        return Encoded(await asyncio.to_thread(gzip.decompress, gzipped), datetime.now(UTC))

    return Source((repo.id, digest), digest, load)
