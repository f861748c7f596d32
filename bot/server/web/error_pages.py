"""What a visitor gets in place of a page, and the headers that every answer to a visitor has."""

import json
import re
from functools import lru_cache
from http import HTTPStatus

from aiohttp import web

from bot.report.html.frame import PageFrame
from bot.report.html.templates import content_security_policy, render

FRAME = web.RequestKey("frame", PageFrame)
POLICY = content_security_policy(form_action="'self'")


def headers(policy: str = POLICY) -> dict[str, str]:
    """An address may be secret, and a page may be private. These keep both from caches, linked sites and crawlers."""
    return {
        "Cache-Control": "private, no-store",
        "Content-Security-Policy": f"{policy}; frame-ancestors 'none'",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "X-Robots-Tag": "noindex, nofollow",
    }


def is_api(request: web.Request) -> bool:
    return request.path.startswith("/api/")


def http_error(
    request: web.Request, kind: type[web.HTTPError], title: str, text: str, *, offer_sign_in: bool = False
) -> web.HTTPError:
    """A page, or JSON for the API."""
    if is_api(request):
        code = re.sub(r"\W", "_", HTTPStatus(kind.status_code).phrase.lower())
        body = json.dumps({"error": {"code": code, "message": f"{title}. {text}"}})
        return kind(text=body, content_type="application/json", headers=headers())
    page = _page(request.get(FRAME, PageFrame()), title, text, offer_sign_in)
    return kind(text=page, content_type="text/html", headers=headers())


def try_later(request: web.Request, title: str) -> web.HTTPError:
    error = http_error(request, web.HTTPServiceUnavailable, title, "Try again in a minute.")
    error.headers["Retry-After"] = "30"
    return error


def busy(request: web.Request) -> web.HTTPError:
    return try_later(request, "There are too many visitors just now")


@lru_cache(maxsize=64)
def _page(frame: PageFrame, title: str, text: str, offer_sign_in: bool) -> str:
    return render("refusal.html", frame=frame, title=title, text=text, offer_sign_in=offer_sign_in)
