"""A share as people write it: in the config, in an option, in an input of the Action, or in a command."""

import re

from bot.model.errors import InputError


def share(written: object) -> float:
    """Read "5%", "5", "0.05" or "1 in 20", which are all the same."""
    text = str(written).strip().lower().replace(",", ".")
    if match := re.fullmatch(r"1 *(?:in|/) *([1-9]\d{0,9})", text):
        return 1 / int(match[1])
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise InputError("That is not a percentage. Write it like `5%`.") from None
    if not 0 <= number <= 10_000:
        raise InputError("A percentage must be zero or more, and at most 10,000. Write it like `5%`.")
    if text.endswith("%") or number >= 1:
        return number / 100
    if number >= 0.1:  # people ask for 0.5% as often as for 50%, but hardly ever for 0.05%
        raise AmbiguousShare(f"{number:g} could mean {number:g}% or {number * 100:g}%. Write the one you mean.")
    return number


class AmbiguousShare(InputError):
    """A bare number that could be a share or a percentage."""
