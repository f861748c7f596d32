"""A whole comparison in plain words: its headline, what it could have missed, and its method."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from bot.analysis import Comparison, Row
from bot.report import doubts, limits, state, wording
from bot.report.context import Context
from bot.report.figures import capital, percent, plural
from bot.report.wording import Changed, count_benchmarks, identity, is_speed, looks_worse


def headline(comparison: Comparison, context: Context) -> str:
    """The overall state in one line. It holds no names, so it is safe as a title anywhere."""
    assessment = state.assess(comparison, context)
    # Beside a proven regression, only what was left unmeasured is worth the room.
    doubts = [doubt.reason for doubt in assessment.doubts if doubt.partial or assessment.state != "regressed"]
    accepted = _accepted(comparison.rows, context)
    if worse := state.unaccepted(comparison, context):
        parts = [_alarm(worse), accepted, *doubts]
    elif doubts:
        rest_is_clear = not accepted and all(doubt.partial for doubt in assessment.doubts)
        rest_is_clear &= any(wording.was_compared(row) and not row.why.unmeasured for row in comparison.rows)
        parts = [f"could not tell: {doubts[0]}", *doubts[1:], accepted]
        parts.append(f"{_none_found(comparison.rows)} in the rest" if rest_is_clear else "")
    else:
        parts = [accepted] if accepted else list(_all_clear(comparison.rows))
    return capital("; ".join(filter(None, parts)))


def _alarm(rows: Sequence[Row]) -> str:
    if regressed := [row for row in rows if row.verdict == "regressed"]:
        broken = [row for row in regressed if limits.is_broken(row)]
        changed = [row for row in regressed if not limits.is_broken(row)]
        return "; ".join(tell(group) for tell, group in ((finding, changed), (past_limits, broken)) if group)
    direction = "slower" if all(map(is_speed, rows)) else "worse"
    return f"{plural(count_benchmarks(rows), 'benchmark')} may be {direction}, but it is not proven"


def past_limits(rows: Sequence[Row]) -> str:
    count, sides = count_benchmarks(rows), set(map(limits.side, rows))
    side = sides.pop() if len(sides) == 1 else "outside"
    return f"1 benchmark is {side} its limit" if count == 1 else f"{count:,} benchmarks are {side} their limits"


def finding(rows: Sequence[Changed]) -> str:
    """Such as "3 benchmarks are up to 21% slower", or "1 benchmark uses 50% more memory"."""
    count = count_benchmarks(rows)
    directions = {wording.direction_of(row, 1) for row in rows}
    direction = directions.pop() if len(directions) == 1 else "worse"
    singular, several = ("uses", "use") if direction.startswith("more") else ("is", "are")
    subject = f"{plural(count, 'benchmark')} {singular if count == 1 else several}"
    largest = max(rows, key=wording.worsening)
    if not largest.change:
        return f"{subject} {direction}"
    size = wording.magnitude(largest)
    return f"{subject} {'up to ' if len(rows) > 1 and size[0].isdigit() else ''}{size} {direction}"


def _accepted(rows: Sequence[Row], context: Context) -> str:
    excused = wording.accepted(context)
    accepted = [row for row in rows if row.gates and looks_worse(row) and identity(row) in excused]
    proven = count_benchmarks(row for row in accepted if row.verdict == "regressed")
    counts = {"regression": proven, "possible regression": count_benchmarks(accepted) - proven}
    listed = " and ".join(plural(count, noun) for noun, count in counts.items() if count)
    return listed and f"{listed} accepted"


def _none_found(rows: Sequence[Row]) -> str:
    timed = any(row.gates and wording.was_compared(row) and is_speed(row) for row in rows)
    return "no slowdown found" if timed else "no regression found"


def _all_clear(rows: Sequence[Row]) -> Iterator[str]:
    found = _none_found(rows)
    if any(looks_worse(row) or row.error for row in rows):
        found += " outside report-only benchmarks"
    if improved := count_benchmarks(row for row in rows if row.gates and row.verdict == "improved"):
        found += f", and {plural(improved, 'benchmark')} improved"
    yield found
    if gone := doubts.missing(rows):
        yield f"{plural(gone, 'benchmark')} {'is' if gone == 1 else 'are'} missing"
    yield _could_be_missed(_floors(_others(rows) or rows)[0])


def remainder(comparison: Comparison, context: Context) -> str:
    """What is left to say after the headline, the changes and the failures."""
    rows = comparison.rows
    if not any(map(wording.was_compared, rows)):
        measured = count_benchmarks(row for row in rows if row.head)
        return f"{plural(measured, 'benchmark')} measured." if measured else ""
    if not (others := _others(rows)):
        return ""
    typical, highest = _floors(others)
    counted = tally(others, "benchmark" if len(others) == len(rows) else "other benchmark")
    uneven = highest > 1.5 * typical and typical < wording.TENFOLD
    if _could_be_missed(typical) in headline(comparison, context):
        return f"{counted}. In the noisiest, {_could_be_missed(highest)}." if uneven else f"{counted}."
    noisiest = f" ({wording.floor_size(highest)} in the noisiest)" if uneven else ""
    return f"{counted}; {_could_be_missed(typical)}{noisiest}."


def _others(rows: Sequence[Row]) -> list[Row]:
    """The rows of the benchmarks that neither changed nor failed."""
    listed = {(row.suite, row.name) for row in rows if wording.has_changed(row) or row.error}
    return [row for row in rows if (row.suite, row.name) not in listed]


def tally(rows: Iterable[Row], noun: str = "benchmark") -> str:
    """Such as "17 benchmarks: 16 unchanged, 1 new". A benchmark counts once, under its metrics' worst verdict."""
    worst: dict[tuple[str, str], str] = {}
    for row in wording.worst_first(rows, Context()):
        verdict = wording.verdict(row)
        worst.setdefault((row.suite, row.name), f"with {verdict}" if verdict.startswith("no ") else verdict)
    counts, total = Counter(worst.values()).most_common(), plural(len(worst), noun)
    if len(counts) == 1:
        return f"{total} {counts[0][0]}"
    return f"{total}: {', '.join(f'{count:,} {verdict}' for verdict, count in counts)}"


