"""The API's routes."""

import json
from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import TypeAlias

from aiohttp import web
from pydantic import BaseModel

from bot.server.results.revisions import Revisions
from bot.server.store import Store
from bot.server.store.records import pull_key
from bot.server.store.reports import StoredReport
from bot.server.web import access, comparisons, error_pages, rendering
from bot.server.web.api import replies, schema
from bot.server.web.api.openapi import PREFIX, Operation, description
from bot.server.web.api.schema import AlertsQuery, CompareQuery, HistoryQuery, RowsQuery
from bot.server.web.dashboard.loading import BranchRequest, version_of
from bot.server.web.dashboard.queries import BenchmarksQuery, IncidentsQuery, NoQuery, Paging, SearchQuery, parse_query

JSON = "application/json"
_REPOSITORY = "/repos/{owner}/{repo}"
_DESCRIPTION = f"{PREFIX}/openapi.json"

Handler: TypeAlias = Callable[[Store, web.Request], Awaitable[web.Response]]
_OPERATIONS: dict[Operation, Handler] = {}


def _get(path: str, query: type[BaseModel] | None, reply: type[BaseModel]) -> Callable[[Handler], Handler]:
    """Makes a handler both a route and a part of the description, where its docstring is its summary."""

    def add(handler: Handler) -> Handler:
        _OPERATIONS[Operation(handler.__name__.lstrip("_"), path, handler.__doc__ or "", query, reply)] = handler
        return handler

    return add


def routes(store: Store) -> list[web.RouteDef]:
    return [
        *(
            web.get(PREFIX + operation.path, partial(_serve, handler, store))
            for operation, handler in _OPERATIONS.items()
        ),
        web.get(_DESCRIPTION, _description),
        web.route("*", "/api/{rest:.*}", _unknown),
    ]


async def _serve(handler: Handler, store: Store, request: web.Request) -> web.Response:
    try:
        return await handler(store, request)
    except comparisons.NoComparison as error:
        raise error.http_error(request) from None


def _path(request: web.Request) -> str:
    return access.frame(request).root + request.rel_url.raw_path


async def _respond(request: web.Request, version: object, reply: Callable[[], str]) -> web.Response:
    return await rendering.respond(request, version, rendering.loaded(reply), content_type=JSON)


async def _branch(store: Store, request: web.Request, *, charted: bool = False) -> BranchRequest:
    repo = await access.requested_repo(request)
    branch = await BranchRequest.of(request, repo, store, request.query.get("branch") or None, JSON)
    if charted and branch.summary.is_pending:  # an empty list would wrongly say that it has no benchmarks
        raise error_pages.try_later(request, "The branch's history is being prepared")
    return branch


@_get("/repos", SearchQuery, schema.Page[schema.Repository])
async def _repositories(store: Store, request: web.Request) -> web.Response:
    """The repositories that the caller may see, by name."""
    query, repos = parse_query(request, SearchQuery), await access.visible_repos(request)
    found = list(zip(repos, await store.summaries(repos), strict=True))
    return await _respond(request, version_of(found), partial(replies.repositories, _path(request), query, found))


@_get(_REPOSITORY, None, schema.Repository)
async def _repository(store: Store, request: web.Request) -> web.Response:
    """How each watched branch stands."""
    repo, _ = await access.requested_repo(request), parse_query(request, NoQuery)
    summaries = await store.repository(repo.id).summaries()
    version = version_of([(repo, summaries)])
    return await _respond(request, version, partial(replies.repository, repo, summaries))


@_get(f"{_REPOSITORY}/benchmarks", BenchmarksQuery, schema.Page[schema.Benchmark])
async def _benchmarks(store: Store, request: web.Request) -> web.Response:
    """A branch's benchmarks."""
    branch = await _branch(store, request, charted=True)
    reply = partial(replies.benchmarks, _path(request), parse_query(request, BenchmarksQuery))
    return await branch.respond(reply, branch.suites)


