"""Calls a benchmarked function when it is asked to, inside the measured Python. ../live.py has the messages.

It must work on any Python from 3.8 on, with nothing installed.
"""

from __future__ import annotations

import cProfile
import gc
import inspect
import json
import os
import random
import resource
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Callable, Iterator  # noqa: UP035

POOL = 16384 if sys.version_info[:2] > (3, 9) else 4096  # bytes; CPython keeps small objects of one size in a pool
# Saved now, since a test may replace them with a frozen clock.
CLOCKS = [time.perf_counter, getattr(time, "thread_time", time.perf_counter), time.process_time]
# Code that names one of these may start a thread or a process, which is out of the trace's sight.
STARTS_OTHERS = {"_execute_child", "_start_new_thread", "_start_joinable_thread", "fork", "posix_spawn", "system"}
TOOL = 4  # of sys.monitoring, which has reserved others for debuggers, coverage and profilers
FINISHING_SECONDS = 0.2  # for the calls that a benchmark asked for, and that no turn needed


class Hook:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.counted = bool(settings.get("counted"))
        self.requests = Path(settings["requests"]).open()  # noqa: SIM115
        self.replies = Path(settings["replies"]).open("w", buffering=1)  # noqa: SIM115
        self.padding = [] if self.counted else scatter_heap()
        self.tracer = Tracer()
        self.set_up: set[Any] = set()  # what the benchmark that has begun ran before its first call
        self.last_request: dict[str, Any] = {}
        self.cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
        self.pinned = False
        if self.counted:
            os.environ.pop("VALGRIND_OPTS", None)  # so that the programs that a benchmark starts are counted whole

    def receive(self) -> Any:
        self.last_request = json.loads(self.requests.readline())
        return self.last_request

    def reply(self, **message: object) -> None:
        self.replies.write(json.dumps(message) + "\n")

    def serve(self, target: Target, on_turn: Callable[[float], object]) -> Any:
        """Take turns until told to end. Returns what the benchmarked function returned."""
        self.tracer.stop()
        coverage = sys.gettrace()
        sys.settrace(None)
        if self.counted:
            target.counted = True
            gc.collect()  # so that the next collection does not depend on what came before
            self.padding.append(fill_heap())  # releasing the earlier padding would open its holes again
            with suppress(ImportError, AttributeError):  # no ctypes, or another C library
                fill_c_heap()
        try:
            self.reply(most_calls=target.calls_left, pid=os.getpid(), python=[sys.executable, *map(str, sys.path)])
            while "calls" in (request := self.receive()) and "memory" not in request:
                turn = self.take_turn(target, request)
                on_turn(turn["seconds"] / request["calls"])
                self.pin(request.get("core"))  # to wake up where the other side runs, which has the same speed
                self.reply(**turn)
            self.pin(None)
            if "memory" in request:
                __import__("benchwarden_memory").serve(self, target)
            return target.finish()
        finally:
            self.pin(None)
            sys.settrace(coverage)

    def take_turn(self, target: Target, request: dict[str, Any]) -> dict[str, Any]:
        self.pin(request["core"] if request.get("stay") else None)
        if "profile" in request:
            return self.profiled_turn(target, request)
        if "trace" not in request:
            return target.turn(request["calls"])
        ran: set[Any] = set()
        with self.tracer.into(ran if request["trace"] else None):
            turn = target.turn(request["calls"])
        generator = target.unstarted_generator()
        others = any(map(starts_others, ran | self.set_up))
        complete = request["trace"] and not others and threading.active_count() == 1
        lines = places(ran | {generator} if generator else ran)
        return dict(turn, generator=bool(generator), lines=lines, set_up=places(self.set_up), complete=complete)

    def profiled_turn(self, target: Target, request: dict[str, Any]) -> dict[str, Any]:
        profiler = __import__("benchwarden_profile")
        target.profile = profiler.new_profile(by_clock=request["by_clock"])
        try:
            turn = target.turn(request["calls"])
            profiler.write(target.profile, request["profile"])
        finally:
            target.profile = None
        return turn

    def pin(self, core: int | None) -> None:
        if self.pinned != (core in self.cores):
            self.pinned = not self.pinned
            os.sched_setaffinity(0, {core} if core is not None and self.pinned else self.cores)


