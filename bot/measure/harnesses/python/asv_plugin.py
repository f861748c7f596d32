"""Hands asv's benchmarks to the hook. A copy of this runs in the user's Python, in place of asv's own runner.

As under asv, each benchmark gets a forked process. It must work on any Python from 3.8 on, with only asv_runner.
"""

from __future__ import annotations

import hashlib
import importlib
import json
import marshal
import math
import os
import re
import sys
import tempfile
import traceback
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Iterator  # noqa: UP035

if TYPE_CHECKING:
    from bot.measure.harnesses.python import hook
else:
    hook = importlib.import_module("benchwarden_hook")

discovery: Any = importlib.import_module("asv_runner.discovery")
run_benchmark = importlib.import_module("asv_runner.run")._run
fill_cache = importlib.import_module("asv_runner.setup_cache")._setup_cache
Timed = importlib.import_module("asv_runner.benchmarks.time").TimeBenchmark
Raw = importlib.import_module("asv_runner.benchmarks.timeraw").TimerawBenchmark

MOST_FIGURES = 12  # of one benchmark in one round
ONE_SAMPLE = {"repeat": 1, "warmup_time": 0}


class ChildError(Exception):
    """The message says how a forked process failed."""


def reason_of(error: BaseException) -> str:
    text = str(error).strip().partition("\n")[0]
    return text if isinstance(error, ChildError) else f"{type(error).__name__}: {text}".rstrip(": ")


def in_child(work: Callable[[], Any]) -> Any:
    """What `work` returns in a forked process."""
    with tempfile.TemporaryFile(dir=Path(__file__).parent, buffering=0) as file:
        if not (pid := hook.fork()):
            try:
                marshal.dump((work(), None), file)
            except BaseException as error:
                traceback.print_exc()
                marshal.dump((None, reason_of(error)), file)
            finally:
                os._exit(0)
        status = os.waitpid(pid, 0)[1]
        file.seek(0)
        if os.WIFSIGNALED(status):
            raise ChildError(f"it was killed by signal {os.WTERMSIG(status)}")
        if not (written := file.read()):
            raise ChildError(f"it ended with exit status {os.WEXITSTATUS(status)}")
    result, why = marshal.loads(written)
    if why:
        raise ChildError(why)
    return result


class Figure(hook.Target):
    """A benchmark that gives a figure of its own. A turn is one whole run of it, with its set-up."""

    def turn(self, calls: int) -> dict[str, Any]:
        return dict(super().turn(1), value=self.result, threads=True)

    def finish(self) -> None:
        pass


class Plugin(hook.Hook):
    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__(settings)
        self.settings = settings
        self.cases: dict[str, tuple[Any, str]] = {}  # each benchmark, and asv's id for it with one set of parameters
        self.modules: dict[str, str] = {}
        self.errors: dict[str, str] = {}

    def discover(self) -> None:
        """asv would give up at the first module that fails."""
        modules_of, benchmark_of = discovery.disc_modules, discovery._get_benchmark

        def modules(name: str, ignore_import_errors: bool = False) -> Iterator[Any]:
            try:
                yield from modules_of(name)
            except Exception as error:
                self.errors[name] = reason_of(error)

        def benchmark(attribute: str, module: Any, *rest: Any) -> Any:
            if self.settings["files"] and module.__name__ not in self.settings["files"]:
                return None
            try:
                found = benchmark_of(attribute, module, *rest)
            except Exception as error:
                self.errors[f"{module.__name__}.{attribute}"] = reason_of(error)
                return None
            if found:
                found.found_in = module.__name__
            return found

        discovery.disc_modules, discovery._get_benchmark = modules, benchmark
        discovery.update_sys_path(self.settings["root"])
        for each in discovery.disc_benchmarks(self.settings["root"]):
            for index, values in enumerate(product(*each.params)):
                name = f"{each.name}({', '.join(values)})" if values else each.name
                if any(re.search(pattern, name) for pattern in self.settings["patterns"] or [""]):
                    self.cases[name] = each, f"{each.name}-{index}" if values else each.name
                    self.modules[name] = each.found_in

    def main(self) -> None:
        self.discover()
        units = {name: each.unit for name, (each, _) in self.cases.items() if not is_timed(each)}
        self.reply(collected=self.modules, errors=self.errors, figures=units)
        while "begin" in (request := self.receive()):
            try:
                why, last = None, in_child(partial(self.measure, request["begin"], traced=request["traced"]))
            except ChildError as error:
                why, last = str(error), {}
            if "quit" in last:
                return
            self.reply(ended=why, own_tool_only=False)
            if not request["next"]:
                return

    def measure(self, name: str, *, traced: bool) -> dict[str, Any]:
        """Returns the last request."""
        benchmark, identifier = self.cases[name]
        self.enter_folder(benchmark, traced=traced)
        attributes = {**self.settings["attributes"], "cpu_affinity": None}
        if is_timed(benchmark):
            Timed.run = lambda timed, *arguments: self.serve_timed(timed, arguments)
            with self.tracer.into(self.set_up if traced else None):
                self.run(identifier, attributes)
        else:
            attributes.update(ONE_SAMPLE if isinstance(benchmark, Raw) else {})
            figure = Figure(self.run, (identifier, attributes))
            figure.calls_left = MOST_FIGURES
            self.serve(figure, float)
        return self.last_request

    def enter_folder(self, benchmark: Any, *, traced: bool) -> None:
        """asv runs a benchmark in the folder that its `setup_cache` has filled. That is done once for all rounds."""
        folder = Path(self.settings["caches"], hashlib.sha256(str(benchmark.setup_cache_key).encode()).hexdigest())
        folder.mkdir(parents=True, exist_ok=True)
        os.chdir(folder)

        def fill() -> set[Any]:
            with self.tracer.into(self.set_up if traced else None):
                fill_cache((self.settings["root"], benchmark.name, "{}"))
            return self.set_up

        if benchmark.setup_cache_key is not None:
            if not (trace := folder.with_suffix(".trace")).exists():
                trace.write_bytes(marshal.dumps(in_child(fill)))
            self.set_up = marshal.loads(trace.read_bytes())

    def run(self, identifier: str, attributes: dict[str, Any]) -> Any:
        """As asv does it, from the set-up to the teardown. NaN if the benchmark is skipped."""
        file = Path(self.settings["caches"], "result.json")
        run_benchmark((self.settings["root"], identifier, json.dumps(attributes), "None", str(file)))
        result = json.loads(file.read_text())
        return result["samples"][0] if isinstance(result, dict) else result

    def serve_timed(self, benchmark: Any, arguments: Any) -> float:
        target = hook.Target(benchmark.func, arguments)
        target.timer = benchmark.timer
        if benchmark._setups or benchmark._teardowns:
            # asv sets it up again for each sample, and newer versions for each call.
            each_call = benchmark._setups and getattr(benchmark, "_setup_isolates_timed_calls", False)
            target.setup, target.batch = benchmark.redo_setup, 1 if each_call else benchmark.number or sys.maxsize
        self.serve(target, float)
        return math.nan

    def take_turn(self, target: hook.Target, request: dict[str, Any]) -> dict[str, Any]:
        take = partial(super().take_turn, target, request)
        return in_child(take) if isinstance(target, Figure) else take()  # a process's peak of memory never falls


def is_timed(benchmark: Any) -> bool:
    return isinstance(benchmark, Timed) and not isinstance(benchmark, Raw)


if __name__ == "__main__":
    Plugin(json.loads(os.environ.pop("BENCHWARDEN_PLUGIN"))).main()
    os._exit(0)  # the collections at exit take longer than the turns
