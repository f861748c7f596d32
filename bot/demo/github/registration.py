"""The pages that a browser visits to register an App from a manifest. The person at it agrees at once."""

import secrets
from datetime import timedelta
from typing import Literal

import pydantic
from aiohttp import web
from yarl import URL

from bot.demo.github.calls import Fields
from bot.demo.github.stamps import now
from bot.demo.github.webhooks import LOOPBACK
from bot.demo.github.world import World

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


def pages(world: World) -> list[web.RouteDef]:
    async def register(request: web.Request) -> web.Response:
        form = await request.post()
        try:
            manifest = Manifest.model_validate_json(str(form.get("manifest", "")))
        except pydantic.ValidationError as error:
            raise web.HTTPUnprocessableEntity(text=f"Invalid GitHub App configuration: {error}") from None
        code = secrets.token_hex(20)
        world.manifests[code] = (manifest.model_dump(), now() + timedelta(hours=1))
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
