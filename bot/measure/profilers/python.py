"""Python, through cProfile. python_hook.py starts it inside the measured process."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

from bot.measure.process.launcher import Command
from bot.measure.profilers.call_graph import CallGraph
from bot.measure.profilers.profiler import Profiler
from bot.measure.profilers.sources import Sources
from bot.measure.workspace.isolation import with_python_path
from bot.model.profile import Function, Stacks

_BUILT_IN = re.compile(r"<built-in \w+ (?:builtins\.)?([\w.]+).*>|<method '(\w+)' of '([\w.]+)' objects>")
_COMPREHENSION = re.compile(r"<(listcomp|dictcomp|setcomp|genexpr)>$|<locals>\.<lambda>$")


class CProfile(Profiler):
    name = "cProfile"

    def __init__(self, *, whole_process: bool, waits: bool = False) -> None:
        """Without `whole_process`, the pytest harness's plugin chooses what is profiled."""
        self._module = "sitecustomize" if whole_process else "benchwarden_profile"
        self.counts_cpu = not waits

    def attached(self, command: Command, folder: Path) -> Command:
        shutil.copy(Path(__file__).with_name("python_hook.py"), folder / f"{self._module}.py")
        if not self.counts_cpu:
            (folder / "waits").touch()
        environment = with_python_path(command.environment, [folder]) | {"BENCHWARDEN_PROFILE": self._module}
        return replace(command, environment=environment)

    def read(self, folder: Path, sources: Sources) -> Stacks:
        if self.counts_cpu and (folder / "waited").exists():
            self.counts_cpu = False  # from the next round on
        graph = CallGraph()
        for file in folder.glob("*.json"):
            rows = json.loads(file.read_text())
            functions = [_function(sources, *row[:4]) for row in rows]
            for function, (*_, calls, cost, callees) in zip(functions, rows, strict=True):
                if function.name != "_lsprof.Profiler.disable" and not function.file.endswith(f"{self._module}.py"):
                    graph.own_cost[function] += cost
                    graph.calls[function] += calls
                    for callee, spent in callees:
                        graph.callees[function][functions[callee]] += spent
        return graph.stacks()


def _function(sources: Sources, name: str, path: str, line: int, last_line: int) -> Function:
    if built_in := _BUILT_IN.fullmatch(name):
        return Function(built_in[1] or f"{built_in[3]}.{built_in[2]}")
    file, own = sources.locate(path)
    # A comprehension or a lambda is a part of the function around it, which should answer for it.
    return Function(name.replace(".<locals>", ""), file, line, last_line, own and not _COMPREHENSION.search(name))
