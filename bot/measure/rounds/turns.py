"""The arithmetic of turns: how long and how many they are, and the one value a side that a round keeps of them."""

import math
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bot.measure.harnesses.harness import Pace, Schedule
from bot.model import Benchmark, Samples

# Seconds of one side at one benchmark in one round.
SCREEN, LEAST_SCREEN = 0.02, 0.004
FOCUS = 0.04, 0.3  # the least and the most, by the benchmark's noise
ORDINARY = 0.1, 0.5  # likewise, by the number of benchmarks, for the long run that checks the short turns
COUNTED, MOST_COUNTED = 0.02, 20_000  # seconds without valgrind, and calls

ORDINARY_TURN = 0.005  # seconds, where a process keeps its state from turn to turn
DUET_TURN = 0.015  # seconds. The machine's speed changes within a longer turn, so both sides take it at once.
FEWEST_TURNS = 4  # that say something about their own noise
FAR_APART = 4  # times, from which each side takes turns of its own length
# With a fixed length, a periodic cost such as a garbage collection could always fall just inside one side's turns.
STRETCH = 0.75, 1.25
TRIMMED = 0.2  # of the turns at each end, if they are repeats of each other

# Standard errors of a round's log ratio.
WANTED_ERROR = 0.01  # beyond this, it pays to measure for longer. Below it, only fresh processes help.
TOLERABLE_ERROR, EXTENSIONS = 0.02, 2  # beyond this, a live process takes its turns again, at most so often
DUET_ERROR, CLOCK_ERROR = 0.025, 0.1  # of one pair of turns, where there are too few to tell
AGREEMENT, OF_THE_CHANGE = 0.05, 0.15  # short turns agree with long ones if they are this close


def common(paces: Sequence[Pace], *, reset: bool = False) -> list[Pace]:
    """Both sides do the same work in a turn, under the same conditions, unless one is far slower.

    With `reset` they always do, since the cost of a call may then include its share of a set-up.
    """
    limits = [pace.most_calls for pace in paces if pace.most_calls is not None]
    slowest = max(paces, key=lambda pace: pace.call)
    one = Pace(
        slowest.call,
        slowest.calls,
        max(pace.overhead for pace in paces),
        one_core=all(pace.one_core for pace in paces),
        waits=any(pace.waits for pace in paces),
        most_calls=min(limits, default=None),
        company=max(pace.company for pace in paces),
        paused=max(pace.paused for pace in paces),
    )
    if limits or reset or slowest.call < FAR_APART * min(pace.call for pace in paces):
        return [one] * len(paces)
    return [replace(one, call=pace.call, calls=pace.calls) for pace in paces]


