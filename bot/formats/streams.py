"""A log in which another program put a label before each line, as Docker Compose, Turborepo and sbt do."""

import re
from collections import defaultdict
from collections.abc import Callable

from bot.formats import text

_CERTAIN = re.compile(r"^(?:([a-z][\w.-]{0,80}) +\||(#\d+) \d+\.\d+)(?: |$)", re.MULTILINE)  # Compose; docker build
# A benchmark's own name can begin like these: `[info] `, `web:bench: `, `packages/web bench: `.
_POSSIBLE = re.compile(r"^(?:\[([^\[\]\n]{1,100})\]|([\w@][\w@/:.#-]{0,100}(?: [\w:-]{1,40})?):)(?: |$)", re.MULTILINE)
_WHOLE_RESULT = re.compile(r" x \d[\d,.]* ops/sec|\S\s{1,22}time:\s+\[|Error")
_START = 2000  # characters, which nearly always show that a log has no labels
_MOST = 100  # labels that are examined, by their number of lines


def split(log: str, has_results: Callable[[str], bool]) -> dict[str, str]:
    """The output under each label, without the label. All other lines are under the empty label."""
    if ("|" in log or "#" in log) and (streams := _streams(log, _CERTAIN, has_results)):
        return streams
    is_possible = (":" in log or "[" in log) and text.has(_POSSIBLE.pattern, log)
    if is_possible and not any(has_results(_unlabelled(part)) for part in (log[:_START], log)):
        streams = _streams(log, _POSSIBLE, has_results)
        # A real label stands before all that the tool prints, and not only before the names of its results.
        lines = (line for label, stream in streams.items() if label for line in stream.split("\n")[:-1])
        if not all(map(_WHOLE_RESULT.search, lines)):
            return streams
    return {"": log}


def _unlabelled(log: str) -> str:
    return "\n".join(line for line in log.split("\n") if not _POSSIBLE.match(line))


def _streams(log: str, pattern: re.Pattern[str], has_results: Callable[[str], bool]) -> dict[str, str]:
    """Empty unless the lines under some label hold results."""
    if not text.has(pattern.pattern, log):
        return {}
    found: dict[str, list[str]] = defaultdict(list)
    for line in log.split("\n"):
        if match := pattern.match(line):
            found[match[1] or match[2]].append(line[match.end() :])
    longest = sorted(found, key=lambda label: -len(found[label]))[:_MOST]
    streams = {label: stream for label in longest if has_results(stream := "\n".join([*found[label], ""]))}
    if not streams:
        return {}
    others = (
        line for line in log.split("\n") if not ((each := pattern.match(line)) and (each[1] or each[2]) in streams)
    )
    return {"": "\n".join(others), **streams}
