"""Folds the rows that one cause explains, so that they read as one finding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.analysis import Row
from bot.analysis.causes import attach
from bot.analysis.result import COUNTERS, is_memory
from bot.model.profile import Function
from bot.report.context import Context
from bot.report.words import limits, memory, wording
from bot.report.words.figures import plural

_UNFOLDED = 3  # up to this many rows are quicker to read than a summary of them


@dataclass(frozen=True)
class Finding:
    rows: Sequence[Row]  # of any metric, worst first

    @property
    def count(self) -> int:
        return wording.count_benchmarks(self.rows)

    @property
    def lead(self) -> Row:
        """The row that says most about the cause."""
        return min(self.rows, key=lambda row: (not row.causes, not attach.was_profiled(row)))

    @property
    def changed(self) -> tuple[Function, ...]:
        """The changed functions that the lead runs, the likeliest cause first."""
        return self.lead.trace.changed if self.lead.trace else ()


def findings(rows: Sequence[Row]) -> list[Finding]:
    """The regressions among `rows` about whose cause anything is known. Both are worst first."""
    found = map(Finding, _by_cause([row for row in rows if row.verdict == "regressed" and row.was_compared]))
    return [each for each in found if each.lead.attribution or each.changed]


def folded(rows: Sequence[Row], context: Context) -> list[list[Row]]:
    """The lines of a table, in the order of `rows`. A line's first row stands for the others."""
    accepted = context.accepted
    alike: dict[object, list[Row]] = {}
    for cause, group in enumerate(_by_cause([row for row in rows if row.has_changed and not limits.is_broken(row)])):
        for row in group:
            kind = "memory" if is_memory(row) else row.metric
            alike.setdefault((cause, row.verdict, kind, row.gates, row.identity in accepted), []).append(row)
    groups = (attach.using_more_memory(group) or group for group in alike.values() if len(group) > _UNFOLDED)
    lines = {row: group for group in groups for row in group}
    return [line for row in rows if (line := lines.get(row, [row]))[0] is row]


def others(line: Sequence[Row]) -> str:
    """What a line of `folded` stands for besides its first row, such as "and 17 like it, 12% to 20% slower"."""
    first, *rest = line
    if not rest:
        return ""
    if is_memory(first):
        count = wording.count_benchmarks(line) - 1
        metrics = ([row for row in line if row.metric == each] for each in dict.fromkeys(row.metric for row in line))
        sizes = "; ".join(f"{rows[0].metric}: {memory.most(rows)}" for rows in metrics)
        return f"and {plural(count, 'benchmark')} like it ({sizes})" if count else sizes
    least, most = wording.change(rest[-1]), wording.change(rest[0])
    size = least.removesuffix(f" {wording.direction_of(first, wording.worsening(first))}")
    return f"and {plural(len(rest), 'benchmark')} like it, {most if least == most else f'{size} to {most}'}"


def _by_cause(rows: Sequence[Row]) -> Iterable[list[Row]]:
    """A profile's largest cause joins even benchmarks that differ in which changed functions they run.

    Time and memory are told apart where each has a profile. Without a harness, the same added allocations join them.
    """
    blamed: dict[tuple[str, str], dict[bool, object]] = {}
    for row in rows:
        if row.causes:
            cause = is_memory(row), row.causes[0].function.key
            blamed.setdefault((row.suite, row.name), {}).setdefault(is_memory(row), cause)
    counted = (row for row in rows if row.metric == COUNTERS[1] and not row.trace)
    added = {(row.suite, row.name): row.difference.estimate for row in counted if row.difference}
    groups: dict[object, list[Row]] = {}
    for row in rows:
        known = blamed.get((row.suite, row.name), {})
        shared = known.get(is_memory(row)) or known.get(not is_memory(row))
        shared = shared or (is_memory(row) and added.get((row.suite, row.name)))
        groups.setdefault((row.suite, shared) if shared else attach.finding(row), []).append(row)
    return groups.values()
