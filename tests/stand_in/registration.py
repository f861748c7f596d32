"""Registering the App from a manifest, and reading its settings back. The person at the browser agrees at once."""

import secrets
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal

import pydantic
from aiohttp import web
from yarl import URL

from bot.demo.github.calls import PAGING, Call, Fields, Refusal, Reply, Routes
from bot.demo.github.payloads import accounts
from bot.demo.github.repository import World
from bot.demo.github.site import now
from bot.demo.github.webhooks import LOOPBACK

Manifests = dict[str, tuple[dict[str, Any], datetime]]  # by code, with when the code expires

routes = Routes()
# The permission, at least to read, without which an App can't subscribe to each event.
_EVENT_PERMISSIONS = {
    "check_run": "checks",
    "check_suite": "checks",
    "issue_comment": "issues",
    "issues": "issues",
    "merge_group": "merge_queues",
    "pull_request": "pull_requests",
    "push": "contents",
    "repository": "metadata",
    "workflow_run": "actions",
}


class Hook(Fields):
    url: str
    active: bool = True

    @pydantic.field_validator("url")
    @classmethod
    def _public(cls, url: str) -> str:
        if URL(url).host in (None, *LOOPBACK):
            raise ValueError("the hook's URL must be reachable over the public Internet")
        return url


class Manifest(Fields):
    url: str
    redirect_url: str
    hook_attributes: Hook
    name: str = pydantic.Field(default="Benchwarden", max_length=34)
    description: str = ""
    public: bool = False
    callback_urls: list[str] = pydantic.Field(default_factory=list)
    setup_url: str = ""
    setup_on_update: bool = False
    request_oauth_on_install: bool = False
    default_permissions: dict[str, Literal["read", "write"]] = pydantic.Field(default_factory=dict)
    default_events: list[str] = pydantic.Field(default_factory=list)

    @pydantic.model_validator(mode="after")
    def _events_permitted(self) -> "Manifest":
        self.default_permissions.setdefault("metadata", "read")
        for event in self.default_events:
            if _EVENT_PERMISSIONS.get(event) not in self.default_permissions:
                raise ValueError(f"the event {event} is unsupported, or not supported by the permissions")
        return self


def pages(world: World, manifests: Manifests) -> list[web.RouteDef]:
    async def register(request: web.Request) -> web.Response:
        form = await request.post()
        try:
            manifest = Manifest.model_validate_json(str(form.get("manifest", "")))
        except pydantic.ValidationError as error:
            raise web.HTTPUnprocessableEntity(text=f"Invalid GitHub App configuration: {error}") from None
        code = secrets.token_hex(20)
        owner = request.match_info.get("organisation", "operator")
        manifests[code] = (manifest.model_dump() | {"owner": owner}, now() + timedelta(hours=1))
        state = {"state": request.query["state"]} if "state" in request.query else {}
        raise web.HTTPFound(URL(manifest.redirect_url).update_query({"code": code, **state}))

    async def offer_installation(request: web.Request) -> web.Response:
        if request.match_info["slug"] != world.app.slug:
            raise web.HTTPNotFound
        return web.Response(text=f"Install {world.app.name}")

    return [
        web.post("/settings/apps/new", register),
        web.post("/organizations/{organisation}/settings/apps/new", register),
        web.get("/apps/{slug}/installations/new", offer_installation),
        web.get("/github-apps/{slug}/installations/new", offer_installation),
    ]


@routes.add("GET /app", credential="jwt")
def get_app(call: Call) -> Reply:
    return Reply(accounts.app(call.world) | {"installations_count": len(call.world.installations)})


@routes.add("POST /app-manifests/{code}/conversions", credential="none")
def convert_manifest(call: Call) -> Reply:
    """The stand-in's one App keeps its id and key, and takes on the manifest's settings."""
    world = call.world
    manifest, expiry = world.manifests.pop(call.params["code"], ({}, now()))
    if expiry <= now():
        raise Refusal(404, "Not Found")
    world.app.name, world.app.owner = manifest["name"], manifest["owner"]
    world.app.permissions = manifest["default_permissions"]
    world.app.events = manifest["default_events"]
    world.webhook_url = manifest["hook_attributes"]["url"]
    world.callback_urls = manifest["callback_urls"]
    keys = {"pem": world.private_key, "webhook_secret": world.webhook_secret, "client_secret": world.client_secret}
    return Reply(accounts.app(world) | keys, 201)


@routes.add("GET /app/installations", credential="jwt", query=PAGING)
def list_installations(call: Call) -> Reply:
    return call.page(list(call.world.installations.values()), partial(accounts.installation, call.world))


@routes.add("GET /app/hook/config", credential="jwt")
def get_hook(call: Call) -> Reply:
    return Reply({"url": call.world.webhook_url, "content_type": "json", "secret": "********", "insecure_ssl": "0"})
