"""Signing in with GitHub, and out again.

A sign-in under way is stored nowhere. It travels encrypted as the `state`, tied to a cookie of the browser that began
it, so any web process can finish it and a stranger can't fill Redis.
"""

import hmac
import logging
import re
import secrets
import time
from base64 import urlsafe_b64encode
from dataclasses import replace

import aiohttp
from aiohttp import web
from cryptography.fernet import Fernet, InvalidToken
from pydantic import BaseModel
from yarl import URL

from bot.github import GitHubError, RateLimited
from bot.github.manifest import CALLBACK
from bot.github.oauth import WRONG_CODE, CodeRefused, User, UserFlow
from bot.report.html.frame import with_query
from bot.server.settings import Settings
from bot.server.store.sessions import Session
from bot.server.web import error_pages
from bot.server.web.throttle import Throttle
from bot.server.web.visitors import SIGN_IN, SIGN_OUT, VISIT, cookie_name

log = logging.getLogger(__name__)

ATTEMPT_SECONDS = 1800  # enough to sign in to GitHub itself, with two factors
SESSION_SECONDS = 8 * 3600  # as long as GitHub's token
_OWN_PAGE = re.compile(r"/(?:(?:repos|pages|api)/|\?)[\w%/?=&.,:;+~@!$'()*-]{1,1500}", re.ASCII)


class _Attempt(BaseModel):
    browser: str
    verifier: str
    page: str


class SignIn:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session
        self._trades = Throttle(2, burst=60)  # anybody can make us ask GitHub about a code

    def routes(self) -> list[web.RouteDef]:
        return [web.get(SIGN_IN, _begin), web.get(CALLBACK, self._finish), web.post(SIGN_OUT, _sign_out)]

    async def _finish(self, request: web.Request) -> web.Response:
        visit, flow = request[VISIT], _flow(request)
        attempt, code = _attempt(request, flow), request.query.get("code")
        page, frame = attempt.page if attempt else "/", request[error_pages.FRAME]
        if visit.session:  # already signed in: by the Back button, or in a second tab
            return _redirect(flow.public_url + page)
        another_try = with_query(frame.root + SIGN_IN, next=page)
        request[error_pages.FRAME] = replace(frame, sign_in=another_try)
        if not attempt or not _began_in_this_browser(request, flow, attempt):
            raise _failure(request, "It took too long, or began in another browser, or cookies are blocked.")
        if not code:
            cancelled = request.query.get("error") == "access_denied"
            raise _failure(request, "It was cancelled on GitHub." if cancelled else _misconfigured("no code"))
        if not self._trades.admit():
            raise error_pages.busy(request)
        try:
            grant = await flow.trade(self._session, code, attempt.verifier)
            token = grant.access_token.get_secret_value()
            login = await User(self._session, api_url=flow.api_url, token=token).login()
        except CodeRefused as error:
            reason = "GitHub's code was used already, or is too old." if str(error) == WRONG_CODE else None
            raise _failure(request, reason or _misconfigured(str(error))) from None
        except (GitHubError, RateLimited) as error:
            log.warning("A sign-in failed: %s", error)
            raise _failure(request, "GitHub did not answer as it should.", web.HTTPBadGateway) from None
        seconds = min(grant.expires_in or SESSION_SECONDS, SESSION_SECONDS)
        secret = await visit.store.sessions.start(Session(login=login, token=token), seconds)
        response = _redirect(flow.public_url + attempt.page)
        _set_cookie(response, visit.settings, "session", secret, seconds)
        return response


