"""Kinds of option value that several subcommands take."""

import click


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
