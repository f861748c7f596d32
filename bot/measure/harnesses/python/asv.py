"""airspeed velocity. The command runs once, to say what it would measure. The rounds then start asv_plugin.py."""

import json
import math
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from bot.formats import load
from bot.measure.harnesses.harness import BenchmarkError, Memory, Pace, ProcessTurns, Schedule, SkippedError, Turns
from bot.measure.harnesses.python.harness import ADAPTER, HERE, PythonHarness
from bot.measure.process.launcher import Command
from bot.measure.profilers.profiler import Profiler
from bot.measure.reach.edits import SuiteFiles
from bot.measure.workspace.relocation import with_python_path
from bot.model import Benchmark

BENCHMARK_DIR = re.compile(r"""^[^/\n]*\bbenchmark_dir["']?\s*:\s*["'](.*?)["']""", re.MULTILINE)


class AsvFiles(SuiteFiles):
    """Only in the folders that asv's configs name, since any code may have a function `time_zone`."""

    def find(self, copy: Path) -> list[str]:
        folders = []
        for config in SuiteFiles(("*asv*.json", "*asv*.jsonc"), "version").find(copy):
            named = BENCHMARK_DIR.search((copy / config).read_text(errors="replace"))
            folders.append(os.path.normpath(Path(config).parent / (named[1] if named else "benchmarks")))
        return [name for name in super().find(copy) if any(Path(name).is_relative_to(each) for each in folders)]


class Asv(PythonHarness):
    tool = "asv"
    adapter = "asv_plugin.py"
    suite_files = AsvFiles(
        ("*.py",), r"def (time|timeraw|mem|peakmem|track)_|def (Time|Timeraw|Mem|PeakMem|Track)[A-Z_]"
    )

    _asked: dict[str, Any]  # what asv_command.py has learnt
    _figures: dict[str, str]  # the benchmarks that give a figure of their own, each with its unit
    _at_figure = False

    def build(self) -> None:
        folder = self.side.scratch / "asv-command"
        folder.mkdir(exist_ok=True)
        shutil.copy(HERE / "asv_command.py", folder / "sitecustomize.py")
        (record := folder / "asv.json").write_text("")
        command = self.side.command()
        self.side.launcher.run(replace(command, environment=with_python_path(command.environment, [folder])))
        if len(calls := record.read_text().splitlines()) != 1:
            raise self.side.launcher.failure(
                f"The command on {self.side.name} must start `asv run --python=same` once, and pass on PYTHONPATH."
            )
        self._asked = json.loads(calls[0])

    def command(self, settings: dict[str, Any], seed: int) -> Command:
        settings |= {key: self._asked[key] for key in ("root", "patterns", "attributes")}
        settings["caches"] = str(self.folder / "caches")
        own = self.side.command(probed=True)
        path = os.pathsep.join([own.environment["PYTHONPATH"], *self._asked["path"]])
        argv = [self._asked["python"], str(self.folder / f"{ADAPTER}.py")]
        command = replace(own, argv=argv, environment={**self._asked["environment"], "PYTHONPATH": path})
        # valgrind would add its own memory and time to a figure.
        return self.hooked(command, settings, seed, counted=self.counting and not self._at_figure)

    def list_benchmarks(self, seed: int) -> list[str]:
        shutil.rmtree(self.folder / "caches", ignore_errors=True)
        names = super().list_benchmarks(seed)
        assert self.session
        self._figures = self.session.greeting["figures"]
        return sorted(names, key=lambda name: name in self._figures)

    def begin(self, name: str, *, traced: bool) -> None:
        if self.counting and self.session and self._at_figure != (name in self._figures):
            self.session.close(patience=0)
        self._at_figure = name in self._figures
        super().begin(name, traced=traced)

    @contextmanager
    def turns(self, name: str, schedule: Schedule) -> Iterator[Turns]:
        if name in self._figures:
            yield ProcessTurns(lambda: self._figure(name))
        else:
            with super().turns(name, schedule) as turns:
                yield turns

    def _figure(self, name: str) -> Sequence[Benchmark]:
        """With the metric and the unit that `compare` would read from asv's files."""
        value, function = self.call(name, 1)["value"], name.partition("(")[0]
        if not (isinstance(value, int | float) and math.isfinite(value)):
            self.end(name)
            raise SkippedError if value != value else BenchmarkError(f"it returned {value!r:.50}, which is no number")
        folder = self.folder / "results"
        (folder / "machine").mkdir(parents=True, exist_ok=True)
        (folder / "machine/result.json").write_text(
            json.dumps({"commit_hash": "", "results": {function: float(value)}})
        )
        (folder / "benchmarks.json").write_text(json.dumps({function: {"unit": self._figures[name]}}))
        return [replace(each, identity=()) for each in load(folder).benchmarks]

    def memory(self, name: str, calls: int, *, closely: bool) -> Memory | None:
        return None if name in self._figures else super().memory(name, calls, closely=closely)

    def profilers(self, pace: Pace) -> Sequence[Profiler]:
        return [] if self._at_figure else super().profilers(pace)
