"""Bytes to text, and a CI log to the lines that the tool printed."""

import json
import re

from bot.formats import limits
from bot.model import InputError

_ESCAPE = r"\0|\x1b(?:\[[0-?]*[ -/]*[@-~]|\([AB0]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_MOMENT = rf"\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
_GITLAB = rf"{_MOMENT} [0-9a-f]{{2}}[OE]"  # with the number of the stream
# `gh run view --log` puts the job and the step before the time stamp.
_PREFIX = (
    rf"^(?:[^\t\n]{{1,200}}+\t[^\t\n]{{1,200}}+\t)?\ufeff?"
    rf"(?:{_GITLAB}|{_MOMENT}|\[{_MOMENT}\]|\[{_CLOCK}\]|{_CLOCK})(?: |$)"
)
_LONG = 100_000  # characters, from which a quicker search is worth compiling another pattern


def decode(data: bytes) -> str:
    """UTF-8, or the UTF-16 that PowerShell and Excel write."""
    return data.decode(json.detect_encoding(data), errors="replace")


def is_text(data: bytes) -> bool:
    """A log may have a stray NUL. Anything binary has many, or many bytes that aren't UTF-8 as well."""
    start = decode(data[:1024])
    return "\0" not in start or start.count("\0") + start.count("\ufffd") < 16


def unix_lines(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    limits.check(text.count("\n"), limits.NODES, "lines")
    return text


def clean(log: str) -> str:
    """Take out colour codes and the time stamps that CI systems put before each line."""
    log = uncoloured(log)
    return re.sub(_PREFIX, "", log, flags=re.MULTILINE) if ":" in log and has(_PREFIX, log) else log


def has(pattern: str, log: str) -> bool:
    """Whether the pattern matches anywhere. If it begins with `^`, all of it must be for the start of a line."""
    if not pattern.startswith("^") or len(log) < _LONG:
        return bool(re.search(pattern, log, re.MULTILINE))
    # `^` is tried at every character, whereas a line break is searched for, which is several times quicker.
    return bool(re.match(pattern, log, re.MULTILINE) or re.search(f"\n{pattern[1:]}", log, re.MULTILINE))


def uncoloured(text: str) -> str:
    return re.sub(_ESCAPE, "", text) if "\x1b" in text or "\0" in text else text


def cut_off(line: int) -> InputError:
    return InputError(f"it is cut off in line {line}. Check that the tool finished, and save all of its output.")


def lines(log: str, *, indented: bool = False) -> list[str]:
    """The last is empty unless the log ends in the middle of a line."""
    strip = str.rstrip if indented else str.strip
    return [strip(line) if len(line) <= limits.LINE_CHARACTERS else "" for line in log.split("\n")]


def rate(value: str, unit: str) -> float:
    """Bytes or items a second, from a figure such as `1.5 GiB/s` or `3 Melem/s`."""
    power = "KMGTP".find(unit[:1]) + 1
    return float(value) * float((1024 if unit[1:3] == "iB" else 1000) ** power)


def time_unit(unit: str) -> str:
    """However a console has garbled it, only µs is not ASCII."""
    return "us" if unit.endswith("s") and (not unit.isascii() or unit.startswith("?")) else unit
