"""Options that several subcommands take."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from bot.analysis import Policy


class _Percent(click.ParamType[float]):
    name = "percent"

    def convert(self, value: str | float, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not isinstance(value, str):
            return value  # a default, which is a share already
        try:
            number = float(value.strip().removesuffix("%"))
        except ValueError:
            self.fail(f"{value!r} is not a percentage. Write it like 5%.", param, ctx)
        if not 0 <= number < float("inf"):
            self.fail(f"{value!r} must be zero or more. Write it like 5%.", param, ctx)
        if 0 < number < 1 and "%" not in value:
            self.fail(f"{value!r} could mean {number:g}% or {number * 100:g}%. Write the one you mean.", param, ctx)
        return number / 100


PERCENT = _Percent()  # "5%" or "5" -> 0.05

min_change_option = click.option(
    "--min-change", type=PERCENT, help="A smaller change is never a regression. [default: 3%]"
)
false_alarms_option = click.option(
    "--false-alarms", type=PERCENT, help="Share of clean reports that may raise an alarm. [default: 5%]"
)
fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["regressed", "suspect", "undecided"], case_sensitive=False),
    default="regressed",
    show_default=True,
    help="When to exit with 1: on a proven regression; also on a suspected one; or also when it could not tell.",
)


def policy_from(config: Path | None, thresholds: Mapping[str, Any]) -> Policy:
    """The config's policy, or the default one, with those thresholds that were given as options."""
    from bot.analysis import Policy

    given = {name: value for name, value in thresholds.items() if value is not None}
    if "false_alarms" in given and not 0 < given["false_alarms"] <= 0.5:
        raise click.UsageError("--false-alarms must be above 0% and at most 50%. Write 5% for one in twenty.")
    if config is None:
        return Policy(**given)
    from bot.config import load_config

    return replace(load_config(config).policy, **given)
