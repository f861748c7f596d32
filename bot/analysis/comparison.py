"""Compares base with head: the entry point of the analysis."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress

import numpy as np

from bot.analysis import limits, reasons, rows
from bot.analysis.benchmark_rules import Subject, subjects_of, with_units
from bot.analysis.causes.attach import with_causes
from bot.analysis.designs.choose import SuiteEstimator
from bot.analysis.estimate import Budget
from bot.analysis.forecast import cpu_models
from bot.analysis.matching import comparable, renaming
from bot.analysis.policy import Policy
from bot.analysis.result import Comparison, CpuModels, Row
from bot.analysis.stats import nan_arrays
from bot.analysis.validate import as_runs, check_policy, check_sides
from bot.model import Design, Run, Sides, shards
from bot.model.history import History
from bot.model.profile import Function
from bot.model.words import some

DEFAULT = Policy()
WEAKEST_FIRST: tuple[Design, ...] = ("separate", "same-machine", "paired")
_LEAST_ALIKE_FIRST: tuple[CpuModels, ...] = ("different", "unrecorded", "same")
HISTORY = 100  # runs; older ones would hardly count


def compare(
    base: Sequence[Run],
    head: Sequence[Run],
    *,
    design: Design = "same-machine",
    history: Sequence[Run] = (),
    policy: Policy = DEFAULT,
    sequential: bool = False,
) -> Comparison:
    """Judge each benchmark of `head` against `base`.

    `history` is the default branch's runs, oldest first, ending just before `base`. Say `sequential` for paired rounds
    whose number depended on their results.
    """
    sides = Sides(as_runs(base, "base"), as_runs(head, "head"), design, as_runs(history, "history"), sequential)
    return compare_suites({"": sides}, policy)


@np.errstate(all="ignore")  # NaN marks what is absent or can't be computed
def compare_suites(
    suites: dict[str, Sides],
    policy: Policy = DEFAULT,
    *,
    share: float = 1,
    one_shard: bool = False,
    consume: bool = False,
) -> Comparison:
    """Judge several suites under one false-alarm budget. They get a `share` of it, if others are judged apart.

    With `one_shard`, other jobs report on the other shards, so those don't count as missing.
    With `consume`, the results are taken out of `suites`, so that each suite's memory is freed once it is judged.
    """
    check_policy(policy)
    shared: dict[str, SuiteEstimator] = {}
    lone: dict[str, tuple[Sides, list[Subject]]] = {}
    remarks: dict[str, list[str]] = {}
    for name, given in suites.items():
        check_sides(given)
        sides = _prepared(given, policy, name)
        subjects = subjects_of([*sides.head, *sides.base], policy, name)
        both, others = _split(subjects, sides)
        if both:
            shared[name] = SuiteEstimator(sides, both)
        lone[name] = sides, others
        remarks[name] = [*_warnings(name, sides, both, others), *limits.unit_warnings(policy, name, subjects)]

    checks = max(sum(suite.checks / shards.share(suite.sides) for suite in shared.values()), 1)
    each = share * policy.false_alarms / checks
    designs = {suite.sides.design for suite in shared.values()} or {sides.design for sides in suites.values()}
    learned = [len(suite.sides.history) for suite in shared.values() if suite.sides.design == "separate"]
    idle_rules = list(limits.unmatched_rule_warnings(policy, {name: sides for name, (sides, _) in lone.items()}))
    if consume:
        suites |= {name: _without_results(sides) for name, sides in suites.items()}
    judged: list[Row] = []
    unmatched: list[Row] = []
    hidden: list[str] = []
    models: set[CpuModels] = set()
    for name in suites:
        if suite := shared.pop(name, None):  # so that only one suite's forecast is in memory
            found = list(rows.judged(name, suite, Budget(policy.false_alarms, each * max(suite.checks, 1), each)))
            judged += (found := rows.with_traces(found, suite.sides))
            hidden += _under_the_floor(found, suite.subjects)
            remarks[name][:0] = _about_cpus(name, suite)
            models.add(_cpu_models(suite))
        sides, others = lone.pop(name)
        found = list(rows.unmatched(name, sides, others, Budget(policy.false_alarms, each, each)))
        found += rows.failed(name, sides, policy)
        compared = suite is not None or shards.share(sides) < 1
        unmatched += rows.with_suite_failures(rows.with_traces(found, sides), compared=compared)
        unmatched += rows.unmeasured(name, sides, policy)
    warnings = [*(warning for own in remarks.values() for warning in own), *idle_rules]
    if hidden:
        warnings.append(
            f"The noise hides changes as small as the minimum change in {_some(hidden)}. "
            "`benchwarden noise` says what would help."
        )
    if copied := [row.name for row in judged if row.why == reasons.COPIED]:
        warnings.append(f"Not measured again, it seems, as both sides have identical timings: {_some(copied)}.")
    if heavier := [row.name for row in judged if row.why == reasons.HEAVIER_TAIL]:
        warnings.append(f"Shown by the mean, since only some of head's samples got worse: {_some(heavier)}.")

    design = min(designs, key=WEAKEST_FIRST.index, default=WEAKEST_FIRST[0])
    result = Comparison(design, (*judged, *unmatched), tuple(dict.fromkeys(warnings)), max(learned, default=0), policy)
    result = _with_coverage(result, suites, one_shard=one_shard)
    return with_causes(replace(result, cpu_models=min(models, key=_LEAST_ALIKE_FIRST.index, default="same")), suites)


def _without_results(sides: Sides) -> Sides:
    """Only what the coverage and the causes need."""
    return sides if any(run.profiles for run in sides.head) else replace(sides, base=(), head=(), history=())


def _with_coverage(result: Comparison, suites: Mapping[str, Sides], *, one_shard: bool) -> Comparison:
    """Add what the comparison doesn't cover: other shards, and changed functions that no benchmark runs."""
    gaps = [(name, gap) for name, sides in suites.items() for gap in shards.gaps(sides)]
    held = [each for sides in suites.values() for each in shards.shards_in(sides)]
    if not gaps:
        return replace(result, not_benchmarked=_not_benchmarked(list(suites.values())))
    if one_shard and len(held) == 1:
        return replace(result, shard="shard {} of {}".format(*held[0]))
    warnings = (*(f"In {name}, {gap}." for name, gap in gaps if len(suites) > 1), *result.warnings)
    return replace(result, gaps=tuple(dict.fromkeys(gap for _, gap in gaps)), warnings=warnings)


