"""Runs before each of the dashboard's handlers: limits the rate of visits, and identifies the visitor."""

import asyncio
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from cachetools import LRUCache
from redis.exceptions import RedisError
from yarl import URL

from bot.report.html.frame import PageFrame
from bot.server.settings import Settings
from bot.server.store import Outage, Store
from bot.server.web import error_pages
from bot.server.web.permissions import Permissions
from bot.server.web.throttle import Turnstile

PER_SECOND = 100  # visits of each kind; the rest of the event loop's time is for webhooks
WAITING = 500
SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"


@dataclass(frozen=True)
class Visit:
    settings: Settings
    store: Store
    permissions: Permissions
    token: str | None = field(default=None, repr=False)
    session: str | None = field(default=None, repr=False)  # its secret, if the token is a signed-in user's
    known: bool = False  # the token has worked before


VISIT = web.RequestKey("visit", Visit)


class Visitors:
    def __init__(self, settings: Callable[[], Settings], store: Store, permissions: Permissions) -> None:
        self._settings = settings  # a function, since the set-up page changes them
        self._store = store
        self._permissions = permissions
        self._sessions_seen: LRUCache[int, bool] = LRUCache(10_000)  # by the hash of their secret
        # Separate limits, so that neither a crawler nor made-up tokens block those who have signed in.
        self._anonymous, self._new, self._known = (Turnstile(PER_SECOND, waiting=WAITING) for _ in range(3))

    def admit_to(self, routes: Iterable[web.RouteDef]) -> list[web.RouteDef]:
        return [web.route(each.method, each.path, partial(self._serve, each.handler), **each.kwargs) for each in routes]

    def for_other_addresses(self, fallback: Handler) -> Middleware:
        """Lets `fallback` answer if no route matches."""

        @web.middleware
        async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
            is_unknown = isinstance(request.match_info.http_exception, web.HTTPNotFound)
            return await (self._serve(fallback, request) if is_unknown else handler(request))

        return middleware

    async def _serve(self, handler: Handler, request: web.Request) -> web.StreamResponse:
        settings = self._settings()
        request[error_pages.FRAME] = frame = _frame(settings)
        request[VISIT] = Visit(settings, self._store, self._permissions)
        secret = request.cookies.get(cookie_name(settings, "session")) if settings.has_sign_in else None
        if secret:  # hide the sign-in link until the session is checked: the visitor may be signed in
            request[error_pages.FRAME] = replace(frame, sign_in=None)
        token = _bearer_token(request)
        known = self._permissions.has_worked(token) if token else hash(secret) in self._sessions_seen
        if not await (self._known if known else self._new if token or secret else self._anonymous).admit():
            await asyncio.sleep(1)  # or the client would try again at once
            if request.path != SIGN_OUT:
                raise error_pages.busy(request)
        if request.path == SIGN_OUT:  # it must work without Redis
            request[VISIT] = replace(request[VISIT], session=secret)
            return await handler(request)
        try:
            if token:
                if not re.fullmatch(r"[\w.-]{1,2000}", token, re.ASCII):
                    raise bad_token(request)
                request[VISIT] = replace(request[VISIT], token=token, known=known)
            elif secret and (session := await self._store.sessions.open(secret)):
                self._sessions_seen[hash(secret)] = True
                request[VISIT] = replace(request[VISIT], token=session.token, session=secret, known=True)
                frame = replace(frame, user=session.login)
            request[error_pages.FRAME] = frame
            return await handler(request)
        except (RedisError, Outage, TimeoutError):
            raise error_pages.try_later(request, "The server's storage does not answer") from None


def cookie_name(settings: Settings, purpose: str) -> str:
    """A browser lets no other host, and no page without TLS, set a cookie with this prefix."""
    return f"{'__Host-' if (settings.public_url or '').startswith('https:') else ''}benchwarden-{purpose}"


def bad_token(request: web.Request) -> web.HTTPError:
    text = "Send a valid GitHub token as `Authorization: Bearer TOKEN`."
    error = error_pages.http_error(request, web.HTTPUnauthorized, "The token was not accepted", text)
    error.headers["WWW-Authenticate"] = 'Bearer error="invalid_token"'
    return error


def _frame(settings: Settings) -> PageFrame:
    root = URL(settings.public_url or "").raw_path.rstrip("/")
    if not settings.has_sign_in:
        return PageFrame(root)
    return PageFrame(root, sign_in=root + SIGN_IN, sign_out=root + SIGN_OUT)


def _bearer_token(request: web.Request) -> str | None:
    """Ignores other schemes, and tokens sent for a page: those are meant for a proxy."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if error_pages.is_api(request) and scheme.lower() in ("bearer", "token") else None
