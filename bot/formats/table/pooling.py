"""Signs that a table's rows were grouped into benchmarks otherwise than its author meant."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from bot.formats.table.header import Header
from bot.formats.table.rows import Group, Rows

_APART = 2  # times; no noise keeps all the rows of one kind that far above all those of another


def doubts(table: dict[Group, Rows], header: Header) -> Iterator[str]:
    yield from _misspelled(table)
    unread = [position for position in range(len(header.cells)) if position not in header.columns.values()]
    seen = [(group, rows) for group, rows in table.items() if rows.first]
    for position in unread:
        if name := next((group.name for group, rows in seen if _splits(rows, position)), None):
            yield (
                f"The rows of {name[:100]!r} differ widely by {header.cells[position][:40]!r}, but were taken as one "
                "benchmark. If they are several, call that column `case`."
            )


def _misspelled(table: dict[Group, Rows]) -> Iterator[str]:
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(group.name for group in table):
        first = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            yield f"{first[:100]!a} and {name[:100]!a} were taken as two benchmarks. If they are one, spell them alike."


def _splits(rows: Rows, position: int) -> bool:
    kinds: dict[str, list[float]] = defaultdict(list)
    for cells, value in zip(rows.first, rows.values[: len(rows.first)].tolist(), strict=True):
        if not math.isnan(value) and position < len(cells):
            kinds[cells[position]].append(value)
    repeated = [values for values in kinds.values() if len(values) > 1]
    return len(repeated) > 1 and max(map(min, repeated)) > _APART * min(map(max, repeated)) > 0
