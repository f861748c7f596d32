"""Times that can't be compared as they are, since the two sides did not do the same work."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median

import numpy as np

from bot.model import Benchmark, Key, Run, Samples, Sides
from bot.model.past import Benchmarks, once_per_list

OTHER_WORK = 0.05  # tools print the rate that it is worked out from with only a few digits
MORE_FAILURES = 0.01  # share of all requests
MOSTLY_FAILED = 0.4  # from about this share on, a median may be the time of a failure


def per_equal_work(sides: Sides) -> Sides:
    """Where an iteration now handles more or fewer bytes or items, scale the earlier times to match, and say so."""
    changed = {
        run.benchmarks[at].name: ratios[at]
        for run, ratios in zip(sides.base, _work_ratios(sides.head, sides.base), strict=True)
        for at in np.flatnonzero(ratios != 1)
    }
    notes = [
        f"{name} now does {ratio:.3g} times the work per iteration. Base's time is scaled to match."
        for name, ratio in changed.items()
    ]
    base, history = per_work_of(sides.head, sides.base), per_work_of(sides.head, sides.history)
    return replace(sides, base=base, history=history, warnings=(*sides.warnings, *_few(notes)))


def per_work_of(newest: Sequence[Run], runs: Sequence[Run]) -> list[Run]:
    """The runs, as if each iteration had done as much work as in `newest`."""
    pairs = zip(runs, _work_ratios(newest, runs), strict=True)
    return [run.scaled(ratios) if (ratios != 1).any() else run for run, ratios in pairs]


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
    if all(run.arrays.failed is None for run in runs):
        return list(runs)
    last = dict.fromkeys(runs[-1].by_key, 0.0) | _by_key(runs[-1], runs[-1].arrays.failed)

    def holed(run: Run, in_last: Samples) -> Run:
        if run.arrays.failed is None:
            return run
        spoiled = _explained(run.arrays.failed, in_last) > 1 + OTHER_WORK
        return run.scaled(np.where(spoiled, np.nan, 1)) if spoiled.any() else run

    return list(map(holed, runs, _looked_up(last, runs)))


@np.errstate(all="ignore")
def _explained(failed_before: Samples | float, failed_now: Samples | float) -> Samples:
    """The largest slowdown, as a factor, that mending those failures may bring.

    A mean rises by the ratio of the successes. Its cube leaves room for a quantile, and for the server's greater load.
    """
    factor = np.where(failed_before >= MOSTLY_FAILED, np.inf, np.divide(1 - failed_now, 1 - failed_before) ** 3)
    return np.where(failed_before - failed_now > MORE_FAILURES, factor, 1)


def _work_ratios(newest: Sequence[Run], runs: Sequence[Run]) -> Iterator[Samples]:
    """For each run, how many times its work each benchmark does in `newest`. Exactly 1 unless that clearly differs."""
    work = {key: amount for run in newest for key, amount in _by_key(run, run.arrays.work).items()}
    for run, now in zip(runs, _looked_up(work, runs) if work else [None] * len(runs), strict=True):
        if now is None or (then := run.arrays.work) is None:
            yield np.ones(len(run.benchmarks))
        else:
            ratios = now / np.where(then == 0, np.nan, then)
            yield np.where(np.abs(ratios - 1) > OTHER_WORK, ratios, 1)


def _by_key(run: Run, values: Samples | None) -> dict[Key, float]:
    """Those that aren't zero."""
    pairs = () if values is None else zip(run.benchmarks, values.tolist(), strict=True)
    return {each.key: value for each, value in pairs if value}


def _looked_up(values: dict[Key, float], runs: Sequence[Run]) -> list[Samples]:
    """For each run, the value of each of its benchmarks, or NaN."""

    def look_up(benchmarks: Benchmarks) -> Samples:
        return np.array([values.get(each.key, np.nan) for each in benchmarks])

    return once_per_list(look_up, runs)


def _results(runs: Sequence[Run], key: Key) -> list[Benchmark]:
    return [run.by_key[key] for run in runs if key in run.by_key]


def _without(run: Run, names: dict[str, str]) -> Run:
    return replace(run, benchmarks=tuple(each for each in run.benchmarks if each.name not in names))


def _few(notes: list[str]) -> list[str]:
    return notes if len(notes) <= 4 else [*notes[:3], f"The same holds for {len(notes) - 3:,} more benchmarks."]
