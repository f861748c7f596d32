import asyncio
import sys

import click

from bot.cli import output
from bot.cli.options import in_event_loop
from bot.model import InputError


@click.command("move-results")
@in_event_loop
async def command() -> None:
    """Move the results that are in Redis to the object store.

    Run it with the server's settings, once every server has BENCHWARDEN_RESULTS_URL. The servers may keep running. It
    can be interrupted, and run again.
    """
    from bot.server.settings import load_settings
    from bot.server.wiring import open_store

    settings = load_settings()
    if not settings.results_url:
        raise InputError("Set BENCHWARDEN_RESULTS_URL, such as s3://bucket/results or file:///data/results.")
    async with open_store(settings) as (store, _):
        await store.blobs.check()
        keys, moved, at_once = await store.blobs.in_redis(), 0, 8
        with click.progressbar(length=len(keys), label="Moving", file=sys.stderr) as bar:
            for start in range(0, len(keys), at_once):
                sizes = await asyncio.gather(*map(store.blobs.move, keys[start : start + at_once]))
                moved += sum(sizes)
                bar.update(len(sizes))
    output.write(f"Moved {len(keys):,} values, {moved / 1e6:,.1f} MB in all.\n")
