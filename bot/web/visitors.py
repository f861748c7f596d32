"""What comes before each of the dashboard's handlers: the visitor waits for a turn, and is recognised."""

import asyncio
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler
from redis.exceptions import RedisError
from yarl import URL

from bot.report.frame import Frame
from bot.settings import Settings
from bot.store import Outage, Store
from bot.web import refusals
from bot.web.pace import Pace
from bot.web.permissions import Permissions

PER_SECOND = 100  # visits of each kind; the rest of the event loop's time is for webhooks
SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"


@dataclass(frozen=True)
class Visit:
    settings: Settings
    store: Store
    permissions: Permissions
    token: str | None = field(default=None, repr=False)
    session: str | None = field(default=None, repr=False)  # its secret, if the token is a signed-in user's


VISIT = web.RequestKey("visit", Visit)


class Visitors:
    def __init__(self, settings: Callable[[], Settings], store: Store, permissions: Permissions) -> None:
        self._settings = settings  # set-up adds to them
        self._store = store
        self._permissions = permissions
        # Apart, so that a crawler doesn't keep out those who have signed in.
        self._paces = {known: Pace(PER_SECOND, burst=PER_SECOND, patience=2) for known in (False, True)}

    def admit_to(self, routes: Iterable[web.RouteDef]) -> list[web.RouteDef]:
        return [web.route(each.method, each.path, partial(self._serve, each.handler), **each.kwargs) for each in routes]

    async def _serve(self, handler: Handler, request: web.Request) -> web.StreamResponse:
        settings = self._settings()
        request[refusals.FRAME] = _frame(settings)
        request[VISIT] = Visit(settings, self._store, self._permissions)
        secret = request.cookies.get(cookie_name(settings, "session")) if settings.has_sign_in else None
        if not await self._paces[bool(secret) or "Authorization" in request.headers].admit():
            await asyncio.sleep(1)  # a client that is refused at once comes back at once
            raise refusals.busy(request)
        try:
            if token := _bearer_token(request):
                request[VISIT] = replace(request[VISIT], token=token)
            elif secret and (session := await self._store.sessions.open(secret)):
                request[VISIT] = replace(request[VISIT], token=session.token, session=secret)
                request[refusals.FRAME] = replace(request[refusals.FRAME], user=session.login)
            return await handler(request)
        except (RedisError, Outage, TimeoutError):
            raise refusals.try_later(request, "The server's storage does not answer") from None


def cookie_name(settings: Settings, purpose: str) -> str:
    """A browser lets no other host, and no page without TLS, set a cookie with this prefix."""
    return f"{'__Host-' if (settings.public_url or '').startswith('https:') else ''}benchwarden-{purpose}"


def bad_token(request: web.Request) -> web.HTTPError:
    text = "Send a valid GitHub token as `Authorization: Bearer TOKEN`."
    error = refusals.refusal(request, web.HTTPUnauthorized, "The token was not accepted", text)
    error.headers["WWW-Authenticate"] = 'Bearer error="invalid_token"'
    return error


def _frame(settings: Settings) -> Frame:
    root = URL(settings.public_url or "").raw_path.rstrip("/")
    return Frame(root, sign_in=root + SIGN_IN, sign_out=root + SIGN_OUT) if settings.has_sign_in else Frame(root)


def _bearer_token(request: web.Request) -> str | None:
    """Any other scheme, and any token sent for a page, is a proxy's business."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if not refusals.is_api(request) or scheme.lower() not in ("bearer", "token"):
        return None
    if not re.fullmatch(r"[\w.-]{1,2000}", token := token.strip(), re.ASCII):
        raise bad_token(request)
    return token
