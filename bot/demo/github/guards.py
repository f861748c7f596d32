"""What is checked before a route runs: API version, credentials, rate limits, repository and permission."""

import math
import time

import jwt

from bot.demo.github.calls import Call, Refusal, Route
from bot.demo.github.git import BareRepository
from bot.demo.github.site import API_PREFIX, Installation, Quota, now

API_VERSION = "2022-11-28"
SECONDARY_LIMIT = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."


def admit(call: Call, route: Route) -> None:
    if call.headers.get("X-GitHub-Api-Version") != API_VERSION:
        raise Refusal(400, f"Send the header X-GitHub-Api-Version: {API_VERSION}")
    if route.credential == "jwt":
        _check_jwt(call)
    elif route.credential == "token":
        call.caller = _token_holder(call)
        refuse_if_suspended(call.caller)
        _spend(call.caller)
    if "repo" in call.params:
        _check_repository(call)
    if route.permission:
        call.need(route.permission)
    if unknown := set(call.query) - route.query:
        raise Refusal(422, f"The stand-in knows no query parameter {min(unknown)!r} for {route.name}")


def refuse_if_suspended(installation: Installation) -> None:
    if installation.suspended_at:
        raise Refusal(403, "This installation has been suspended")


def quota_headers(quota: Quota) -> dict[str, str]:
    return {
        "X-RateLimit-Limit": str(quota.limit),
        "X-RateLimit-Used": str(quota.used),
        "X-RateLimit-Remaining": str(max(quota.limit - quota.used, 0)),
        "X-RateLimit-Reset": str(math.ceil(quota.resets_at)),
        "X-RateLimit-Resource": "core",
    }


def _credential(call: Call, *schemes: str) -> str:
    scheme, _, credential = call.headers.get("Authorization", "").partition(" ")
    if scheme.lower() not in schemes:
        raise Refusal(401, "Requires authentication")
    return credential


def _check_jwt(call: Call) -> None:
    app = call.world.app
    try:
        claims = jwt.decode(
            _credential(call, "bearer"), app.key.public_key(), ["RS256"], options={"require": ["iat", "exp", "iss"]}
        )
    except jwt.InvalidTokenError as error:
        raise Refusal(401, f"A JSON web token could not be decoded: {error}") from None
    if claims["exp"] > time.time() + 600:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
    if str(claims["iss"]) not in (str(app.id), app.client_id):
        raise Refusal(401, "'Issuer' claim ('iss') does not name the App that holds this key")


def _token_holder(call: Call) -> Installation:
    token = call.world.tokens.get(_credential(call, "bearer", "token"))
    if token is None or token.expires_at <= now() or token.known_from > time.monotonic():
        raise Refusal(401, "Bad credentials")
    return token.installation


def _spend(installation: Installation) -> None:
    quota = installation.quota
    quota.renew()
    if (wait := quota.throttled_until - time.time()) > 0:
        raise Refusal(403, SECONDARY_LIMIT, {"Retry-After": str(math.ceil(wait))})
    if quota.used >= quota.limit:
        raise Refusal(403, f"API rate limit exceeded for installation ID {installation.id}.")
    quota.used += 1


def _check_repository(call: Call) -> None:
    repo = call.target
    if repo is None or not _reaches(call.caller, repo):
        raise Refusal(404, "Not Found")
    if call.params.get("full_name", repo.full_name).lower() != repo.full_name.lower():
        path = call.url.path.replace(API_PREFIX + call.params["repo"], f"{API_PREFIX}/repositories/{repo.id}", 1)
        raise Refusal(301, "Moved Permanently", {"Location": str(call.url.with_path(path).with_query(call.url.query))})


def _reaches(caller: Installation | None, repo: BareRepository) -> bool:
    """Without `caller`, the App itself is asking."""
    if caller is None:
        return repo.installation is not None
    if caller.user:
        return not repo.private or caller.user in repo.roles
    return caller is repo.installation or caller.workflows_of == repo.id
