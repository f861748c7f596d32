"""Registering the App from a manifest: what it asks for, where the browser posts it, and the keys that come back."""

import re
from collections.abc import Sequence
from ipaddress import ip_address
from typing import Any

import aiohttp
from pydantic import AliasPath, BaseModel, Field, SecretStr, ValidationError
from yarl import URL

from bot.github.client import HEADERS, TIMEOUT
from bot.github.errors import GitHubError, NotFound, Unavailable

# Each permission's level, and what it is needed for.
PERMISSIONS = {
    "actions": ("write", "download artifacts, and run a workflow again to confirm a result"),
    "checks": ("write", "post the check"),
    "contents": ("read", "follow commits, and read .github/benchwarden.yml"),
    "issues": ("write", "hear /bench commands, and open an issue when the default branch regresses"),
    "metadata": ("read", "see who may give commands"),
    "pull_requests": ("write", "post the comment"),
}
SUBSCRIBED = ("issue_comment", "pull_request", "repository", "workflow_run")
AUTOMATIC = ("check_run", "check_suite", "installation", "installation_repositories")
OPTIONAL = ("issues", "push")  # without them, a closed issue or a pushed config takes some minutes to be noticed
HEARD = (*SUBSCRIBED, *AUTOMATIC, *OPTIONAL)
MAX_NAME = 34
CALLBACK = "/sign-in/done"
_HOST = re.compile(r"[\w-]{1,63}(?:\.[\w-]{1,63})*", re.ASCII)
_SCHEME = re.compile(r"ht+ps*[.;,]?")  # a mistyped scheme ends up in place of the host
_PRIVATE_DOMAINS = ("local", "internal", "lan", "home", "corp", "arpa")


class Registration(BaseModel):
    id: int
    html_url: str
    owner: str = Field("", validation_alias=AliasPath("owner", "login"))
    pem: SecretStr
    webhook_secret: SecretStr | None = None
    client_id: str | None = None
    client_secret: SecretStr | None = None


def manifest(
    *, public_url: str, redirect_url: str, events: Sequence[str], organisation: str = "", public: bool = False
) -> dict[str, Any]:
    return {
        "name": f"Benchwarden {organisation}"[:MAX_NAME].strip(" -"),  # no two Apps on GitHub may share a name
        "description": "Says whether a pull request made the benchmarks worse, and by how much.",
        "url": public_url,
        "hook_attributes": {"url": f"{public_url}/webhook"},
        "redirect_url": redirect_url,
        "callback_urls": [public_url + CALLBACK],
        "setup_url": f"{public_url}/",  # where whoever installs the App goes next
        "public": public,
        "default_permissions": {name: level for name, (level, _) in PERMISSIONS.items()},
        "default_events": list(events),
    }


def web_host(api_url: str) -> URL:
    api = URL(api_url)
    if api.path == "/" and api.host:  # Enterprise Server has its API under /api/v3 instead
        return api.origin().with_host(api.host.removeprefix("api."))
    return api.origin()


def apps_page(api_url: str, organisation: str = "") -> URL:
    """Where an account's Apps are listed. Without `organisation`, the account of whoever is signed in."""
    site = web_host(api_url)
    account = site / "organizations" / organisation if organisation else site
    return account / "settings/apps"


async def convert(session: aiohttp.ClientSession, api_url: str, code: str) -> Registration:
    """Trade the code from GitHub's redirect for the App's keys. It is as secret as they are, so no message has it."""
    url = URL(api_url) / "app-manifests" / code / "conversions"
    try:
        async with session.post(url, headers=HEADERS, allow_redirects=False, timeout=TIMEOUT) as response:
            status, body = response.status, await response.read()
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Unavailable(f"{api_url} gave no answer ({type(error).__name__})") from None
    if status != 201:
        raise (NotFound if status == 404 else GitHubError)(f"{api_url} answered {status}", status)
    try:
        return Registration.model_validate_json(body)
    except ValidationError:
        raise GitHubError(f"{api_url} answered without the App's keys") from None


def why_unreachable(public_url: str, github: URL) -> str | None:
    """Why GitHub can't reach the address: the end of "GitHub can't reach ..., as". `github` is any address there."""
    try:
        url = URL(public_url)
        host = (url.raw_host or "").rstrip(".")
    except ValueError:
        return "that is not an address"
    if _SCHEME.fullmatch(host) or re.search(r"//|[\s:]", url.path):
        return "its https:// is mistyped, or given twice"
    try:
        is_private = not ip_address(host).is_global
    except ValueError:
        if not _HOST.fullmatch(host):
            return f"{host!r} is not a host's name"
        is_private = "." not in host or host.rpartition(".")[2] in _PRIVATE_DOMAINS
    if re.search(r"/(setup|setup/done|webhook)$", url.path):
        return "that is one of the server's pages, not its address"
    in_the_cloud = f".{github.host}".endswith((".github.com", ".ghe.com"))
    return "it is known only inside your network" if is_private and in_the_cloud else None
