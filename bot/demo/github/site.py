"""What all parts of the stand-in refer to: its addresses, ids and times, and the App with its installations."""

import functools
import itertools
import secrets
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

# One sequence for all kinds, so that an id of the wrong kind finds nothing. Like GitHub's ids, they exceed 32 bits.
_ids = itertools.count(5_000_000_000)
PERMISSIONS = {
    "actions": "write",
    "checks": "write",
    "contents": "read",
    "issues": "write",
    "metadata": "read",
    "pull_requests": "write",
}
ACTIONS_LOGIN, ACTIONS_APP_ID = "github-actions[bot]", 15368  # whom a workflow's token acts as
EVENTS = ("check_run", "check_suite", "issue_comment", "issues", "pull_request", "push", "repository", "workflow_run")
API_PREFIX = "/api/v3"


def new_id() -> int:
    return next(_ids)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def iso(time: datetime | None) -> str | None:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if time else None


@functools.cache
def _key() -> rsa.RSAPrivateKey:
    """One key a process, since making it takes longer than most tests."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass
class App:
    name: str = "Benchwarden"
    id: int = field(default_factory=new_id)
    client_id: str = "Iv23standin"
    owner: str = "operator"
    key: rsa.RSAPrivateKey = field(default_factory=_key, repr=False)
    permissions: dict[str, str] = field(default_factory=PERMISSIONS.copy)
    events: list[str] = field(default_factory=lambda: list(EVENTS))
    created_at: datetime = field(default_factory=now)

    @property
    def slug(self) -> str:
        return "-".join(self.name.lower().split())

    @property
    def login(self) -> str:
        return f"{self.slug}[bot]"

    @property
    def pem(self) -> str:
        layout = serialization.PrivateFormat.TraditionalOpenSSL
        return self.key.private_bytes(serialization.Encoding.PEM, layout, serialization.NoEncryption()).decode()


@dataclass
class Quota:
    """The primary rate limit, and any wait that a secondary one imposes. Times are seconds since the epoch."""

    limit: int = 5000
    used: int = 0
    resets_at: float = 0
    throttled_until: float = 0

    def renew(self) -> None:
        if time.time() >= self.resets_at:
            self.used = 0
            self.resets_at = time.time() + 3600


@dataclass(eq=False)
class Installation:
    account: str
    permissions: dict[str, str]  # what the account approved, which may be less than the App now asks for
    id: int = field(default_factory=new_id)
    quota: Quota = field(default_factory=Quota)
    created_at: datetime = field(default_factory=now)
    suspended_at: datetime | None = None
    workflows_of: int | None = None  # a repository's id, if this is not the App's but GitHub Actions' access to it
    user: str | None = None  # a login, if this is not the App's but that user's access


@dataclass(frozen=True)
class Token:
    installation: Installation
    expires_at: datetime
    known_from: float = 0  # by the monotonic clock; until then, not all of GitHub's servers have heard of it


def new_token(app: App) -> str:
    """As long as GitHub's newer tokens, and with their dots and hyphens."""
    return f"ghs_{app.id}_" + ".".join(secrets.token_urlsafe(125) for _ in range(3))


class Site:
    def __init__(self) -> None:
        self.app = App()
        self.web_url = ""
        self.storage_url = ""

    @property
    def api_url(self) -> str:
        return self.web_url + API_PREFIX

    @property
    def app_id(self) -> int:
        return self.app.id

    @property
    def private_key(self) -> str:
        return self.app.pem
