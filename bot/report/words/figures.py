"""Numbers, units and names as people read them."""

import re

from bot.model.run import Range
from bot.model.words import plural as plural

BINARY = ("B", "B/s")  # the units that are scaled by 1,024
_BYTES = ((2.0**40, "TiB"), (2.0**30, "GiB"), (2.0**20, "MiB"), (2.0**10, "KiB"), (1.0, "B"))
_SCALES = {
    "s": ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "B": _BYTES,
    "B/s": tuple((size, f"{name}/s") for size, name in _BYTES),
    "ops/s": ((1e9, "G ops/s"), (1e6, "M ops/s"), (1.0, "ops/s")),
}
_LOG_COMMAND = re.compile(r"##(?=\w*\[)")  # CI runners obey commands such as ##[error] anywhere in a line


def visible(text: str) -> str:
    """Escape line breaks, terminal codes, direction overrides and CI log commands, so that they are only shown."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return _LOG_COMMAND.sub(r"#\\#", text) if "##" in text else text


def log_line(line: str) -> str:
    """GitHub Actions would take a line that starts with two colons for a command."""
    return line.replace("::", "\\::", 1) if line.lstrip().startswith("::") else line


def clip(text: str, length: int) -> str:
    """Shorten in the middle, since names tend to differ at the end."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-(length // 2) :]}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def percent(share: float) -> str:
    size = abs(share) * 100
    if size >= 1e6:
        return f"{size:.2g}%"
    if size >= 9.95:
        return f"{size:,.0f}%"
    if 0.001 <= size < 0.095:
        return f"{size:.1g}%"
    return f"{size:.1f}".removesuffix(".0") + "%"


def amount(value: float, unit: str) -> str:
    """0.2985 seconds as "298 ms"."""
    factor, name = scale_of(value, unit)
    return f"{number(value / factor)} {name}".rstrip()


def exact_amount(value: float, unit: str) -> str:
    """With enough digits to tell one run from the next: "298.51 ms", or a size to the byte."""
    factor, name = (1.0, unit) if unit == "B" and value == round(value) else scale_of(value, unit)
    scaled = value / factor
    return f"{scaled:{',.0f' if 1e4 <= abs(scaled) < 1e15 else ',.5g'}} {name}".rstrip()


def amounts(difference: Range, unit: str) -> str:
    """A range of differences as "+37 to +89 ms"."""
    factor, name = scale_of(max(abs(difference.low), abs(difference.high)), unit)
    ends = dict.fromkeys(number(end / factor, "+") for end in (difference.low, difference.high))
    return f"{' to '.join(ends)} {name}".rstrip()


def scale_of(value: float, unit: str) -> tuple[float, str]:
    if unit == "unitless":
        return 1.0, ""
    if not value or unit not in _SCALES:
        return 1.0, unit
    for scale in _SCALES[unit]:
        if abs(value) >= scale[0] * 0.9995:  # 999.7 µs rounds to 1 ms
            break
    return scale


def number(value: float, sign: str = "") -> str:
    if not value:
        return "0"
    return f"{value:{sign},.0f}" if 999 <= abs(value) < 1e15 else f"{value:{sign}.3g}"
