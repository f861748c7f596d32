"""Numbers and verdicts in plain words, so that every kind of report says the same thing."""

import math
import re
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
_LOG_COMMAND = re.compile(r"##(?=\w*\[)")  # CI runners obey ##[error] and its kin anywhere in a line


def visible(text: str) -> str:
    """Spell out line breaks, terminal codes, direction overrides and log commands, which would otherwise act."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return _LOG_COMMAND.sub(r"#\\#", text)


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
    if 0.001 <= size < 0.095:
        return f"{size:.1g}%"
    return f"{size:.1f}".removesuffix(".0") + "%"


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
    if unit == "unitless":
        return 1.0, ""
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


def _size(item: Changed, share: float, within: Range) -> str:
    """A large change of speed reads better as a factor, if its whole range lies on one side."""
    large = within.estimate >= 1 or within.estimate <= -0.5
    if is_speed(item) and large and (within.low > 0 or (within.high < 0 and within.low > -1)):
        factor = max(1 + share, 1 / (1 + share))
        decimals = 2 if factor < 1.5 else 1 if factor < 10 else 0
        return f"{_number(round(factor, decimals))}×"
    return percent(share)


def change(item: Changed) -> str:
    """The best estimate, such as "21% slower". Empty where there is nothing to compare."""
    if item.change:
        share = item.change.estimate
        return f"{_size(item, share, item.change)} {_direction(item, share)}" if share else "no change"
    step = _step(item)
    if not step:
        return "" if step is None else "no change"
    direction = _direction(item, step)
    size = _number(abs(step)) if "allocations" in direction else amount(abs(step), item.unit)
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
    return " to ".join(_size(item, end, item.change) for end in sorted((low, high), key=abs))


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


def tally(rows: Iterable[Row]) -> str:
    """Such as "16 unchanged, 3 too noisy to judge, 1 new"."""
    counts = Counter(row.verdict for row in rows)
    order: tuple[Verdict, ...] = ("regressed", "suspect", "improved", "unchanged", "inconclusive", "new", "missing")
    return ", ".join(f"{counts[verdict]:,} {VERDICTS[verdict]}" for verdict in order if counts[verdict])


def _floors(rows: Sequence[Row]) -> tuple[float, float]:
    """The median floor of the benchmarks that gate, and the highest. Zero where none is known."""
    gating = [row for row in rows if row.gates] or rows
    known = [row.floor for row in gating if row.floor is not None]
    # Exact counts have tiny floors, and would hide how blurred the timings are.
    typical = [row.floor for row in gating if row.floor is not None and is_speed(row)] or known
    return (sorted(typical)[len(typical) // 2], max(known)) if known else (0.0, 0.0)


def blind_spot(rows: Sequence[Row]) -> str:
    """What could not have been seen in a typical benchmark."""
    typical, _ = _floors(rows)
    return f"changes under about {percent(typical)} could have been missed" if typical else ""


def remainder(comparison: Comparison, context: Context) -> list[str]:
    """What the headline and a list of the changes and failures leave to be said, as sentences with no full stop."""
    rows = comparison.rows
    if not _compared(comparison):
        measured = count_benchmarks(row for row in rows if row.head)
        return [f"{plural(measured, 'benchmark')} measured"] if measured else []
    sentences = [tally(row for row in rows if not has_changed(row) and not row.error)]
    typical, highest = _floors(rows)
    if blind_spot(rows) not in headline(comparison, context):
        sentences.append(capital(blind_spot(rows)))
    if highest > 1.5 * typical:
        sentences.append(f"The noisiest benchmark could hide {percent(highest)}")
    return list(filter(None, sentences))


def _compared(comparison: Comparison) -> bool:
    return any(row.base and row.head for row in comparison.rows)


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
        noise = "Base and head ran in different jobs. With no history to learn from, their noise is a cautious guess."
    policy = comparison.policy
    return (
        f"{noise} A regression lies beyond that noise, after allowing for the number of benchmarks, and is at least "
        f"{percent(policy.min_change)}. The thresholds aim at a false alarm in at most {percent(policy.false_alarms)} "
        "of reports. A benchmark's floor is the smallest worsening that would be caught four times in five."
    )


def headline(comparison: Comparison, context: Context) -> str:
    """The verdict in one line. It holds no names, so it is safe as a title anywhere."""
    rows, excused = comparison.rows, accepted(context)
    worse = [row for row in rows if row.gates and looks_worse(row)]
    waived = [row for row in worse if identity(row) in excused]
    standing = [row for row in worse if identity(row) not in excused]

    parts = [_alarm(standing)] if standing else []
    if waived:
        parts.append(f"{plural(count_benchmarks(waived), 'regression')} accepted")
    if broken := count_benchmarks(row for row in rows if row.error):
        parts.append(f"{plural(broken, 'benchmark')} failed to run")
    if not _compared(comparison):
        parts.append("no baseline to compare with" if any(row.head for row in rows) else "no results to compare")
    elif context.problems:
        parts.append("the comparison is incomplete")

    if _compared(comparison) and not worse:
        parts.append(_all_clear(rows, partial=bool(parts)))
    if _compared(comparison) and not standing and len(parts) == 1:  # or else the title is long enough
        parts.append(blind_spot(rows))
    return capital("; ".join(filter(None, parts)))


def _alarm(rows: Sequence[Row]) -> str:
    if regressed := [row for row in rows if row.verdict == "regressed"]:
        return finding(regressed)
    direction = "slower" if all(map(is_speed, rows)) else "worse"
    return f"{plural(count_benchmarks(rows), 'benchmark')} may be {direction}, not yet proven"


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


def _all_clear(rows: Sequence[Row], *, partial: bool) -> str:
    gating = [row for row in rows if row.gates and row.base and row.head]
    if not gating:
        return "nothing to judge, as every benchmark is report only"
    if all(row.verdict == "inconclusive" and row.floor is None for row in gating):
        return "too few measurements to judge"
    found = "no slowdown found" if any(map(is_speed, gating)) else "no regression found"
    if any(map(looks_worse, rows)):
        found += " outside report-only benchmarks"
    elif partial:
        found += " in the rest"
    if improved := [row for row in gating if row.verdict == "improved"]:
        found += f", and {plural(count_benchmarks(improved), 'benchmark')} improved"
    return found