def _not_benchmarked(suites: Sequence[Sides]) -> tuple[Function, ...] | None:
    """A function counts as run if any suite runs it. A suite in another language says nothing about it."""
    found = [sides.survey.not_benchmarked if sides.survey else None for sides in suites]
    known = [each for each in found if each is not None]
    if not known or len(known) < len(found):
        return None
    run = {each for sides in suites if sides.survey for trace in sides.survey.traces.values() for each in trace.changed}
    return tuple(each for each in dict.fromkeys(chain(*known)) if each not in run)


def _prepared(sides: Sides, policy: Policy, suite: str) -> Sides:
    new_names = renaming(sides.head[-1].benchmarks) if sides.history and sides.head else None
    (history,) = with_units([History.of(sides.history[-HISTORY:], new_names)], policy, suite)
    base, head = (with_units(runs, policy, suite) for runs in (sides.base, sides.head))
    converted = replace(sides, base=base, head=head, history=history)
    return _without_mostly_failed(comparable(converted, policy.min_change))


def _without_mostly_failed(sides: Sides) -> Sides:
    """A benchmark that fails in most of head's runs, and in none of base's, is broken whatever the others measured."""
    failures = Counter(name for run in sides.head for name in run.failures)
    on_base = {name for run in sides.base for name in run.failures}
    broken = {name for name, count in failures.items() if 2 * count > len(sides.head) > 1} - on_base
    if not broken:
        return sides
    kept = (tuple(each for each in run.benchmarks if each.name not in broken) for run in sides.head)
    return replace(sides, head=[replace(run, benchmarks=own) for run, own in zip(sides.head, kept, strict=True)])


def _split(subjects: Sequence[Subject], sides: Sides) -> tuple[list[Subject], list[Subject]]:
    """The subjects that both sides have in the same unit, and the others."""
    base, head = ({(b.key, b.unit) for run in runs for b in run.benchmarks} for runs in (sides.base, sides.head))
    both = base & head
    return [s for s in subjects if (s.key, s.unit) in both], [s for s in subjects if (s.key, s.unit) not in both]


def _warnings(suite: str, sides: Sides, both: Sequence[Subject], others: Sequence[Subject]) -> Iterator[str]:
    yield from sides.warnings
    for run in (*sides.base, *sides.head):
        yield from run.warnings
    prefix = f"{suite}: " if suite else ""
    in_base, in_head = ({each.key for run in runs for each in run.benchmarks} for runs in (sides.base, sides.head))
    if renamed := [s.key[0] for s in others if s.key in in_base and s.key in in_head]:
        yield f"{prefix}Not compared, since base and head have different units: {_some(renamed)}."
    history = History.of(sides.history)
    in_history = [each.key for each in compress(history.benchmarks, nan_arrays.count(history.values))]
    if both and sides.history and in_base.isdisjoint(in_history):
        example = next((f" It has {name!r} ({metric})." for name, metric in in_history), "")
        yield f"{prefix}The history was not used, since it has none of these benchmarks.{example}"
    failures = {name for run in sides.head for name in run.failures}
    if flaky := [s.key[0] for s in both if s.key[0] in failures]:
        yield f"{prefix}Judged by the runs of head in which they did not fail: {_some(flaky)}."


def _about_cpus(name: str, suite: SuiteEstimator) -> Iterator[str]:
    """Warn of different CPU models, unless the history was able to correct for them."""
    sides, prefix = suite.sides, f"{name}: " if name else ""
    if sides.design == "separate" and not suite.jobs.across_models.any():
        return
    before, after = (" and ".join(cpu_models.models_of(runs)) for runs in (sides.base, sides.head))
    if cpu_models.differ(sides.base, sides.head):
        yield f"{prefix}Base and head ran on different CPU models: base on {before}, head on {after}."
    elif sides.design == "separate":
        yield f"{prefix}The history has too few runs on head's CPU model, {after}."


def _cpu_models(suite: SuiteEstimator) -> CpuModels:
    if suite.sides.design != "separate" or not suite.timed.any():
        return "same"
    if suite.jobs.across_models.any():
        return "different"
    return "same" if all(run.cpu for run in suite.sides.head) else "unrecorded"


def _under_the_floor(judged: Sequence[Row], subjects: Sequence[Subject]) -> list[str]:
    """The benchmarks for which someone lowered the minimum change, though the noise hides changes of that size."""
    lowered = [(s, row) for s, row in zip(subjects, judged, strict=True) if 0 < s.min_change < DEFAULT.min_change]
    unseen = [(s, row) for s, row in lowered if row.gates and row.verdict not in ("regressed", "improved")]
    return [row.name for s, row in unseen if (row.floor or 0) > 2 * s.min_change]


def _some(names: Sequence[str]) -> str:
    return some(dict.fromkeys(names))