class Tracer:
    """Notes which functions run. From Python 3.12 on that is nearly free. Before, cProfile is the cheapest way."""

    def __init__(self) -> None:
        self.monitoring: Any = getattr(sys, "monitoring", None)
        self.profile = cProfile.Profile(subcalls=False, builtins=False)
        self.found: set[Any] | None = None
        if self.monitoring:
            self.monitoring.use_tool_id(TOOL, "benchwarden")
            self.monitoring.register_callback(TOOL, self.monitoring.events.PY_START, self.started)

    def started(self, code: Any, _: int) -> Any:
        if self.found is not None:
            self.found.add(code)
        return self.monitoring.DISABLE

    @contextmanager
    def into(self, found: set[Any] | None) -> Iterator[None]:
        outer = self.found
        self.switch(found)
        try:
            yield
        finally:
            self.switch(outer)

    def stop(self) -> None:
        self.switch(None)

    def switch(self, found: set[Any] | None) -> None:
        if self.monitoring:
            if found is not None or self.found is not None:
                self.monitoring.set_events(TOOL, 0 if found is None else self.monitoring.events.PY_START)
                self.monitoring.restart_events()
            self.found = found
            return
        if self.found is not None:
            self.profile.disable()
            self.found.update(entry.code for entry in self.profile.getstats())
            self.profile.clear()
        self.found = found
        if found is not None:
            self.profile.enable()


def starts_others(code: Any) -> bool:
    return not STARTS_OTHERS.isdisjoint(code.co_names)


def places(functions: set[Any]) -> list[tuple[str, int]]:
    return [(each.co_filename, each.co_firstlineno) for each in functions]


class Target:
    """The function that is benchmarked. `setup` may return its arguments; it and `teardown` stay out of the time."""

    def __init__(self, function: Any, args: Any = (), kwargs: Any = None) -> None:
        self.function, self.args, self.kwargs = function, args, kwargs or {}
        self.setup: Any = None
        self.teardown: Any = None
        self.batch = 1  # the calls between two set-ups
        self.calls_left: int | None = None  # if the benchmark asks for a number of them
        self.timer: Any = CLOCKS[0]
        self.disable_gc = False
        self.counted = False
        self.profile: Any = None
        self.result: Any = None
        self.loop: Any = None  # if it returns a coroutine
        self.call_seconds = 0.0

    def turn(self, calls: int) -> dict[str, Any]:
        before = Clocks()
        seconds = self.time(calls)
        after = Clocks()
        elapsed = after.since(before)
        self.call_seconds = elapsed / calls
        threads = after.process - before.process > 1.2 * (after.thread - before.thread) + 1e-4
        return {"seconds": seconds, "elapsed": elapsed, "waited": after.waits != before.waits, "threads": threads}

    def time(self, calls: int) -> float:
        if self.calls_left is not None:
            self.calls_left -= calls
        if not (self.setup or self.teardown):
            return self.time_calls(calls)
        seconds = 0.0
        for done in range(0, calls, self.batch):
            self.args, self.kwargs = (self.setup and self.setup()) or (self.args, self.kwargs)
            seconds += self.time_calls(min(self.batch, calls - done))
            if self.teardown:
                self.teardown(*self.args, **self.kwargs)
        return seconds

    def time_calls(self, count: int) -> float:
        """All of them together, so that the collections that they cause count too."""
        if self.loop:
            return self.run(self.time_awaits(count))
        with Stopwatch(self) as watch:
            self.result = benchmark(self.function, self.args, self.kwargs, count)
        if not inspect.iscoroutine(self.result):
            return watch.seconds
        import asyncio

        self.result.close()
        self.loop = asyncio.new_event_loop()
        return self.time_calls(count)

    async def time_awaits(self, count: int) -> float:
        function, args, kwargs = self.function, self.args, self.kwargs
        with Stopwatch(self) as watch:
            for _ in range(count):
                await function(*args, **kwargs)
        return watch.seconds

    def run(self, coroutine: Any) -> float:
        """In a loop of its own. If the test itself is a coroutine, its loop stands still meanwhile."""
        from asyncio import events

        outer = events._get_running_loop()
        events._set_running_loop(None)
        try:
            return float(self.loop.run_until_complete(coroutine))
        finally:
            events._set_running_loop(outer)

    def unstarted_generator(self) -> Any:
        """Its code, if the call returned one."""
        if inspect.isgenerator(self.result) and inspect.getgeneratorstate(self.result) == inspect.GEN_CREATED:
            return self.result.gi_code
        return self.result.ag_code if inspect.isasyncgen(self.result) else None

    def finish(self) -> Any:
        if self.calls_left and self.calls_left * self.call_seconds < FINISHING_SECONDS:
            self.time(self.calls_left)
        if not self.loop:
            return self.result
        self.loop.close()
        return self.function(*self.args, **self.kwargs)  # the test expects a coroutine, and may await it


