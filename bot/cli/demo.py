import asyncio
import re
from pathlib import Path

import click

from bot.model import InputError


@click.command("demo")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="benchwarden-demo",
    show_default=True,
    help="The folder for the two report pages.",
)
@click.option("--keep-running", is_flag=True, help="Leave the dashboard running to click through, until Ctrl-C.")
def command(out: Path, keep_running: bool) -> None:
    """Show the whole flow, with a real server and real measurements, against a local stand-in for GitHub."""
    from bot.demo.story import Audience, play

    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Can't make the folder {out}: {error.strerror}. Name another with --out.") from None
    asyncio.run(play(Audience(_tell, _show), out, keep_running=keep_running))
    more = "" if keep_running else " With --keep-running, you can click through the whole dashboard."
    _tell(f"Done. Open {out / 'report.html'} and {out / 'history.html'} in a browser.{more}")


def _tell(text: str) -> None:
    click.secho(f"\n==> {text}", fg="cyan", err=True)


def _show(title: str, markdown: str) -> None:
    from rich.console import Console
    from rich.markdown import Markdown
    from rich.panel import Panel

    # A terminal has no folds and no HTML, and the pages' links end with the demo's server.
    text = markdown.partition("<details>")[0]
    text = re.sub(r"<!--[^<>]*-->|</?sub>|\[[^][]*\]\(<[^<>]*>\)\.", "", text)
    text = re.sub(r"(?<=\S)<br>", ", ", text)
    console = Console()
    console.width = min(console.width, 120) if console.is_terminal else 120
    body = Markdown(text)
    console.print(Panel(body, title=title, title_align="left") if title else body)
