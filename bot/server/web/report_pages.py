"""Serves the reports: a pull request's, a merge queue entry's, that of two commits, and what a secret link names."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from aiohttp import web

from bot.report.html import page
from bot.report.html.frame import PageFrame
from bot.report.html.page import About, Picker
from bot.report.html.templates import content_security_policy
from bot.server.results.revisions import Revisions, name_in
from bot.server.store import Store
from bot.server.store.records import BRANCH, StoredRepo, number_of, pull_key, queue_key
from bot.server.web import access, comparisons, dashboard, rendering
from bot.server.web.comparisons import NoComparison, Source
from bot.server.web.dashboard.queries import PickerQuery, ReportQuery, parse_query

_REPOSITORY = "/repos/{owner}/{repo}"
_POLICY = content_security_policy(form_action="'self'", fetches=True)
_SUGGESTED = 100  # names in the form's list
_SHORTCUTS = 5


def routes(store: Store) -> list[web.RouteDef]:
    secret = "/pages/{token:[A-Za-z0-9_-]{22}}"
    return [
        web.get(_REPOSITORY + "/pulls/{number:[1-9][0-9]{0,9}}", _review),
        web.get(_REPOSITORY + "/queue/{commit:[0-9a-f]{40}}", _review),
        web.get(_REPOSITORY + "/compare", _compare),
        web.get(_REPOSITORY + "/compare/{span:.+}", _compare_as_on_github),
        web.get(secret, partial(_by_link, store)),
        web.get(secret + "/{rest:.*}", partial(_by_link, store)),
    ]


async def _review(request: web.Request) -> web.Response:
    repo, found = await access.requested_repo(request), request.match_info
    key = pull_key(int(found["number"])) if "number" in found else queue_key(found["commit"])
    return await _report(request, repo, key, access.frame(request, repo))


async def _by_link(store: Store, request: web.Request) -> web.Response:
    token, rest = request.match_info["token"], request.match_info.get("rest", "")
    link = await store.link(token)
    if link is None:
        raise access.not_found(request)
    repo, secret = await access.repo_of_link(request, link.repository), f"/pages/{token}"
    kind, _, branch = link.name.partition("/")
    if kind == BRANCH:
        return await dashboard.branch_page(store, request, repo, branch or None, rest, secret)
    if rest:
        raise access.not_found(request)
    return await _report(request, repo, link.name, replace(access.frame(request, repo), secret=secret))


async def _report(request: web.Request, repo: StoredRepo, key: str, frame: PageFrame) -> web.Response:
    parse_query(request, ReportQuery)
    store, number, commit = comparisons.store_of(request, repo), number_of(key), key.partition("/")[2]
    if number:
        subject, below, link = f"Pull request #{number}", f"/pulls/{number}", ("The pull request", f"/pull/{number}")
    else:
        subject, below, link = f"Merge queue, {commit[:7]}", f"/queue/{commit}", ("The commit", f"/commit/{commit}")
    about = About(frame, subject, frame.link("" if frame.secret else below) + "?", links=_on_github(repo, *link))
    try:
        report = await comparisons.report_of(store, key)
    except NoComparison as error:
        return await _message(request, about, error.title, error.text, error.kind.status_code)
    by = f", by {report.author}" if report.author else ""
    notice = f"The pull request has moved on to `{report.newer[:7]}`, which has no report yet." if report.newer else ""
    about = replace(about, caption=report.title and f"#{number} {report.title}{by}", notice=notice)
    return await _comparison(request, comparisons.of_report(request, repo, report), about)


async def _compare(request: web.Request) -> web.Response:
    repo = await access.requested_repo(request)
    revisions, frame = await Revisions.load(comparisons.store_of(request, repo)), access.frame(request, repo)
    default = revisions.branches[0].name or repo.default_branch
    query = parse_query(request, PickerQuery)
    typed = name_in(query.base), name_in(query.head) or default
    about = About(frame, "Compare", picker=Picker(*typed, tuple(revisions.names()[:_SUGGESTED])))
    if not typed[0]:
        since = [(f"What changed since {tag}?", frame.link("/compare", base=tag)) for tag in revisions.recent_tags()]
        text = "Give two branches, tags or commits that have been measured. They are judged as a pull request is."
        return await _message(request, replace(about, links=tuple(since[:_SHORTCUTS])), "Compare two commits", text)
    try:
        base, head = await comparisons.find(revisions, *typed)
    except NoComparison as error:
        if error.instead:
            address = frame.link("/compare", base=error.instead[0], head=error.instead[1])
            about = replace(about, links=(("Compare with that commit instead", address),))
        return await _message(request, about, error.title, error.text, error.kind.status_code)
    about = replace(
        about,
        address=frame.link("/compare", base=typed[0], head=typed[1]) + "&",
        caption=f"From {base.name} to {head.name}",
        links=(
            *_on_github(repo, "The commits in between", f"/compare/{base.commit}...{head.commit}"),
            ("Swap the two", frame.link("/compare", base=typed[1], head=typed[0])),
        ),
    )
    return await _comparison(request, await comparisons.of_revisions(request, repo, revisions, base, head), about)


async def _compare_as_on_github(request: web.Request) -> web.Response:
    frame = access.frame(request, await access.requested_repo(request))
    base, _, head = request.match_info["span"].replace("...", "..").partition("..")
    raise web.HTTPFound(frame.link("/compare", base=base, head=head))


def _on_github(repo: StoredRepo, words: str, below: str) -> Sequence[tuple[str, str]]:
    return ((f"{words} on GitHub", repo.html_url + below),) if repo.html_url else ()


async def _comparison(request: web.Request, source: Source, about: About) -> web.Response:
    about, anchor = replace(about, version=source.digest), request.query.get("row")
    if anchor and request.query.get("of", source.digest) != source.digest:
        about = replace(about, links=(("Open the current report", f"{about.address[:-1]}#{anchor[:40]}"),))
        text = "The page that led here is out of date, so this row's details might not fit it."
        return await _message(request, about, "The report has changed", text, web.HTTPConflict.status_code)

    async def prepare() -> Callable[[], str]:
        if anchor:
            return partial(page.row_page, await source.load(), about, anchor)
        return partial(page.served_page, await source.load(), about, as_file="file" in request.query)

    return await rendering.respond(request, (source.version, about), prepare, policy=_POLICY)


async def _message(request: web.Request, about: About, title: str, text: str, status: int = 200) -> web.Response:
    draw = partial(page.no_report_page, about, title, text)
    return await rendering.respond(request, (about, title, text), rendering.loaded(draw), status=status)
