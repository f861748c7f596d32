"""From an address to the page for it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from aiohttp import web

from bot.store import Store
from bot.store.records import Home
from bot.web import access, drawing
from bot.web.dashboard import pages
from bot.web.dashboard.loading import BranchRequest, version_of
from bot.web.dashboard.queries import BenchmarksQuery, ChartQuery, IncidentsQuery, OnBranch, SearchQuery, asked

REPOSITORY = "/repos/{owner}/{repo}"
PULLS = 6  # on a repository's page


def routes(store: Store) -> list[web.RouteDef]:
    below = "", "/", "/benchmarks", "/benchmarks/{id}", "/incidents", "/incidents/{id}"
    return [
        web.get("/", partial(_front, store)),
        *(web.get(REPOSITORY + each, partial(_by_name, store)) for each in below),
    ]


async def by_link(
    store: Store, request: web.Request, home: Home, branch: str | None, secret: str, rest: str
) -> web.Response:
    """The page at `rest` below a secret link, which shows its one branch and no pull requests."""
    return await _page(store, request, home, branch, rest, secret)


async def _front(store: Store, request: web.Request) -> web.Response:
    query, homes = asked(request, SearchQuery), await access.homes(request)
    repositories = list(zip(homes, await store.summaries(homes), strict=True))

    async def prepare() -> Callable[[], str]:
        return partial(pages.front, access.frame(request), repositories, query)

    return await drawing.respond(request, version_of(repositories), prepare)


async def _by_name(store: Store, request: web.Request) -> web.Response:
    home = await access.home(request)
    return await _page(store, request, home, asked(request, OnBranch).branch, "/".join(request.url.parts[4:]), None)


async def _page(
    store: Store, request: web.Request, home: Home, name: str | None, rest: str, secret: str | None
) -> web.Response:
    branch = await BranchRequest.of(request, home, store.repository(home.id), name)
    site = pages.BranchSite(replace(access.frame(request, home), secret=secret), home, branch.summary)
    match rest.split("/"):
        case ["" | "benchmarks"]:
            others = [] if secret else branch.summaries
            pulls = [] if secret else await branch.store.reports.recent(PULLS)
            draw = partial(pages.repository, site, query=asked(request, BenchmarksQuery), branches=others, pulls=pulls)
            version = version_of((home, each) for each in others), *(each.version for each in pulls)
            return await branch.respond(draw, branch.suites, version=version)
        case ["benchmarks", wanted]:
            draw = partial(pages.benchmark, site, wanted=wanted, query=asked(request, ChartQuery))
            return await branch.respond_about(wanted, draw)
        case ["incidents"]:
            return await branch.respond(partial(pages.incidents, site, query=asked(request, IncidentsQuery)))
        case ["incidents", wanted]:
            return await branch.respond(
                partial(pages.incident, site, wanted=wanted, query=asked(request, IncidentsQuery))
            )
    raise access.not_found(request)
