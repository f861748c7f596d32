"""A whole comparison in plain words: its headline, what it could not see, and its method."""

from collections import Counter
from collections.abc import Iterable, Sequence

from bot.analysis import Comparison, Row, Verdict
from bot.report.context import Context
from bot.report.figures import capital, percent, plural
from bot.report.wording import (
    VERDICTS,
    Changed,
    accepted,
    count_benchmarks,
    has_changed,
    identity,
    is_speed,
    looks_worse,
    magnitude,
    worsening,
)

_BLIND = 9  # a floor from which a percentage says nothing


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
    if typical >= _BLIND:
        return "even a tenfold change could have been missed"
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
    if highest > 1.5 * typical and typical < _BLIND:
        sentences.append(
            f"The noisiest benchmark could hide {percent(highest) if highest < _BLIND else 'a tenfold change'}"
        )
    return list(filter(None, sentences))


def _compared(comparison: Comparison) -> bool:
    return any(row.base and row.head for row in comparison.rows)


def method(comparison: Comparison) -> str:
    if comparison.design == "paired":
        noise = "Base and head were measured in rounds on one machine, and the noise is learned from those rounds."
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
    size = magnitude(largest, largest.change.estimate, largest.change)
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
