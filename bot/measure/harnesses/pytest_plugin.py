"""A pytest plugin that measures each benchmark only when it is asked to. A copy of it is loaded into the user's pytest.

It must work on any Python from 3.8 on, with only pytest installed. BENCHWARDEN_PLUGIN holds its settings as JSON, among
them the paths `requests` and `replies`. Each message is a line of JSON:

    request               reply
    (none)                {"collected": {NAME: FILE}, "errors": {FILE: WHY}, "pid": N}
    {"run": [NAME, ...]}  (none; the tests that follow, in order)
    {"start": true}       {"ready": REPEATS} when the next test reaches its benchmark, or else {"ended": ...}
    {"iterations": N}     {"seconds": TIMED, "elapsed": WITH_SET_UP}
    {"stop": true}        {"ended": WHY}, where WHY is null unless the test failed
"""

from __future__ import annotations

import gc
import json
import os
import random
import resource
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Iterator  # noqa: UP035

import pytest

OPTIONS_TURNED_OFF = ("save", "autosave", "json", "compare", "compare_fail", "histogram", "cprofile")
FIXTURE_PACKAGES = ("pytest_benchmark", "pytest_codspeed")
POOL = 16384 if sys.version_info[:2] > (3, 9) else 4096  # bytes; CPython keeps small objects of one size in a pool
# Saved now, since a test may replace them with a frozen clock.
CLOCKS = [time.perf_counter, getattr(time, "thread_time", time.perf_counter)]


class Plugin:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.requests = Path(settings["requests"]).open()  # noqa: SIM115
        self.replies = Path(settings["replies"]).open("w", buffering=1)  # noqa: SIM115
        self.errors: dict[str, str] = {}
        self.reports: list[Any] = []
        self.padding = [] if settings["counted"] else scatter_heap()

    def receive(self) -> Any:
        return json.loads(self.requests.readline())

    def reply(self, **message: object) -> None:
        self.replies.write(json.dumps(message) + "\n")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: Any) -> None:
        files = self.settings["files"]
        # Outside the root folder, a test's name depends on the arguments.
        if files and all(Path(str(session.config.rootdir)) in Path(file).parents for file in files):
            session.config.args = files

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.errors[report.nodeid] = reason_of(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        found = {item.nodeid: item for item in session.items if "benchmark" in getattr(item, "fixturenames", ())}
        files = {name: str(getattr(item, "path", None) or item.fspath) for name, item in found.items()}
        self.reply(collected=files, errors=self.errors, pid=os.getpid())
        items = [found[name] for name in self.receive()["run"]]
        for index, item in enumerate(items, start=1):
            self.receive()
            self.reports = []
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=items[index] if index < len(items) else None)
            reasons = [reason_of(report) for report in self.reports if report.failed]
            self.reply(ended=reasons[0] if reasons else None)
        if hasattr(session.config, "_benchmarksession"):
            del session.config._benchmarksession.benchmarks[:]  # or it would spend time on a table
        getattr(gc, "freeze", gc.disable)()  # the collections at exit take longer than the turns
        return True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        outcome: Any = yield
        if fixturedef.argname == "benchmark" and not outcome.excinfo:
            kind = type(outcome.get_result())
            if kind.__module__.startswith(FIXTURE_PACKAGES):
                self.take_over(kind)

    def take_over(self, kind: Any) -> None:
        """Replace the two ways to call the fixture. The signatures are pytest-benchmark's."""
        plugin = self

        def call(self: Any, function_to_benchmark: Any, *args: Any, **kwargs: Any) -> Any:
            return plugin.serve(self, Benchmarked(self, function_to_benchmark, args, kwargs), repeats=True)

        def pedantic(
            self: Any,
            target: Any,
            args: Any = (),
            kwargs: Any = None,
            setup: Any = None,
            teardown: Any = None,
            rounds: int = 1,
            warmup_rounds: int = 0,
            iterations: int = 1,
        ) -> Any:
            # Whoever asks for a single call may have code that works only once.
            repeats = bool(setup) or (rounds + warmup_rounds) * iterations > 1
            return plugin.serve(self, Benchmarked(self, target, args, kwargs or {}, setup, teardown), repeats=repeats)

        kind.__call__, kind.pedantic = call, pedantic

    def serve(self, fixture: Any, target: Benchmarked, *, repeats: bool) -> Any:
        """Take turns until told to stop. Returns what the benchmarked function returned."""
        if getattr(fixture, "_mode", None):
            raise RuntimeError("The benchmark fixture can only be used once in a test.")
        fixture._mode = "benchmark(...)"
        stats = fixture._make_stats(1) if hasattr(fixture, "_make_stats") else None  # some tests read them
        core, tracer = self.settings["core"], sys.gettrace()
        if self.settings["counted"]:
            target.counted = True
            gc.collect()  # so that the next collection does not depend on what came before
            self.padding.append(fill_heap())  # releasing the earlier padding would open its holes again
            with suppress(ImportError, AttributeError):  # no ctypes, or another C library
                fill_c_heap()
        if "BENCHWARDEN_PROFILE" in os.environ:  # the module of `run --profile`
            profiler = __import__(os.environ["BENCHWARDEN_PROFILE"])
            if repeats:
                target.time(1)  # to fill the caches
            target.function = profiler.profiled(target.function)
        sys.settrace(None)  # coverage would slow it down
        try:
            self.reply(ready=repeats)
            while True:
                request = self.receive() if core is None else on_core(core, self.receive)
                if "stop" in request:
                    return target.result
                started = CLOCKS[0]()
                seconds = target.time(request["iterations"])
                if stats is not None:
                    stats.update(seconds / request["iterations"])
                self.reply(seconds=seconds, elapsed=CLOCKS[0]() - started)
        finally:
            sys.settrace(tracer)


