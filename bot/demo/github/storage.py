"""The blob storage that artifact downloads are redirected to."""

import base64
import hmac
import secrets
from datetime import timedelta
from urllib.parse import quote

from bot.demo.github.actions import Artifact
from bot.demo.github.calls import Call, Refusal, Reply, found, parse_time
from bot.demo.github.stamps import iso, now

LINK_LIFETIME = timedelta(minutes=1)
_KEY = secrets.token_bytes(32)


def signed_url(artifact: Artifact) -> str:
    repo = artifact.run.repo
    path = f"/storage/{repo.id}/{artifact.id}"
    return f"{repo.site.storage_url}{path}?{_signed_query(path, str(iso(now() + LINK_LIFETIME)))}"


def download(call: Call) -> Reply:
    if "Authorization" in call.headers:
        raise Refusal(401, "Storage takes no Authorization header")
    expiry = call.query.get("se", "")
    # Compared as sent, so that a client which turns %3A back into a colon is refused.
    if call.url.raw_query_string != _signed_query(call.url.path, expiry):
        raise Refusal(403, "The signature does not match")
    if parse_time(expiry) < now():
        raise Refusal(403, "The signature has expired")
    stored = call.target.artifacts if call.target else []
    artifact = found(artifact for artifact in stored if call.url.name == str(artifact.id))
    kind = "application/zip" if artifact.archive else "application/octet-stream"
    name = quote(f"{artifact.name}.zip" if artifact.archive else artifact.name)
    return Reply(artifact.data, headers={"Content-Type": kind, "Content-Disposition": f'attachment; filename="{name}"'})


def _signed_query(path: str, expiry: str) -> str:
    signature = base64.b64encode(hmac.digest(_KEY, f"{path} {expiry}".encode(), "sha256"))
    return f"se={quote(expiry, safe='')}&sig={quote(signature, safe='')}"
