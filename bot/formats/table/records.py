"""Text as rows of cells. Both a user's table and a tool's own CSV are read here."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

from bot.formats import limits
from bot.model import InputError

_SEPARATORS = ",;\t|│"
_TITLE_LINES = 50  # within which the header must be
_WRAPPED_LINES = 10  # that a header may take
_ROW_CHARACTERS = 10 * limits.LINE_CHARACTERS
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_LINE_END = re.compile(r"\r\n?|\n|\Z")
_QUERY = re.compile(r"(\S+[=-][#>] )?\s*select\s", re.IGNORECASE)  # psql echoes it, and it lists the columns too


def possible_headers(content: str) -> Iterator[tuple[int, str, list[str]]]:
    """The line number, separator and cells of each way to read a line near the top as a header."""
    lines = (match[0] for match in islice(_LINE.finditer(content), _TITLE_LINES))
    top = [line if len(line) <= limits.LINE_CHARACTERS else "\n" for line in lines]
    for start, line in enumerate(top):
        for separator in _SEPARATORS:
            if separator in line and not _QUERY.match(line):
                length, cells = _first_record(top[start : start + _WRAPPED_LINES], separator)
                yield start + length, separator, [cell.strip() for cell in cells]


def _first_record(rows: list[str], separator: str) -> tuple[int, list[str]]:
    """How many lines it takes, and its cells. A quoted title may wrap, but a lone quote must not join rows."""
    reader = csv.reader(rows, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return 1, next(csv.reader(rows[:1], delimiter=separator, skipinitialspace=True))
    return reader.line_num, cells


def below(header_line: int, content: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells. Unless it is `strict`, a cell may have text after its closing quote."""
    limits.check(max(content.count("\n"), content.count("\r")), limits.NODES, "rows")
    lines = islice(chain.from_iterable(_batches_of_lines(content)), header_line, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first = header_line + 1
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line} can't be read ({error}). Check its quotes.") from None


def _batches_of_lines(content: str) -> Iterator[io.StringIO]:
    """One StringIO of all the text would take four bytes for each character."""
    start = 0
    while start < len(content):
        end = next(_LINE_END.finditer(content, start + limits.LINE_CHARACTERS)).end()
        limits.check(end - start - limits.LINE_CHARACTERS, _ROW_CHARACTERS, "characters in one row")
        yield io.StringIO(content[start:end], newline="")
        start = end
