"""Each benchmark's memory: a quick check after its first turns, confirmed in fresh processes if the sides differ."""

import math
import statistics
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bot.measure.harnesses.harness import Harness, Memory, Pace
from bot.measure.rounds.case import Case, Results
from bot.model import Benchmark
from bot.model.memory import PEAK, RETAINED

# Of the run's time, for the benchmarks that the change is not known to reach. Slow ones can't crowd out the cheap ones.
SHARE, CHEAP_SHARE = 0.08, 0.14
SLOWER = 5  # times, that a call usually takes longer while it is watched
CHEAP = 0.02  # seconds of a quick check
# The seconds of the calls in one window, unwatched, and their number at most.
WINDOW = {False: (0.0005, 100), True: (0.005, 10_000)}  # by whether the change reaches it
NOTHING = 1000  # bytes that a window may keep, since a runtime has its own spares and tables
IN_A_ROW = 3  # windows that must all keep something, to make a leak
SWING = 2  # and each must keep so many times what any window has freed
# The sides differ if they are this far apart, as a share and in bytes. That is half of what fails by default.
APART, PEAKS_APART, LEAKS_APART = 0.1, 50_000, 16
# For confirming a difference.
PEAKS, PEAKS_SECONDS = 5, 0.3  # windows, or time
LEAK_SECONDS, LEAK_BYTES = 2, 200e6  # for so long, a cache has the chance to stop growing


@dataclass
class Windows:
    """One side's calls, watched in several batches in a row."""

    calls: int = 0
    spent: bool = False  # the process had no calls to spare
    peaks: list[float] = field(default_factory=list)
    kept: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)  # kept by one call

    def take(self, side: Harness, name: str, calls: int, *, closely: bool) -> bool:
        found = side.memory(name, calls, closely=closely)
        self.spent = found == Memory()
        if not found or self.spent:
            return False
        self.calls += calls
        if found.peak is not None:
            self.peaks.append(found.peak)
        if found.kept is not None:
            self.kept.append(found.kept)
            self.rates.append(found.kept / calls if found.kept >= NOTHING else 0)
        return True

    @property
    def peak(self) -> float | None:
        return statistics.median_low(self.peaks) if self.peaks else None

    @property
    def growth(self) -> float:
        """The least of the latest windows, since a table that doubles its size falls into only one."""
        return min(self.rates[-IN_A_ROW:], default=0)

    @property
    def is_plain(self) -> bool:
        """Whether the quick check is enough. Until a full collection, a runtime's free lists resemble a small leak."""
        return not self.growth or min(self.kept) > PEAKS_APART

    @property
    def retained(self) -> float | None:
        """None while it is too early to tell."""
        return self.growth if len(self.rates) >= IN_A_ROW or (self.rates and not self.growth) else None


Seen = Mapping[Harness, Windows]


