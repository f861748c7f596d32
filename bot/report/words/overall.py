"""A whole comparison in plain words: its headline, what is left to say, advice, and its method."""

from collections.abc import Iterator, Sequence

from bot.analysis import Comparison, Row, doubts, reasons
from bot.analysis.result import is_memory
from bot.report.context import Context, assess
from bot.report.words import limits, memory, other_benchmarks, wording
from bot.report.words.figures import capital, percent, plural
from bot.report.words.wording import Changed, count_benchmarks, is_speed

_GOOD_FLOOR = 0.1  # below this, knowing the CPU model has little left to gain
_RECORD_CPU = (
    "Add the step `lscpu > cpu.txt`, and keep that file with the results. Hosted runners have several CPU models, "
    "and knowing the model helps to tell a slower machine from slower code."
)


def headline(comparison: Comparison, context: Context) -> str:
    """The overall state in one line. It holds no names, so it is safe as a title anywhere."""
    decision = assess(comparison, context)
    scope = f"{comparison.shard} only: " if comparison.shard else ""
    # Beside a proven regression, mention only what was left unmeasured.
    clauses = [doubt.reason for doubt in decision.doubts if doubt.partial or decision.state != "regressed"]
    accepted = _accepted(comparison.rows, context)
    if decision.state in ("regressed", "suspect"):
        parts = [*_alarms(decision.worse, comparison.rows), accepted, *clauses]
    elif clauses:
        rest_is_clear = not accepted and all(doubt.partial for doubt in decision.doubts)
        rest_is_clear &= any(row.was_compared and not row.why.unmeasured for row in comparison.rows)
        parts = [f"could not tell: {clauses[0]}", *clauses[1:], accepted]
        parts.append(f"{_none_found(comparison.rows)} in the rest" if rest_is_clear else "")
    elif not comparison.rows:
        parts = ["it has no benchmarks"]
    else:
        parts = [accepted] if accepted else list(_all_clear(comparison.rows))
    return capital(scope + "; ".join(filter(None, parts)))


def _alarms(rows: Sequence[Row], every: Sequence[Row]) -> Iterator[str]:
    regressed = [row for row in rows if row.verdict == "regressed"]
    changed = [row for row in regressed if not limits.is_broken(row)]
    slower = [row for row in changed if not is_memory(row)]
    said = [finding(slower)] if slower else []
    for group, clause in memory.clauses([row for row in changed if is_memory(row)], every):
        if memory.benchmarks(group) == memory.benchmarks(slower):
            said[0] += f", and {clause}"
        else:
            said.append(f"{plural(count_benchmarks(group), 'benchmark')} {clause}")
    yield from said
    if past := list(filter(limits.is_broken, regressed)):
        yield past_limits(past)
    if broken := [row for row in rows if row.why == reasons.BROKEN]:
        yield no_longer_run(broken)
    if not regressed and (suspect := [row for row in rows if row.verdict == "suspect"]):
        direction = "slower" if all(map(is_speed, suspect)) else "worse"
        yield f"{plural(count_benchmarks(suspect), 'benchmark')} may be {direction}, but it is not proven"


def no_longer_run(rows: Sequence[Row]) -> str:
    count = count_benchmarks(rows)
    return f"{plural(count, 'benchmark')} now {'fails' if count == 1 else 'fail'} to run"


def past_limits(rows: Sequence[Row]) -> str:
    count, sides = count_benchmarks(rows), set(map(limits.side, rows))
    side = sides.pop() if len(sides) == 1 else "outside"
    return f"1 benchmark is {side} its limit" if count == 1 else f"{count:,} benchmarks are {side} their limits"


def finding(rows: Sequence[Changed], *, past: bool = False) -> str:
    """Such as "3 benchmarks are up to 21% slower", or "1 benchmark uses 50% more memory"."""
    count = count_benchmarks(rows)
    directions = {wording.direction_of(row, 1) for row in rows}
    direction = directions.pop() if len(directions) == 1 else "worse"
    be = "got" if past else "is" if count == 1 else "are"
    use = "used" if past else "uses" if count == 1 else "use"
    if direction == "more instructions":
        verb = f"{be} slower, going by a count:"
    else:
        verb = use if direction.startswith("more") else be
    subject, largest = f"{plural(count, 'benchmark')} {verb}", max(rows, key=wording.worsening)
    if not largest.change:
        return f"{subject} {direction}"
    size = wording.magnitude(largest)
    return f"{subject} {'up to ' if len(rows) > 1 and size[0].isdigit() else ''}{size} {direction}"


def _accepted(rows: Sequence[Row], context: Context) -> str:
    excused = context.accepted
    accepted = [row for row in rows if row.counts_against and row.identity in excused]
    proven = count_benchmarks(row for row in accepted if row.verdict == "regressed")
    counts = {
        "regression": proven,
        "possible regression": count_benchmarks(row for row in accepted if row.looks_worse) - proven,
        "failure": count_benchmarks(row for row in accepted if row.why == reasons.BROKEN),
        "removal": count_benchmarks(row for row in accepted if row.why == reasons.REPLACED),
    }
    listed = " and ".join(plural(count, noun) for noun, count in counts.items() if count)
    return listed and f"{listed} accepted"


def _none_found(rows: Sequence[Row]) -> str:
    timed = any(row.gates and row.was_compared and is_speed(row) for row in rows)
    return "no slowdown found" if timed else "no regression found"


def _all_clear(rows: Sequence[Row]) -> Iterator[str]:
    found = _none_found(rows)
    if any(row.looks_worse or row.fails_anew for row in rows):
        found += " outside report-only benchmarks"
    if improved := count_benchmarks(row for row in rows if row.gates and row.verdict == "improved"):
        found += f", and {plural(improved, 'benchmark')} improved"
    yield found
    yield memory.slower_import(rows)
    if gone := doubts.missing(rows):
        yield f"{plural(gone, 'benchmark')} {'is' if gone == 1 else 'are'} missing"
    yield other_benchmarks.missed(rows)


def remainder(comparison: Comparison, context: Context) -> str:
    """What is left to say after the headline, the changes and the failures."""
    rows = comparison.rows
    if not any(row.was_compared for row in rows):
        measured = count_benchmarks(row for row in rows if row.head)
        return f"{plural(measured, 'benchmark')} measured." if measured else ""
    in_headline = assess(comparison, context).state == "clear" and not _accepted(rows, context)
    return other_benchmarks.summary(rows, in_headline=in_headline)


def advice(comparison: Comparison, context: Context) -> list[str]:
    """How the benchmarks or their workflow could give a clearer answer. Plain text, with no names from the results."""
    lines = [doubt.advice for doubt in assess(comparison, context).doubts if doubt.advice]
    floors = (wording.floor(row) or 0 for row in comparison.rows if row.gates and wording.is_speed(row))
    if comparison.cpu_models == "unrecorded" and any(floor > _GOOD_FLOOR for floor in floors):
        lines.append(_RECORD_CPU)
    return lines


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
    if any(row.reached is not None for row in comparison.rows):
        noise += (
            " The change reaches a benchmark that was seen to run changed code. Those get most of the time, and the "
            "others a shorter measurement."
        )
    return (
        f"{noise} A benchmark has regressed if it is at least {percent(policy.min_change)} worse, and noise can't "
        f"explain that. The aim is a false alarm in at most {percent(policy.false_alarms)} of reports, however many "
        "benchmarks there are. A benchmark's floor is the smallest regression that would be detected four times in "
        f"five.{memory.method(comparison.rows)}{rates if any(map(wording.is_rate, comparison.rows)) else ''}"
    )
