"""More memory in plain words: one clause for all of its metrics, which also says what was gained for it."""

from collections.abc import Iterator, Sequence

from bot.analysis import Row
from bot.analysis.policy import PLAIN_BYTES, PLAIN_SHARE
from bot.analysis.result import COUNTERS, is_from_harness, is_import
from bot.model.memory import PEAK, RETAINED
from bot.report.words import wording
from bot.report.words.figures import amount, percent


def clauses(worse: Sequence[Row], rows: Sequence[Row]) -> Iterator[tuple[Sequence[Row], str]]:
    """Rows, and what to say of them, such as "uses 790 KiB more memory, but is 12% faster"."""
    leaks = [row for row in worse if row.metric == RETAINED]
    if leaks:
        more = " more" if any(row.reference for row in leaks) else ""
        sizes = [row.difference.estimate for row in leaks if row.difference]
        size = f"{'up to ' * (len(set(sizes)) > 1)}{amount(max(sizes, default=0), 'B')}"
        yield leaks, f"{_verb(leaks, 'leak')} {size}{more} with each call{_but_faster(leaks, rows)}"
    leaking = benchmarks(leaks)
    if rest := [row for row in worse if (row.suite, row.name) not in leaking]:
        counts = [row for row in rest if row.metric == COUNTERS[1]]
        sized = [row for row in rest if row.metric != COUNTERS[1]]
        size = ", in ".join(most(each) for each in (sized, counts) if each)
        yield rest, f"{_verb(rest, 'use' if sized else 'make')} {size}{_but_faster(rest, rows)}"


def benchmarks(rows: Sequence[Row]) -> set[tuple[str, str]]:
    return {(row.suite, row.name) for row in rows}


def most(rows: Sequence[Row]) -> str:
    """The largest change. A count is given as it is: "100% more allocations" would hide that it is only one."""
    changes = [_change(row) for row in sorted(rows, key=_size)]
    return f"{'up to ' * (len(set(changes)) > 1)}{changes[-1]}"


def _change(row: Row) -> str:
    return wording.difference(row) if row.metric == COUNTERS[1] else wording.change(row)


def _size(row: Row) -> tuple[bool, float]:
    is_absolute = _change(row) == wording.difference(row)
    return is_absolute, abs(row.difference.estimate if is_absolute and row.difference else wording.worsening(row))


def _verb(rows: Sequence[Row], verb: str) -> str:
    return f"{verb}s" if wording.count_benchmarks(rows) == 1 else verb


def _but_faster(worse: Sequence[Row], rows: Sequence[Row]) -> str:
    names = benchmarks(worse)
    gains = [row for row in rows if row.verdict == "improved" and wording.is_speed(row)]
    if not (faster := [row for row in gains if (row.suite, row.name) in names]):
        return ""
    count = wording.count_benchmarks(faster)
    which = "" if count == len(names) else f"{count:,} of them "
    best = wording.change(min(faster, key=wording.worsening))
    return f", but {which}{'is' if count == 1 else 'are up to'} {best}"


def slower_import(rows: Sequence[Row]) -> str:
    slower = [row for row in rows if is_import(row) and row.verdict == "regressed" and not row.gates]
    return f"importing is {most(slower)}" if slower else ""


def without_quiet(rows: Sequence[Row]) -> list[Row]:
    """Without the memory and import times that a harness added, unless they changed."""
    return [row for row in rows if row.has_changed or not is_from_harness(row)]


def method(rows: Sequence[Row]) -> str:
    if not any(row.metric == PEAK and is_from_harness(row) for row in rows):
        return ""
    return (
        f" By default, memory has regressed if its peak grows by {percent(PLAIN_SHARE)} and "
        f"{PLAIN_BYTES[PEAK] / 1000:g} kB, or if every call leaves more behind."
    )
