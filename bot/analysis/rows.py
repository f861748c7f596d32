"""Turns the analysis's arrays into one Row a benchmark."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bot.analysis import reasons
from bot.analysis.benchmark_rules import Subject, measurements_of, subject_of
from bot.analysis.designs.choose import SuiteEstimator
from bot.analysis.estimate import FOUR_IN_FIVE, Budget, Estimate
from bot.analysis.limits import limits_of, limits_of_new, with_limit
from bot.analysis.policy import Policy
from bot.analysis.reasons import Reason
from bot.analysis.result import Modes, Row, Side, Welch, is_from_harness
from bot.analysis.stats import welch_bootstrap
from bot.analysis.tails import judge_by_means
from bot.analysis.unprovable import unless_unprovable
from bot.analysis.verdicts import TOLERANCE, Verdicts, floor_of, judge
from bot.model import Benchmark, Samples, Sides
from bot.model.history import NO_SAMPLES
from bot.model.run import Range
from bot.model.survey import Obstacle


def judged(name: str, suite: SuiteEstimator, budget: Budget) -> Iterator[Row]:
    estimate = suite.estimate(budget)
    found = judge(estimate, suite.scale, suite.subjects, _tolerance(suite))
    judge_by_means(found, suite, estimate, budget)
    if suite.sides.survey:
        _floors_of_cleared(found, suite, estimate)
    base, head = map(_sides, (suite.base, suite.head), suite.measured)
    reference, floor = numbers(found.reference), numbers(found.floor)
    noise = numbers(np.where(suite.scale.logarithmic, estimate.noise, np.nan))
    change, difference = ranges(found.change), ranges(found.difference)
    medians = ranges(welch_bootstrap.median_difference(suite.base, suite.head))
    welch = welch_tests(welch_bootstrap.welch(suite.base, suite.head, suite.scale.sign))
    widest = np.abs(found.change).max(axis=0).tolist()
    limits = limits_of(suite, estimate, budget)
    has_holes = np.isnan(suite.history.sum(axis=0))  # the others need no copy, which would be large in a matrix
    history = [each[each == each] if has_holes[j] else each for j, each in enumerate(suite.history.T)]
    for j, subject in enumerate(suite.subjects):
        verdict, reason = with_limit(unless_unprovable(found.outcomes[j], suite, j, widest[j]), limits.get(j))
        if subject.guessed and verdict in ("regressed", "improved"):
            reason = reasons.NO_DIRECTION
        modes = suite.modes.get(j)
        yield Row(
            *subject.key,
            unit=subject.unit,
            better=subject.better,
            verdict=verdict,
            why=reason.followed_by(_shares(modes, subject.unit)) if modes else reason,
            suite=name,
            gates=subject.gates,
            base=base[j],
            head=head[j],
            reference=reference[j],
            change=change[j],
            difference=None if reason == reasons.UNDER_A_TICK else difference[j],
            floor=floor[j],
            noise=noise[j],
            median_difference=medians[j],
            welch=welch[j],
            history=history[j] if len(history[j]) else None,
            modes=modes,
            limit=limits.get(j),
        )


def _tolerance(suite: SuiteEstimator) -> float | Samples:
    """What a range must rule out for `unchanged`. A harness measures what the change reaches more closely."""
    if suite.sides.design != "paired":
        return TOLERANCE
    pairs = zip(suite.traces, suite.subjects, strict=True)
    return np.array([(2 * each.min_change if trace.directly else TOLERANCE) if trace else 0 for trace, each in pairs])


def _floors_of_cleared(found: Verdicts, suite: SuiteEstimator, estimate: Estimate) -> None:
    """Lower the floors of what was found not to be worse. A harness would have measured any sign of change again."""
    standing_out = replace(estimate, bar=estimate.above, power_margin=FOUR_IN_FIVE * estimate.above / 2)
    cleared = np.array([verdict in ("unchanged", "inconclusive") for verdict, _ in found.outcomes])
    np.copyto(found.floor, np.minimum(found.floor, floor_of(standing_out, suite.scale, suite.subjects)), where=cleared)


def with_traces(rows: Sequence[Row], sides: Sides) -> list[Row]:
    """With each one's trace. An obstacle takes the place of a verdict, unless the figures prove a slowdown anyway."""
    found = []
    for row in rows:
        trace = sides.survey.traces.get(row.name) if sides.survey else None
        if trace and trace.obstacle and not _holds_anyway(replace(row, trace=trace), trace.obstacle):
            verdict = "inconclusive" if row.base and row.head else row.verdict
            row = row if row.error else replace(row, verdict=verdict, why=reasons.OBSTACLES[trace.obstacle])
        found.append(replace(row, trace=trace) if trace else row)
    return found


