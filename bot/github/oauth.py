"""Signing in with GitHub: where a browser goes to agree, the visitor's token, and the questions asked with it."""

from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote

import aiohttp
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri, prepare_token_request
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from pydantic import BaseModel, Field, SecretStr, ValidationError

from bot.github.client import TIMEOUT, TokenClient
from bot.github.errors import GitHubError, Unavailable
from bot.github.manifest import CALLBACK, web_host

WRONG_CLIENT = "incorrect_client_credentials"
WRONG_CALLBACK = "redirect_uri_mismatch"
WRONG_CODE = "bad_verification_code"
LISTED_PAGES = 30  # of 100 repositories


class CodeRefused(GitHubError):
    """The message is GitHub's error code, such as `WRONG_CODE`."""


class Grant(BaseModel):
    """Its refresh token is not kept: GitHub signs a user in again without asking anything."""

    access_token: SecretStr
    expires_in: int | None = Field(None, gt=0)  # an App can opt out of expiry


class _Refusal(BaseModel):
    error: str = Field(pattern=r"^\w{1,60}$")


@dataclass(frozen=True)
class UserFlow:
    api_url: str
    public_url: str
    client_id: str
    client_secret: str = field(repr=False)

    @property
    def callback(self) -> str:
        return self.public_url + CALLBACK

    def start_url(self, state: str, verifier: str) -> str:
        """An Enterprise Server that doesn't know PKCE ignores the challenge."""
        return prepare_grant_uri(
            str(web_host(self.api_url) / "login/oauth/authorize"),
            self.client_id,
            "code",
            self.callback,
            state=state,
            code_challenge=create_s256_code_challenge(verifier),
            code_challenge_method="S256",
        )

    async def trade(self, session: aiohttp.ClientSession, code: str, verifier: str) -> Grant:
        """Tried once, since a code works only once."""
        form = prepare_token_request(
            "authorization_code",
            redirect_uri=self.callback,
            code=code,
            code_verifier=verifier,
            client_id=self.client_id,
            client_secret=self.client_secret,
        )
        url = web_host(self.api_url) / "login/oauth/access_token"
        headers = {"accept": "application/json", "content-type": "application/x-www-form-urlencoded"}
        try:
            async with session.post(url, data=form, headers=headers, allow_redirects=False, timeout=TIMEOUT) as reply:
                status, body = reply.status, await reply.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"{url.host} gave no answer ({type(error).__name__})") from None
        if status == 404:  # an unknown client ID
            raise CodeRefused(WRONG_CLIENT)
        with suppress(ValidationError):
            raise CodeRefused(_Refusal.model_validate_json(body).error)  # it comes with a 200
        try:
            return Grant.model_validate_json(body)
        except ValidationError:
            raise Unavailable(f"{url.host} answered {status}, without a token") from None


class BadToken(GitHubError):
    """The token has expired, was revoked, or never was one."""


class User(TokenClient):
    """Its requests spend the visitor's rate limit, not the App's."""

    unauthorised = BadToken

    async def login(self) -> str:
        return str((await self.call("GET", "/user"))["login"])

    async def repository_id(self, full_name: str) -> int:
        """GitHub follows a rename, and refuses if the user can't read the repository."""
        return int((await self.call("GET", f"/repos/{quote(full_name)}"))["id"])

    async def repository_ids(self) -> list[int]:
        """The repositories that the user was given access to. Everybody can read public ones as well."""
        return [each["id"] async for each in self.items("/user/repos?sort=pushed", pages=LISTED_PAGES)]