def benchmark(function: Any, args: Any, kwargs: Any, count: int) -> Any:
    """Also the root of a profile, which has a frame even if the function is a built-in one."""
    for _ in range(count - 1):
        function(*args, **kwargs)
    return function(*args, **kwargs)


class Stopwatch:
    def __init__(self, target: Target) -> None:
        self.timer, self.counted, self.profile = target.timer, target.counted, target.profile
        self.pauses_gc = target.disable_gc and gc.isenabled()

    def __enter__(self) -> Stopwatch:
        if self.pauses_gc:
            gc.disable()
        self.before = Clocks()
        if self.profile:
            self.profile.enable()
        self.start = self.timer()
        if self.counted:
            os.getpgrp()  # valgrind's count starts here
        return self

    def __exit__(self, *_: object) -> None:
        if self.counted:
            os.getppid()  # and ends here
        self.seconds = float(self.timer() - self.start)
        if self.profile:
            self.profile.disable()
        if self.timer is CLOCKS[0]:
            self.seconds = min(self.seconds, Clocks().since(self.before))
        if self.pauses_gc:
            gc.enable()


class Clocks:
    """One reading. Only Linux tells how often a thread slept, and how long it had to queue for a core."""

    def __init__(self) -> None:
        self.waits: float = float("nan")  # which never equals another reading
        self.queued = 0.0
        if hasattr(resource, "RUSAGE_THREAD"):
            self.waits = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
        if SCHEDULER is not None and threading.get_ident() == MAIN_THREAD:
            self.queued = int(os.pread(SCHEDULER, 100, 0).split()[1]) / 1e9
        self.process, self.thread, self.wall = CLOCKS[2](), CLOCKS[1](), CLOCKS[0]()

    def since(self, start: Clocks) -> float:
        """The time that passed, less what other programs took."""
        working = self.thread - start.thread
        if self.waits == start.waits:
            return working
        return max(self.wall - start.wall - (self.queued - start.queued), working)


MAIN_THREAD = threading.get_ident()
SCHEDULER = os.open("/proc/self/schedstat", os.O_RDONLY) if Path("/proc/self/schedstat").exists() else None


def fork() -> int:
    """As os.fork, but the child has its own clocks, and keeps a seed that the benchmarks have given to `random`."""
    state = random.getstate()
    if not (pid := os.fork()):
        random.setstate(state)
        if SCHEDULER is not None:
            os.dup2(os.open("/proc/self/schedstat", os.O_RDONLY), SCHEDULER)
    return pid


def scatter_heap() -> list[object]:
    """Leave random holes in the heap, so that where a benchmark's objects lie differs from process to process."""
    chance = random.Random()
    blocks = [bytes(size) for size in range(8, 2048, 16) for _ in range(chance.randrange(4096 // size + 4))]
    return [block for block in blocks if chance.random() < 0.5]


def fill_heap() -> list[object]:
    """Fill the holes in the heap, until each size of object has just begun a new pool.

    Allocating at the end of a pool takes more instructions. Any edit can move a benchmark there, and add 0.4% to it.
    """
    blocks: list[object] = []
    for size in range(16, 513, 16):
        page = in_page = 0
        for number in range(1000, 100_000):  # the limit is for a Python with another allocator
            blocks.append(object() if size == 16 else number + 1 if size == 32 else bytes(size - 40))
            if id(blocks[-1]) // POOL != page:
                if in_page * size > 0.85 * POOL:
                    break
                page, in_page = id(blocks[-1]) // POOL, 0
            in_page += 1
    return blocks


def fill_c_heap() -> None:
    """The same for larger objects, which come from glibc. Its search among the holes can add 1% to a count."""
    import ctypes

    class Usage(ctypes.Structure):  # struct mallinfo
        _fields_ = (("others", ctypes.c_int * 9), ("free_at_top", ctypes.c_int))

    libc = ctypes.CDLL(None)
    libc.mallinfo.restype = Usage
    for size in (16000, 2000, 1000, 250, 56, 24):
        top = libc.mallinfo().free_at_top
        for _ in range(1000):  # the limit is for a program with another allocator
            for _ in range(min(16000 // size, 50)):
                libc.malloc(size)
            if libc.mallinfo().free_at_top != top:  # no hole of this size is left
                break
