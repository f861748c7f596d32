import asyncio
from collections.abc import Sequence

import click

from bot.cli import output
from bot.cli.options import in_event_loop
from bot.model import InputError
from bot.report.words.figures import visible


@click.group("jobs")
def command() -> None:
    """List, retry or drop the jobs that kept failing.

    Run it with the server's REDIS_URL or BENCHWARDEN_DATA_DIR.
    """


@command.command("list")
@in_event_loop
async def list_() -> None:
    """Show each job that was set aside: its id, time, kind, repository and error."""
    from bot.server.queue import Job
    from bot.server.settings import load_settings
    from bot.server.wiring import open_store

    async with open_store(load_settings()) as (store, _):
        failed = await store.failed_jobs()
    for each in failed:
        job = Job.model_validate_json(each.job)
        name = job.repository.full_name if job.repository else "-"
        cells = each.id, f"{each.time:%Y-%m-%dT%H:%M:%SZ}", job.kind, name, each.error
        output.write("\t".join(map(visible, cells)) + "\n")
    if not failed:
        click.echo("No job is set aside.", err=True)


@command.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every job that was set aside.")
def retry(ids: Sequence[str], everything: bool) -> None:
    """Queue jobs again."""
    click.echo(f"Queued again: {asyncio.run(_take(ids, everything, queue_again=True))}")


@command.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every job that was set aside.")
def drop(ids: Sequence[str], everything: bool) -> None:
    """Forget jobs."""
    click.echo(f"Dropped: {asyncio.run(_take(ids, everything, queue_again=False))}")


async def _take(ids: Sequence[str], everything: bool, *, queue_again: bool) -> int:
    from bot.server.queue import Job
    from bot.server.settings import load_settings
    from bot.server.wiring import open_storage

    if bool(ids) == everything:
        raise InputError("Give either ids from `benchwarden jobs list`, or --all.")
    async with open_storage(load_settings()) as (store, queue):
        failed = {each.id: each for each in await store.failed_jobs()}
        if unknown := [each for each in ids if each not in failed]:
            raise InputError(f"No job is set aside as {unknown[0]}. `benchwarden jobs list` shows the ids.")
        chosen = list(dict.fromkeys(ids or failed))
        for each in chosen:
            if queue_again:
                await queue.add(Job.model_validate_json(failed[each].job))
            await store.drop_failed(each)
    return len(chosen)
