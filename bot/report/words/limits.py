"""Where a benchmark stands against the `max` or `min` that the config sets for it."""

from bot.analysis import Row
from bot.report.words.figures import amount, number


def is_broken(row: Row) -> bool:
    return row.limit is not None and row.limit.state == "broken"


def is_tolerated(row: Row) -> bool:
    """Whether head is past the limit, but that is no regression."""
    return row.limit is not None and row.limit.state in ("near", "inherited")


def side(row: Row) -> str:
    return "under" if row.limit and row.limit.kind == "min" else "over"


def standing(row: Row) -> str:
    """Such as "1.2 ms over its limit of 9 ms". Empty with no limit."""
    if not row.limit or not row.head:
        return ""
    limit = f"its limit of {_as_written(row.limit.value, row.unit)}"
    if row.limit.state == "within":
        return f"within {limit}"
    # Rounded to three digits, head and the limit can look equal. The distance between them never does.
    level = row.reference + row.difference.estimate if row.reference is not None and row.difference else row.head.median
    past = f"{amount(abs(level - row.limit.value), row.unit)} {side(row)} {limit}"
    excuse = {"near": ", but noise could explain that", "inherited": ", but no worse than the base"}
    return past + excuse.get(row.limit.state, "")


def _as_written(value: float, unit: str) -> str:
    """Sizes are shown in KiB, but whoever wrote `150 kB` would not know it as 146 KiB."""
    shown = amount(value, unit)
    if unit != "B" or value < 1024 or value != float(f"{value:.3g}"):
        return shown
    factor, name = next(each for each in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")) if value >= each[0])
    return f"{number(value / factor)} {name} ({shown})"
