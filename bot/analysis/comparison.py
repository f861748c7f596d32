"""Base against head."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from bot.analysis import designs, plain, table
from bot.analysis.arguments import as_runs, check_policy, check_sides
from bot.analysis.policy import Policy
from bot.analysis.result import Comparison, Range, Row, Side, Welch
from bot.analysis.scale import Scale
from bot.analysis.subjects import Subject, levels_of, subjects_of, with_units
from bot.analysis.verdicts import judge
from bot.model import Design, Run, Samples, Sides

DEFAULT = Policy()
WEAKEST_FIRST: tuple[Design, ...] = ("separate", "same-machine", "paired")


def compare(
    base: Sequence[Run],
    head: Sequence[Run],
    *,
    design: Design = "same-machine",
    history: Sequence[Run] = (),
    policy: Policy = DEFAULT,
    sequential: bool = False,
) -> Comparison:
    """Judge each benchmark of `head` against `base`."""
    sides = Sides(as_runs(base, "base"), as_runs(head, "head"), design, as_runs(history, "history"), sequential)
    return compare_suites({"": sides}, policy)


def compare_suites(suites: Mapping[str, Sides], policy: Policy = DEFAULT) -> Comparison:
    """Judge several suites under one false-alarm budget."""
    check_policy(policy)
    rows: list[Row] = []
    warnings: list[str] = []
    checks = sum(len(sides.head[0].benchmarks) for sides in suites.values() if sides.head)
    for suite, sides in suites.items():
        check_sides(sides)
        with np.errstate(all="ignore"):
            rows += _rows(suite, sides, policy, policy.false_alarms / max(checks, 1))
        warnings += [*sides.warnings, *(text for run in (*sides.base, *sides.head) for text in run.warnings)]
    used = {sides.design for sides in suites.values()}
    design = next((design for design in WEAKEST_FIRST if design in used), "separate")
    history_runs = max((len(sides.history) for sides in suites.values()), default=0)
    return Comparison(design, tuple(rows), tuple(dict.fromkeys(warnings)), history_runs, policy)


def decided(comparison: Comparison) -> bool:
    """Whether more rounds would add nothing: no benchmark that gates is suspect or inconclusive."""
    return not any(row.gates and row.verdict in ("suspect", "inconclusive") for row in comparison.rows)


def _side(runs: Sequence[Run], subject: Subject) -> Side | None:
    found = [b.samples for run in runs if (b := run.by_key.get(subject.key)) and b.unit == subject.unit]
    return Side(float(np.median(np.concatenate(found))), np.concatenate(found), len(found)) if found else None


def _range(values: Samples) -> Range | None:
    return Range(*values.tolist()) if np.isfinite(values).all() else None


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _rows(suite: str, sides: Sides, policy: Policy, chance: float) -> list[Row]:
    base, head, history = (with_units(runs, policy, suite) for runs in (sides.base, sides.head, sides.history))
    rows, subjects, pairs = [], [], []
    for s in subjects_of([*head, *base], policy, suite):
        old, new = _side(base, s), _side(head, s)
        if old and new:
            subjects.append(s)
            pairs.append((old, new))
        else:
            error = next((run.failures[s.key[0]] for run in head if s.key[0] in run.failures), None)
            reason = "Only head has it." if new else "Only base has it."
            rows.append(
                Row(
                    *s.key, s.unit, s.better, "new" if new else "missing", reason, suite, s.gates, old, new, error=error
                )
            )
    if not subjects:
        return rows
    past, before, after = (levels_of(runs, subjects) for runs in (history, base, head))
    signs = np.array([s.sign for s in subjects], dtype=float)
    if sides.design == "separate":
        before = np.vstack([past[-30:], before])
    scale = Scale.fit(before, after, signs)
    if sides.design == "paired":
        evidence = designs.paired(scale.forward(before), scale.forward(after), chance, sides.sequential)
    else:
        allowance = 0.2 if sides.design == "separate" else 0.08
        evidence = designs.unpaired(scale.forward(before), scale.forward(after), chance, allowance)
    found = judge(evidence, scale, subjects, 0 if sides.design == "paired" else 0.1)
    f = plain.figures([plain.Pool(old.values) for old, _ in pairs], [plain.Pool(new.values) for _, new in pairs], signs)
    for j, (s, (old, new)) in enumerate(zip(subjects, pairs, strict=True)):
        rows.append(
            Row(
                *s.key,
                s.unit,
                s.better,
                *found.outcomes[j],
                suite,
                s.gates,
                old,
                new,
                _number(found.reference[j]),
                _range(found.change[:, j]),
                _range(found.difference[:, j]),
                _number(found.floor[j]),
                _number(found.noise[j]),
                _range(np.array([new.median - old.median, f.low[j], f.high[j]])),
                Welch(float(f.t[j]), float(f.df[j]), float(f.p[j])) if np.isfinite(f.t[j]) else None,
                past[~np.isnan(past[:, j]), j] if table.count(past[:, j : j + 1])[0] else None,
            )
        )
    return rows
