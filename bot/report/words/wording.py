"""One benchmark's result in plain words, so that every kind of report says the same thing.

All changes are on one scale: a rate is put as the time that one operation takes. Half the rate is then "2× slower",
as twice the time is. Only a rate that rose is worded by its own rise: from 100 to 130 is "30% faster".
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from bot.analysis import Alert, Range, Row, Verdict, doubts, reasons
from bot.analysis.doubts import obstacle_of
from bot.analysis.reasons import Reason
from bot.analysis.result import WORST_FIRST
from bot.analysis.worsening import floor as floor
from bot.analysis.worsening import is_rate as is_rate
from bot.analysis.worsening import is_speed as is_speed
from bot.analysis.worsening import towards_worse
from bot.model import Identity, units
from bot.model.timeline import Track
from bot.model.words import some
from bot.report.context import Context
from bot.report.words.figures import amount, amounts, number, percent

if TYPE_CHECKING:  # the command line starts sooner without pydantic
    from bot.model.incident import StoredAlert

Changed: TypeAlias = "Row | Alert | StoredAlert"
Named: TypeAlias = "Changed | Track"

TENFOLD = 9  # as a relative change; from here on a percentage is hard to read
_LARGEST_FACTOR = 1000

VERDICTS: dict[Verdict, str] = {
    "regressed": "regressed",
    "suspect": "suspect",
    "improved": "improved",
    "inconclusive": "no clear change",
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


def worse_range(item: Changed) -> Range | None:
    """The relative change and its range, positive towards worse. None where there is no ratio."""
    if not item.change:
        return None
    low, high = sorted(towards_worse(item, end) for end in (item.change.low, item.change.high))
    return Range(towards_worse(item, item.change.estimate), low, high)


def worsening(item: Changed) -> float:
    """The relative change, positive towards worse. A change from zero is infinite."""
    if item.change:
        return towards_worse(item, item.change.estimate)
    step = _difference(item)
    return math.copysign(math.inf, step if item.better == "lower" else -step) if step else 0.0


def change(item: Changed) -> str:
    """The best estimate, such as "21% slower". Empty where there is nothing to compare."""
    share = worsening(item)
    # "790 KiB more memory" says more than "over 1,000× more".
    is_leap = share >= TENFOLD and direction_of(item, share) == "more memory" and not span(item)
    if item.change and not is_leap:
        return f"{magnitude(item)} {direction_of(item, share)}" if share else "no change"
    return difference(item)


def difference(item: Changed) -> str:
    """The change in the benchmark's own unit, such as "2 more allocations"."""
    step = _difference(item)
    if not step:
        return "" if step is None else "no change"
    direction = direction_of(item, worsening(item))
    if direction.endswith("allocations"):
        return f"{number(abs(step))} {direction.removesuffix('s') if abs(step) == 1 else direction}"
    return f"{amount(abs(step), item.unit)} {direction}"


def magnitude(item: Changed) -> str:
    """The size of a relative change, such as "21%" or "2.6×"."""
    share = worsening(item)
    return _factor(share) if _reads_as_factor(item, share) else percent(_as_worded(item, share))


def span(item: Changed) -> str:
    """The 95% range of `change`, such as "12% to 30%". Empty where it is a single point."""
    worse = worse_range(item)
    if not worse:
        steps = item.difference if isinstance(item, Row) else None
        return amounts(steps, item.unit) if steps and steps.low != steps.high else ""
    if worse.low == worse.high:
        return ""
    ends = worse.low, worse.high
    if worse.low < 0 < worse.high:
        if worse.high >= TENFOLD or (is_speed(item) and worse.low <= -0.9):
            return "very uncertain"
        sizes = (_factor(end) if _reads_as_factor(item, end) else percent(_as_worded(item, end)) for end in ends)
        return " to ".join(
            f"{size} {direction_of(item, end).split()[0]}" for size, end in zip(sizes, ends, strict=True)
        )
    as_factor = _reads_as_factor(item, worse.estimate)
    close = _factor(worse.low) == _factor(worse.high)
    nearest_first = sorted(ends, key=abs)
    worded = ((end, _as_worded(item, end)) for end in nearest_first)
    sizes = (_factor(end, exact=close) if as_factor or size >= TENFOLD else percent(size) for end, size in worded)
    return " to ".join(dict.fromkeys(sizes))


def change_with_span(item: Changed) -> str:
    """Such as "21% slower (12% to 30%)"."""
    return f"{change(item)} ({ends})" if (ends := span(item)) else change(item)


def floor_size(share: float | None) -> str:
    """A floor as "12%", "2.5×" or "over 10×"."""
    if share is None:
        return "–"
    return "over 10×" if share > TENFOLD else _factor(share) if share >= 1 else percent(share)


def _as_worded(item: Changed, share: float) -> float:
    """The share that is printed. For a rate that rose, that is its own rise."""
    return towards_worse(item, share) if share < 0 and is_rate(item) else share


def _reads_as_factor(item: Changed, share: float) -> bool:
    return (_as_worded(item, share) >= 0.995 or share <= -0.5) if is_speed(item) else share >= TENFOLD


