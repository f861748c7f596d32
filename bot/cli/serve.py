import asyncio
from typing import Any

import click


@click.command("serve")
@click.option("--role", type=click.Choice(["all", "web", "worker"]), default="all", help="Run only one half.")
def command(role: Any) -> None:
    """Run the GitHub App: receive webhooks and work on them.

    Settings come from the environment. With no credentials yet, it prints a link to a page that registers the App.
    """
    from bot.server.serve import serve
    from bot.server.settings import load_settings
    from bot.server.telemetry import log_as_json

    settings = load_settings()
    log_as_json(settings.log_level)
    asyncio.run(serve(settings, role))
