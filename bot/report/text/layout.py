"""Paragraphs and tables of plain text, for the reports about a history."""

import textwrap
from collections.abc import Iterable, Sequence

from bot.report.words.figures import log_line, visible

_WIDTH = 100


def wrapped(paragraph: str, indent: str = "") -> str:
    return textwrap.fill(
        visible(paragraph), _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A line for each row, with its cells aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]


def joined(paragraphs: Iterable[str]) -> str:
    lines = "\n\n".join(filter(None, paragraphs)).splitlines()
    return "".join(f"{log_line(line)}\n" for line in lines)
