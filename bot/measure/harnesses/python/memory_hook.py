"""Watches the memory of a benchmark's calls with tracemalloc, inside the measured Python. hook.py loads it.

It must load on any Python from 3.8 on, with nothing installed.
"""

from __future__ import annotations

import functools
import gc
import itertools
import json
import math
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

with suppress(ImportError):  # PyPy has none
    import tracemalloc

FRAMES = 20  # of a stack in a profile. Each one slows down every allocation.
MUCH = 50_000  # bytes. A full collection takes tens of milliseconds, so it is only for calls that seem to keep more.
NEAR_THE_TOP, HIGHER = 0.7, 1.05  # a profile is taken from this share of the peak on, and again after such a rise
NEARBY = 2000  # steps by which two calls may differ in where they are highest


def serve(hook: Any, target: Any) -> None:
    """Answer the hook's latest request and those that follow, until one is not about memory."""
    # It can't be shared with a test that uses it, and before Python 3.9 it can't tell one call's peak.
    usable = hasattr(sys.modules.get("tracemalloc"), "reset_peak") and not tracemalloc.is_tracing()
    watch, request = Watch(target), hook.last_request
    try:
        while "memory" in request:
            answer = {"peak": None, "kept": None}
            if usable and "profile" in request:
                stacks = watch.leaks(request["calls"]) if request["kept"] else watch.at_the_top()
                Path(request["profile"]).write_text(json.dumps(list(stacks.items())))
            elif usable:
                answer.update(watch.measure(request["calls"], closely=request["closely"]))
            hook.reply(**answer)
            request = hook.receive()
    finally:
        if usable:
            tracemalloc.stop()


class Watch:
    def __init__(self, target: Any) -> None:
        self.target = target
        self.has_result = bool(target.call_seconds)  # for the test to check

    def measure(self, calls: int, *, closely: bool) -> dict[str, Any]:
        caches = self.bounded_caches if closely else []
        misses, height, had_result = [each.cache_info().misses for each in caches], Height(), self.has_result
        tracemalloc.start()  # it stays on, or it would not see what later calls free
        collect(fully=False)
        before = in_use()
        self.call(1, height)
        if calls > 1:
            self.call(calls - 1)
        # A cache that gains an entry with each call stops at its limit, but perhaps only after very many.
        for index, cache in enumerate(caches):
            if cache.cache_info().misses - misses[index] >= calls:
                cache.cache_clear()
        collect(fully=closely)
        if not closely and in_use() - before > MUCH:
            collect(fully=True)
        kept = in_use() - before
        return {"peak": height.peak, "kept": kept if had_result else None} if tracemalloc.is_tracing() else {}

    @functools.cached_property
    def bounded_caches(self) -> list[Any]:
        kind: Any = type(functools.lru_cache(len))
        gc.unfreeze()
        found = [each for each in gc.get_objects() if type(each) is kind and each.cache_info().maxsize]
        collect(fully=True)
        gc.freeze()  # so that the next ones are quick
        return found

    def call(self, calls: int, profile: Any = None) -> None:
        """Return values are dropped, so that they don't count as retained."""
        target = self.target
        result, target.profile = target.result, profile
        try:
            target.time(calls)
        finally:
            target.profile = None
        if self.has_result:
            target.result = result
        self.has_result = True

    def leaks(self, calls: int) -> Counter[Any]:
        """What the calls keep, after as many others have filled any small cache."""
        tracemalloc.stop()
        tracemalloc.start(FRAMES)
        snapshots = []
        for _ in range(2):
            self.call(calls)
            collect(fully=True)
            snapshots.append(tracemalloc.take_snapshot())
        tracemalloc.stop()
        return stacks_of(snapshots[1]) - stacks_of(snapshots[0])

    def at_the_top(self) -> Counter[Any]:
        """What is in use at the height of one call."""
        scout = Scout()
        if self.target.calls_left is None or self.target.calls_left > 1:
            tracemalloc.start()
            collect(fully=False)
            self.call(1, scout)
        tracemalloc.stop()
        tracemalloc.start(FRAMES)
        top = Top(scout)
        collect(fully=False)
        self.call(1, top)
        tracemalloc.stop()
        return stacks_of(top.snapshot) + top.passing if top.snapshot else Counter()


class Height:
    """Stands in for a profiler, which is on only during the call, and not during its set-up."""

    peak = start = 0

    def enable(self) -> None:
        self.start = in_use()
        tracemalloc.reset_peak()

    def disable(self) -> None:
        self.peak = max(tracemalloc.get_traced_memory()[1] - self.start, 0)


class Scout:
    """Counts the steps of a call, such as lines, up to the one at which its memory is highest."""

    peak = steps = highest = 0

    def enable(self) -> None:
        tracemalloc.clear_traces()
        sys.settrace(self.step)

    def disable(self) -> None:
        sys.settrace(None)

    def step(self, frame: Any, event: str, _: object) -> Any:
        self.steps += 1
        if (peak := tracemalloc.get_traced_memory()[1]) > self.peak:
            self.peak, self.highest = peak, self.steps
        return self.step


class Top(Scout):
    """Takes a snapshot after the line at which memory is highest. tracemalloc itself keeps only the size of that.

    It reads the size only near the step that the scout found, since that allocates, which deep stacks make slow.
    """

    def __init__(self, scout: Scout) -> None:
        self.least = NEAR_THE_TOP * scout.peak
        self.early = itertools.repeat(True, max(scout.highest - NEARBY, 0))
        self.steps_left = 2 * NEARBY if scout.steps else math.inf
        self.snapshot: Any = None
        self.passing: Counter[Any] = Counter()  # what that line allocated and freed again
        self.line = 0  # that ran last
        self.tracer = self.step  # made only once

    def step(self, frame: Any, event: str, _: object) -> Any:
        if next(self.early, False):
            return self.tracer
        if not self.line:
            tracemalloc.reset_peak()
        now, peak = tracemalloc.get_traced_memory()
        if peak > self.least:
            self.least, self.snapshot = HIGHER * peak, tracemalloc.take_snapshot()
            stack = list(callers(frame))
            stack[:1] = [] if event == "call" else [(frame.f_code.co_filename, self.line)]
            self.passing = Counter({inside_the_call(stack[:FRAMES][::-1]): peak - now})
        self.line = (frame.f_back if event == "return" else frame).f_lineno or 1
        self.steps_left -= 1
        if self.steps_left < 0 and self.snapshot:
            self.disable()
        return self.tracer


def callers(frame: Any) -> Any:
    while frame:
        yield frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back


def stacks_of(snapshot: Any) -> Counter[Any]:
    stacks: Counter[Any] = Counter()
    for each in snapshot.statistics("traceback"):
        stack = [(frame.filename, frame.lineno) for frame in each.traceback]
        if all(file != __file__ for file, _ in stack[-3:]):
            stacks[inside_the_call(stack)] += each.size
    return stacks


def inside_the_call(stack: list[Any]) -> tuple[Any, ...]:
    ours = [depth for depth, (file, _) in enumerate(stack) if "benchwarden_" in file.rpartition("/")[2]]
    return tuple(stack[ours[-1] + 1 :] if ours else stack)


def in_use() -> int:
    return tracemalloc.get_traced_memory()[0]


def collect(*, fully: bool) -> None:
    """Python also keeps thousands of names of attributes, and only a full collection empties its lists of spares."""
    if fully:
        getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    gc.collect(2 if fully else 1)