class MemoryWatch:
    def __init__(self, head: Harness, started: float, *, unhurried: bool) -> None:
        """If `unhurried`, all that the change may reach is watched, however slow."""
        self._head, self._started, self._unhurried = head, started, unhurried
        self._seen: dict[str, Seen] = {}
        self._confirmed: set[str] = set()
        self._without_spare_calls: set[str] = set()
        self._too_slow: set[str] = set()
        self._spent = 0.0  # seconds

    def check_quickly(self, case: Case, timed: Results, reached: bool | None, left: float) -> None:
        """`timed` is what its turns gave, and `left` the seconds of the budget."""
        if self._head not in case.sides or not self._head.sees_memory:
            return
        calls, started = _window(case.pace, reached=bool(reached)), time.monotonic()
        times = (each.median for found in timed.values() for each in found if each.metric == "time")
        cost = SLOWER * (calls * max([case.pace.call, *times]) + case.pace.overhead)
        needed = reached or (reached is None and self._unhurried)
        share = CHEAP_SHARE if cost < CHEAP else SHARE
        if cost > (max(left / 4, CHEAP) if needed else share * (started - self._started) + CHEAP - self._spent):
            self._too_slow |= {case.name} if reached is not False else set()
            return

        def watch(side: Harness) -> Windows:
            windows = Windows()
            for _ in range(IN_A_ROW if cost <= (SLOWER if reached else 1) * CHEAP else 1):
                if not (windows.take(side, case.name, calls, closely=False) and windows.growth):
                    break
            return windows

        seen = self._seen[case.name] = case.on_each_side(watch)
        if reached is not False and any(each.spent and not each.calls for each in seen.values()):
            self._without_spare_calls.add(case.name)
        self._spent += 0 if needed else time.monotonic() - started

    def in_doubt(self, cases: Iterable[Case]) -> list[Case]:
        """Copies of those whose difference must be confirmed."""
        copies = []
        for case in cases:
            seen = self._seen.get(case.name, {})
            differs = _peaks_differ(seen) or _may_leak(seen)
            if case.is_comparable and (differs or case.name in self._without_spare_calls):
                copies.append(copy_of(case))
        return copies

    def confirm(self, cases: Sequence[Case], deadline: float) -> None:
        for case in cases:
            if time.monotonic() > deadline:
                break
            case.begin()
            self._confirm(case, deadline, max(LEAK_SECONDS / len(cases), PEAKS_SECONDS))
            case.end()

    def _confirm(self, case: Case, deadline: float, patience: float) -> None:
        name, at_first = case.name, self._seen[case.name]
        may_leak = _may_leak(at_first) or name in self._without_spare_calls
        seen = {side: Windows() for side in case.sides}
        calls, started = _window(case.pace, reached=True) if case.sides else 1, time.monotonic()
        for count in range(1, 1000):
            taken = case.on_each_side(lambda side: seen[side].take(side, name, calls, closely=True))  # noqa: B023
            if len(taken) < 2 or not all(taken.values()):
                break
            seconds, growing = time.monotonic() - started, any(each.growth for each in seen.values())
            if growing and (may_leak or _growth_differs(seen)):
                plenty = seconds > patience or max(sum(each.kept) for each in seen.values()) > LEAK_BYTES
                if time.monotonic() > deadline or (plenty and count > IN_A_ROW):
                    break
                if case.pace.most_calls is None:
                    calls = max(calls, seen[self._head].calls // 2)
            elif count >= PEAKS or seconds > PEAKS_SECONDS:
                break
        if len(seen) == 2 and all(each.calls for each in seen.values()):
            self._seen[name] = seen
            self._confirmed.add(name)

    def results(self, case: Case) -> Results:
        return {side: list(self._figures(case, side)) for side in case.sides}

    def _figures(self, case: Case, side: Harness) -> Iterator[Benchmark]:
        """A figure is given only if every side that has the benchmark has it."""
        seen = self._seen.get(case.name, {})
        if self._head not in case.sides or not all(each in seen for each in case.sides):
            return
        seen, confirmed = {each: seen[each] for each in case.sides}, case.name in self._confirmed
        if all(each.peak is not None for each in seen.values()):
            # Calls that differ among themselves as much as the sides do prove nothing.
            lowest, highest = max(min(w.peaks) for w in seen.values()), min(max(w.peaks) for w in seen.values())
            is_chance = _peaks_differ(seen) and lowest <= highest
            yield _figure(case.name, PEAK, seen[side].peak or 0, gates=not is_chance)
        is_sure = confirmed or (all(each.is_plain for each in seen.values()) and not _growth_differs(seen))
        if is_sure and not only_swings(seen) and all(each.retained is not None for each in seen.values()):
            yield _figure(case.name, RETAINED, seen[side].retained or 0)

    @property
    def warnings(self) -> list[str]:
        if not (count := len(self._too_slow)):
            return []
        return [
            f"To save time, memory was not measured for {count:,} benchmark{'' if count == 1 else 's'} that the "
            f"change may reach. Give {'a larger ' * self._unhurried}--budget to have it measured."
        ]


def copy_of(case: Case) -> Case:
    """If the watched calls make the copy fail, the timings still hold."""
    copy = Case(case.name, case.sides)
    copy.paces = case.paces
    return copy


def _window(pace: Pace, *, reached: bool) -> int:
    seconds, most = WINDOW[reached]
    return 1 if pace.most_calls is not None else min(math.ceil(seconds / pace.call), most)


def _peaks_differ(seen: Seen) -> bool:
    return _differ([each.peak for each in seen.values() if each.peak is not None], PEAKS_APART)


def _growth_differs(seen: Seen) -> bool:
    return _differ([each.growth for each in seen.values()], LEAKS_APART)


def only_swings(seen: Seen) -> bool:
    """Whether the sides differ only as memory that comes and goes would, such as a cache whose entries expire."""
    fall = -min(size for each in seen.values() for size in (0, *each.kept))
    rise = max(min(each.kept[-IN_A_ROW:], default=0) for each in seen.values())
    return _growth_differs(seen) and rise < SWING * fall


def _may_leak(seen: Seen) -> bool:
    """A buffer that grows in steps shows in only some windows."""
    return _growth_differs(seen) or _differ([max(each.kept, default=0) for each in seen.values()], PEAKS_APART)


def _differ(sizes: Sequence[float], least: float) -> bool:
    return len(sizes) == 2 and max(sizes) - min(sizes) >= max(least, APART * min(sizes))


def _figure(name: str, metric: str, size: float, *, gates: bool = True) -> Benchmark:
    return Benchmark(name, np.array([round(size)], float), metric, "B", exact=True, gates=gates)
