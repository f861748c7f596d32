"""A pytest plugin that hands each benchmark to the hook. A copy of it is loaded into the user's pytest.

It must work on any Python from 3.8 on, with only pytest installed.
"""

from __future__ import annotations

import atexit
import gc
import hashlib
import importlib
import inspect
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator  # noqa: UP035

import pytest

if TYPE_CHECKING:
    from bot.measure.harnesses.python import hook
else:
    hook = importlib.import_module("benchwarden_hook")

OPTIONS_TURNED_OFF = ("save", "autosave", "json", "compare", "compare_fail", "histogram", "cprofile", "skip")
FIXTURES = ("benchmark", "codspeed_benchmark")  # and the marks of the same names
FIXTURE_PACKAGES = ("pytest_benchmark", "pytest_codspeed")
LONGEST_NAME = 10_000  # characters that a result may have
ROUND_DONE = 113  # the exit status of a fork whose parent is to go on
LARGEST_MOVED = 50_000_000  # bytes of an extension's code or data


class Plugin:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.files, self.copy = settings["files"], settings["copy"]
        self.hook = hook.Hook(settings)
        self.harmless = OPEN_AT_FIRST | {settings["requests"], settings["replies"], os.devnull, "/dev/urandom"}
        self.errors: dict[str, str] = {}
        self.reports: list[Any] = []
        self.fixtures: dict[str, set[Any]] = {}  # the functions that each ran, if it was traced
        self.taken_over: set[Any] = set()
        self.traced = False
        self.served = False
        self.own_tool = False  # the test is run as if we weren't here

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: Any) -> None:
        # Outside the root folder, a test's name depends on the arguments.
        if self.files and all(Path(str(session.config.rootdir)) in Path(file).parents for file in self.files):
            session.config.args = self.files

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.errors[report.nodeid] = reason_of(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        plugins = session.config.pluginmanager
        codspeed = plugins.get_plugin("codspeed_plugin")
        if codspeed:
            codspeed.is_codspeed_enabled = False  # only now, so that the tests that `--codspeed` selects are the same
        if (timeout := sys.modules.get("pytest_timeout")) and plugins.is_registered(timeout):
            plugins.unregister(timeout)  # waiting for the other side would count against a test
        # To pytest-benchmark, the mark only gives options. To pytest-codspeed, it means "measure the whole test".
        marks_count = (
            codspeed or not hasattr(session.config, "_benchmarksession") or not any(map(has_fixture, session.items))
        )
        found = {
            name_of(item): item for item in session.items if has_fixture(item) or (marks_count and is_marked(item))
        }
        files = {name: str(getattr(item, "path", None) or item.fspath) for name, item in found.items()}
        can_fork, is_fork = self.can_fork(session.config), False
        self.hook.reply(collected=files, errors=self.errors, can_fork=can_fork)
        while "begin" in (request := self.hook.receive()):
            if request["fork"] and can_fork and not is_fork and not (is_fork := self.fork()):
                continue
            self.traced = request["traced"]
            self.run(found[request["begin"]], found.get(request["next"]))
            if "quit" in self.hook.last_request:
                break
            if not request["next"]:
                if is_fork:
                    atexit._run_exitfuncs()
                    os._exit(ROUND_DONE)
                break
        if hasattr(session.config, "_benchmarksession"):
            del session.config._benchmarksession.benchmarks[:]  # or it would spend time on a table
        getattr(gc, "freeze", gc.disable)()  # the collections at exit take longer than the turns
        return True

    def can_fork(self, config: Any) -> bool:
        """Threads don't survive a fork, and forks would share the state of any open file, socket or event loop."""
        with suppress(OSError):
            captures = 2 if config.getoption("capture") == "fd" else 0  # pytest's own temporary files
            is_simple = len(open_files() - self.harmless) <= captures and not self.hook.counted
            if is_simple and len(list(Path("/proc/self/task").iterdir())) == 1:
                move_extensions(self.copy)  # to see that the kernel allows it
                return True
        return False

    def fork(self) -> bool:
        """True in the fork, and False in the parent once the fork has taken its round. Any other end ends both."""
        if pid := hook.fork():
            status = os.waitpid(pid, 0)[1]
            if os.WIFEXITED(status) and os.WEXITSTATUS(status) == ROUND_DONE:
                return False
            atexit._run_exitfuncs()
            if os.WIFSIGNALED(status):
                with suppress(OSError):
                    signal.signal(os.WTERMSIG(status), signal.SIG_DFL)
                os.kill(os.getpid(), os.WTERMSIG(status))
            os._exit(os.WEXITSTATUS(status))
        atexit._clear()  # those are the parent's
        move_extensions(self.copy)
        self.hook.padding.append(hook.scatter_heap())
        gc.collect()  # it writes to each object, so no later turn pays for copying the parent's pages
        return True

    def run(self, item: Any, following: Any) -> None:
        self.served = self.own_tool = False
        if not has_fixture(item):
            self.measure_whole(item)
        why = self.failure_of(item, following)
        # A test may fail for the way in which we call it, as by counting the calls or by reading `benchmark.stats`.
        self.own_tool, self.traced = why is not None and self.served, False
        excused = self.own_tool and (self.hook.last_request.get("excused") or self.failure_of(item, following) is None)
        if "quit" not in self.hook.last_request:
            self.hook.reply(ended=why, own_tool_only=bool(excused))

    def failure_of(self, item: Any, following: Any) -> str | None:
        self.reports = []
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        return next((reason_of(report) for report in self.reports if report.failed), None)

    def measure_whole(self, item: Any) -> None:
        run_once = item.runtest

        def runtest() -> None:
            if self.own_tool:
                run_once()
            elif type(item) is pytest.Function and not inspect.iscoroutinefunction(item.obj):
                # pytest's own way of calling it would add microseconds to each call.
                arguments = {name: item.funcargs[name] for name in item._fixtureinfo.argnames}
                self.serve(None, hook.Target(item.obj, (), arguments))
            else:
                self.serve(None, hook.Target(run_once))

        item.runtest = runtest

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        with self.hook.tracer.into(self.fixtures.setdefault(fixturedef.argname, set()) if self.traced else None):
            outcome: Any = yield
        if fixturedef.argname in FIXTURES and not outcome.excinfo:
            kind = type(fixture := outcome.get_result())
            if hasattr(fixture, "disabled"):
                fixture.disabled = False  # for when its own tool runs it
            if kind.__module__.startswith(FIXTURE_PACKAGES) and kind not in self.taken_over:
                self.take_over(kind)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Iterator[None]:
        self.hook.set_up = set().union(*(self.fixtures.get(name, ()) for name in getattr(item, "fixturenames", ())))
        with self.hook.tracer.into(self.hook.set_up if self.traced else None):
            yield

    def take_over(self, kind: Any) -> None:
        """Replace the two ways to call the fixture."""
        self.taken_over.add(kind)
        own_call = kind.__call__
        own_pedantic: Any = getattr(kind, "pedantic", None)  # pytest-codspeed 3 has none

        def call(fixture: Any, /, *args: Any, **kwargs: Any) -> Any:
            if self.own_tool:
                return own_call(fixture, *args, **kwargs)
            function = args[0] if args else kwargs.pop("function_to_benchmark", None) or kwargs.pop("target")
            return self.serve(fixture, hook.Target(function, args[1:], kwargs))

        def pedantic(fixture: Any, /, *args: Any, **kwargs: Any) -> Any:
            if self.own_tool:
                return own_pedantic(fixture, *args, **kwargs)
            bound = inspect.signature(own_pedantic).bind(fixture, *args, **kwargs)
            bound.apply_defaults()
            given = bound.arguments
            target = hook.Target(given["target"], given["args"], given["kwargs"])
            target.setup, target.teardown, target.batch = given["setup"], given.get("teardown"), given["iterations"]
            target.calls_left = (given["rounds"] + given["warmup_rounds"]) * given["iterations"]
            return self.serve(fixture, target)

        kind.__call__ = call
        if own_pedantic:
            kind.pedantic = pedantic

    def serve(self, fixture: Any, target: hook.Target) -> Any:
        if self.served:
            raise RuntimeError("The benchmark fixture can only be used once in a test.")
        self.served = True
        target.timer = getattr(fixture, "_timer", target.timer)
        target.disable_gc = getattr(fixture, "_disable_gc", False)
        if not hasattr(fixture, "_make_stats"):
            return self.hook.serve(target, float)
        fixture._mode = "benchmark(...)"
        return self.hook.serve(target, fixture._make_stats(1).update)  # some tests read them


def open_files() -> set[str]:
    names = set()
    with suppress(OSError):
        for link in list(Path("/proc/self/fd").iterdir()):
            with suppress(OSError):  # that of the listing itself
                names.add(os.readlink(link))  # noqa: PTH115 (Python 3.8)
    return names


OPEN_AT_FIRST = open_files()


def move_extensions(folder: str) -> None:
    """Where their code lies in physical memory changes its speed. Writing to a page gives this process a new one."""
    with Path("/proc/self/mem").open("r+b", buffering=0) as memory:
        for line in Path("/proc/self/maps").read_text(errors="replace").splitlines():
            span, access = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if folder in line and access[0] + access[3] == "rp" and end - start < LARGEST_MOVED:
                os.pwrite(memory.fileno(), os.pread(memory.fileno(), end - start, start), start)


def has_fixture(item: Any) -> bool:
    return any(name in getattr(item, "fixturenames", ()) for name in FIXTURES)


def is_marked(item: Any) -> bool:
    return any(item.get_closest_marker(name) for name in FIXTURES)


def name_of(item: Any) -> str:
    name: str = item.nodeid
    if len(name) <= LONGEST_NAME:
        return name
    return f"{name[:200]}...{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def reason_of(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return str(crash.message).partition("\n")[0]
    last_line = str(report.longrepr).strip().rpartition("\n")[2]
    return last_line[1:].strip() if last_line.startswith("E ") else last_line


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Iterator[None]:
    if "BENCHWARDEN_PLUGIN" in os.environ:
        early_config.known_args_namespace.cov_source = []  # pytest-cov would start now, and slow everything down
    yield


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
