"""Numbers and verdicts in plain words, so that every kind of report says the same thing."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from bot.analysis import Alert, Comparison, Range, Row, Series, Streak, Verdict
from bot.analysis.result import WORST_FIRST
from bot.report.context import Context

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
_SCALES = {
    "s": ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "B": ((2.0**40, "TiB"), (2.0**30, "GiB"), (2.0**20, "MiB"), (2.0**10, "KiB"), (1.0, "B")),
    "ops/s": ((1e9, "G ops/s"), (1e6, "M ops/s"), (1.0, "ops/s")),
}


def visible(text: str) -> str:
    """Spell out line breaks, terminal codes and direction overrides, which would otherwise act."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def percent(share: float) -> str:
    size = abs(share) * 100
    if size >= 1e6:
        return f"{size:.2g}%"
    if size >= 9.95:
        return f"{size:,.0f}%"
    return f"{size:.1g}%" if 0.001 <= size < 0.095 else f"{size:.1f}".removesuffix(".0") + "%"


def amount(value: float, unit: str) -> str:
    """0.2985 seconds as "298 ms"."""
    factor, name = _scale(value, unit)
    return f"{_number(value / factor)} {name}".rstrip()


def amounts(difference: Range, unit: str) -> str:
    """A range of differences as "+37 to +89 ms"."""
    factor, name = _scale(max(abs(difference.low), abs(difference.high)), unit)
    ends = dict.fromkeys(_number(end / factor, "+") for end in (difference.low, difference.high))
    return f"{' to '.join(ends)} {name}".rstrip()


def _scale(value: float, unit: str) -> tuple[float, str]:
    if not value or unit not in _SCALES:
        return 1.0, unit
    for scale in _SCALES[unit]:
        if abs(value) >= scale[0] * 0.9995:  # 999.7 µs rounds to 1 ms
            break
    return scale


def _number(value: float, sign: str = "") -> str:
    if not value:
        return "0"
    return f"{value:{sign},.0f}" if 999 <= abs(value) < 1e15 else f"{value:{sign}.3g}"


def levels(row: Row) -> tuple[str, str]:
    """What head was held against, and head. With a history the first is not the base run's own median."""
    base = row.base.median if row.reference is None and row.base else row.reference
    return "–" if base is None else amount(base, row.unit), amount(row.head.median, row.unit) if row.head else "–"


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


def _size(item: Changed, share: float, within: Range) -> str:
    """A large change of speed reads better as a factor, if its whole range lies on one side."""
    large = within.estimate >= 1 or within.estimate <= -0.5
    if is_speed(item) and large and (within.low > 0 or (within.high < 0 and within.low > -1)):
        factor = max(1 + share, 1 / (1 + share))
        return f"{_number(round(factor, 1 if factor < 10 else 0))}×"
    return percent(share)


def change(item: Changed) -> str:
    """The best estimate, such as "21% slower". Empty where there is nothing to compare."""
    if item.change:
        share = item.change.estimate
        return f"{_size(item, share, item.change)} {_direction(item, share)}" if share else "no change"
    if isinstance(item, Alert):
        step = item.after - item.before
    elif item.difference:
        step = item.difference.estimate
    else:
        return ""
    if not step:
        return "no change"
    direction = _direction(item, step)
    return f"{_number(abs(step)) if 'allocations' in direction else amount(abs(step), item.unit)} {direction}"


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
    return " to ".join(_size(item, end, item.change) for end in sorted((low, high), key=abs))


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
        step = item.after - item.before if isinstance(item, Alert) else item.difference and item.difference.estimate
        size = math.copysign(math.inf, step) if step else 0.0
    return size if item.better == "lower" else -size


def log_ratio(share: float) -> float:
    return math.log1p(share) if share > -1 else -math.inf


def accepted(context: Context) -> frozenset[tuple[str, str, str]]:
    return frozenset(key for acceptance in context.acceptances for key in acceptance.rows)


def worst_first(rows: Iterable[Row], context: Context) -> list[Row]:
    """By verdict; within one, those that decide the check, then the largest changes."""
    excused = accepted(context)
    return sorted(
        rows,
        key=lambda row: (WORST_FIRST.index(row.verdict), not row.gates, identity(row) in excused, -abs(worsening(row))),
    )


def verdict(row: Row) -> str:
    return "failed" if row.error else VERDICTS[row.verdict]


def has_changed(row: Row) -> bool:
    return row.verdict in ("regressed", "suspect", "improved")


def tally(rows: Iterable[Row]) -> str:
    """Such as "16 unchanged, 3 too noisy to judge, 1 new"."""
    counts = Counter(row.verdict for row in rows)
    order: tuple[Verdict, ...] = ("regressed", "suspect", "improved", "unchanged", "inconclusive", "new", "missing")
    return ", ".join(f"{counts[verdict]:,} {VERDICTS[verdict]}" for verdict in order if counts[verdict])