def _floors(rows: Sequence[Row]) -> tuple[float, float]:
    """The median floor of the benchmarks that can fail a check, and the highest. Zero where none is known."""
    measured = [row for row in rows if wording.obstacle(row) in ("", wording.TOO_NOISY)]
    counted = [row for row in measured if row.gates] or measured
    known = [(floor, is_speed(row)) for row in counted if (floor := wording.floor(row)) is not None]
    floors = [floor for floor, _ in known]
    # Exact counts have tiny floors, and would hide how noisy the timings are.
    typical = [floor for floor, timed in known if timed] or floors
    return (sorted(typical)[len(typical) // 2], max(floors)) if floors else (0.0, 0.0)


def _could_be_missed(floor: float) -> str:
    if floor >= wording.TENFOLD:
        return "even a tenfold change could have been missed"
    return f"changes under about {wording.floor_size(floor)} could have been missed" if floor else ""


def method(comparison: Comparison) -> str:
    sides = "Base (before the change) and head (after it)"
    if comparison.design == "paired":
        noise = f"{sides} were measured in rounds on one machine. The noise is learned from those rounds."
    elif comparison.design == "same-machine":
        noise = (
            f"{sides} ran on one machine. The noise is learned from repeated runs. "
            "If each side ran only once, a cautious value is assumed."
        )
    elif comparison.history_runs:
        noise = (
            f"{sides} ran in different jobs. The noise between jobs, and the value shown as base, "
            f"are learned from the base and {plural(comparison.history_runs, 'earlier run')}."
        )
    else:
        noise = f"{sides} ran in different jobs. There are no earlier runs, so a large noise between jobs is assumed."
    policy = comparison.policy
    rates = " A rate is compared as the time per operation, so half the rate is 2× slower."
    return (
        f"{noise} A benchmark has regressed if it is at least {percent(policy.min_change)} worse, and noise can't "
        f"explain that. The aim is a false alarm in at most {percent(policy.false_alarms)} of reports, however many "
        "benchmarks there are. A benchmark's floor is the smallest regression that would be detected four times in "
        f"five.{rates if any(map(wording.is_rate, comparison.rows)) else ''}"
    )
