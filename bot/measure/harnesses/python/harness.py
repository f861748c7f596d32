"""What the harnesses for Python share: hook.py in the measured process, its profiles, and its counts."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from bot.measure.harnesses.harness import BenchmarkError, Pace, Schedule, Turns
from bot.measure.harnesses.live import LiveHarness, LiveTurns
from bot.measure.process import callgrind
from bot.measure.process.launcher import Command
from bot.measure.profilers import allocations
from bot.measure.profilers.profiler import Profiler
from bot.measure.profilers.python import CProfile
from bot.measure.profilers.sources import Sources
from bot.measure.reach.change import is_test
from bot.measure.workspace.relocation import with_python_path
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark
from bot.model.profile import Stacks

ADAPTER = "benchwarden_plugin"
HERE = Path(__file__).parent
MODULES = {
    "benchwarden_hook": HERE / "hook.py",
    "benchwarden_memory": HERE / "memory_hook.py",
    "benchwarden_profile": CProfile.HOOK,
}
# The hook calls these two functions of the C library around what it measures. While callgrind skips the stubs
# that lead into shared libraries, it fails to zero their cost, and the set-up would leak into the count.
# They are given in a variable, which the hook removes, so that they don't hold for the programs that it starts.
COUNTING = "--instr-atstart=no --zero-before=getpgrp --dump-before=getppid --skip-plt=no"
# It uses only modules that Python has loaded anyway. Linux tells how long it had to queue for a core.
IMPORT = """
import os, sys, time
def clock():
    queued = int(open("/proc/self/schedstat").read().split()[1]) if os.path.exists("/proc/self/schedstat") else 0
    return time.perf_counter() - queued / 1e9
package, sys.path[:], sys.argv[1:] = sys.argv[1], sys.argv[2:], []
start = clock()
__import__(package)
os.write(1, f" {clock() - start}".encode())
os._exit(0)
"""


class PythonHarness(LiveHarness):
    adapter: ClassVar[str]  # the file here that hands the tool's benchmarks to the hook
    traced = ".py"
    can_count = True
    sees_memory = True
    memory_profiler = "tracemalloc"
    memory_profiler_slower = 200

    def __init__(self, side: SideSetup, timeout: float) -> None:
        super().__init__(side, timeout)
        for module, source in {**MODULES, ADAPTER: HERE / self.adapter}.items():
            shutil.copy(source, self.folder / f"{module}.py")

    def hooked(self, command: Command, settings: dict[str, Any], seed: int, *, counted: bool) -> Command:
        """With the hook on Python's path."""
        seed = callgrind.HASH_SEED if counted else seed
        if counted:
            settings["counted"] = True
            command = callgrind.counting(command, self.side.output)
            command = replace(command, environment={**command.environment, "VALGRIND_OPTS": COUNTING})
        environment = {"PYTHONHASHSEED": str(seed)} | with_python_path(command.environment, [self.folder])
        # The interpreter is no part of the change, so moving it about would only add noise. The hook varies the heap.
        return replace(command, environment=environment, same_addresses=True)

    @contextmanager
    def turns(self, name: str, schedule: Schedule) -> Iterator[Turns]:
        yield (CountedTurns if self.counting else LiveTurns)(self, name, schedule)

    def allocations(self, name: str, calls: int, sources: Sources, *, kept: bool) -> Stacks:
        file = self.folder / "allocations.json"
        file.unlink(missing_ok=True)
        self.ask(calls=calls, memory=True, profile=str(file), kept=kept)
        return allocations.of_python(json.loads(file.read_text()), sources) if file.exists() else {}

    def imports(self) -> dict[str, Command]:
        sources, command = Sources(self.side.copy, self.side.folder), self.side.command()
        files = (each for each in self.side.files.modules() if each.name == "__init__.py")
        outermost = (each for each in files if not (each.parent.parent / each.name).exists())
        located = {each.parent.name: sources.locate(str(each)) for each in outermost}
        python, *folders = self.begun["python"]
        return {
            package: replace(command, argv=[python, "-c", IMPORT, package, *folders])
            for package, (path, own) in located.items()
            if own and not is_test(path)
        }

    def profilers(self, pace: Pace) -> Sequence[Profiler]:
        return [CProfile(waits=pace.waits)]


class CountedTurns:
    """Turns under callgrind."""

    def __init__(self, harness: LiveHarness, name: str, schedule: Schedule) -> None:
        self._harness, self._name, self._calls = harness, name, schedule.calls
        self._folder, self._pid = harness.side.output, harness.begun["pid"]
        self._counts: list[float] = []
        if schedule.pace.most_calls is None:  # a warm-up that depends on no clock
            harness.call(name, min(schedule.calls, schedule.pace.calls))
        callgrind.switch(self._pid, "on")

    def take(self) -> None:
        callgrind.take_count(self._folder)  # what the set-up or a failed benchmark left
        self._harness.call(self._name, self._calls)
        if not (count := callgrind.take_count(self._folder)):
            raise BenchmarkError("valgrind counted nothing. Is Python linked to the C library statically?")
        self._counts.append(count / self._calls)

    def finish(self) -> list[Benchmark]:
        callgrind.switch(self._pid, "off")
        return [callgrind.instructions(self._name, self._counts)]
