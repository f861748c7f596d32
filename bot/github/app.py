"""The App's two identities: the App itself, and one of its installations. Each has tokens that expire."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import quote

import aiohttp

from bot.github.client import Client
from bot.github.errors import GitHubError, NotFound, Unavailable, Uninstalled
from bot.github.objects import Repository

WARM_UP = 5  # seconds for which GitHub may refuse a new installation token, until all its servers know it
JWT_LIFETIME = 9 * 60  # GitHub allows ten minutes
RENEW_EARLY = 5 * 60  # seconds before a token expires


@dataclass(frozen=True)
class Token:
    value: str
    lifetime: float  # in seconds
    made: float = field(default_factory=time.monotonic)

    @property
    def age(self) -> float:
        return time.monotonic() - self.made

    @property
    def usable(self) -> bool:
        return self.age < self.lifetime - RENEW_EARLY


class App(Client):
    unauthorised = Unavailable  # GitHub refuses a good key during its outages, or if our clock is wrong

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
        if not self._token or not self._token.usable:
            from gidgethub import apps  # it needs the cryptography that the Action leaves out

            jwt = apps.get_jwt(app_id=str(self.id), private_key=self._private_key, expiration=JWT_LIFETIME)
            self._token = Token(jwt, JWT_LIFETIME)
        return self._token.value

    async def token_refused(self, token: str) -> bool:
        self._token = None  # it holds the time at which it was signed, and the clock may have been set since
        return False

    async def token_for(self, installation: int) -> Token:
        try:
            reply = await self._retry("POST", f"/app/installations/{installation}/access_tokens", None, safe=True)
        except GitHubError as error:
            if isinstance(error, NotFound) or (error.status == 403 and "suspended" in str(error)):
                raise Uninstalled(str(error), error.status) from None
            if error.status == 403:  # such as an IP allow list, which somebody may be about to correct
                raise Unavailable(str(error), error.status) from None
            raise
        return Token(reply.data["token"], datetime.fromisoformat(reply.data["expires_at"]).timestamp() - time.time())


class Installation(Client):
    installation_id: int
    unauthorised = Unavailable

    def __init__(self, app: App, number: int, write_interval: float) -> None:
        super().__init__(app.session, api_url=app.api_url, write_interval=write_interval)
        self.id = app.id
        self.installation_id = number
        self._app = app
        self._token: Token | None = None
        self._renewing = asyncio.Lock()

    async def token(self) -> str:
        async with self._renewing:
            if not self._token or not self._token.usable:
                self._token = await self._app.token_for(self.installation_id)
            return self._token.value

    async def token_refused(self, token: str) -> bool:
        if not self._token or self._token.value != token:
            return True  # another job has replaced it already
        has_worked = token == self._accepted_token
        if not has_worked and self._token.age < WARM_UP:
            await asyncio.sleep(WARM_UP / 5)  # another token would be just as new
            return True
        self._token = None
        return has_worked  # if so, it was revoked, and a new one may work


async def repositories_of(app: App, installation: int) -> list[Repository]:
    listed = app.installation(installation).items("/installation/repositories", "repositories", pages=1000)
    return [Repository.model_validate({**each, "installation": installation}) async for each in listed]


async def locate(app: App, repository: int, full_name: str) -> Repository | None:
    """None if no installation has it. Raises `Uninstalled` if that is suspended, or was removed this moment."""
    # The id outlasts a transfer and the reuse of a name. GitHub redirects to that route, but documents only the other.
    for root in f"/repositories/{repository}", f"/repos/{quote(full_name)}":
        with suppress(NotFound):
            # Asked as the App, since any installation's token can read a public repository.
            installation = await app.call("GET", f"{root}/installation")
            if installation.get("suspended_at"):
                raise Uninstalled("The installation is suspended", 403)
            found = await app.installation(installation["id"]).call("GET", root)
            if found["id"] == repository:
                return Repository.model_validate({**found, "installation": installation["id"]})
    return None
