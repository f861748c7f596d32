import asyncio
import re
from typing import TYPE_CHECKING

import click

from bot.model import InputError
from bot.report.words.figures import visible

if TYPE_CHECKING:
    from bot.server.doctor import Diagnosis

MARKS = {"ok": ("ok", "green"), "note": ("note", "yellow"), "fault": ("FAIL", "red")}
_PULL = re.compile(r"(?:https?://[^/]+/)?([\w-]+/[\w.-]+)(?:#|/pull/)([1-9]\d{0,9})(?:[/#?].*)?", re.ASCII)


@click.command("doctor")
@click.argument("pull_request", metavar="[OWNER/REPO#NUMBER]", required=False)
@click.pass_context
def command(ctx: click.Context, pull_request: str | None) -> None:
    """Check the App's key, permissions, events, webhook and Redis, and say how to fix each.

    With a pull request, or its address, show instead which runs and artifacts the App finds, which base it chooses,
    and what it would post. Nothing is written to GitHub or to the store.

    Run it with the server's environment. Exit status: 0 if nothing failed, otherwise 2.
    """
    if pull_request is None:
        diagnoses = asyncio.run(_server())
    elif match := _PULL.fullmatch(pull_request.strip()):
        diagnoses = asyncio.run(_pull_request(match[1], int(match[2])))
    else:
        raise InputError(f"{pull_request!r} is not a pull request. Write it as OWNER/REPO#12, or give its address.")
    if any(diagnosis.level == "fault" for diagnosis in diagnoses):
        ctx.exit(2)


async def _server() -> list["Diagnosis"]:
    from bot.server.doctor import examine
    from bot.server.settings import load_settings

    return [_shown(each) for each in await examine(load_settings())]


async def _pull_request(repository: str, number: int) -> list["Diagnosis"]:
    from bot.server.doctor import pull_request
    from bot.server.settings import load_settings
    from bot.server.wiring import open_work

    async with open_work(load_settings(), repository, "doctor") as work:
        return [_shown(each) async for each in pull_request.examine(work, number)]


def _shown(diagnosis: "Diagnosis") -> "Diagnosis":
    mark, colour = MARKS[diagnosis.level]
    first, *rest = map(visible, [*diagnosis.text.splitlines(), *diagnosis.remedy.splitlines()])
    click.echo(f"{click.style(mark.ljust(4), fg=colour)}  {diagnosis.subject:<13}  {first}")
    for line in rest:
        click.echo(" " * 21 + line)
    for line in diagnosis.quotation.replace("\N{NO-BREAK SPACE}", " ").splitlines():
        click.echo(f"  | {visible(line)}".rstrip())  # the bar shows that this is someone else's text
    return diagnosis
