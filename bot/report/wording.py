"""One benchmark's result in plain words, so that every kind of report says the same thing."""

import math
from collections.abc import Iterable
from typing import TypeAlias

from bot.analysis import Alert, Range, Row, Series, Streak, Verdict
from bot.analysis.result import WORST_FIRST
from bot.report.context import Context
from bot.report.figures import amount, amounts, number, percent

Changed: TypeAlias = Row | Alert
Named: TypeAlias = Row | Alert | Streak | Series

VERDICTS: dict[Verdict, str] = {
    "regressed": "regressed",
    "suspect": "suspect",
    "improved": "improved",
    "inconclusive": "too noisy to judge",
    "unchanged": "unchanged",
    "new": "new",
    "missing": "missing",
}


def levels(row: Row) -> tuple[str, str]:
    """The two levels that the change lies between. Over rounds or a history they are not the pooled medians."""
    if row.reference is not None and row.difference:
        return amount(row.reference, row.unit), amount(row.reference + row.difference.estimate, row.unit)
    base, head = (amount(side.median, row.unit) if side else "–" for side in (row.base, row.head))
    return base, head


def is_speed(item: Changed) -> bool:
    return item.unit == "s" if item.better == "lower" else item.unit.endswith("/s")


def _direction(item: Changed, signed: float) -> str:
    worse = (signed > 0) == (item.better == "lower")
    if is_speed(item):
        return "slower" if worse else "faster"
    if item.better == "lower":
        kind, more = f"{item.metric} {item.unit}".lower(), "more" if worse else "less"
        if item.unit == "B" and any(word in kind for word in ("mem", "alloc", "rss", "heap", "b/op")):
            return f"{more} memory"
        if item.unit == "B":
            return "larger" if worse else "smaller"
        if "alloc" in kind:
            return "more allocations" if worse else "fewer allocations"
    return "worse" if worse else "better"


def magnitude(item: Changed, share: float, within: Range) -> str:
    """A large change of speed reads better as a factor, if its whole range lies on one side."""
    large = within.estimate >= 1 or within.estimate <= -0.5
    if is_speed(item) and large and (within.low > 0 or (within.high < 0 and within.low > -1)):
        factor = max(1 + share, 1 / (1 + share))
        decimals = 2 if factor < 1.5 else 1 if factor < 10 else 0
        return f"{number(round(factor, decimals))}×"
    return percent(share)


def change(item: Changed) -> str:
    """The best estimate, such as "21% slower". Empty where there is nothing to compare."""
    if item.change:
        share = item.change.estimate
        return f"{magnitude(item, share, item.change)} {_direction(item, share)}" if share else "no change"
    step = _step(item)
    if not step:
        return "" if step is None else "no change"
    direction = _direction(item, step)
    size = number(abs(step)) if "allocations" in direction else amount(abs(step), item.unit)
    return f"{size} {direction}"


def _step(item: Changed) -> float | None:
    """The change in the benchmark's own unit, for where a ratio can't be taken."""
    if isinstance(item, Alert):
        return item.after - item.before
    return item.difference.estimate if item.difference else None


def span(item: Changed) -> str:
    """The 95% range of `change`, such as "12% to 30%". Empty where it is a single point."""
    if not item.change:
        difference = item.difference if isinstance(item, Row) else None
        return amounts(difference, item.unit) if difference and difference.low != difference.high else ""
    low, high = item.change.low, item.change.high
    if low == high:
        return ""
    if low < 0 < high:
        best, worst = (low, high) if item.better == "lower" else (high, low)
        return " to ".join(f"{percent(end)} {_direction(item, end).split()[0]}" for end in (best, worst))
    return " to ".join(magnitude(item, end, item.change) for end in sorted((low, high), key=abs))


def modes(row: Row) -> str:
    """For a metric that jumps between two values, where any single level would mislead."""
    if not row.modes:
        return ""
    low, high = (amount(level, row.unit) for level in (row.modes.low, row.modes.high))
    base, head = percent(row.modes.base_share), percent(row.modes.head_share)
    return f"{high} rather than {low} in {base} of base's samples and {head} of head's"


def statistics(row: Row, alpha: float) -> list[str]:
    """The plain figures over the samples. They know nothing of the noise between processes or jobs."""
    lines = []
    if medians := row.median_difference:
        estimate = ("+" if medians.estimate > 0 else "") + amount(medians.estimate, row.unit)
        lines.append(f"Difference of medians {estimate} (95% bootstrap interval {amounts(medians, row.unit)})")
    if welch := row.welch:
        outcome = f"{'below' if welch.p < alpha else 'not below'} {alpha:g}"
        lines.append(f"Welch t = {welch.t:.3f}, df = {welch.df:.3f}, one-sided p = {welch.p:.3g} ({outcome})")
    return lines


def identity(item: Named) -> tuple[str, str, str]:
    return item.suite, item.name, item.metric


def count_benchmarks(items: Iterable[Named]) -> int:
    """Several metrics of one benchmark count once."""
    return len({(item.suite, item.name) for item in items})


def several_suites(items: Iterable[Named]) -> bool:
    return len({item.suite for item in items}) > 1


def worsening(item: Changed) -> float:
    """The logarithm of the change, positive towards worse. A change from zero is infinite."""
    if item.change:
        size = log_ratio(item.change.estimate)
    else:
        step = _step(item)
        size = math.copysign(math.inf, step) if step else 0.0
    return size if item.better == "lower" else -size


def log_ratio(share: float) -> float:
    return math.log1p(share) if share > -1 else -math.inf


def accepted(context: Context) -> frozenset[tuple[str, str, str]]:
    return frozenset(key for acceptance in context.acceptances for key in acceptance.rows)


def worst_first(rows: Iterable[Row], context: Context) -> list[Row]:
    """By verdict, with failures after regressions; then those that decide the check, then the largest changes."""
    excused = accepted(context)

    def rank(row: Row) -> tuple[float, bool, bool, float]:
        size = -worsening(row) if row.verdict == "improved" else worsening(row)
        place = 0.5 if row.error else WORST_FIRST.index(row.verdict)
        return place, not row.gates, identity(row) in excused, -size

    return sorted(rows, key=rank)


def verdict(row: Row) -> str:
    return "failed" if row.error else VERDICTS[row.verdict]


def has_changed(row: Row) -> bool:
    return row.verdict in ("regressed", "suspect", "improved")


def looks_worse(row: Row) -> bool:
    return row.verdict in ("regressed", "suspect")
