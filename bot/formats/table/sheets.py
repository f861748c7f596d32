"""A CSV file that a benchmark tool wrote, also after a spreadsheet has saved it again."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from bot.formats.input import text
from bot.formats.results import Results
from bot.formats.table import numbers, records, totals
from bot.model import InputError

Row = Mapping[str, str]

_FEWEST_CELLS = 5  # of a row in a wide sheet; a line with fewer is other output
_SAMPLED_ROWS = 1000  # enough to learn the decimal mark from
_ROLES = ("decimals", "thousands", "either")
_WORD = re.compile(r"\w")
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
    unread: dict[int, str] = field(default_factory=dict)  # by line: what looks like a row, but lacks most of its cells
    _roles: dict[tuple[str, str], str] = field(default_factory=dict)  # a number with each use of `.` and of `,`

    def records(self) -> Iterator[list[str]]:
        """The cells of each row, one for each title. A last row that adds up the others is left out."""
        last, count = None, 0
        for cells in self._records():
            if last:
                yield last
            last, count = cells, count + 1
        if last and not (count > 2 and totals.is_named(last[0]) and self._adds_up(last, count - 1)):
            yield last

    def _adds_up(self, total: list[str], count: int) -> bool:
        def figure(cell: str) -> float:
            digits, _ = numbers.split(cell) or ("", "")
            return numbers.value_as_written(digits, self._mark) if digits else 0

        sums = {at: 0.0 for at, cell in enumerate(total) if figure(cell)}
        for cells in islice(self._records(), count):
            sums = {at: so_far + figure(cells[at]) for at, so_far in sums.items()}
        return bool(sums) and all(totals.is_sum(figure(total[at]), added) for at, added in sums.items())

    def _records(self) -> Iterator[list[str]]:
        width, keys = len(self.titles), [*map(key, self.titles)]
        line, cells = 0, []
        for line, record in records.below(self.line, self.content, self.separator, strict=False):
            cells = [*map(str.strip, record)]
            if any(cells[width:]) and not self.open_ended:
                raise InputError(
                    f"line {line} has {len(cells)} cells, but the header has {width}. "
                    f"Put quotes around any cell that contains {self.separator!r}."
                )
            if not _WORD.search("".join(cells)) or (key(cells[0]) == keys[0] and [*map(key, cells)] == keys):
                continue  # only signs, or the header again
            if len(cells) >= min(width, _FEWEST_CELLS) and sum(map(bool, cells)) > 1:
                yield cells[:width] + [""] * (width - len(cells))
            elif len(cells) >= width or (len(cells) > 1 and any(map(_FIGURE.fullmatch, cells))):
                self.unread[line] = self.separator.join(cells)
        if 1 < len(cells) < width and not self.content.endswith(("\n", "\r", '"')):
            raise text.cut_off(line)

    def report_unread(self, results: Results) -> None:
        for row in self.unread.values():
            results.left_out(row)

    def rows(self) -> Iterator[Row]:
        """Each row's cells by the `key` of their title."""
        keys = [*map(key, self.titles)]
        return (dict(zip(keys, cells, strict=True)) for cells in self.records())

    def number(self, cell: str | None) -> float | None:
        """None for an empty cell, NA and the like."""
        if (found := numbers.split(cell or "")) is None:
            raise ValueError(f"{(cell or '')[:40]!r} is not a number")
        if not (digits := found[0]):
            return None
        if not digits.isdigit():
            self._note_roles(digits, numbers.marks_of(digits))
        return numbers.value_as_written(digits, self._mark)

    def whole(self, cell: str | None) -> float | None:
        """A number that the tool writes without decimals, so `1.425` is in the thousands."""
        if not (cell and _GROUPED.fullmatch(cell)):
            return self.number(cell)
        self._note_roles(cell, ["," if "." in cell else "."])
        return float(re.sub("[.,]", "", cell))

    def _note_roles(self, digits: str, marks: list[numbers.Mark]) -> None:
        """Refuse a file that uses one sign for both decimals and thousands, since `1.500` could then be either."""
        for sign in ".,":
            role = "either" if len(marks) > 1 else "decimals" if sign in marks else "thousands"
            if sign in digits and (sign, role) not in self._roles:
                self._roles[sign, role] = digits
                if all((sign, each) in self._roles for each in _ROLES):
                    decimals, thousands, either = (self._roles[sign, each] for each in _ROLES)
                    raise InputError(
                        f"{sign!r} marks decimals in {decimals} but thousands in {thousands}, so {either} could be "
                        "either. Give the file as the tool wrote it, or save it without thousands separators."
                    )

    @cached_property
    def _mark(self) -> numbers.Mark:
        cells = (cell for record in islice(self._records(), _SAMPLED_ROWS) for cell in record if len(cell) < 50)
        return numbers.commonest_mark(figure[1] for cell in cells if (figure := _FIGURE.fullmatch(cell)))


def candidates(content: str) -> Iterator[tuple[set[str], Sheet]]:
    """Each way to read a line near the top as a header, with the keys of its titles."""
    for line, separator, titles in records.possible_headers(content):
        if separator in ",;\t" and len(titles) > 2:
            yield set(map(key, titles)), Sheet(content, line, separator, titles)
