"""Who may see which repository. A hidden repository gets the same answer as one that doesn't exist."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from aiohttp import web

from bot.report.html.frame import PageFrame
from bot.server.settings import Settings
from bot.server.store.records import StoredRepo
from bot.server.web import error_pages
from bot.server.web.permissions import Answer
from bot.server.web.visitors import VISIT, bad_token

TRUSTED_SECONDS = 3600  # for which a repository stays public while GitHub can't be asked
_NAME = re.compile(r"[\w-]{1,100}/(?!\.\.?$)[\w.-]{1,100}", re.ASCII)


async def visible_repos(request: web.Request) -> list[StoredRepo]:
    """The repositories that the visitor may see, sorted by name."""
    visit = request[VISIT]
    given = None
    if visit.token:
        given = await _ids(request, await visit.permissions.repositories(visit.token, proven=visit.known))

    def is_visible(repo: StoredRepo) -> bool:
        if given is None:
            return _is_open_to_all(repo, visit.settings)
        return repo.id in given or (not repo.private and _is_current(repo, visit.settings))

    found = [repo for repo in await visit.store.repos() if _is_served(repo, visit.settings) and is_visible(repo)]
    return sorted(found, key=lambda repo: repo.full_name.lower())


async def requested_repo(request: web.Request) -> StoredRepo:
    """The repository in the address, by its current or a former name. Raises `not_found` unless it may be seen."""
    visit, name = request[VISIT], f"{request.match_info['owner']}/{request.match_info['repo']}".lower()
    known, settings = await visit.store.repos(), visit.settings
    named = _named(name, known)
    if named and not (_is_served(named, settings) and _is_open_to_all(named, settings)):
        named = None
    if named and named.full_name.lower() == name:
        return named
    # Ask GitHub even about an unknown name. Otherwise delays and errors would reveal which names we know.
    if repository := await _id_on_github(request, name):
        named = next((each for each in known if each.id == repository and _is_served(each, settings)), None)
        if not named and not settings.serves(name):
            text = "Whoever runs this server can add its owner to BENCHWARDEN_ACCOUNTS."
            raise error_pages.http_error(request, web.HTTPNotFound, "This account is not served here", text)
    if not named:
        raise not_found(request)
    return named


def _named(name: str, repos: Sequence[StoredRepo]) -> StoredRepo | None:
    """A former name counts only until another repository takes it, even one that the visitor may not see."""
    holders = [each for each in repos if each.full_name.lower() == name]
    if holders:
        found = [each for each in holders if not each.hidden]
    else:
        found = [each for each in repos if name in map(str.lower, each.former_names)]
    return found[0] if len(found) == 1 else None


async def repo_of_link(request: web.Request, repository: int) -> StoredRepo:
    """The repository of a secret link. Raises `not_found` unless the link or the visitor's sign-in gives access."""
    visit = request[VISIT]
    found = await visit.store.find_repo(repository)
    if found and _is_served(found, visit.settings):
        shared = not found.private if found.pages is None else found.pages
        if (shared and _is_current(found, visit.settings)) or found.id == await _id_on_github(request, found.full_name):
            return found
    raise not_found(request)


def frame(request: web.Request, repo: StoredRepo | None = None) -> PageFrame:
    return replace(request[error_pages.FRAME], repository=repo.full_name if repo else None)


def not_found(request: web.Request) -> web.HTTPError:
    page_frame = request[error_pages.FRAME]
    if error_pages.is_api(request):
        text = "It doesn't exist, or it needs a GitHub token that can read the repository."
    elif page_frame.user:
        text = f"It doesn't exist, has expired, or belongs to a repository that {page_frame.user} can't read on GitHub."
    elif page_frame.sign_in:
        text = "It doesn't exist, has expired, or is shown only to those who can read its repository on GitHub."
    else:
        text = "It doesn't exist, has expired, or is not public. Sign-in is not turned on for this server."
    return error_pages.http_error(request, web.HTTPNotFound, "No such page", text, offer_sign_in=True)


async def no_such_address(request: web.Request) -> web.Response:
    raise not_found(request)


def _is_served(repo: StoredRepo, settings: Settings) -> bool:
    return repo.is_shown and settings.serves(repo.full_name)


def _is_open_to_all(repo: StoredRepo, settings: Settings) -> bool:
    return settings.shows_public and not repo.private and repo.pages is not False and _is_current(repo, settings)


def _is_current(repo: StoredRepo, settings: Settings) -> bool:
    trusted, now = max(TRUSTED_SECONDS, 3 * settings.catch_up_seconds), datetime.now(UTC)
    if repo.closed_from and repo.closed_from <= now:
        return False
    return repo.checked is not None and (now - repo.checked).total_seconds() < trusted


async def _id_on_github(request: web.Request, name: str) -> int | None:
    """The id of the repository that has the name now, if the visitor can read it."""
    visit = request[VISIT]
    if not visit.token or not _NAME.fullmatch(name):
        return None
    ids = await _ids(request, await visit.permissions.repository(visit.token, name, proven=visit.known))
    return next(iter(ids or ()), None)


async def _ids(request: web.Request, answer: Answer) -> frozenset[int] | None:
    """None if the visitor may see only what an anonymous one may."""
    visit = request[VISIT]
    match answer:
        case "refused":
            return None
        case "bad token" if visit.session:
            await visit.store.sessions.end(visit.session)
            request[error_pages.FRAME] = replace(request[error_pages.FRAME], user=None)
            return None
        case "bad token":
            raise bad_token(request)
        case "rate limited":
            raise error_pages.try_later(request, "Your rate limit on GitHub is used up")
        case "no answer":
            raise error_pages.try_later(request, "GitHub can't be asked what you may see")
        case "busy":
            raise error_pages.busy(request)
    return answer
