"""Plain text in paragraphs, for the reports about a history."""

import textwrap
from collections.abc import Iterable

from bot.report.figures import visible

_WIDTH = 100


def wrapped(paragraph: str, indent: str = "") -> str:
    return textwrap.fill(
        visible(paragraph), _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def joined(paragraphs: Iterable[str]) -> str:
    lines = "\n\n".join(filter(None, paragraphs)).splitlines()
    # GitHub Actions would take a line that starts with two colons for a command.
    return "".join(
        line.replace("::", "\\::", 1) + "\n" if line.lstrip().startswith("::") else line + "\n" for line in lines
    )
