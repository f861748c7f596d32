"""A CSV file that a benchmark tool wrote, also after a spreadsheet has saved it again."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from bot.formats import text
from bot.formats.table import header, numbers
from bot.model import InputError

Row = Mapping[str, str]

_FEWEST_CELLS = 5  # of a row in a wide sheet; a line with fewer is other output
_SAMPLED_ROWS = 1000  # enough to learn the decimal mark from
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")
_FIGURE = re.compile(r"([-+]?[\d.,]*\d(?:[eE][-+]?\d+)?) ?([^\d\s]{0,5})")


def key(title: str) -> str:
    """`Median Response Time` is `medianresponsetime`, and `Mean [ns]` is `mean`."""
    return re.sub(r"\[\w{1,3}\]$|[\W_]", "", title.casefold())


@dataclass(frozen=True)
class Sheet:
    content: str
    line: int  # of the header
    separator: str
    titles: list[str]
    open_ended: bool = False  # rows may have further cells, which are ignored

    def records(self) -> Iterator[list[str]]:
        """The cells of each row, one for each title."""
        body = islice(header.lines(self.content), self.line, None)
        reader = csv.reader(body, delimiter=self.separator, skipinitialspace=True)
        width, keys = len(self.titles), [*map(key, self.titles)]
        cells: list[str] = []
        try:
            for record in reader:
                cells = [*map(str.strip, record)]
                if any(cells[width:]) and not self.open_ended:
                    raise InputError(
                        f"line {self.line + reader.line_num} has {len(cells)} cells, but the header has {width}. "
                        f"Put quotes around any cell that contains {self.separator!r}."
                    )
                is_header = bool(cells) and key(cells[0]) == keys[0] and [*map(key, cells)] == keys
                if len(cells) >= min(width, _FEWEST_CELLS) and sum(map(bool, cells)) > 1 and not is_header:
                    yield cells[:width] + [""] * (width - len(cells))
        except csv.Error as error:
            raise InputError(f"line {self.line + reader.line_num} can't be read ({error}). Check its quotes.") from None
        if 1 < len(cells) < width and not self.content.endswith(("\n", "\r", '"')):
            raise text.cut_off(self.line + reader.line_num)

    def rows(self) -> Iterator[Row]:
        """Each row's cells by the `key` of their title."""
        keys = [*map(key, self.titles)]
        return (dict(zip(keys, cells, strict=True)) for cells in self.records())

    def number(self, cell: str | None) -> float | None:
        """None for an empty cell, NA and the like."""
        if (found := numbers.split(cell or "")) is None:
            raise ValueError(f"{(cell or '')[:40]!r} is not a number")
        return numbers.value_as_written(found[0], self._mark) if found[0] else None

    def whole(self, cell: str | None) -> float | None:
        """A number that the tool writes without decimals, so `1.425` is in the thousands."""
        return float(re.sub("[.,]", "", cell)) if cell and _GROUPED.fullmatch(cell) else self.number(cell)

    @cached_property
    def _mark(self) -> numbers.Mark:
        cells = (cell for record in islice(self.records(), _SAMPLED_ROWS) for cell in record if len(cell) < 50)
        return numbers.commonest_mark(figure[1] for cell in cells if (figure := _FIGURE.fullmatch(cell)))


def candidates(content: str) -> Iterator[tuple[set[str], Sheet]]:
    """Each way to read a line near the top as a header, with the keys of its titles."""
    for line, separator, titles in header.candidates(content):
        if separator in ",;\t" and len(titles) > 2:
            yield set(map(key, titles)), Sheet(content, line, separator, titles)
