"""The stand-in's two servers on loopback: the API and the artifact storage."""

import contextlib
from collections.abc import Callable
from typing import Self

import aiohttp
from aiohttp import web
from yarl import URL

from bot.demo.github import guards
from bot.demo.github.calls import Call, Refusal, Reply, Routes
from bot.demo.github.routes import ROUTES, actions
from bot.demo.github.site import API_PREFIX
from bot.demo.github.webhooks import Webhooks


class StandIn(Webhooks):
    def __init__(self) -> None:
        super().__init__()
        self.routes = Routes(ROUTES)
        self.pages: list[web.RouteDef] = []  # served beside the API, for a browser
        self._cleanup = contextlib.AsyncExitStack()

    async def __aenter__(self) -> Self:
        self.web_url = await self._listen(web.route("*", API_PREFIX + "/{path:.*}", self._api), *self.pages)
        self.storage_url = await self._listen(web.get(r"/storage/{repo_id:\d+}/{artifact}", self._storage))
        # A new connection for each delivery, so that a restarted App is never sent one on a dead connection.
        session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True, limit=0))
        self._session = await self._cleanup.enter_async_context(session)
        self._cleanup.push_async_callback(self.redelivered)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()

    async def _listen(self, *definitions: web.RouteDef) -> str:
        application = web.Application(client_max_size=16 * 1024 * 1024)
        application.add_routes(definitions)
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        self._cleanup.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{runner.addresses[0][1]}"

    async def _api(self, request: web.Request) -> web.Response:
        call = await self._call(request, self.web_url)
        route, call.params = self.routes.find(request.method, request.path.removeprefix(API_PREFIX))
        call.route = route.name if route else None
        if "full_name" in call.params:
            call.target = self.named(call.params["full_name"])
        elif "repo_id" in call.params:
            call.target = self.repositories.get(int(call.params["repo_id"]))

        def answer() -> Reply:
            if route is None:
                raise Refusal(404, "Not Found")
            guards.admit(call, route)
            return route.handler(call)

        return _response(call, await self._reply(request, call, answer))

    async def _storage(self, request: web.Request) -> web.Response:
        call = await self._call(request, self.storage_url)
        call.target = self.repositories.get(int(request.match_info["repo_id"]))
        return _response(call, await self._reply(request, call, lambda: actions.serve_storage(call)))

    async def _reply(self, request: web.Request, call: Call, answer: Callable[[], Reply]) -> Reply:
        """Every request passes through here, so a subclass can record it or make it fail."""
        try:
            return answer()
        except Refusal as refusal:
            return refusal.reply

    async def _call(self, request: web.Request, origin: str) -> Call:
        try:
            body = await request.read()
        except ConnectionError:
            raise web.HTTPBadRequest from None  # the client was killed half-way, and nobody is listening
        return Call(self, request.method, URL(origin + request.raw_path, encoded=True), request.headers, body)


def _response(call: Call, reply: Reply) -> web.Response:
    headers = (guards.quota_headers(call.caller.quota) if call.caller else {}) | reply.headers
    if reply.body is None or isinstance(reply.body, bytes):
        return web.Response(body=reply.body, status=reply.status, headers=headers)
    return web.json_response(reply.body, status=reply.status, headers=headers)
