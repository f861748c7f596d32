"""A download may be slow, but must move."""

import asyncio
import io
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.github import Unavailable, download
from bot.github.client import Client

STEP = bytes(download.STEP_BYTES)


class Anonymous(Client):
    async def token(self):
        return "none"


async def fetched(monkeypatch, *tries):
    """Each try is the pieces that storage sends, a tenth of the patience apart. None is silence."""
    monkeypatch.setattr(download, "PATIENCE", 0.3)
    monkeypatch.setattr(download, "PAUSES", (0,) * (len(tries) - 1))
    remaining = iter(tries)

    async def redirect(_):
        raise web.HTTPFound("/storage")

    async def storage(request):
        response = web.StreamResponse()
        for piece in next(remaining):
            await asyncio.sleep(3600 if piece is None else 0.03)
            await response.prepare(request)
            await response.write(piece)
        return response

    app = web.Application()
    app.add_routes([web.get("/zip", redirect), web.get("/storage", storage)])
    artifact = SimpleNamespace(id=1, name="bench", expired=False, size_in_bytes=1, digest=None)
    async with TestServer(app) as server, aiohttp.ClientSession() as session:
        client = Anonymous(session, api_url=str(server.make_url("")), write_interval=0)
        await download.download(client, "/zip", artifact, file := io.BytesIO())
    return file.getvalue()


async def test_a_download_that_moves_may_outlast_the_patience(monkeypatch):
    assert await fetched(monkeypatch, [STEP] * 20) == STEP * 20


@pytest.mark.parametrize("pieces", [[None], [STEP, None], [STEP, *[b"."] * 100]], ids=["headers", "body", "trickle"])
async def test_a_stalled_download_is_an_outage(monkeypatch, pieces):
    with pytest.raises(Unavailable, match="TimeoutError"):
        await fetched(monkeypatch, pieces)


async def test_the_next_try_keeps_nothing_of_a_stalled_one(monkeypatch):
    assert await fetched(monkeypatch, [STEP, None], [b"whole"]) == b"whole"
