"""Bytes to text, and a CI log to the lines that the tool printed."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime

from bot.formats import limits
from bot.model import InputError
from bot.model.units import normalise

_ESCAPE = r"\0|\x1b(?:\[[0-?]*[ -/]*[@-~]|\([AB0]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_MOMENT = rf"\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
_GITLAB = rf"{_MOMENT} [0-9a-f]{{2}}[OE]"  # with the number of the stream
# `gh run view --log` puts the job and the step before the time stamp.
_PREFIX = (
    rf"^(?:[^\t\n]{{1,200}}+\t[^\t\n]{{1,200}}+\t)?\ufeff?"
    rf"(?:{_GITLAB}|{_MOMENT}|\[{_MOMENT}\]|\[{_CLOCK}\]|{_CLOCK})(?: |$)"
)
_LONG = 100_000  # characters. In a longer log, the quicker search saves more than compiling it costs.

# Labels that another program put before each line. Those of Docker Compose and `docker build` can't be anything else.
_CERTAIN_LABEL = re.compile(r"^(?:([a-z][\w.-]{0,80}) +\||(#\d+) \d+\.\d+)(?: |$)", re.MULTILINE)
# A benchmark's own name can begin like these: `[info] `, `web:bench: `, `packages/web bench: `.
_POSSIBLE_LABEL = re.compile(
    r"^(?:\[([^\[\]\n]{1,100})\]|([\w@][\w@/:.#-]{0,100}(?: [\w:-]{1,40})?):)(?: |$)", re.MULTILINE
)
_WHOLE_RESULT = re.compile(r" x \d[\d,.]* ops/sec|\S\s{1,22}time:\s+\[|Error")
_START = 2000  # characters that are examined first. They are nearly always enough to show that a log has no labels.
_MOST_LABELS = 100  # only the labels with the most lines are examined


def decode(data: bytes) -> str:
    """UTF-8, or the UTF-16 that PowerShell and Excel write."""
    return data.decode(json.detect_encoding(data), errors="replace")


def is_text(data: bytes) -> bool:
    """A log may have a stray NUL. Anything binary has many, or many bytes that aren't UTF-8 as well."""
    start = decode(data[:1024])
    return "\0" not in start or start.count("\0") + start.count("\ufffd") < 16


def encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, which no later step could encode."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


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


def timestamp(moment: str) -> float:
    """Seconds since 1970, from ISO 8601. A time without a zone is in UTC."""
    parsed = datetime.fromisoformat(moment)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def seconds(value: str | float, unit: str) -> float:
    """From a time as a console prints it, where `m` is minutes."""
    known = normalise({"m": "min", "d": "day"}.get(unit, time_unit(unit)))
    if known.name != "s":
        raise ValueError(f"{unit[:40]!r} is not a unit of time")
    return float(value) * known.scale


def time_unit(unit: str) -> str:
    """A console may garble `µs`. It is the only unit of time that isn't ASCII, so it can still be recognised."""
    return "us" if unit.endswith("s") and (not unit.isascii() or unit.startswith("?")) else unit


def by_label(log: str, has_results: Callable[[str], bool]) -> dict[str, str]:
    """The output under each label, without the label. All other lines are under the empty label."""
    if ("|" in log or "#" in log) and (streams := _streams(log, _CERTAIN_LABEL, has_results)):
        return streams
    is_possible = (":" in log or "[" in log) and has(_POSSIBLE_LABEL.pattern, log)
    if is_possible and not any(has_results(_unlabelled(part)) for part in (log[:_START], log)):
        streams = _streams(log, _POSSIBLE_LABEL, has_results)
        # A real label stands before all that the tool prints, and not only before the names of its results.
        lines = (line for label, stream in streams.items() if label for line in stream.split("\n")[:-1])
        if not all(map(_WHOLE_RESULT.search, lines)):
            return streams
    return {"": log}


def _unlabelled(log: str) -> str:
    return "\n".join(line for line in log.split("\n") if not _POSSIBLE_LABEL.match(line))


def _streams(log: str, pattern: re.Pattern[str], has_results: Callable[[str], bool]) -> dict[str, str]:
    """Empty unless the lines under some label hold results."""
    if not has(pattern.pattern, log):
        return {}
    found: dict[str, list[str]] = defaultdict(list)
    for line in log.split("\n"):
        if match := pattern.match(line):
            found[match[1] or match[2]].append(line[match.end() :])
    longest = sorted(found, key=lambda label: -len(found[label]))[:_MOST_LABELS]
    streams = {label: stream for label in longest if has_results(stream := "\n".join([*found[label], ""]))}
    if not streams:
        return {}
    others = (
        line for line in log.split("\n") if not ((each := pattern.match(line)) and (each[1] or each[2]) in streams)
    )
    return {"": "\n".join(others), **streams}
