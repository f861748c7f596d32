"""Signed deliveries to the App, and the record that GitHub keeps of them."""

import asyncio
import hmac
import json
import time
import uuid
from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import urlsplit

import aiohttp

from bot.demo.github.actions import WorkflowRun
from bot.demo.github.issues import Comment, Issue
from bot.demo.github.payloads import Json, accounts, events
from bot.demo.github.repository import Repository, World
from bot.demo.github.site import Installation, new_id, now

LOOPBACK = ("127.0.0.1", "::1", "localhost")


@dataclass(eq=False)
class Delivery:
    event: str
    payload: Json = field(repr=False)
    guid: str
    redelivery: bool
    status: int  # the App's answer; 502 if it could not be reached, 504 if it was too slow
    duration: float
    id: int = field(default_factory=new_id)
    delivered_at: datetime = field(default_factory=now)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


class Webhooks(World):
    _session: aiohttp.ClientSession

    def __init__(self) -> None:
        super().__init__()
        self.webhook_timeout = 10.0
        self.deliveries: list[Delivery] = []
        self._redeliveries: set[asyncio.Task[Delivery]] = set()

    async def announce(self, run: WorkflowRun) -> Delivery:
        """Send `workflow_run`: `requested`, `in_progress` or `completed`, as the run now stands."""
        return await self.deliver("workflow_run", events.workflow_run(self.repositories[run.repo.id], run))

    async def announce_comment(self, comment: Comment) -> Delivery:
        return await self.deliver("issue_comment", events.issue_comment(comment))

    async def say(self, thread: Issue, user: str, text: str) -> Comment:
        comment = thread.comment(user, text)
        await self.announce_comment(comment)
        return comment

    async def install(self, repo: Repository, *others: Repository) -> Delivery:
        """Install the App on the repositories, or announce the installation that the first one was made with."""
        installation = repo.installation or self.create_installation(repo.owner)
        for chosen in (repo, *others):
            chosen.installation = installation
        return await self.deliver("installation", self._installation_event(installation, "created"))

    async def deliver(self, event: str, payload: Json) -> Delivery:
        """Send a webhook once. As on GitHub, a failure is recorded and not retried."""
        return await self._send(event, payload, str(uuid.uuid4()), redelivery=False)

    async def redeliver(self, delivery: Delivery) -> Delivery:
        """Send the same delivery again, under the same `X-GitHub-Delivery`."""
        return await self._send(delivery.event, delivery.payload, delivery.guid, redelivery=True)

    def redeliver_soon(self, delivery: Delivery) -> None:
        task = asyncio.create_task(self.redeliver(delivery))
        self._redeliveries.add(task)
        task.add_done_callback(self._redeliveries.discard)

    async def redelivered(self) -> None:
        """Wait for the redeliveries that the App has asked for."""
        await asyncio.gather(*self._redeliveries)

    def _installation_event(self, installation: Installation, action: str) -> Json:
        entries = [accounts.repository_entry(repo) for repo in self.repositories_of(installation)]
        return events.in_installation(self, installation, action=action, repositories=entries)

    async def _send(self, event: str, payload: Json, guid: str, *, redelivery: bool) -> Delivery:
        if urlsplit(self.webhook_url).hostname not in LOOPBACK:
            raise ValueError(f"Set webhook_url to an address on this machine, not {self.webhook_url!r}")
        body = json.dumps(payload, ensure_ascii=False).encode()
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/stand-in",
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": guid,
            "X-GitHub-Hook-Installation-Target-ID": str(self.app.id),
            "X-GitHub-Hook-Installation-Target-Type": "integration",
            "X-Hub-Signature-256": "sha256=" + hmac.new(self.webhook_secret.encode(), body, "sha256").hexdigest(),
        }
        started = time.monotonic()
        try:
            async with (
                asyncio.timeout(self.webhook_timeout),
                self._session.post(self.webhook_url, data=body, headers=headers, allow_redirects=False) as response,
            ):
                status = response.status
        except TimeoutError:
            status = 504
        except aiohttp.ClientError:
            status = 502
        delivery = Delivery(event, payload, guid, redelivery, status, time.monotonic() - started)
        self.deliveries.append(delivery)
        return delivery
