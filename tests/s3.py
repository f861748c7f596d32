"""A real S3 server on loopback: SeaweedFS."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

import aiohttp

from bot.demo.server import PATIENCE, free_port

BUCKET, KEY, SECRET = "results", "throwaway", "throwaway-secret"


class S3Server:
    """`variables` point a server at it. They always hold keys, or the client would ask a cloud's metadata service."""

    def __init__(self, folder):
        self.folder = folder / "s3"
        self.folder.mkdir()
        identity = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (self.folder / "identities.json").write_text(json.dumps({"identities": [identity]}))
        parts = "master", "volume", "filer", "s3"
        self._ports = {f"{part}.{kind}": free_port() for part in parts for kind in ("port", "port.grpc")}
        self.variables = {
            "BENCHWARDEN_RESULTS_URL": f"s3://{BUCKET}/benchwarden",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
        }

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.kill()
        for port in self._ports.values():  # it makes sockets there, whatever TMPDIR says
            for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):  # noqa: ASYNC240
                socket.unlink()

    async def start(self):
        options = "-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=256"
        options += " -volume.max=40 -s3 -s3.config=identities.json -s3.port.iceberg=0"
        options += " -master.peers=none"  # or it waits for an election
        ports = [f"-{name}={port}" for name, port in self._ports.items()]
        with (self.folder / "log").open("ab") as log:
            command = ["weed", "server", *options.split(), *ports]
            self.process = await asyncio.create_subprocess_exec(*command, cwd=self.folder, stdout=log, stderr=log)
        # To the filer, a bucket is a folder.
        file = f"http://127.0.0.1:{self._ports['filer.port']}/buckets/{BUCKET}/ready"
        async with asyncio.timeout(PATIENCE), aiohttp.ClientSession() as session:
            while True:
                with suppress(aiohttp.ClientError):
                    await session.get(self.variables["AWS_ENDPOINT_URL"])
                    await session.put(file, data=b"ready", raise_for_status=True)
                    return
                await asyncio.sleep(0.1)

    async def kill(self):
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()