def _factor(share: float, *, exact: bool = False) -> str:
    factor = 1 + share if share >= 0 else 1 / (1 + share) if share > -1 else math.inf
    if factor > _LARGEST_FACTOR:
        return f"over {_LARGEST_FACTOR:,}×"
    decimals = 2 if exact or factor < 1.5 else 1 if factor < 10 else 0
    return f"{number(round(factor, decimals))}×"


def direction_of(item: Changed, share: float) -> str:
    worse = share > 0
    if is_speed(item):
        return "slower" if worse else "faster"
    if item.better == "lower":
        kind = f"{item.metric} {item.unit}".lower()
        if item.unit == "B" and any(word in kind for word in ("mem", "alloc", "rss", "heap", "b/op")):
            return "more memory" if worse else "less memory"
        if item.unit == "B":
            return "larger" if worse else "smaller"
        for counted in "allocations", "instructions":
            if counted[:5] in kind:
                return f"{'more' if worse else 'fewer'} {counted}"
        if isinstance(item, Row) and not item.gates and not units.normalise(item.unit).better:
            return "higher" if worse else "lower"  # nothing says that lower is better
    return "worse" if worse else "better"


def _difference(item: Changed) -> float | None:
    """The change in the benchmark's own unit, for where a ratio can't be taken."""
    if not isinstance(item, Row):
        return item.after - item.before
    return item.difference.estimate if item.difference else None


def modes(row: Row) -> str:
    """For a metric that jumps between two values, where any single level would mislead."""
    if not row.modes:
        return ""
    low, high = (amount(level, row.unit) for level in (row.modes.low, row.modes.high))
    base, head = percent(row.modes.base_share), percent(row.modes.head_share)
    return f"{high} rather than {low} in {base} of base's samples and {head} of head's"


def excuse(row: Row, accepted: Collection[Identity]) -> str:
    """Why the row can't fail the check, if there is a reason."""
    if not row.gates:
        return "report only"
    return "accepted" if row.counts_against and row.identity in accepted else ""


def statistics(row: Row, alpha: float) -> list[str]:
    """Textbook figures over the samples. They ignore the noise between processes or jobs."""
    lines = []
    if medians := row.median_difference:
        estimate = ("+" if medians.estimate > 0 else "") + amount(medians.estimate, row.unit)
        lines.append(f"Difference of medians {estimate} (95% bootstrap interval {amounts(medians, row.unit)})")
    if welch := row.welch:
        outcome = f"{'below' if welch.p < alpha else 'not below'} {alpha:g}"
        lines.append(f"Welch t = {welch.t:.3f}, df = {welch.df:.3f}, one-sided p = {welch.p:.3g} ({outcome})")
    return lines


def identity(item: Named) -> Identity:
    return item.suite, item.name, item.metric


def metric_suffix(metric: str) -> str:
    """What follows a benchmark's name. A plain time needs nothing."""
    return "" if metric == "time" else f" {metric}"


def count_benchmarks(items: Iterable[Named]) -> int:
    """Several metrics of one benchmark count once."""
    return len({(item.suite, item.name) for item in items})


def several_suites(items: Iterable[Named]) -> bool:
    return len({item.suite for item in items}) > 1


def worst_first(rows: Iterable[Row], context: Context) -> list[Row]:
    """By verdict, with failures after regressions; then what decides the check or is reached, then by size."""
    excused = context.accepted

    def rank(row: Row) -> tuple[float, str, bool, bool, int, float]:
        size = -worsening(row) if row.verdict == "improved" else worsening(row)
        place = 0.5 if row.fails_anew else WORST_FIRST.index(row.verdict)
        if row.why == reasons.NO_DIRECTION:  # together, after the improvements
            place = WORST_FIRST.index("improved") + 0.5
        distance = 0 if row.has_changed else (True, None, False).index(row.reached)
        return place, obstacle_of(row), not row.gates, row.identity in excused, distance, -size

    return sorted(rows, key=rank)


def reach(row: Row) -> str:
    """Empty unless a harness has traced the benchmark."""
    verb = {True: "reaches", None: "may reach", False: "was not seen to reach"}[row.reached]
    return f"The change {verb} it." if row.trace else ""


def unmeasured(rows: Sequence[Row], name: Callable[[Row], str]) -> list[tuple[str, str]]:
    """For each obstacle, the benchmarks that it kept from being judged, and why."""
    groups: dict[Reason, list[Row]] = {}
    for row in doubts.unmeasured(rows):
        groups.setdefault(row.why, []).append(row)
    return [(benchmarks(group, name), why.sentence) for why, group in groups.items()]


def benchmarks(rows: Sequence[Row], name: Callable[[Row], str], most: int = 3) -> str:
    """Such as "a, b, c and 12 more". `name` gets a row that stands for all metrics of its benchmark."""
    distinct = list({(row.suite, row.name): row for row in rows}.values())
    return some((name(replace(row, metric="time")) for row in distinct[:most]), most, total=len(distinct))


def failure(row: Row) -> str:
    return "failed" if row.fails_anew else "failed, as it does on base"


def verdict(row: Row) -> str:
    if row.error:
        return "failed"
    if row.why == reasons.NO_DIRECTION:
        return "changed"
    return obstacle_of(row) or VERDICTS[row.verdict]
