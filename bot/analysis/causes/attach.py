"""Gives each row that got slower the attribution of its profiles."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.analysis.causes.attribute import attribute
from bot.analysis.result import Comparison, Row
from bot.model import Run, Sides
from bot.model.profile import MAX_PROFILES, Profile
from bot.model.units import is_speed

_PARAMETERS = re.compile(r"\[.*|(?<=Benchmark)(\w*)/.*", re.DOTALL)
_COST_METRICS = ("instructions", "cycles")


def slower(rows: Sequence[Row]) -> list[Row]:
    """The rows that a profile of time can explain, worst first."""
    costs = (row for row in rows if is_speed(row.unit) or row.metric in _COST_METRICS)
    found = [row for row in costs if row.verdict == "regressed" and slowdown(row) > 0]
    return sorted(found, key=lambda row: (not row.gates, -slowdown(row)))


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


def slowdown(row: Row) -> float:
    """The rise in the cost of the same work."""
    change = row.change.estimate if row.change else 0
    return change if row.better == "lower" else 1 / max(1 + change, 1e-6) - 1


def with_causes(comparison: Comparison, suites: Mapping[str, Sides]) -> Comparison:
    profiled: dict[Row, Row] = {}
    warnings = []
    for suite, sides in suites.items():
        pairs = _pairs(sides.base, sides.head)
        if not pairs:
            continue
        rows = [row for row in comparison.rows if row.suite == suite]
        slow = slower(rows)
        names = _benchmarks(pairs, {row.name for row in rows}, {row.name for row in slow})
        for row in [row for row in slow if row.name in names][: 2 * MAX_PROFILES]:
            profiled[row] = replace(row, attribution=attribute(*pairs[names[row.name]], slowdown(row)))
        if slow and not names.keys() & {row.name for row in slow} and any(head.uploaded for _, head in pairs.values()):
            warnings.append(
                "No profile could be matched with a benchmark that got slower. "
                "Name each file after its benchmark, as in base/NAME.folded and head/NAME.folded."
            )
    rows = [profiled.get(row, row) for row in comparison.rows]
    return replace(comparison, rows=tuple(rows), warnings=(*comparison.warnings, *dict.fromkeys(warnings)))


def _pairs(base: Sequence[Run], head: Sequence[Run]) -> dict[str, tuple[Profile, Profile]]:
    """Of several attempts, the latest profiles count. A profile of base that head's job made beats any other."""
    in_base, in_head = ([each for run in runs for each in run.profiles] for runs in (base, head))
    before = {each.benchmark: each for each in sorted(in_base, key=lambda each: not each.is_base)}
    before |= {each.benchmark: each for each in in_head if each.is_base}
    after = {each.benchmark: each for each in in_head if not each.is_base}
    return {name: (before[name], after[name]) for name in after if name in before}


def _benchmarks(pairs: Mapping[str, tuple[Profile, Profile]], names: set[str], slow: set[str]) -> dict[str, str]:
    """The name of each benchmark's profile. A file's name can hold only the letters and digits of a name's end."""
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
