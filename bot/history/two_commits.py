"""Compares two commits of a branch through the paired changes between them, so runners' speeds don't matter."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bot.analysis import Limit, Policy, Row, Side, reasons, rows, verdicts
from bot.analysis.benchmark_rules import Subject, signs_of, subject_of
from bot.analysis.estimate import Budget, Estimate, reaches_in_errors, symmetric
from bot.analysis.limits import with_limit
from bot.analysis.stats import nan_arrays
from bot.analysis.stats.log_scale import Scale
from bot.analysis.stats.nan_arrays import Mask
from bot.model import Benchmark, Samples
from bot.model.history import NO_SAMPLES
from bot.model.timeline import Timeline, Track

_DF = 6  # a paired run has few rounds, so the error of its change has heavy tails


def runs_between(timeline: Timeline, older: str, newer: str) -> range:
    """The paired runs that lead from one commit to the other. The older one needs no run, if a run has it as base."""
    commits, bases = list(timeline.commits), list(timeline.bases)
    if not bases or newer not in commits or older not in (*commits, *bases):
        return range(0)
    return range(bases.index(older) if older in bases else commits.index(older) + 1, commits.index(newer) + 1)


def has_gap(timeline: Timeline, older: str, runs: range) -> bool:
    """Whether some commits in between were measured by no paired run."""
    return list(timeline.bases[runs.start : runs.stop]) != [older, *timeline.commits[runs.start : runs.stop - 1]]


@np.errstate(all="ignore")  # NaN marks what is absent or can't be computed
def summed(timeline: Timeline, older: str, runs: range, policy: Policy, *, backwards: bool = False) -> Iterator[Row]:
    """A row for each benchmark. The false-alarm budget of `policy` is for this suite alone."""
    assert timeline.measured is not None
    assert timeline.starts is not None
    subjects = [_subject(track, policy) for track in timeline.tracks]
    after, starts = (table[:, runs.start : runs.stop].T for table in (timeline.values, timeline.starts))
    before = np.where(starts == starts, starts, np.roll(timeline.values, 1, axis=1)[:, runs.start : runs.stop].T)
    known = np.isfinite(after + before)
    is_whole = (np.vstack([~known, starts[1:] == starts[1:]]).sum(axis=0) == 0) & (not has_gap(timeline, older, runs))

    scale = Scale.fit(before, after, signs_of(subjects))
    checks = max(sum(each.gates and not each.ignore for each in subjects), 1)
    estimate = _estimate(timeline, runs, scale, before, after, policy.false_alarms / checks)
    if backwards:
        estimate = replace(estimate, reference=estimate.reference + estimate.shift, shift=-estimate.shift)
    found = verdicts.judge(estimate, scale, subjects, verdicts.TOLERANCE)
    changes, differences, floors = rows.ranges(found.change), rows.ranges(found.difference), rows.numbers(found.floor)

    first = timeline.measured[:, timeline.commits.index(older)] if older in timeline.commits else before[0]
    ends = [rows.numbers(each) for each in (first, timeline.measured[:, runs[-1]])][:: -1 if backwards else 1]
    for j, (track, subject, base, head) in enumerate(zip(timeline.tracks, subjects, *ends, strict=True)):
        if subject.ignore or (base is None and head is None):
            continue
        row = Row(track.name, track.metric, track.unit, track.better, "new", reasons.NOT_IN_BASE, track.suite)
        row = replace(row, gates=subject.gates, base=_side(base), head=_side(head))
        if head is None:
            error = track.error if runs.stop == len(timeline.commits) and not backwards else None
            yield replace(row, verdict="missing", why=reasons.BROKEN if error else reasons.NOT_IN_HEAD, error=error)
        elif base is None:
            yield row
        elif not (known[:, j].any() and (difference := differences[j])):
            yield replace(row, verdict="inconclusive", why=reasons.NOT_IN_PAIRS)
        else:
            levels = float(found.reference[j]), float(found.reference[j]) + difference.estimate
            limit = _limit(subject, *levels, is_proven=found.outcomes[j][0] in ("regressed", "improved"))
            verdict, why = with_limit(found.outcomes[j], limit)
            if not is_whole[j] and verdict not in ("regressed", "suspect"):
                verdict, why = "inconclusive", reasons.NOT_IN_PAIRS
            row = replace(row, verdict=verdict, why=why, base=_side(levels[0]), head=_side(levels[1]), limit=limit)
            yield replace(row, reference=levels[0], change=changes[j], difference=difference, floor=floors[j])


def _estimate(
    timeline: Timeline, runs: range, scale: Scale, before: Samples, after: Samples, chance: float
) -> Estimate:
    assert timeline.margins is not None
    assert timeline.proven is not None
    moves = scale.forward(after) - scale.forward(before)
    margins = scale.relative(timeline.margins[:, runs.start : runs.stop].T, after)
    reference = scale.forward(nan_arrays.packed(np.where(moves == moves, before, np.nan))[0][0])
    reaches = reaches_in_errors(Budget(chance, chance, chance), np.array([_DF]))

    def sum_of(counted: Mask, reaches: Samples) -> Estimate:
        shift, squares = (nan_arrays.total(np.where(counted, each, 0)) for each in (moves, margins**2))
        shift[np.abs(shift) < verdicts.ROUNDING] = 0
        return symmetric(reference, shift, reaches / reaches[0] * np.sqrt(squares), np.sqrt(squares) / 1.96)

    every = sum_of(moves == moves, reaches)
    # The errors of many pushes would hide a step that one of them has proven. As in an incident, it counts by itself
    # unless the sum of all changes contradicts it.
    steps = sum_of(timeline.proven[:, runs.start : runs.stop].T == 1, np.minimum(reaches, reaches[0]))
    is_hidden = (np.abs(every.shift) <= every.bar) & (np.abs(every.shift - steps.shift) <= every.bar)
    return steps.where(is_hidden & (np.abs(steps.shift) > steps.bar), every)


def _subject(track: Track, policy: Policy) -> Subject:
    benchmark = Benchmark(track.name, NO_SAMPLES, track.metric, track.unit, track.better, gates=track.gates)
    return subject_of(benchmark, policy, track.suite)


def _side(level: float | None) -> Side | None:
    return None if level is None else Side(level, np.array([level]), 1)


def _limit(subject: Subject, base: float, head: float, *, is_proven: bool) -> Limit | None:
    if subject.min is not None and (head < subject.min or subject.max is None):
        limit, outwards = Limit("min", subject.min, "within"), -1
    elif subject.max is not None:
        limit, outwards = Limit("max", subject.max, "within"), 1
    else:
        return None
    if outwards * (head - limit.value) <= 0:
        return limit
    if is_proven and outwards * (head - base) > 0:
        return replace(limit, state="broken")
    return replace(limit, state="inherited" if outwards * (base - limit.value) > 0 else "near")