def schedules(paces: Sequence[Pace], seconds: float, core: int | None, *, long: bool, reset: bool) -> list[Schedule]:
    """For each side. With `reset`, each turn starts afresh, so a run of ordinary length is a single turn."""
    stretch, pace = random.uniform(*STRETCH), max(paces, key=lambda each: each.turn)
    length = (seconds if reset else ORDINARY_TURN) if long else 0
    calls = [max(round(stretch * max(each.calls, length / each.call)), 1) for each in paces]
    if pace.most_calls is not None:
        calls = [min(each, max(pace.most_calls // FEWEST_TURNS, 1)) for each in calls]
    turn = max(each.call * count for each, count in zip(paces, calls, strict=True)) + pace.overhead
    is_short = turn < DUET_TURN
    duet = (
        turn - pace.overhead >= DUET_TURN and core is not None and pace.one_core and not pace.waits and len(paces) == 2
    )
    turns = max(round(seconds / turn), FEWEST_TURNS if is_short else 1 if duet or (long and reset) else 2)
    if pace.most_calls is not None:
        turns = min(turns, pace.most_calls // max(calls))
    warm_up = int(is_short and pace.most_calls is None)
    return [Schedule(*each, turns + warm_up, warm_up, core, duet, long) for each in zip(paces, calls, strict=True)]


def counted(pace: Pace) -> Schedule:
    """The same in every round, so that the counts can repeat exactly."""
    return Schedule(pace, min(max(round(COUNTED / pace.call), 1), pace.most_calls or MOST_COUNTED), 1)


def levels(sides: Sequence[Sequence[Benchmark]], *, duet: bool, reset: bool) -> list[list[Benchmark]]:
    """Reduce the turns of each side's metrics to one value. Where two sides have a metric, their turns are paired."""
    found = [{each.key: _level(each, each.median if reset else each.samples.mean()) for each in side} for side in sides]
    if len(sides) == 2:
        second = {benchmark.key: benchmark for benchmark in sides[1]}
        for first in sides[0]:
            if (other := second.get(first.key)) and _can_pair(first, other):
                *values, error = _paired(first.samples, other.samples, duet=duet, reset=reset)
                for side, benchmark, value in zip(found, (first, other), values, strict=True):
                    # Each side gets half of the variance, so that the analysis can add them up as usual.
                    count = max(len(first.samples), 2)
                    spread = value * error * math.sqrt(count / 2)
                    side[first.key] = replace(_level(benchmark, value), spread=spread, count=count)
    return [list(side.values()) for side in found]


def error_so_far(first: Samples, second: Samples) -> float:
    """The standard error of the ratio of two sides' totals."""
    usable = len(first) == len(second) > 0 and min(first.min(), second.min()) > 0
    return _paired(first, second, duet=True, reset=False)[2] if usable else 0.0


def _level(benchmark: Benchmark, value: float) -> Benchmark:
    value = benchmark.median if benchmark.exact else value
    return replace(benchmark, samples=np.array([value]), processes=(), spread=None, count=None)


def _can_pair(first: Benchmark, second: Benchmark) -> bool:
    positive = min(first.samples.min(), second.samples.min()) > 0
    return bool(positive) and not first.exact and len(first.samples) == len(second.samples)


def _paired(first: Samples, second: Samples, *, duet: bool, reset: bool) -> tuple[float, float, float]:
    """Each side's cost of a call, and the standard error of the logarithm of their ratio."""
    count = len(first)
    assumed = (DUET_ERROR if duet else CLOCK_ERROR) / math.sqrt(count)
    if count > 1 and not duet:  # one that only sleeps is far steadier than that, and its few turns can show it
        assumed = max(np.log(second / first).std(ddof=1), DUET_ERROR) / math.sqrt(count)
    if not reset:  # totals, since a collection, a resize or a flush falls into only some of the turns
        differences = second / second.mean() - first / first.mean()
        error = differences.std(ddof=1) / math.sqrt(count) if count >= FEWEST_TURNS else assumed
        return float(first.mean()), float(second.mean()), float(error)
    # Each turn does all the same work, so one that stands out was disturbed.
    ratios, cut = np.sort(np.log(second / first)), round(TRIMMED * count) if count >= FEWEST_TURNS else 0
    kept = ratios[cut : count - cut]
    error = np.clip(ratios, kept[0], kept[-1]).std(ddof=1) * count**0.5 / len(kept) if cut else assumed
    half, middle = math.exp(kept.mean() / 2), float(np.median(np.sqrt(first * second)))
    return middle / half, middle * half, float(error)


@dataclass
class Evidence:
    """One benchmark's log ratios so far, from short turns and from runs of ordinary length."""

    short: list[float] = field(default_factory=list)
    long: list[float] = field(default_factory=list)
    short_error: float = 0.0  # of the latest round of each kind
    long_error: float = 0.0
    seconds: float = 0.0  # for its next short round

    def add(self, ratio: float, error: float, seconds: float) -> None:
        """A short round. The next one is longer if this was noisy, whichever way it came out."""
        self.short.append(ratio)
        self.short_error = error
        self.seconds = float(np.clip(seconds * np.clip((error / WANTED_ERROR) ** 2, 0.7, 3), *FOCUS))

    def add_long(self, ratio: float, schedule: Schedule) -> None:
        """A fixed error is assumed. The run's own spread would be widened by the rare cost that it is to find."""
        self.long.append(ratio)
        busy = schedule.duet or schedule.turns >= FEWEST_TURNS
        self.long_error = DUET_ERROR * 0.8 if busy else CLOCK_ERROR

    @property
    def disagrees(self) -> bool:
        if not (self.short and self.long):
            return False
        short, long = statistics.median(self.short), statistics.median(self.long)
        error = math.hypot(
            min(self.short_error, DUET_ERROR) / len(self.short) ** 0.5, self.long_error / len(self.long) ** 0.5
        )
        allowed = max(AGREEMENT, 2.5 * error) + OF_THE_CHANGE * min(abs(short), abs(long))
        return all((each - short) * math.copysign(1, long - short) > allowed for each in self.long[-2:])
