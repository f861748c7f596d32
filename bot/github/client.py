"""Requests in the name of one identity: retries, redirects, pages and rate limits."""

import asyncio
import json
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
import gidgethub
from gidgethub import sansio
from gidgethub.sansio import RateLimit
from yarl import URL

from bot.github.errors import GitHubError, NotFound, RateLimited, Unavailable

API_VERSION = "2022-11-28"  # the next version drops `merge_commit_sha`
HEADERS = {"accept": "application/vnd.github+json", "user-agent": "benchwarden", "x-github-api-version": API_VERSION}
PAUSES = (0.2, 1.0)  # seconds between quick tries; after a longer outage, the caller decides whether to try again
MAX_SENDS = 10  # of one request, for redirects and refused tokens
TIMEOUT = aiohttp.ClientTimeout(total=30)
WORKFLOW_LOGIN = "github-actions[bot]"


class Quota:
    """What GitHub has told us about one identity's rate limits."""

    def __init__(self, write_interval: float) -> None:
        self._write_interval = write_interval
        # By the monotonic clock: if the wall clock were set back an hour, the next write would wait that long.
        self._next_write = 0.0
        self._paused_until = 0.0
        self._refusals = 0
        self._limit: RateLimit | None = None

    async def admit(self, method: str) -> None:
        """Raises rather than sleeps through a pause, which can last an hour and would block a worker."""
        now = time.monotonic()
        if now < self._paused_until:
            raise RateLimited(self._paused_until - now)
        if method != "GET":
            turn = max(now, self._next_write)
            self._next_write = turn + self._write_interval
            await asyncio.sleep(turn - now)

    def observe(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        limit = RateLimit.from_http(headers)
        if limit is not None:
            self._limit = limit
        if status not in (403, 429):
            self._refusals = 0
            return
        if headers.get("retry-after", "").isdecimal():
            wait = float(headers["retry-after"])
        elif limit is not None and not limit.remaining:
            wait = _until_reset(limit)
        elif status == 429 or b"rate limit" in body.lower():
            wait = 60.0 * 2 ** min(self._refusals, 4)
        else:
            return  # a plain "forbidden"
        self._refusals += 1
        self._paused_until = time.monotonic() + wait
        raise RateLimited(wait)

    def reserve(self, share: float) -> None:
        """For work that can wait. Raises unless this share of the hour's requests is still left for urgent work."""
        limit = self._limit
        if (
            limit is not None
            and limit.remaining < limit.limit * share
            and limit.reset_datetime.timestamp() > time.time()
        ):
            raise RateLimited(_until_reset(limit))


def _until_reset(limit: RateLimit) -> float:
    return max(limit.reset_datetime.timestamp() - time.time(), 0) + 1


@dataclass(frozen=True)
class Reply:
    data: Any
    next_page: str | None = None


class Client(ABC):
    """A subclass says where the token comes from, and which posts are its own."""

    id: int  # of the App that GitHub credits with this client's posts and checks
    installation_id: int | None = None
    unauthorised: type[GitHubError] = GitHubError  # what a 401 raises

    def __init__(self, session: aiohttp.ClientSession, *, api_url: str, write_interval: float) -> None:
        self.session = session
        self.api_url = api_url
        self.quota = Quota(write_interval)
        self._accepted_token: str | None = None  # the latest one that worked

    @abstractmethod
    async def token(self) -> str: ...

    async def token_refused(self, token: str) -> bool:
        """GitHub answered 401. Returns whether to send the request again."""
        return False

    def wrote(self, post: Mapping[str, Any]) -> bool:
        """Whether a comment or an issue is ours. An App can also post in a user's name, and that doesn't count."""
        by_a_bot = (post.get("user") or {}).get("type") == "Bot"
        return by_a_bot and (post.get("performed_via_github_app") or {}).get("id") == self.id

    async def call(self, method: str, path: str, data: Any = None) -> Any:
        return (await self._retry(method, path, data, safe=method != "POST")).data

    async def items(self, path: str, key: str | None = None, *, pages: int = 100) -> AsyncIterator[Any]:
        """The items of a list, fetched page by page as they are needed. `key` names the list in the reply."""
        url: str | None = f"{path}{'&' if '?' in path else '?'}per_page=100"
        while url and pages:
            reply = await self._retry("GET", url, None, safe=True)
            for item in reply.data[key] if key else reply.data:
                yield item
            url, pages = reply.next_page, pages - 1

    async def open(self, method: str, path: str, data: Any = None) -> aiohttp.ClientResponse:
        """Send one request and return the response unread. Only redirects within the API are followed."""
        url = URL(sansio.format_url(path, None, base_url=self.api_url), encoded=True)
        if not self._is_api(url):
            raise GitHubError(f"GitHub pointed to {url.host}, which is not the configured API.")
        body = None if data is None else json.dumps(data)
        for _ in range(MAX_SENDS):
            token = await self.token()
            headers = HEADERS | {"authorization": f"Bearer {token}", "content-type": "application/json"}
            response = await self.session.request(
                method, url, headers=headers, data=body, allow_redirects=False, timeout=TIMEOUT
            )
            if response.status < 400:
                self._accepted_token = token
            target = url.join(URL(response.headers.get("location", ""), encoded=True))
            if response.status in (301, 307, 308) and self._is_api(target):
                url = target  # a renamed repository; aiohttp would turn a POST into a GET
            elif response.status != 401 or not await self.token_refused(token):
                return response
            await response.read()
        return response

    async def read(self, response: aiohttp.ClientResponse) -> Reply:
        status, body = response.status, await response.read()
        what = f"{response.method} {response.url.path} gave {status}"
        if status >= 500:
            raise Unavailable(what, status)
        self.quota.observe(status, response.headers, body)
        # GitHub always answers in JSON. Anything else is a proxy's or a maintenance page, so its status means nothing.
        if response.content_type != "application/json" and (body or status not in (201, 202, 204)):
            raise Unavailable(f"{what}, but not in JSON")
        try:
            data, _, next_page = sansio.decipher_response(status, response.headers, body)
        except ValueError:
            raise Unavailable(f"{what}, with damaged JSON") from None
        except gidgethub.HTTPException as error:
            kind = {401: self.unauthorised, 404: NotFound, 410: NotFound}.get(status, GitHubError)
            raise kind(f"{what}: {error}", status) from None
        return Reply(data, next_page)

    async def _retry(self, method: str, path: str, data: Any, *, safe: bool) -> Reply:
        """A request that isn't `safe` to repeat is tried once: its caller must check whether it took effect."""
        for pause in PAUSES if safe else ():
            try:
                return await self._try(method, path, data)
            except Unavailable:
                await asyncio.sleep(pause)
        return await self._try(method, path, data)

    async def _try(self, method: str, path: str, data: Any) -> Reply:
        # Asking for a token creates no content, so it needn't wait behind the App's other writes.
        await self.quota.admit("GET" if path.endswith("/access_tokens") else method)
        try:
            async with await self.open(method, path, data) as response:
                return await self.read(response)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"{method} {path} got no answer ({type(error).__name__})") from None

    def _is_api(self, url: URL) -> bool:
        return url.origin() == URL(self.api_url).origin()


class TokenClient(Client):
    """Uses a token that it was given, and can't renew it."""

    def __init__(self, session: aiohttp.ClientSession, *, api_url: str, token: str) -> None:
        super().__init__(session, api_url=api_url, write_interval=0)  # a job writes once, and a visitor never
        self._token = token

    async def token(self) -> str:
        return self._token


class WorkflowClient(TokenClient):
    """Uses the token that GitHub Actions gives to a job."""

    def wrote(self, post: Mapping[str, Any]) -> bool:
        """Checks the login, which no person can have. The id of the App behind it differs on Enterprise Server."""
        return (post.get("user") or {}).get("login") == WORKFLOW_LOGIN
