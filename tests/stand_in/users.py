"""Signing in through the App's user flow, and what a user's token can read."""

import secrets
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import sha256
from urllib.parse import urlencode

from aiohttp import web
from yarl import URL

from bot.demo.github.calls import PAGING, Call, Refusal, Reply, Routes
from bot.demo.github.payloads import accounts
from bot.demo.github.repository import World
from bot.demo.github.site import Installation, Token, iso, now

routes = Routes()


@dataclass(frozen=True)
class Code:
    user: str
    callback: str
    challenge: str | None
    expires_at: datetime


class Users(World):
    def __init__(self) -> None:
        super().__init__()
        self.at_the_browser: str | None = "maintainer"  # agrees at once; None presses Cancel
        self.client_secret = secrets.token_hex(20)
        self.callback_urls: list[str] = []
        self.user_token_lifetime: timedelta | None = timedelta(hours=8)  # None where the App opted out of expiry
        self._codes: dict[str, Code] = {}

    def user_token(self, user: str, prefix: str = "ghp") -> str:
        """A personal token, or with the prefix `ghu` the App's. Each has a rate limit of its own."""
        text = f"{prefix}_{secrets.token_hex(18)}"
        access = Installation(user, {"metadata": "read"}, user=user)
        self.tokens[text] = Token(access, now() + (self.user_token_lifetime or timedelta(days=999)))
        return text

    def revoke_user(self, user: str) -> None:
        self.tokens = {text: token for text, token in self.tokens.items() if token.installation.user != user}

    def user_pages(self) -> list[web.RouteDef]:
        return [web.get("/login/oauth/authorize", self._authorise), web.post("/login/oauth/access_token", self._trade)]

    async def _authorise(self, request: web.Request) -> web.Response:
        query = request.query
        if query.get("client_id") != self.app.client_id:
            raise web.HTTPNotFound
        callback = query.get("redirect_uri") or next(iter(self.callback_urls), "")
        if callback not in self.callback_urls:  # exactly, unlike for an OAuth app
            raise web.HTTPBadRequest(text="The redirect_uri is not associated with this application.")
        challenge = query.get("code_challenge")
        if challenge and (len(challenge) != 43 or query.get("code_challenge_method") != "S256"):
            raise web.HTTPBadRequest(text="The code_challenge must be 43 characters, by the method S256.")
        answer = {"error": "access_denied"}
        if self.at_the_browser:
            answer = {"code": secrets.token_hex(10)}
            self._codes[answer["code"]] = Code(self.at_the_browser, callback, challenge, now() + timedelta(minutes=10))
        raise web.HTTPFound(
            URL(callback).update_query(answer | ({"state": query["state"]} if "state" in query else {}))
        )

    async def _trade(self, request: web.Request) -> web.Response:
        """A refusal comes with a 200 too, and either is a form unless JSON is asked for."""
        form = {name: str(value) for name, value in (await request.post()).items()}
        if form.get("client_id") != self.app.client_id:
            return web.json_response({"error": "Not Found"}, status=404)
        answer = self._grant(form)
        if "application/json" in request.headers.get("Accept", ""):
            return web.json_response(answer)
        return web.Response(text=urlencode(answer), content_type="application/x-www-form-urlencoded")

    def _grant(self, form: dict[str, str]) -> dict[str, str | int]:
        if form.get("client_secret") != self.client_secret:
            return {"error": "incorrect_client_credentials"}
        code = self._codes.pop(form.get("code", ""), None)
        proof = urlsafe_b64encode(sha256(form.get("code_verifier", "").encode()).digest()).decode().rstrip("=")
        if not code or code.expires_at < now() or code.challenge not in (None, proof):
            return {"error": "bad_verification_code"}
        if form.get("redirect_uri", code.callback) != code.callback:
            return {"error": "redirect_uri_mismatch"}
        grant = {"access_token": self.user_token(code.user, "ghu"), "scope": "", "token_type": "bearer"}
        if lifetime := self.user_token_lifetime:
            refresh = {"refresh_token": f"ghr_{secrets.token_hex(38)}", "refresh_token_expires_in": 15_897_600}
            return grant | refresh | {"expires_in": int(lifetime.total_seconds())}
        return grant


def _user_of(call: Call) -> str:
    if not call.installation.user:
        raise Refusal(403, "Resource not accessible by integration")
    return call.installation.user


@routes.add("GET /user")
def get_user(call: Call) -> Reply:
    profile = {
        **dict.fromkeys(["name", "company", "blog", "location", "email", "hireable", "bio"]),
        **dict.fromkeys(["public_repos", "public_gists", "followers", "following"], 0),
        **dict.fromkeys(["created_at", "updated_at"], iso(call.world.app.created_at)),
    }
    return Reply(accounts.user(call.world, _user_of(call)) | profile)


@routes.add("GET /user/repos", query=f"{PAGING} sort")
def list_own_repositories(call: Call) -> Reply:
    """A public repository is listed only for those who have a role in it."""
    user = _user_of(call)
    return call.page([repo for repo in call.world.repositories.values() if user in repo.roles], accounts.repository)
