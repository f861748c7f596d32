"""Where the App is installed now, whatever the webhooks have said so far."""

from contextlib import suppress
from urllib.parse import quote

from bot.github.app import App
from bot.github.errors import NotFound, Uninstalled
from bot.github.objects import Repository


async def repositories_of(app: App, installation: int) -> list[Repository]:
    listed = app.installation(installation).items("/installation/repositories", "repositories", pages=1000)
    return [Repository.model_validate({**each, "installation": installation}) async for each in listed]


async def locate(app: App, repository: int, full_name: str) -> Repository | None:
    """None if no installation has it. Raises `Uninstalled` if that is suspended, or was removed this moment."""
    # The id outlasts a transfer and the reuse of a name. GitHub redirects to that route, but documents only the other.
    for root in f"/repositories/{repository}", f"/repos/{quote(full_name)}":
        with suppress(NotFound):
            # Asked as the App, since any installation's token can read a public repository.
            installation = await app.call("GET", f"{root}/installation")
            if installation.get("suspended_at"):
                raise Uninstalled("The installation is suspended", 403)
            found = await app.installation(installation["id"]).call("GET", root)
            if found["id"] == repository:
                return Repository.model_validate({**found, "installation": installation["id"]})
    return None
