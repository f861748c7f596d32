"""Times that can't be compared as they are, since the two sides did not do the same work."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median

import numpy as np

from bot.model import Benchmark, Key, Run, Sides

OTHER_WORK = 0.05  # tools print the rate that it is worked out from with only a few digits
MORE_FAILURES = 0.01  # share of all requests
MOSTLY_FAILED = 0.4  # from about this share on, a median may be the time of a failure


def per_equal_work(sides: Sides) -> Sides:
    """Where an iteration now handles more or fewer bytes or items, scale the earlier times to match, and say so."""
    work = _work(sides.head)
    changed = {each.name: ratio for run in sides.base for each in run.benchmarks if (ratio := _ratio(each, work)) != 1}
    notes = [
        f"{name} now does {ratio:.3g} times the work per iteration. Base's time is scaled to match."
        for name, ratio in changed.items()
    ]
    base, history = per_work_of(sides.head, sides.base), per_work_of(sides.head, sides.history)
    return replace(sides, base=base, history=history, warnings=(*sides.warnings, *_few(notes)))


def per_work_of(newest: Sequence[Run], runs: Sequence[Run]) -> list[Run]:
    """The runs, as if each iteration had done as much work as in `newest`."""
    work = _work(newest)
    return [
        replace(run, benchmarks=tuple(_times(each, _ratio(each, work)) for each in run.benchmarks))
        if work and any(_ratio(each, work) != 1 for each in run.benchmarks)
        else run
        for run in runs
    ]


def without_failed_work(sides: Sides, min_change: float) -> Sides:
    """A request that fails is usually quick. So more failures must not pass for speed, nor fewer for a slowdown."""
    keys = {each.key for run in (*sides.base, *sides.head) for each in run.benchmarks if each.failed and each.gates}
    shares: dict[str, tuple[float, float]] = {}
    worse: dict[str, float] = {}  # by what factor
    for key in sorted(keys):
        before, after = _results(sides.base, key), _results(sides.head, key)
        if before and after:
            shares[key[0]] = fmean(each.failed for each in before), fmean(each.failed for each in after)
            old, new = (median(each.median for each in side) for side in (before, after))
            more, less = (new, old) if after[0].better == "lower" else (old, new)
            if more > less * (1 + min_change):
                worse[key[0]] = max(worse.get(key[0], 1), more / less if less else math.inf)
    failures = {
        name: f"{new:.0%} of its requests failed, against {old:.0%} in base"
        for name, (old, new) in shares.items()
        if new - old > MORE_FAILURES and name not in worse
    }
    spoiled = {
        name: f"{name} was not compared: {old:.0%} of its requests failed in base, and {new:.0%} now."
        for name, (old, new) in shares.items()
        if old - new > MORE_FAILURES and name in worse and worse[name] <= _explained(old, new) * (1 + min_change)
    }
    if not failures and not spoiled:
        return sides
    head = [replace(_without(run, failures), failures={**run.failures, **failures}) for run in sides.head]
    base = [_without(run, spoiled) for run in sides.base]
    return replace(sides, base=base, head=head, warnings=(*sides.warnings, *_few([*spoiled.values()])))


def without_failed_history(runs: Sequence[Run]) -> list[Run]:
    """The runs, with a hole for each value that looks quick because clearly more requests failed than in the last."""
    last = runs[-1].by_key

    def is_spoiled(each: Benchmark) -> bool:
        return (
            bool(each.failed) and each.key in last and _explained(each.failed, last[each.key].failed) > 1 + OTHER_WORK
        )

    def holed(run: Run) -> Run:
        hole = np.array([np.nan])
        return replace(run, benchmarks=tuple(replace(b, samples=hole) if is_spoiled(b) else b for b in run.benchmarks))

    return [holed(run) if any(map(is_spoiled, run.benchmarks)) else run for run in runs]


def _explained(failed_before: float, failed_now: float) -> float:
    """The largest slowdown, as a factor, that mending those failures may bring.

    A mean rises by the ratio of the successes. Its cube leaves room for a quantile, and for the server's greater load.
    """
    if failed_before - failed_now <= MORE_FAILURES:
        return 1
    return math.inf if failed_before >= MOSTLY_FAILED else ((1 - failed_now) / (1 - failed_before)) ** 3


def _work(runs: Sequence[Run]) -> dict[Key, float]:
    return {each.key: each.work for run in runs for each in run.benchmarks if each.work}


def _ratio(benchmark: Benchmark, work: dict[Key, float]) -> float:
    ratio = work.get(benchmark.key, benchmark.work) / benchmark.work if benchmark.work else 1
    return ratio if abs(ratio - 1) > OTHER_WORK else 1


def _times(benchmark: Benchmark, factor: float) -> Benchmark:
    return replace(benchmark, samples=benchmark.samples * factor, spread=benchmark.spread and benchmark.spread * factor)


def _results(runs: Sequence[Run], key: Key) -> list[Benchmark]:
    return [run.by_key[key] for run in runs if key in run.by_key]


def _without(run: Run, names: dict[str, str]) -> Run:
    return replace(run, benchmarks=tuple(each for each in run.benchmarks if each.name not in names))


def _few(notes: list[str]) -> list[str]:
    return notes if len(notes) <= 4 else [*notes[:3], f"The same holds for {len(notes) - 3:,} more benchmarks."]
