"""Times that can't be compared as they are, since the two sides did not do the same work."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median

import numpy as np

from bot.analysis.stats import nan_arrays
from bot.model import Benchmark, Key, Run, Samples, Sides
from bot.model.history import History

OTHER_WORK = 0.05  # a smaller difference may be rounding: the work is computed from a rate with few digits
MORE_FAILURES = 0.01  # share of all requests
MOSTLY_FAILED = 0.4  # from about this share on, a median may be the time of a failure


def per_equal_work(sides: Sides) -> Sides:
    """Where an iteration now handles more or fewer bytes or items, scale the earlier times to match, and say so."""
    head = History.of(sides.head if any(each.work for run in sides.head for each in run.benchmarks) else [])
    if "work" not in head.tables:
        return sides
    ratios = [_work_ratios(head, History.of([run]))[0] for run in sides.base]
    pairs = list(zip(sides.base, ratios, strict=True))
    changed = {run.benchmarks[at].name: own[at] for run, own in pairs for at in np.flatnonzero(own != 1)}
    notes = [
        f"{name} now does {ratio:.3g} times the work per iteration. Base's time is scaled to match."
        for name, ratio in changed.items()
    ]
    base, history = [run.scaled(own) for run, own in pairs], per_work_of(head, History.of(sides.history))
    return replace(sides, base=base, history=history, warnings=(*sides.warnings, *_few(notes)))


def per_work_of(newest: History, history: History) -> History:
    """The history, as if each iteration had done as much work as in `newest`."""
    return history.scaled(_work_ratios(newest, history)) if "work" in history.tables else history


def without_failed_work(sides: Sides, min_change: float) -> Sides:
    """A request that fails is usually quick. So more failures must not count as a speed-up, nor fewer as a slowdown."""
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


def without_failed_history(history: History) -> History:
    """With a hole for each value that looks quick because clearly more requests failed than in the last run."""
    if "failed" not in history.tables:
        return history
    failed = np.where(np.isfinite(history.values), nan_arrays.filled(history.tables["failed"]), np.nan)
    return history.scaled(np.where(_explained(failed, failed[-1]) > 1 + OTHER_WORK, np.nan, 1))


@np.errstate(all="ignore")
def _explained(failed_before: Samples | float, failed_now: Samples | float) -> Samples:
    """The largest slowdown, as a factor, that fixing those failures could cause.

    A mean rises by the ratio of the successes. Its cube leaves room for a quantile, and for the server's greater load.
    """
    factor = np.where(failed_before >= MOSTLY_FAILED, np.inf, np.divide(1 - failed_now, 1 - failed_before) ** 3)
    return np.where(failed_before - failed_now > MORE_FAILURES, factor, 1)


@np.errstate(all="ignore")
def _work_ratios(newest: History, history: History) -> Samples:
    """For each cell, how many times its work the benchmark does in `newest`. Exactly 1 unless that clearly differs."""
    if "work" not in newest.tables or "work" not in history.tables:
        return np.ones(history.values.shape)
    amounts = zip(newest.benchmarks, nan_arrays.latest(newest.tables["work"]).tolist(), strict=True)
    work = {each.key: amount for each, amount in amounts if amount > 0}
    ratios = np.array([work.get(each.key, np.nan) for each in history.benchmarks]) / history.tables["work"]
    return np.where(np.isfinite(ratios) & (np.abs(ratios - 1) > OTHER_WORK), ratios, 1)


def _results(runs: Sequence[Run], key: Key) -> list[Benchmark]:
    return [run.by_key[key] for run in runs if key in run.by_key]


def _without(run: Run, names: dict[str, str]) -> Run:
    return replace(run, benchmarks=tuple(each for each in run.benchmarks if each.name not in names))


def _few(notes: list[str]) -> list[str]:
    return notes if len(notes) <= 4 else [*notes[:3], f"The same holds for {len(notes) - 3:,} more benchmarks."]