@_get(f"{_REPOSITORY}/history", HistoryQuery, schema.Page[schema.Run])
async def _history(store: Store, request: web.Request) -> web.Response:
    """Each benchmark's runs, oldest first."""
    branch, query = await _branch(store, request, charted=True), parse_query(request, HistoryQuery)
    plan = await branch.look_up(partial(replies.history_plan, query))
    suites = {identity[0] for identity, _, _ in plan["parts"]}
    return await branch.respond(partial(replies.history, _path(request), query, plan), suites, "whole")


@_get(f"{_REPOSITORY}/incidents", IncidentsQuery, schema.Page[schema.Incident])
async def _incidents(store: Store, request: web.Request) -> web.Response:
    """Open incidents, then past ones."""
    branch = await _branch(store, request)
    return await branch.respond(partial(replies.incidents, _path(request), parse_query(request, IncidentsQuery)))


@_get(f"{_REPOSITORY}/incidents/{{id}}/alerts", AlertsQuery, schema.Page[schema.Alert])
async def _alerts(store: Store, request: web.Request) -> web.Response:
    """All of an incident's benchmarks."""
    branch, query = await _branch(store, request), parse_query(request, AlertsQuery)
    return await branch.respond(partial(replies.alerts, _path(request), query, request.match_info["id"]))


@_get(f"{_REPOSITORY}/pulls", Paging, schema.Page[schema.Pull])
async def _pulls(store: Store, request: web.Request) -> web.Response:
    """Reported pull requests, the latest first."""
    reports, query = store.repository((await access.requested_repo(request)).id).reports, parse_query(request, Paging)
    found, total = await reports.recent(query.per_page, (query.page - 1) * query.per_page), await reports.count()
    version = total, *((each.key, each.version) for each in found)
    return await _respond(request, version, partial(replies.pulls, _path(request), query, found, total))


@_get(f"{_REPOSITORY}/pulls/{{number}}", RowsQuery, schema.Comparison)
async def _pull(store: Store, request: web.Request) -> web.Response:
    """A pull request's latest comparison."""
    repo, query = await access.requested_repo(request), parse_query(request, RowsQuery)
    number = request.match_info["number"]
    if not (number.isascii() and number.isdigit() and len(number) < 12):
        raise access.not_found(request)
    report = await comparisons.report_of(store.repository(repo.id), pull_key(int(number)))
    return await _comparison(request, query, comparisons.of_report(request, repo, report), report)


@_get(f"{_REPOSITORY}/compare", CompareQuery, schema.Comparison)
async def _compare(store: Store, request: web.Request) -> web.Response:
    """What changed between two measured commits."""
    repo, query = await access.requested_repo(request), parse_query(request, CompareQuery)
    revisions = await Revisions.load(store.repository(repo.id))
    base, head = await comparisons.find(revisions, query.base, query.head)
    return await _comparison(request, query, await comparisons.of_revisions(request, repo, revisions, base, head), None)


async def _comparison(
    request: web.Request, query: RowsQuery, source: comparisons.Source, report: StoredReport | None
) -> web.Response:
    async def prepare() -> Callable[[], str]:
        return partial(replies.comparison, _path(request), query, await source.load(), report)

    return await rendering.respond(request, source.version, prepare, content_type=JSON)


async def _description(request: web.Request) -> web.Response:
    return web.Response(text=_described(access.frame(request).root), content_type=JSON, headers=error_pages.headers())


@cache
def _described(root: str) -> str:
    return json.dumps(description(list(_OPERATIONS), root), indent=1)


async def _unknown(request: web.Request) -> web.Response:
    text = f"The routes are listed at {access.frame(request).root}{_DESCRIPTION}."
    if request.method in ("GET", "HEAD"):
        raise error_pages.http_error(request, web.HTTPNotFound, "No such route", text)
    body = {"error": {"code": "method_not_allowed", "message": f"The API can only be read, with GET. {text}"}}
    return web.json_response(body, status=405, headers=error_pages.headers() | {"Allow": "GET, HEAD"})
