"""The App's two identities: the App itself, and one of its installations. Each has tokens that expire."""

import asyncio
import time
from dataclasses import dataclass
from datetime import datetime

import aiohttp
from gidgethub import apps

from bot.github.client import Client
from bot.github.errors import GitHubError, Uninstalled


@dataclass(frozen=True)
class Token:
    value: str
    renew_at: float


class App(Client):
    def __init__(
        self, session: aiohttp.ClientSession, *, app_id: int, private_key: str, api_url: str, write_interval: float
    ) -> None:
        super().__init__(session, api_url=api_url, write_interval=write_interval)
        self.id = app_id
        self._private_key = private_key
        self._write_interval = write_interval
        self._token: Token | None = None
        self._installations: dict[int, Installation] = {}

    def installation(self, number: int) -> "Installation":
        """Always the same client for one installation, so that jobs share its token and its rate limits."""
        if number not in self._installations:
            self._installations[number] = Installation(self, number, self._write_interval)
        return self._installations[number]

    async def token(self) -> str:
        if not self._token or self._token.renew_at < time.time():
            jwt = apps.get_jwt(app_id=str(self.id), private_key=self._private_key, expiration=9 * 60)
            self._token = Token(jwt, time.time() + 5 * 60)
        return self._token.value

    async def token_for(self, installation: int) -> Token:
        try:
            reply = await self._retry("POST", f"/app/installations/{installation}/access_tokens", None, safe=True)
        except GitHubError as error:
            if error.status in (403, 404):
                raise Uninstalled(str(error), error.status) from None
            raise
        return Token(reply.data["token"], datetime.fromisoformat(reply.data["expires_at"]).timestamp() - 5 * 60)


class Installation(Client):
    installation_id: int

    def __init__(self, app: App, number: int, write_interval: float) -> None:
        super().__init__(app.session, api_url=app.api_url, write_interval=write_interval)
        self.id = app.id
        self.installation_id = number
        self._app = app
        self._token: Token | None = None
        self._renewing = asyncio.Lock()

    async def token(self) -> str:
        async with self._renewing:
            if not self._token or self._token.renew_at < time.time():
                self._token = await self._app.token_for(self.installation_id)
            return self._token.value

    def drop_token(self) -> bool:
        self._token = None  # it was revoked before its time
        return True
