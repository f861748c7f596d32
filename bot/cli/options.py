"""What several subcommands share: options, and running in an event loop."""

from collections.abc import Callable, Coroutine, Mapping
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from bot.analysis import Policy
from bot.model import InputError
from bot.model.units import share


class _Percent(click.ParamType[float]):
    name = "percent"

    def convert(self, value: str | float, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not isinstance(value, str):
            return value  # a default, which is a share already
        try:
            return share(value)
        except InputError as error:
            self.fail(str(error), param, ctx)


PERCENT = _Percent()
EXISTING_PATH = click.Path(exists=True, path_type=Path)

config_option = click.option("--config", type=EXISTING_PATH, help="A benchwarden.yml. The options below override it.")
text_or_json_option = click.option(
    "--format", "form", type=click.Choice(["text", "json"], case_sensitive=False), default="text", show_default=True
)
min_change_option = click.option(
    "--min-change", type=PERCENT, help="A smaller change is never a regression. [default: 3%]"
)
false_alarms_option = click.option(
    "--false-alarms", type=PERCENT, help="Share of clean reports that may raise an alarm. [default: 5%]"
)
fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["regressed", "suspect", "undecided", "never"], case_sensitive=False),
    help="When to exit with 1: on a proven regression; also on a suspected one; also when it could not tell; or never. "
    "[default: the config's, or regressed]",
)
suite_option = click.option(
    "--suite",
    metavar="WORKFLOW/ARTIFACT",
    help="The results' suite, for the config's rules that name one.",
)


def in_event_loop(command: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    """Lets a command be an `async def`, which click can't call by itself."""
    import asyncio  # `compare` starts sooner without it

    return wraps(command)(lambda **options: asyncio.run(command(**options)))


def policy_from(config: Path | None, thresholds: Mapping[str, Any]) -> Policy:
    """The config's policy, with the settings that were given as options.

    The Action has read the config already, and hands its policy over as the context's object.
    """
    given = {name: value for name, value in thresholds.items() if value is not None}
    if "false_alarms" in given and not 0 < given["false_alarms"] <= 0.5:
        raise click.UsageError("--false-alarms must be above 0% and at most 50%. Write 5% for one in twenty.")
    if config is None:
        context = click.get_current_context(silent=True)
        return replace((context and context.find_object(Policy)) or Policy(), **given)
    from bot.config import load_config  # pydantic is slow to import

    return replace(load_config(config).policy, **given)
