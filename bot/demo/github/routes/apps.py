"""The App's tokens, its repositories and its deliveries."""

import time
from datetime import timedelta

from bot.demo.github.calls import PAGING, Call, Fields, Refusal, Reply, Routes, found
from bot.demo.github.git import installation_of
from bot.demo.github.guards import refuse_if_suspended
from bot.demo.github.payloads import Json, accounts
from bot.demo.github.site import Token, iso, new_token, now
from bot.demo.github.webhooks import Delivery

routes = Routes()
_REDELIVERY_WINDOW = timedelta(days=3)


@routes.add("POST /app/installations/{id}/access_tokens", credential="jwt")
def create_token(call: Call) -> Reply:
    call.fields(Fields)
    world = call.world
    installation = world.installations.get(int(call.params["id"]))
    if installation is None:
        raise Refusal(404, "Not Found")
    refuse_if_suspended(installation)
    text, expiry = new_token(world.app), now() + world.token_lifetime
    world.tokens[text] = Token(installation, expiry, time.monotonic() + world.token_warm_up)
    return Reply({"token": text, "expires_at": iso(expiry), "permissions": dict(installation.permissions)}, 201)


@routes.add("GET {repo}/installation", credential="jwt")
def get_installation(call: Call) -> Reply:
    return Reply(accounts.installation(call.world, installation_of(call.repo)))


@routes.add("GET /installation/repositories", query=PAGING)
def list_repositories(call: Call) -> Reply:
    return call.page(call.world.repositories_of(call.installation), accounts.repository, "repositories")


@routes.add("GET /app/hook/deliveries", credential="jwt", query="per_page cursor")
def list_deliveries(call: Call) -> Reply:
    """Newest first, and paged by a cursor, so that new deliveries shift nothing."""
    cursor = call.number("cursor", 2**63)
    left = [delivery for delivery in reversed(call.world.deliveries) if delivery.id < cursor]
    page = left[: call.page_size]
    reply = Reply([_delivery(delivery) for delivery in page])
    if len(left) > len(page):
        reply.headers["Link"] = f'<{call.url.update_query(cursor=page[-1].id)}>; rel="next"'
    return reply


@routes.add("POST /app/hook/deliveries/{id}/attempts", credential="jwt")
def redeliver(call: Call) -> Reply:
    delivery = found(delivery for delivery in call.world.deliveries if delivery.id == int(call.params["id"]))
    if now() - delivery.delivered_at > _REDELIVERY_WINDOW:
        raise Refusal(422, "The delivery is too old to be redelivered")
    call.world.redeliver_soon(delivery)
    return Reply({}, 202)


def _delivery(delivery: Delivery) -> Json:
    return {
        "id": delivery.id,
        "guid": delivery.guid,
        "event": delivery.event,
        "action": delivery.payload.get("action"),
        "installation_id": delivery.payload.get("installation", {}).get("id"),
        "repository_id": delivery.payload.get("repository", {}).get("id"),
        "delivered_at": iso(delivery.delivered_at),
        "redelivery": delivery.redelivery,
        "duration": round(delivery.duration, 2),
        "status": "OK" if delivery.ok else f"Invalid HTTP Response: {delivery.status}",
        "status_code": delivery.status,
    }
