"""The rows under a header, a block at a time, without the rules, comments and blank lines between them.

A table may have millions of rows, so only those that look odd are examined one by one.
"""

import re
from collections.abc import Iterator

from bot.formats.table import numbers
from bot.formats.table.cells import Block, unsifted
from bot.formats.table.header import Header
from bot.model import InputError

# Rules of psql and Markdown, psql's count of rows and its timing, and comments.
_DECORATION = re.compile(r"[-+=:|` \u2500-\u257f]*|\(\d+ \w+\)|Time: [\d.,]+ ms.*|#.*")


def blocks(content: str, header: Header) -> Iterator[Block]:
    """Before any error, the rows above it are yielded, so that the first fault of a table is the one reported."""
    width, value = len(header.cells), header.columns["value"]
    untitled = value + 1 < width and not header.cells[value + 1]
    uncommented = "# " not in content  # then a value that begins with a digit is meant as one
    usual = 0  # the cells of the first row: some programs end every row with a separator
    for block in unsifted(content, header):
        if block.by_column and uncommented and not untitled and _begin_with_digits(block.column(value)):
            usual = usual or width
            yield block
            continue
        rows = block.rows()
        kept = [
            len(row) == width
            and ((uncommented and "0" <= row[value].lstrip(" ") < ":") or row[value].rstrip()[-1:].isdigit())
            and not (untitled and row[value + 1])
            for row in rows
        ]
        first_ordinary = kept.index(True) if True in kept else len(kept)
        for at in [at for at, ordinary in enumerate(kept) if not ordinary] if False in kept else ():
            cells = [*map(str.strip, rows[at])]
            if (len(cells) == width and cells[value][-1:].isdigit()) or not _is_filler(cells, header):
                usual = usual or (width if first_ordinary < at else len(cells))
                if fault := _fault(cells, header, is_suspect=untitled or width < len(cells) != usual):
                    yield block.where(kept[:at])
                    raise InputError(f"line {block.lines[at]} has {fault}")
                kept[at] = True
        usual = usual or (width if True in kept else 0)
        yield block.where(kept) if False in kept else block


def _begin_with_digits(cells: list[str]) -> bool:
    return min(cells) >= "0" and max(cells) < ":"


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
