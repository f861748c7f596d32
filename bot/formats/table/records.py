"""The rows under a header, a block at a time, without the rules, comments and blank lines between them.

A table may have millions of rows, so only those that look odd are examined one by one.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, compress, islice
from operator import itemgetter
from typing import NamedTuple

from bot.formats import limits
from bot.formats.table import numbers
from bot.formats.table.header import Header, lines
from bot.model import InputError

# Rules of psql and Markdown, psql's count of rows and its timing, and comments.
_DECORATION = re.compile(r"[-+=:|` \u2500-\u257f]*|\(\d+ \w+\)|Time: [\d.,]+ ms.*|#.*")
_LINE_END = re.compile(r"\r\n?|\n|\Z")
_BLOCK_CHARACTERS = 2**13
_ROW_CHARACTERS = 10 * limits.LINE_CHARACTERS


class Block(NamedTuple):
    lines: Sequence[int]  # on which each row begins
    rows: Sequence[list[str]]

    def column(self, position: int) -> list[str]:
        return [*map(str.strip, map(itemgetter(position), self.rows))]

    def where(self, kept: Sequence[object]) -> "Block":
        """The rows whose flag is true. Those past the last flag are left out."""
        return Block([*compress(self.lines, kept)], [*compress(self.rows, kept)])


def blocks(content: str, header: Header) -> Iterator[Block]:
    """Before any error, the rows above it are yielded, so that the first fault of a table is the one reported."""
    width, value = len(header.cells), header.columns["value"]
    untitled = value + 1 < width and not header.cells[value + 1]
    uncommented = "# " not in content  # then a value that begins with a digit is meant as one
    usual = 0  # the cells of the first row: some programs end every row with a separator
    for block in _parsed(content, header):
        kept = [
            len(row) == width
            and ((uncommented and "0" <= row[value] < ":") or row[value].rstrip()[-1:].isdigit())
            and not (untitled and row[value + 1])
            for row in block.rows
        ]
        first_ordinary = kept.index(True) if True in kept else len(kept)
        for at in [at for at, ordinary in enumerate(kept) if not ordinary] if False in kept else ():
            cells = [*map(str.strip, block.rows[at])]
            if (len(cells) == width and cells[value][-1:].isdigit()) or not _is_filler(cells, header):
                usual = usual or (width if first_ordinary < at else len(cells))
                if fault := _fault(cells, header, is_suspect=untitled or width < len(cells) != usual):
                    yield block.where(kept[:at])
                    raise InputError(f"line {block.lines[at]} has {fault}")
                kept[at] = True
        usual = usual or (width if True in kept else 0)
        yield block.where(kept) if False in kept else block


def _parsed(content: str, header: Header) -> Iterator[Block]:
    given = 0  # lines, up to the end of the current piece

    def pieces() -> Iterator[Iterable[str]]:
        nonlocal given
        start = sum(map(len, islice(lines(content), header.line)))
        while start < len(content) and (end := _LINE_END.search(content, start + _BLOCK_CHARACTERS)):
            piece, start = content[start : end.end()], end.end()
            if len(piece) > _ROW_CHARACTERS:
                yield map(_bounded, lines(piece))
            else:
                split = io.StringIO(piece, newline="").readlines()
                given = reader.line_num + len(split)
                yield split

    reader = csv.reader(chain.from_iterable(pieces()), delimiter=header.separator, skipinitialspace=True, strict=True)
    while True:
        first, failure = header.line + reader.line_num + 1, None
        rows: list[list[str]] = []
        try:
            rows.extend(islice(reader, 1))  # which fetches the next piece
            rows.extend(islice(reader, max(0, given - reader.line_num)))
        except (csv.Error, limits.TooLarge) as error:
            failure = error
        starts: Sequence[int] = range(first, first + len(rows) + 1)
        if starts[-1] != header.line + reader.line_num + 1:  # a quoted cell has a line break
            starts = [*accumulate((len(_LINE_END.findall(" ".join(row))) for row in rows), initial=first)]
        yield Block(starts[:-1], rows)
        if isinstance(failure, csv.Error):
            raise InputError(f"line {starts[-1]} can't be read ({failure}). Check its quotes.")
        if failure:
            raise failure
        if not rows:
            return


def _bounded(line: str) -> str:
    limits.check(len(line), _ROW_CHARACTERS, "characters in one row")
    return line


def _fault(cells: list[str], header: Header, *, is_suspect: bool) -> str | None:
    width, value = len(header.cells), header.columns["value"]
    if len(cells) != width and (len(cells) <= max(header.columns.values()) or any(cells[width:])):
        return (
            f"{len(cells)} cells, but the header has {width}. Check that the "
            f"file is not cut off, and put quotes around any cell that contains {header.separator!r}."
        )
    if is_suspect and len(cells) > value + 1 and (beside := numbers.split(cells[value + 1])) and beside[0]:
        return (
            f"a second number beside {cells[value][:40]}. Give each measurement a row, "
            f"each column a title, and put quotes around any number that contains {header.separator!r}."
        )
    return None


def _is_filler(cells: list[str], header: Header) -> bool:
    if cells == header.cells or not any(cells):  # two tables were joined, or the line is blank
        return True
    value = cells[header.columns["value"]] if len(cells) > header.columns["value"] else ""
    if next(filter(None, cells)).startswith("# ") and not numbers.split(value or "?"):
        return True
    return not value[:1].isdigit() and all(map(_DECORATION.fullmatch, cells))