class Benchmarked:
    """The function that a test gave to the fixture."""

    def __init__(
        self, fixture: Any, function: Any, args: Any, kwargs: Any, setup: Any = None, teardown: Any = None
    ) -> None:
        self.function, self.args, self.kwargs, self.setup, self.teardown = function, args, kwargs, setup, teardown
        self.timer = getattr(fixture, "_timer", CLOCKS[0])
        self.disable_gc = getattr(fixture, "_disable_gc", False)
        self.counted = False
        self.result = None

    def time(self, iterations: int) -> float:
        if not (self.setup or self.teardown):
            return self.time_calls(iterations, self.args, self.kwargs)
        seconds = 0.0
        for _ in range(iterations):
            args, kwargs = (self.setup and self.setup()) or (self.args, self.kwargs)
            seconds += self.time_calls(1, args, kwargs)
            if self.teardown:
                self.teardown(*args, **kwargs)
        return seconds

    def time_calls(self, count: int, args: Any, kwargs: Any) -> float:
        function, timer, cpu_timer, calls = self.function, self.timer, CLOCKS[1], range(count - 1)
        counted = self.counted
        paused = self.disable_gc and gc.isenabled()
        if paused:
            gc.disable()
        try:
            waits, cpu_start, start = waits_so_far(), cpu_timer(), timer()
            if counted:
                os.getpgrp()  # valgrind's count starts here
            for _ in calls:
                function(*args, **kwargs)
            self.result = function(*args, **kwargs)
            if counted:
                os.getppid()  # and ends here
            seconds, cpu_seconds = timer() - start, cpu_timer() - cpu_start
        finally:
            if paused:
                gc.enable()
        # If the thread never waited of its own accord, any time beyond its CPU time went to other programs.
        if timer is CLOCKS[0] and waits is not None and waits == waits_so_far():
            return float(min(seconds, cpu_seconds))
        return float(seconds)


def waits_so_far() -> int | None:
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw if hasattr(resource, "RUSAGE_THREAD") else None


def on_core(core: int, wait: Callable[[], Any]) -> Any:
    """Wake up on the core that the other side uses, whose speed is the same. Then be free to use all cores again."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core} & allowed or allowed)
    try:
        return wait()
    finally:
        os.sched_setaffinity(0, allowed)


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


def reason_of(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return str(crash.message).partition("\n")[0]
    last_line = str(report.longrepr).strip().rpartition("\n")[2]
    return last_line[1:].strip() if last_line.startswith("E ") else last_line


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Iterator[None]:
    settings = os.environ.pop("BENCHWARDEN_PLUGIN", None)  # so that a pytest inside a test is left alone
    if settings:
        for option in OPTIONS_TURNED_OFF:
            setattr(config.option, f"benchmark_{option}", None)
        config.option.maxfail = 0
        if hasattr(config.option, "numprocesses"):  # xdist would run the tests in other processes
            config.option.numprocesses, config.option.dist = 0, "no"
        config.pluginmanager.register(Plugin(json.loads(settings)))
    yield
