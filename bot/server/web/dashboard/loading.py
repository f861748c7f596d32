"""Reads from the store what a page or a reply of the API is drawn from."""

import gzip
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeAlias

from aiohttp import web

from bot.report.html.frame import suite_id
from bot.server.store import RepositoryStore, Store
from bot.server.store.records import StoredRepo
from bot.server.store.repository import Form
from bot.server.store.summary import BranchSummary
from bot.server.web import rendering
from bot.server.web.dashboard.branch import BranchView, Unknown
from bot.server.web.error_pages import http_error

Draw: TypeAlias = Callable[[BranchView], str]


@dataclass(frozen=True)
class BranchRequest:
    """A request about one branch of a repository that the visitor may see."""

    request: web.Request
    repo: StoredRepo
    store: RepositoryStore
    summary: BranchSummary
    summaries: Sequence[BranchSummary]  # of all its watched branches
    content_type: str

    @classmethod
    async def of(
        cls, request: web.Request, repo: StoredRepo, store: Store, name: str | None, content_type: str = "text/html"
    ) -> Self:
        own = store.repository(repo.id)
        summaries = await own.summaries()
        for each in summaries:
            if name in (None, each.name or repo.default_branch):
                return cls(request, repo, own, each, summaries, content_type)
        text = "Only the default branch has a history, and those that the config's `branches` names once they have run."
        raise http_error(request, web.HTTPNotFound, "This branch is not watched", text)

    @property
    def suites(self) -> list[str]:
        return [each.name for each in self.summary.suites or ()]

    async def respond(
        self, draw: Draw, suites: Iterable[str] = (), form: Form = "recent", *, version: object = None
    ) -> web.Response:
        """`version` stands for whatever else `draw` shows."""
        with self._if_known():
            return await self._respond(draw, suites, form, version)

    async def respond_about(self, benchmark: str, draw: Draw, *, version: object = None) -> web.Response:
        """Loads the whole timeline of that benchmark's suite, and no other."""
        with suppress(Unknown):
            named = [suite for suite in self.suites if benchmark.endswith(f"-{suite_id(suite)}")]
            return await self._respond(draw, named, "whole", version)
        # Its workflow may have been renamed, or another shard may run it now.
        return await self.respond(draw, await self.look_up(partial(_suite_of, benchmark)), "whole", version=version)

    async def look_up(self, question: Draw) -> Any:
        """Runs `question` on the recent timelines, to find out which whole timelines to load."""
        key = "look-up", self.request.path_qs, self.repo.id, self.summary.version
        prepare = partial(self._prepare, question, self.suites, "recent")
        with self._if_known():
            body = await self.request.app[rendering.RENDERER].gzipped(self.request, key, prepare)
        return json.loads(gzip.decompress(body))

    async def _respond(self, draw: Draw, suites: Iterable[str], form: Form, version: object) -> web.Response:
        whole = version_of([(self.repo, [self.summary])]), version
        prepare = partial(self._prepare, draw, suites, form)
        return await rendering.respond(self.request, whole, prepare, content_type=self.content_type)

    async def _prepare(self, draw: Draw, suites: Iterable[str], form: Form) -> Callable[[], str]:
        slot = "" if self.summary.is_default else self.summary.name
        record, timelines = await self.store.encoded_branch(slot), await self.store.timelines(slot, suites, form)
        return partial(draw, BranchView(record, timelines))

    @contextmanager
    def _if_known(self) -> Iterator[None]:
        try:
            yield
        except Unknown as kind:
            text = "It may be older than the stored history, or a rule of the config may ignore it."
            raise http_error(self.request, web.HTTPNotFound, f"This branch has no such {kind}", text) from None


def _suite_of(benchmark: str, view: BranchView) -> str:
    return json.dumps([view.benchmark(benchmark).track.suite])


def version_of(repositories: Iterable[tuple[StoredRepo, Sequence[BranchSummary]]]) -> int:
    """Changes with anything that is shown of them."""
    return hash(
        tuple((repo.id, repo.full_name, repo.private, each.version) for repo, own in repositories for each in own)
    )
