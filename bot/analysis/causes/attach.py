"""Gives each row that got slower, or that takes more memory, what its profiles and its trace say about the cause."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.analysis.causes.attribute import attribute
from bot.analysis.causes.result import Attribution, Calls, Cause, Frame
from bot.analysis.result import Comparison, Row, is_from_harness, is_memory
from bot.model import Run, Sides
from bot.model.memory import PEAK, RETAINED
from bot.model.profile import MAX_PROFILES, Function, Profile
from bot.model.units import is_speed

_PARAMETERS = re.compile(r"\[.*|(?<=Benchmark)(\w*)/.*", re.DOTALL)
_COST_METRICS = ("instructions", "cycles")


def slower(rows: Sequence[Row]) -> list[Row]:
    """The rows that a profile of time can explain, worst first."""
    costs = (row for row in rows if (is_speed(row.unit) and not is_from_harness(row)) or row.metric in _COST_METRICS)
    found = [row for row in costs if row.verdict == "regressed" and slowdown(row) > 0]
    return sorted(found, key=lambda row: (not row.gates, -slowdown(row)))


def using_more_memory(rows: Sequence[Row]) -> list[Row]:
    """The rows that a profile of memory can explain: leaks first, and then by the bytes that they added."""
    found = [row for row in rows if is_memory(row) and row.verdict == "regressed" and _added(row) > 0]
    return sorted(found, key=lambda row: (not row.gates, row.metric != RETAINED, row.unit != "B", -_added(row)))


def _added(row: Row) -> float:
    return row.difference.estimate if row.difference else 0


def memory_profile_for(row: Row) -> str:
    """The metric of the profile that explains it."""
    return RETAINED if row.metric == RETAINED else PEAK


def finding(row: Row) -> tuple[str, object]:
    """Equal for rows that may share a cause: they run the same changed functions, or are cases of one benchmark."""
    changed = row.trace.changed if row.trace else ()
    return row.suite, frozenset(changed) or (_PARAMETERS.sub(r"\1", row.name) if row.trace else row.name)


def representatives(rows: Sequence[Row]) -> list[Row]:
    """The first row of each finding."""
    first: dict[object, Row] = {}
    for row in rows:
        first.setdefault(finding(row), row)
    return list(first.values())


def was_profiled(row: Row) -> bool:
    return row.attribution is not None and not row.attribution.taken_from


def slowdown(row: Row) -> float:
    """The rise in the cost of the same work."""
    change = row.change.estimate if row.change else 0
    return change if row.better == "lower" else 1 / max(1 + change, 1e-6) - 1


def with_causes(comparison: Comparison, suites: Mapping[str, Sides]) -> Comparison:
    profiled: dict[Row, Row] = {}
    warnings = []
    for suite, sides in suites.items():
        if not any(run.profiles for run in sides.head):
            continue
        rows, pairs = [row for row in comparison.rows if row.suite == suite], _pairs(sides.base, sides.head, "time")
        profiled |= _of_memory(using_more_memory(rows), sides)
        slow = slower(rows)
        names = _benchmarks(pairs, {row.name for row in rows}, {row.name for row in slow})
        for row in [row for row in slow if row.name in names][: 2 * MAX_PROFILES]:
            profiled[row] = replace(row, attribution=_attribution(*pairs[names[row.name]], slowdown(row)))
        profiled |= _shared([profiled.get(row, row) for row in slow])
        if slow and not names.keys() & {row.name for row in slow} and any(head.uploaded for _, head in pairs.values()):
            warnings.append(
                "No profile could be matched with a benchmark that got slower. "
                "Name each file after its benchmark, as in base/NAME.folded and head/NAME.folded."
            )
    rows = _likeliest_first([profiled.get(row, row) for row in comparison.rows])
    return replace(comparison, rows=tuple(rows), warnings=(*comparison.warnings, *dict.fromkeys(warnings)))


def _of_memory(rows: Sequence[Row], sides: Sides) -> dict[Row, Row]:
    pairs = {metric: _pairs(sides.base, sides.head, metric) for metric in (PEAK, RETAINED)}
    found, used = {}, set()
    for row in rows:
        if (pair := pairs[memory_profile_for(row)].get(row.name)) and pair not in used:
            used.add(pair)
            base, head = (float(each.costs.sum()) for each in pair)
            found[row] = replace(row, attribution=attribute(*pair, max(head / max(base, 1) - 1, 0)))
    return found | _shared([found.get(row, row) for row in rows])


def _attribution(base: Profile, head: Profile, rise: float) -> Attribution | None:
    """Counts have no noise, so they can show a cause where the times can't."""
    found = attribute(base, head, rise)
    if not found or found.causes or not head.equal_work:
        return found
    before = {each.key: each.calls for each in base.functions}
    counts = {each: Calls(old, each.calls) for each in head.functions if each.calls and (old := before.get(each.key))}
    risen = {each: calls for each, calls in counts.items() if each.own and calls.head >= calls.base * (1 + rise)}
    busiest = max(risen, key=lambda each: risen[each].head - risen[each].base, default=None)
    return replace(found, busier=Cause(busiest, 0, risen[busiest], more_often=True)) if busiest else found