def _holds_anyway(row: Row, obstacle: Obstacle) -> bool:
    if obstacle == "unsteady":  # this obstacle applies only to timings
        return is_from_harness(row)
    return row.verdict == "regressed" and obstacle in ("generator", "first-call", "out-of-time")


def unmeasured(name: str, sides: Sides, policy: Policy) -> Iterator[Row]:
    """Rows for the benchmarks that an obstacle has left without any result."""
    known = {benchmark.name for run in (*sides.base, *sides.head) for benchmark in run.benchmarks} | {*_failures(sides)}
    for benchmark, trace in sides.survey.traces.items() if sides.survey else ():
        if trace.obstacle and benchmark not in known:
            subject = subject_of(Benchmark(benchmark, NO_SAMPLES), policy, name)
            if not subject.ignore:
                why = reasons.OBSTACLES[trace.obstacle]
                yield Row(*subject.key, "s", "lower", "missing", why, name, subject.gates, trace=trace)


def unmatched(name: str, sides: Sides, subjects: Sequence[Subject], budget: Budget) -> Iterator[Row]:
    """Rows for the benchmarks that only one side has, or has in that unit."""
    failures = _failures(sides)
    base, head = measurements_of(sides.base, subjects), measurements_of(sides.head, subjects)
    measured = list(zip(subjects, base, head, strict=True))
    limited = [subject for subject, _, after in measured if after and subject.has_limit]
    limits = limits_of_new(sides, limited, budget) if limited else {}
    for subject, before, after in measured:
        error = None if after else failures.get(subject.key[0])
        if not after:
            reason = reasons.BROKEN if error else reasons.NOT_IN_HEAD
        elif any(subject.key in run.by_key for run in sides.base):
            reason = reasons.OTHER_UNIT
        else:
            reason = reasons.NOT_IN_BASE
        verdict, reason = with_limit(("new" if after else "missing", reason), limits.get(subject.key))
        yield Row(
            *subject.key,
            unit=subject.unit,
            better=subject.better,
            verdict=verdict,
            why=reason,
            suite=name,
            gates=subject.gates,
            base=_side(before),
            head=_side(after),
            error=error,
            limit=limits.get(subject.key),
        )


def failed(name: str, sides: Sides, policy: Policy) -> Iterator[Row]:
    """Rows for the benchmarks that failed in head, and that neither side has a number for."""
    measured = {benchmark.name for run in (*sides.base, *sides.head) for benchmark in run.benchmarks}
    on_base = {benchmark for run in sides.base for benchmark in run.failures}
    for benchmark, error in _failures(sides).items():
        subject = subject_of(Benchmark(benchmark, NO_SAMPLES), policy, name)
        if benchmark not in measured and not subject.ignore:
            why = reasons.FAILED_ON_BOTH if benchmark in on_base else reasons.FAILED
            yield Row(*subject.key, "s", "lower", "missing", why, name, subject.gates, error=error)


def with_suite_failures(lone: Sequence[Row], *, compared: bool) -> list[Row]:
    """One suite's unmatched and failed rows, with the reasons that only show when they are seen together."""
    if not any(row.gates and row.why == reasons.NOT_IN_HEAD for row in lone):
        return list(lone)
    # A file or a package that doesn't load fails under its own name, and its benchmarks are missing.
    changes = {reasons.FAILED: reasons.BROKEN}
    if not compared and any(row.head for row in lone):
        changes[reasons.NOT_IN_HEAD] = reasons.REPLACED
    return [replace(row, why=changes.get(row.why, row.why)) for row in lone]


def numbers(values: Samples) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]


def ranges(rows: Samples) -> list[Range | None]:
    return [Range(*figures) if figures else None for figures in _finite(rows)]


def welch_tests(rows: Samples) -> list[Welch | None]:
    return [Welch(*figures) if figures else None for figures in _finite(rows)]


def _finite(rows: Samples) -> list[list[float] | None]:
    return [column if math.isfinite(sum(column)) else None for column in rows.T.tolist()]


def _failures(sides: Sides) -> dict[str, str]:
    return {name: error for run in sides.head for name, error in run.failures.items()}


def _sides(pool: welch_bootstrap.Pool, measured: Sequence[Sequence[Benchmark]]) -> list[Side]:
    return list(map(Side, pool.median.tolist(), pool.samples, map(len, measured)))


def _side(runs: Sequence[Benchmark]) -> Side | None:
    if not runs:
        return None
    samples = np.concatenate([benchmark.samples for benchmark in runs])
    return Side(runs[0].median if len(runs) == 1 else float(np.median(samples)), samples, len(runs))


def _shares(modes: Modes, unit: str) -> Reason:
    low, high = (f"{value:.3g} {unit}".rstrip() for value in (modes.low, modes.high))
    return reasons.TWO_VALUES.of(low=low, high=high, base=modes.base_share, head=modes.head_share)
