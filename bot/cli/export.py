import csv
import io
from collections.abc import Iterable

import click

from bot.cli import output
from bot.cli.options import in_event_loop
from bot.model import InputError
from bot.report.csv_export import COLUMNS


@click.command("export")
@click.argument("repository", metavar="OWNER/REPO")
@click.option("--branch", "branches", multiple=True, help="Only this branch, or pull/N. May be given several times.")
@click.option("--per-job", is_flag=True, help="One row a job and benchmark, with its median.")
@in_event_loop
async def command(repository: str, branches: tuple[str, ...], per_job: bool) -> None:
    """Write a repository's stored samples and verdicts as CSV.

    Run it with the server's REDIS_URL or BENCHWARDEN_DATA_DIR.
    """
    from bot.server.jobs.exporting import export
    from bot.server.settings import load_settings
    from bot.server.wiring import open_store, repos_named

    async with open_store(load_settings()) as (store, _):
        repo, *_ = await repos_named(store, repository)
        _write([COLUMNS])
        empty = True
        async for rows in export(store.repository(repo.id), branches=branches, per_job=per_job):
            empty = False
            if not _write(rows):
                break
        if empty and branches:
            raise InputError(
                f"No results are stored for {' or '.join(branches)}. A pull request is named like pull/12."
            )


def _write(rows: Iterable[Iterable[object]]) -> bool:
    text = io.StringIO()
    csv.writer(text, lineterminator="\r\n").writerows(rows)
    return output.write(text.getvalue().encode())