def _shared(slow: Sequence[Row]) -> dict[Row, Row]:
    """Only one benchmark of a finding is profiled, and the others take its causes."""
    known = {
        finding(row): replace(row.attribution, tree=Frame(Function("all")), taken_from=row.name)
        for row in reversed(slow)
        if row.attribution
    }
    return {
        row: replace(row, attribution=known[finding(row)])
        for row in slow
        if not row.attribution and finding(row) in known
    }


def _likeliest_first(rows: Sequence[Row]) -> list[Row]:
    """Orders each regression's changed functions by the share of their benchmarks that regressed."""
    traced = [(row, row.trace) for row in rows if row.trace]
    every = Counter(each for _, trace in traced for each in trace.changed)
    worse = Counter(each for row, trace in traced if row.verdict == "regressed" for each in trace.changed)

    def rank(function: Function) -> tuple[float, int]:
        return -worse[function] / every[function], -worse[function]

    ordered = {
        row: replace(row, trace=replace(trace, changed=tuple(sorted(trace.changed, key=rank))))
        for row, trace in traced
        if row.verdict == "regressed"
    }
    return [ordered.get(row, row) for row in rows]


def _pairs(base: Sequence[Run], head: Sequence[Run], metric: str) -> dict[str, tuple[Profile, Profile]]:
    """Base's and head's profile of each benchmark. Prefer the latest attempt, and a base that head's job profiled."""
    in_base, in_head = (
        [each for run in runs for each in run.profiles if each.metric == metric] for runs in (base, head)
    )
    before = {each.benchmark: each for each in sorted(in_base, key=lambda each: not each.is_base)}
    before |= {each.benchmark: each for each in in_head if each.is_base}
    after = {each.benchmark: each for each in in_head if not each.is_base}
    return {name: (before[name], after[name]) for name in after if name in before}


def _benchmarks(pairs: Mapping[str, tuple[Profile, Profile]], names: set[str], slow: set[str]) -> dict[str, str]:
    """The name of each benchmark's profile. An uploaded file is matched by the last words of the benchmark's name."""
    found = {name: name for name in pairs if name in names}
    files = [name for name, (_, head) in pairs.items() if head.uploaded and name not in found]
    words = {name: _words(name) for name in names} if files else {}
    for file in files:
        wanted = _words(file)
        matches = [name for name, each in words.items() if file and each.endswith(wanted)]
        matches = [name for name in matches if words[name] == wanted] or matches
        if not matches and len(pairs) == 1:
            matches = list(slow)  # a profile of the whole suite
        if len(matches) == 1:
            found.setdefault(matches[0], file)
    return found


def _words(name: str) -> str:
    return "".join(f" {word}" for word in re.findall(r"[^\W_]+", name.lower()))
