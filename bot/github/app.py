"""Requests as the App or as one of its installations: tokens, retries and pages."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import aiohttp
import gidgethub
from gidgethub import apps, sansio
from yarl import URL

from bot.github.errors import GitHubError, NotFound, Unavailable, Uninstalled
from bot.github.quota import Quota

API_VERSION = "2022-11-28"  # its successor drops `merge_commit_sha`
PAUSES = (0.2, 1.0)  # seconds between quick retries; after a longer outage, the queue retries the job
TIMEOUT = aiohttp.ClientTimeout(total=30)


@dataclass(frozen=True)
class Reply:
    data: Any
    next_page: str | None = None


@dataclass(frozen=True)
class Token:
    value: str
    renew_at: float


class App:
    def __init__(
        self, session: aiohttp.ClientSession, *, app_id: int, private_key: str, api_url: str, write_interval: float
    ) -> None:
        self.id = app_id
        self.session = session
        self.quotas: dict[int | None, Quota] = defaultdict(lambda: Quota(write_interval))
        self._private_key = private_key
        self._api_url = api_url
        self._tokens: dict[int | None, Token] = {}  # None is the App itself
        self._minting: dict[int | None, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def call(self, method: str, path: str, data: Any = None, *, installation: int | None = None) -> Any:
        return (await self._retry(method, path, data, installation, safe=method != "POST")).data

    async def items(
        self, path: str, key: str | None = None, *, installation: int | None = None, pages: int = 100
    ) -> AsyncIterator[Any]:
        """The items of a list, fetched page by page as they are needed. `key` names the list in the reply."""
        url: str | None = f"{path}{'&' if '?' in path else '?'}per_page=100"
        while url and pages:
            reply = await self._retry("GET", url, None, installation, safe=True)
            for item in reply.data[key] if key else reply.data:
                yield item
            url, pages = reply.next_page, pages - 1

    async def open(self, method: str, path: str, data: Any, installation: int | None) -> aiohttp.ClientResponse:
        """Send one request and return the response unread. Only redirects within the API are followed."""
        url = URL(sansio.format_url(path, None, base_url=self._api_url), encoded=True)
        if not self._is_api(url):
            raise GitHubError(f"GitHub pointed to {url.host}, which is not the configured API.")
        body = None if data is None else json.dumps(data)
        for _ in range(3):
            headers = await self._headers(installation)
            response = await self.session.request(
                method, url, headers=headers, data=body, allow_redirects=False, timeout=TIMEOUT
            )
            target = url.join(URL(response.headers.get("location", ""), encoded=True))
            if response.status == 401 and installation:
                self._tokens.pop(installation, None)  # revoked before it expired
            elif response.status in (301, 307, 308) and self._is_api(target):
                url = target  # a renamed repository; aiohttp would turn a POST into a GET
            else:
                return response
            await response.read()
        return response

    async def read(self, response: aiohttp.ClientResponse, installation: int | None) -> Reply:
        status, body = response.status, await response.read()
        what = f"{response.method} {response.url.path} gave {status}"
        if status >= 500:
            raise Unavailable(what, status)
        self.quotas[installation].observe(status, response.headers, body)
        try:
            data, _, next_page = sansio.decipher_response(status, response.headers, body)
        except (gidgethub.HTTPException, ValueError) as error:
            raise (NotFound if status in (404, 410) else GitHubError)(f"{what}: {error}", status) from None
        return Reply(data, next_page)

    async def _retry(self, method: str, path: str, data: Any, installation: int | None, *, safe: bool) -> Reply:
        """A request that isn't `safe` to repeat is tried once: its caller must check whether it took effect."""
        for pause in PAUSES if safe else ():
            try:
                return await self._try(method, path, data, installation)
            except Unavailable:
                await asyncio.sleep(pause)
        return await self._try(method, path, data, installation)

    async def _try(self, method: str, path: str, data: Any, installation: int | None) -> Reply:
        # Minting a token creates no content, so it needn't queue behind the App's other writes.
        await self.quotas[installation].admit("GET" if path.endswith("/access_tokens") else method)
        try:
            async with await self.open(method, path, data, installation) as response:
                return await self.read(response, installation)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"{method} {path} got no answer ({type(error).__name__})") from None

    def _is_api(self, url: URL) -> bool:
        return url.origin() == URL(self._api_url).origin()

    async def _headers(self, installation: int | None) -> Mapping[str, str]:
        async with self._minting[installation]:
            token = self._tokens.get(installation)
            if not token or token.renew_at < time.time():
                token = self._tokens[installation] = await self._mint(installation)
        return {
            "accept": "application/vnd.github+json",
            "authorization": f"Bearer {token.value}",
            "content-type": "application/json",
            "user-agent": "benchwarden",
            "x-github-api-version": API_VERSION,
        }

    async def _mint(self, installation: int | None) -> Token:
        if installation is None:
            jwt = apps.get_jwt(app_id=str(self.id), private_key=self._private_key, expiration=9 * 60)
            return Token(jwt, time.time() + 5 * 60)
        try:
            reply = await self._retry("POST", f"/app/installations/{installation}/access_tokens", None, None, safe=True)
        except GitHubError as error:
            if error.status in (403, 404):
                raise Uninstalled(str(error), error.status) from None
            raise
        return Token(reply.data["token"], datetime.fromisoformat(reply.data["expires_at"]).timestamp() - 5 * 60)