async def _begin(request: web.Request) -> web.Response:
    settings, flow = request[VISIT].settings, _flow(request)
    page = _page_to_return_to(request)
    if request.host.lower() != URL(flow.public_url).host_port_subcomponent and "moved" not in request.query:
        # The cookie must be set where GitHub sends the browser back to. Only once, as a proxy may rewrite the host.
        return _redirect(str(URL(flow.public_url + SIGN_IN).with_query(next=page, moved=1)))
    browser = request.cookies.get(cookie_name(settings, "sign-in"), "")  # kept, so that two tabs can both finish
    if not re.fullmatch(r"[\w-]{43}", browser, re.ASCII):
        browser = secrets.token_urlsafe(32)
    attempt = _Attempt(browser=browser, verifier=secrets.token_urlsafe(48), page=page)
    state = _cipher(flow).encrypt(attempt.model_dump_json().encode()).decode()
    response = _redirect(flow.start_url(state, attempt.verifier))
    _set_cookie(response, settings, "sign-in", browser, ATTEMPT_SECONDS)
    return response


async def _sign_out(request: web.Request) -> web.Response:
    visit = request[VISIT]
    if request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
        text = "Use the button on this server's pages."
        raise error_pages.http_error(request, web.HTTPForbidden, "Not signed out", text)
    response = _redirect(f"{request[error_pages.FRAME].root}/")
    if visit.session:
        await visit.store.sessions.end(visit.session)
        _set_cookie(response, visit.settings, "session", "", 0)
    return response


def _flow(request: web.Request) -> UserFlow:
    settings = request[VISIT].settings
    if not (settings.public_url and settings.client_id and settings.client_secret):
        text = "Whoever runs this server can turn it on: `benchwarden doctor` says how."
        raise error_pages.http_error(request, web.HTTPNotFound, "Sign-in is off", text)
    secret = settings.client_secret.get_secret_value()
    return UserFlow(settings.github_api_url, settings.public_url, settings.client_id, secret)


def _cipher(flow: UserFlow) -> Fernet:
    return Fernet(urlsafe_b64encode(hmac.digest(flow.client_secret.encode(), b"sign-in state", "sha256")))


def _attempt(request: web.Request, flow: UserFlow) -> _Attempt | None:
    try:
        return _Attempt.model_validate_json(_cipher(flow).decrypt(request.query.get("state", "")))
    except (InvalidToken, ValueError):
        return None


def _began_in_this_browser(request: web.Request, flow: UserFlow, attempt: _Attempt) -> bool:
    """False too if it began more than `ATTEMPT_SECONDS` ago."""
    browser = request.cookies.get(cookie_name(request[VISIT].settings, "sign-in"), "")
    is_recent = time.time() - _cipher(flow).extract_timestamp(request.query["state"]) < ATTEMPT_SECONDS
    return is_recent and browser.isascii() and hmac.compare_digest(browser, attempt.browser)


def _page_to_return_to(request: web.Request) -> str:
    """A path below the public address. It may come from the referrer, so that all 404 pages can be identical."""
    wanted = request.query.get("next") or re.sub(r"^https?://[^/]*", "", request.headers.get("Referer", ""))
    candidates = wanted.removeprefix(request[error_pages.FRAME].root), wanted
    return next((each for each in candidates if _OWN_PAGE.fullmatch(each)), "/")


def _misconfigured(reason: str) -> str:
    log.warning("GitHub refused a sign-in (%s). `benchwarden doctor` checks the settings.", reason)
    return f"GitHub refused it ({reason}). If that stays so, whoever runs this server should run `benchwarden doctor`."


def _failure(request: web.Request, text: str, kind: type[web.HTTPError] = web.HTTPBadRequest) -> web.HTTPError:
    return error_pages.http_error(request, kind, "Signing in did not work", text, offer_sign_in=True)


def _redirect(url: str) -> web.Response:
    return web.Response(status=303, headers=error_pages.headers() | {"Location": url})


def _set_cookie(response: web.Response, settings: Settings, purpose: str, value: str, seconds: int) -> None:
    # Not "Strict", or a link in a comment on GitHub would arrive signed out.
    name = cookie_name(settings, purpose)
    secure = name.startswith("__Host-")
    response.set_cookie(name, value, max_age=seconds, path="/", secure=secure, httponly=True, samesite="Lax")
