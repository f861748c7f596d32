import asyncio
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from bot.model import InputError, Run


@click.command("import")
@click.argument("repository", metavar="OWNER/REPO")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--suite", help="Only this one of the file's suites.")
@click.option("--into", metavar="WORKFLOW/ARTIFACT", help="The suite that it continues, where that isn't evident.")
def command(repository: str, file: Path, suite: str | None, into: str | None) -> None:
    """Add the history in github-action-benchmark's data.js to a repository's own.

    Run it with the server's settings. Importing a file twice does no harm.
    """
    from bot.formats.tools.github_action_benchmark import read_history

    if not re.fullmatch(r"[\w-]+/[\w.-]+", repository):
        raise InputError(f"{repository!r} is not a repository. Write it as OWNER/REPO.")
    if into and not re.fullmatch(r"[^/]+/[^/]+", into):
        raise InputError("--into takes the workflow's file name and the artifact's name, such as bench/results.")
    sources = {name: runs for name, runs in read_history(file).items() if any(run.benchmarks for run in runs)}
    if not sources:
        raise InputError(f"{file} holds no run with a usable number. Check that it is the right data.js.")
    if suite and suite not in sources:
        raise InputError(f"{file} has no suite {suite!r}. It has: {', '.join(map(repr, sources))}.")
    into = into and re.sub(r"\.ya?ml/", "/", into)
    asyncio.run(_import(repository, {suite: sources[suite]} if suite else sources, into))


async def _import(name: str, sources: Mapping[str, Sequence[Run]], into: str | None) -> None:
    from bot.server.jobs.importing import import_history
    from bot.server.settings import load_settings
    from bot.server.wiring import open_work

    async with open_work(load_settings(), name, "import") as work:
        imported = await import_history(work, sources, into)
    for each in imported:
        click.echo(f"{each.source!r} -> {each.suite}: {each.kept} commits of its {each.runs} runs are in the history.")
    if any(each.kept < each.runs for each in imported):
        click.echo(
            "The rest repeat a commit, are not on the default branch, or are past the `history` limit.", err=True
        )
