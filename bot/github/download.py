"""Streams an artifact to a file. gidgethub can't: it takes every reply for text."""

import asyncio
import hashlib
from typing import IO

import aiohttp
from yarl import URL

from bot.github.client import PAUSES, Client
from bot.github.errors import BadDownload, NotFound, Unavailable
from bot.github.objects import Artifact

MAX_BYTES = 256 * 2**20
TOO_LARGE = f"is larger than {MAX_BYTES // 2**20} MB. Upload only the result files"
GONE = "has expired or was deleted. Run the workflow again"
# A download may take any time, as long as each `STEP_BYTES` arrive within `PATIENCE`.
STEP_BYTES = 2**14
PATIENCE = 30  # seconds


async def download(client: Client, path: str, artifact: Artifact, file: IO[bytes]) -> None:
    if artifact.expired:
        raise BadDownload(GONE)
    if artifact.size_in_bytes > MAX_BYTES:
        raise BadDownload(TOO_LARGE)
    failure: Exception
    for pause in (0, *PAUSES):
        await asyncio.sleep(pause)
        try:
            digest = await _fetch(client, path, artifact, file)
        except NotFound:
            raise BadDownload(GONE) from None
        except Unavailable as error:
            failure = error
        except (aiohttp.ClientError, TimeoutError) as error:
            # Only the type: aiohttp's messages quote the signed URL.
            failure = Unavailable(f"Downloading artifact {artifact.id} failed ({type(error).__name__})")
        else:
            if artifact.digest in (None, digest):
                return
            failure = BadDownload("doesn't match its checksum. Run the workflow again")
    raise failure


async def _fetch(client: Client, path: str, artifact: Artifact, file: IO[bytes]) -> str:
    await client.quota.admit("GET")
    async with await client.open("GET", path) as response:
        if response.status != 302:
            await client.read(response)
            raise Unavailable(f"GET {path} gave {response.status} in place of a redirect")
        # Storage refuses our token, and its signature covers the URL exactly as it is escaped.
        location = response.url.join(URL(response.headers["location"], encoded=True))
    async with (
        asyncio.timeout(PATIENCE) as deadline,
        client.session.get(location, timeout=aiohttp.ClientTimeout(total=None)) as response,
    ):
        # An HTML report that was uploaded without a zip is the only page that storage itself sends.
        if response.content_type == "text/html" and not artifact.name.lower().endswith((".html", ".htm")):
            raise Unavailable(f"Storage gave {response.status}, with a web page in place of artifact {artifact.id}")
        if response.status != 200:
            raise (NotFound if response.status in (404, 410) else Unavailable)(f"Storage gave {response.status}")
        return await _save(response, file, deadline)


async def _save(response: aiohttp.ClientResponse, file: IO[bytes], deadline: asyncio.Timeout) -> str:
    file.seek(0)
    file.truncate()
    digest, next_step = hashlib.sha256(), STEP_BYTES
    async for chunk in response.content.iter_chunked(2**16):
        if file.tell() + len(chunk) > MAX_BYTES:
            raise BadDownload(TOO_LARGE)
        digest.update(chunk)
        file.write(chunk)
        if file.tell() >= next_step:
            next_step = file.tell() + STEP_BYTES
            deadline.reschedule(asyncio.get_running_loop().time() + PATIENCE)
    file.flush()
    return f"sha256:{digest.hexdigest()}"