def blind_spot(rows: Sequence[Row]) -> str:
    """What could not have been seen: the median floor, and the highest if that is far above it."""
    known = [(row.floor, is_speed(row)) for row in rows if row.floor is not None]
    if not known:
        return ""
    # Exact counts have tiny floors, and would hide how blurred the timings are.
    floors = sorted([floor for floor, speed in known if speed] or [floor for floor, _ in known])
    typical, highest = floors[len(floors) // 2], max(known)[0]
    noisiest = f" ({percent(highest)} in the noisiest benchmark)" if highest > 1.5 * typical else ""
    return f"changes under {percent(typical)} could have been missed{noisiest}" if highest else ""


def method(comparison: Comparison) -> str:
    if comparison.design == "paired":
        noise = "Base and head took turns on one machine, and the noise is learned from those rounds."
    elif comparison.design == "same-machine":
        noise = (
            "Base and head ran on one machine. The noise is learned from their separate processes; "
            "with only one a side, a cautious allowance stands in."
        )
    elif comparison.history_runs:
        noise = (
            "Base and head ran in different jobs. The noise between jobs, and the level shown as base, "
            f"are learned from the base and {plural(comparison.history_runs, 'earlier run')}."
        )
    else:
        noise = "Base and head ran in different jobs. Until there is a history, a cautious allowance stands in for it."
    policy = comparison.policy
    return (
        f"{noise} A regression lies beyond that noise, after allowing for the number of benchmarks, and is at least "
        f"{percent(policy.min_change)}. The thresholds aim at a false alarm in at most {percent(policy.false_alarms)} "
        "of reports. A benchmark's floor is the smallest worsening that would be caught four times in five."
    )


def headline(comparison: Comparison, context: Context) -> str:
    """The verdict in one line. It holds no names, so it is safe as a title anywhere."""
    gating = [row for row in comparison.rows if row.gates]
    excused = accepted(context)
    regressed = [row for row in gating if row.verdict == "regressed"]
    failing = [row for row in regressed if identity(row) not in excused]
    suspects = [row for row in gating if row.verdict == "suspect" and identity(row) not in excused]
    compared = any(row.base and row.head for row in comparison.rows)
    broken = count_benchmarks(row for row in comparison.rows if row.error)

    parts = []
    if failing:
        parts.append(finding(failing))
    elif suspects:
        verb = "slower" if all(map(is_speed, suspects)) else "worse"
        parts.append(f"{plural(count_benchmarks(suspects), 'benchmark')} may be {verb}, not yet proven")
    if waived := [row for row in gating if row.verdict in ("regressed", "suspect") and identity(row) in excused]:
        parts.append(f"{plural(count_benchmarks(waived), 'regression')} accepted")
    if broken:
        parts.append(f"{plural(broken, 'benchmark')} failed to run")
    if not compared:
        measured = any(row.head for row in comparison.rows)
        parts.append("no baseline to compare with" if measured else "no results to compare")
    elif context.problems:
        parts.append("the comparison is incomplete")
    if compared and not (failing or suspects):
        parts += _all_clear(comparison.rows, "other " if waived else "", " in the rest" if parts and not waived else "")
    return capital("; ".join(parts))


def finding(rows: Sequence[Changed]) -> str:
    """Such as "3 benchmarks are up to 21% slower"."""
    count = count_benchmarks(rows)
    subject = f"{plural(count, 'benchmark')} {'is' if count == 1 else 'are'}"
    direction = "slower" if all(map(is_speed, rows)) else "worse"
    largest = max(rows, key=worsening)
    if not largest.change:
        return f"{subject} {direction}"
    size = _size(largest, largest.change.estimate, largest.change)
    return f"{subject} {'up to ' if len(rows) > 1 else ''}{size} {direction}"


def _all_clear(rows: Sequence[Row], other: str, where: str) -> list[str]:
    gating = [row for row in rows if row.gates and row.base and row.head]
    if not gating:
        return ["nothing to judge, as every benchmark is report only"]
    if all(row.verdict == "inconclusive" and row.floor is None for row in gating):
        return ["too few measurements to judge"]
    if any(row.verdict == "regressed" and not row.gates for row in rows):
        where += " outside report-only benchmarks"
    found = f"no {other}{'slowdown' if any(map(is_speed, gating)) else 'regression'} found{where}"
    if improved := [row for row in gating if row.verdict == "improved"]:
        found += f", and {plural(count_benchmarks(improved), 'benchmark')} improved"
    return [found, *filter(None, [blind_spot(gating)])]
