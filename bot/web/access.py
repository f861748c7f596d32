"""Who sees which repository. Nothing here tells a hidden repository from one that doesn't exist."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from aiohttp import web

from bot.report.frame import PageFrame
from bot.settings import Settings
from bot.store.records import Home
from bot.web import refusals
from bot.web.permissions import Answer
from bot.web.visitors import VISIT, bad_token

TRUSTED_SECONDS = 3600  # for which a repository stays public while GitHub can't be asked
_NAME = re.compile(r"[\w-]{1,100}/(?!\.\.?$)[\w.-]{1,100}", re.ASCII)


async def homes(request: web.Request) -> list[Home]:
    """Those that the visitor may see, by name."""
    visit = request[VISIT]
    given = None
    if visit.token:
        given = await _ids(request, await visit.permissions.repositories(visit.token, proven=visit.known))

    def is_visible(home: Home) -> bool:
        if given is None:
            return _is_open(home, visit.settings)
        return home.id in given or (not home.private and _is_current(home, visit.settings))

    found = [home for home in await visit.store.homes() if home.is_shown and is_visible(home)]
    return sorted(found, key=lambda home: home.full_name.lower())


async def home(request: web.Request) -> Home:
    """The one that the route's `owner` and `repo` name, now or formerly. Raises `not_found` unless it may be seen."""
    visit, name = request[VISIT], f"{request.match_info['owner']}/{request.match_info['repo']}".lower()
    shown = [each for each in await visit.store.homes() if each.is_shown]
    for each in shown:
        if each.full_name.lower() == name and _is_open(each, visit.settings):
            return each
    # GitHub is asked even about a name that we don't know, or its delays and errors would tell which we do.
    if found := await _readable(request, name, shown):
        return found
    for each in shown:
        if name in map(str.lower, each.former_names) and _is_open(each, visit.settings):
            return each
    raise not_found(request)


async def by_link(request: web.Request, repository: int) -> Home:
    """For a visitor who has a secret link to one of its pages. Raises `not_found` unless that, or a sign-in, counts."""
    visit = request[VISIT]
    found = await visit.store.home(repository)
    if found and found.is_shown:
        shared = not found.private if found.pages is None else found.pages
        if (shared and _is_current(found, visit.settings)) or await _readable(request, found.full_name, [found]):
            return found
    raise not_found(request)


def frame(request: web.Request, home: Home | None = None) -> PageFrame:
    return replace(request[refusals.FRAME], repository=home.full_name if home else None)


def not_found(request: web.Request) -> web.HTTPError:
    around = request[refusals.FRAME]
    if refusals.is_api(request):
        text = "It doesn't exist, or it needs a GitHub token that can read the repository."
    elif around.user:
        text = f"It doesn't exist, has expired, or belongs to a repository that {around.user} can't read on GitHub."
    elif around.sign_in:
        text = "It doesn't exist, has expired, or is shown only to those who can read its repository on GitHub."
    else:
        text = "It doesn't exist, has expired, or is not public. Sign-in is not turned on for this server."
    return refusals.refusal(request, web.HTTPNotFound, "No such page", text, offer_sign_in=True)


def _is_open(home: Home, settings: Settings) -> bool:
    return settings.shows_public and not home.private and home.pages is not False and _is_current(home, settings)


def _is_current(home: Home, settings: Settings) -> bool:
    trusted = max(TRUSTED_SECONDS, 3 * settings.catch_up_seconds)
    return home.checked is not None and (datetime.now(UTC) - home.checked).total_seconds() < trusted


async def _readable(request: web.Request, name: str, among: Iterable[Home]) -> Home | None:
    """By id, since the name may have gone to another repository."""
    visit = request[VISIT]
    if not visit.token or not _NAME.fullmatch(name):
        return None
    ids = await _ids(request, await visit.permissions.repository(visit.token, name, proven=visit.known))
    return next((each for each in among if each.id in (ids or ())), None)


async def _ids(request: web.Request, answer: Answer) -> frozenset[int] | None:
    """None if the token gives the visitor nothing that others don't have."""
    visit = request[VISIT]
    match answer:
        case "refused":
            return None
        case "bad token" if visit.session:
            await visit.store.sessions.end(visit.session)
            request[refusals.FRAME] = replace(request[refusals.FRAME], user=None)
            return None
        case "bad token":
            raise bad_token(request)
        case "rate limited":
            raise refusals.try_later(request, "Your rate limit on GitHub is used up")
        case "no answer":
            raise refusals.try_later(request, "GitHub can't be asked what you may see")
        case "busy":
            raise refusals.busy(request)
    return answer
