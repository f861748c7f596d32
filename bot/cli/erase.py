import click

from bot.cli import output
from bot.cli.options import in_event_loop
from bot.model import InputError


@click.command("erase")
@click.argument("repository", metavar="OWNER/REPO")
@click.option("--yes", is_flag=True, help="Erase it. Without this, it only says what would be erased.")
@in_event_loop
async def command(repository: str, yes: bool) -> None:
    """Erase a repository's data now, and for good.

    First remove the repository from the App. Without this command, its data stays hidden for 30 days and is then
    erased. Run it with the server's settings.
    """
    from bot.server.jobs import repository_state
    from bot.server.settings import load_settings
    from bot.server.wiring import open_store, repos_named

    async with open_store(load_settings()) as (store, _):
        # A repository that was deleted may have passed its name on to a new one.
        lost = [repo for repo in await repos_named(store, repository) if repo.hidden]
        if not lost:
            raise InputError(f"The App still has {repository}. Remove the repository from the App on GitHub first.")
        for repo in lost:
            what = f"{repo.full_name}, which the App lost on {repo.hidden:%Y-%m-%d}"
            if yes:
                await store.blobs.erase_objects(repo.id)
                await repository_state.erase(store, repo)
            output.write(f"Erased {what}.\n" if yes else f"This would erase the data of {what}.\n")
    if not yes:
        raise InputError("Nothing was erased. That can't be undone, so add --yes if you are sure.")
