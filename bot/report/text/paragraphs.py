"""Plain text in paragraphs, for the reports about a history."""

import textwrap
from collections.abc import Iterable

from bot.report.words.figures import log_line, visible

_WIDTH = 100


def wrapped(paragraph: str, indent: str = "") -> str:
    return textwrap.fill(
        visible(paragraph), _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def joined(paragraphs: Iterable[str]) -> str:
    lines = "\n\n".join(filter(None, paragraphs)).splitlines()
    return "".join(f"{log_line(line)}\n" for line in lines)
