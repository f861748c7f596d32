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
from bot.measure.workspace.relocation import with_python_path
from bot.model.profile import Function, Stacks

_BUILT_IN = re.compile(r"<built-in \w+ (?:builtins\.)?([\w.]+).*>|<method '(\w+)' of '([\w.]+)' objects>")
_OURS = re.compile(r"_lsprof|sitecustomize\.py|benchwarden_\w+\.py (?!benchmark$)|^ time\.perf_counter$")
_COMPREHENSION = re.compile(r"<(listcomp|dictcomp|setcomp|genexpr)>$|<locals>\.<lambda>$")


class CProfile(Profiler):
    name = "cProfile"

    HOOK = Path(__file__).with_name("python_hook.py")

    def __init__(self, *, waits: bool) -> None:
        self.counts_cpu = not waits

    def attached(self, command: Command, folder: Path) -> Command:
        shutil.copy(self.HOOK, folder / "sitecustomize.py")
        if not self.counts_cpu:
            (folder / "waits").touch()
        return replace(command, environment=with_python_path(command.environment, [folder]))

    def read(self, folder: Path, sources: Sources) -> Stacks:
        graph = CallGraph()
        for file in folder.glob("*.json"):
            rows = json.loads(file.read_text())
            functions = [_function(sources, *row[:4]) for row in rows]
            for function, (*_, calls, cost, callees) in zip(functions, rows, strict=True):
                if not _OURS.search(f"{function.file} {function.name}"):
                    graph.own_cost[function] += cost
                    graph.calls[function] += calls
                    for callee, spent in callees:
                        graph.callees[function][functions[callee]] += spent
        return graph.stacks()


def _function(sources: Sources, name: str, path: str, line: int, last_line: int) -> Function:
    if built_in := _BUILT_IN.fullmatch(name):
        return Function(built_in[1] or f"{built_in[3]}.{built_in[2]}")
    file, own = (Path(path).name, False) if Path(path).name.startswith("benchwarden_") else sources.locate(path)
    # A comprehension or a lambda is a part of the function around it, which gets its cost.
    return Function(name.replace(".<locals>", ""), file, line, last_line, own and not _COMPREHENSION.search(name))
