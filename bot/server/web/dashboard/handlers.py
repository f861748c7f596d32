"""From an address to the page for it."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from aiohttp import web

from bot.server.results.revisions import NotMeasured, Revisions, is_hash, name_in
from bot.server.store import Store
from bot.server.store.records import StoredRepo
from bot.server.web import access, rendering
from bot.server.web.dashboard import pages
from bot.server.web.dashboard.loading import BranchRequest, version_of
from bot.server.web.dashboard.queries import BenchmarksQuery, ChartQuery, IncidentsQuery, SearchQuery, parse_query

REPOSITORY = "/repos/{owner}/{repo}"
PULLS = 6  # on a repository's page


def routes(store: Store) -> list[web.RouteDef]:
    below = "", "/", "/benchmarks", "/benchmarks/{id}", "/incidents", "/incidents/{id}"
    return [
        web.get("/", partial(_front, store)),
        *(web.get(REPOSITORY + each, partial(_by_name, store)) for each in below),
    ]


async def _front(store: Store, request: web.Request) -> web.Response:
    query, repos = parse_query(request, SearchQuery), await access.visible_repos(request)
    repositories = list(zip(repos, await store.summaries(repos), strict=True))

    draw = partial(pages.front, access.frame(request), repositories, query)
    return await rendering.respond(request, version_of(repositories), rendering.loaded(draw))


async def _by_name(store: Store, request: web.Request) -> web.Response:
    repo = await access.requested_repo(request)
    name, rest = request.query.get("branch") or None, "/".join(request.url.parts[4:])
    return await branch_page(store, request, repo, name, rest, secret=None)


async def branch_page(
    store: Store, request: web.Request, repo: StoredRepo, name: str | None, rest: str, secret: str | None
) -> web.Response:
    """The page at `rest`. Below a `secret` link, it shows only this branch and no pull requests."""
    branch = await BranchRequest.of(request, repo, store, name)
    site = pages.BranchSite(replace(access.frame(request, repo), secret=secret), repo, branch.summary)
    match rest.split("/"):
        case ["" | "benchmarks"]:
            others = [] if secret else branch.summaries
            pulls = [] if secret else await branch.store.reports.recent(PULLS)
            listed = parse_query(request, BenchmarksQuery)
            draw = partial(pages.repository, site, query=listed, branches=others, pulls=pulls)
            version = version_of([(repo, others)]), *(each.version for each in pulls)
            return await branch.respond(draw, branch.suites, version=version)
        case ["benchmarks", wanted]:
            query = parse_query(request, ChartQuery)
            query = query.model_copy(update={"commit": await _as_hash(branch, query.commit, secret)})
            draw = partial(pages.benchmark, site, wanted=wanted, query=query)
            return await branch.respond_about(wanted, draw, version=query.commit)
        case ["incidents"]:
            return await branch.respond(partial(pages.incidents, site, query=parse_query(request, IncidentsQuery)))
        case ["incidents", wanted]:
            draw = partial(pages.incident, site, wanted=wanted, query=parse_query(request, IncidentsQuery))
            return await branch.respond(draw)
    raise access.not_found(request)


async def _as_hash(branch: BranchRequest, typed: str, secret: str | None) -> str:
    """The commit that a tag or a branch names. Any other text is returned for the page to look up."""
    name = name_in(typed)
    if name and (not is_hash(name) or name in (await branch.store.tags_and_policy()).tags):
        revisions = await Revisions.load(branch.store)
        with suppress(NotMeasured):
            commit = await revisions.commit(name)
            own = (each for each in revisions.branches if each.name == branch.summary.name)
            if not secret or any(commit in each.line for each in own):  # a secret link must not reveal other branches
                return commit
    return name
