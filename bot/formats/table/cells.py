"""The text under a header as cells, a block of rows at a time."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, compress, islice
from operator import itemgetter
from typing import NamedTuple

from bot.formats import limits
from bot.formats.table.header import Header, lines
from bot.model import InputError

Row = Sequence[str]

_LINE_END = re.compile(r"\r\n?|\n|\Z")
_BLOCK_CHARACTERS = 2**15
_PARSED_BLOCKS = 4  # before splitting is tried again, since odd rows seldom come alone
_ROW_CHARACTERS = 10 * limits.LINE_CHARACTERS


class Block(NamedTuple):
    """Has its cells either by row or by column, as they came, since turning them round is slow."""

    lines: Sequence[int]  # on which each row begins
    by_row: Sequence[Row] = ()
    by_column: Sequence[Sequence[str]] = ()  # only if every row is as wide as the header

    def rows(self) -> Sequence[Row]:
        return self.by_row or [*zip(*self.by_column, strict=True)]

    def column(self, position: int) -> list[str]:
        cells = self.by_column[position] if self.by_column else map(itemgetter(position), self.by_row)
        return [*map(str.strip, cells)]

    def where(self, kept: Sequence[bool]) -> "Block":
        """The rows whose flag is true. Those past the last flag are left out."""
        lines = [*compress(self.lines, kept)]
        if self.by_column:
            return Block(lines, by_column=[[*compress(column, kept)] for column in self.by_column])
        return Block(lines, [*compress(self.by_row, kept)])


def unsifted(content: str, header: Header) -> Iterator[Block]:
    """Before any error, the rows above it are yielded."""
    cursor = _Cursor(content, header)
    while cursor.position < len(content):
        if block := cursor.split():
            yield block
        else:
            for _ in range(_PARSED_BLOCKS):
                yield from cursor.parse()


class _Cursor:
    """Always at the start of a row. Both ways to take the next block give the same cells, once they are stripped."""

    def __init__(self, content: str, header: Header) -> None:
        self._content, self._separator, self._width = content, header.separator, len(header.cells)
        self.position = sum(map(len, islice(lines(content), header.line)))
        self._line = header.line + 1

    def split(self) -> Block | None:
        """Quicker than `parse`, but only for rows of one line each that are as wide as the header."""
        ahead = self._ahead()
        end = ahead.rfind("\n") + 1
        text = ahead[:end].replace("\r\n", "\n") if "\r" in ahead else ahead[:end]
        if not text or "\r" in text:
            return None
        # Each line break becomes a cell, so those make up one more column just if no row is too long or too short.
        cells = text.replace("\n", f"{self._separator}\n{self._separator}").split(self._separator)
        count, step = text.count("\n"), self._width + 1
        if cells[self._width :: step] != ["\n"] * count:
            return None
        columns = [cells[at:-1:step] for at in range(self._width)]
        if '"' in text and not all(columns := [*map(_unquoted, columns)]):
            return None
        block = Block(range(self._line, self._line + count), by_column=columns)
        self.position += end
        self._line += count
        return block

    def parse(self) -> Iterator[Block]:
        """One block, and then the error that ended it, if any did."""
        whole = io.StringIO(self._ahead(), newline="").readlines()[:-1]  # the last may be cut off
        self.position += len("".join(whole))
        reader = csv.reader(
            chain(whole, self._further_lines()), delimiter=self._separator, skipinitialspace=True, strict=True
        )
        rows: list[Row] = []
        failure = None
        try:
            rows.extend(islice(reader, len(whole) + 1))
        except (csv.Error, limits.TooLarge) as error:
            failure = error
        starts: Sequence[int] = range(self._line, self._line + len(rows) + 1)
        if reader.line_num != len(rows):  # a quoted cell has a line break
            starts = [*accumulate((len(_LINE_END.findall(" ".join(row))) for row in rows), initial=self._line)]
        self._line += reader.line_num
        yield Block(starts[:-1], rows)
        if isinstance(failure, csv.Error):
            raise InputError(f"line {starts[-1]} can't be read ({failure}). Check its quotes.")
        if failure:
            raise failure

    def _ahead(self) -> str:
        return self._content[self.position : self.position + _BLOCK_CHARACTERS]

    def _further_lines(self) -> Iterator[str]:
        for line in lines(self._content, self.position):
            limits.check(len(line), _ROW_CHARACTERS, "characters in one row")
            self.position += len(line)
            yield line


def _unquoted(column: list[str]) -> list[str]:
    """Empty, unless there are no quotes, or every cell has one at each end and no others."""
    text = "\n".join(column)
    if '"' not in text:
        return column
    inner = text[1:-1].split('"\n"')
    return inner if text[0] == text[-1] == '"' and text.count('"') == 2 * len(inner) == 2 * len(column) else []
