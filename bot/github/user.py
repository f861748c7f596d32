"""Questions asked with a visitor's own token. They spend that visitor's rate limit, not the App's."""

from urllib.parse import quote

import aiohttp

from bot.github.client import Client
from bot.github.errors import GitHubError

LISTED_PAGES = 30  # of 100 repositories


class BadToken(GitHubError):
    """The token has expired, was revoked, or never was one."""


class User(Client):
    unauthorised = BadToken

    def __init__(self, session: aiohttp.ClientSession, *, api_url: str, token: str) -> None:
        super().__init__(session, api_url=api_url, write_interval=0)
        self._token = token

    async def token(self) -> str:
        return self._token

    async def login(self) -> str:
        return str((await self.call("GET", "/user"))["login"])

    async def repository_id(self, full_name: str) -> int:
        """GitHub follows a rename, and refuses if the user can't read the repository."""
        return int((await self.call("GET", f"/repos/{quote(full_name)}"))["id"])

    async def repository_ids(self) -> list[int]:
        """Those that the user was given access to. Everybody can read public ones as well."""
        return [each["id"] async for each in self.items("/user/repos?sort=pushed", pages=LISTED_PAGES)]
