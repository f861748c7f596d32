"""Native programs, through valgrind's callgrind or through perf. Both need debug information for files and lines."""

import re
import shutil
import subprocess
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

from bot.measure.process import callgrind
from bot.measure.process.launcher import Command
from bot.measure.profilers.call_graph import CallGraph
from bot.measure.profilers.profiler import Profiler, ProfilerError
from bot.measure.profilers.sources import Sources
from bot.model.profile import Function, Stacks

_SIGNATURE = re.compile(r"(?<=[\w>\]])\((?!\*).*|::h[0-9a-f]{16}$|\.(?:constprop|isra|part|cold)\b.*")
_PERF_FRAME = re.compile(r"^\t *[0-9a-f]+ (?P<name>.+)\n(?:  (?P<file>.+):(?P<line>\d+))?", re.MULTILINE)


class Callgrind(Profiler):
    name = "callgrind"
    repeats_exactly = True
    SLOWER = 50  # times

    def attached(self, command: Command, folder: Path) -> Command:
        if not shutil.which("valgrind"):
            raise ProfilerError("valgrind was not found (`sudo apt-get install valgrind`)")
        options = "--compress-strings=no", "--compress-pos=no", "--separate-recs=1", "--dump-before=fork"
        return callgrind.counting(command, folder, *options)

    def read(self, folder: Path, sources: Sources) -> Stacks:
        graph = CallGraph()
        for file in folder.iterdir():
            _add_callgrind(file.read_text(errors="replace"), graph, sources)
        return graph.stacks()


def _add_callgrind(text: str, graph: CallGraph, sources: Sources) -> None:
    """Lines of `key=value` set the context for the lines of `LINE COST`. After `calls=`, one such is a call's."""
    context: dict[str, str] = defaultdict(str)
    functions: dict[str, Function] = {}
    costs: Counter[tuple[str, str]] = Counter()  # by caller and callee, which is empty for the caller's own cost
    calls: Counter[str] = Counter()
    for line in text.split("\n"):
        if not line[:1].isdigit():
            key, _, value = line.partition("=")
            context[key] = value
            continue
        number, cost = map(int, [*line.split(), "0"][:2])
        name, callee = context["fn"], context["cfn"] if context["calls"] else ""
        costs[name, callee] += cost
        calls[callee] += int((context.pop("calls") or "0").split()[0])
        if name not in functions:
            if context["fl"] == "???":
                functions[name] = Function(_short(name), own=Path(context["ob"]).is_relative_to(sources.copy))
            else:
                functions[name] = sources.function(_short(name), context["fl"], number)
    for (name, callee), cost in costs.items():
        if not callee:
            graph.own_cost[functions[name]] += cost
            graph.calls[functions[name]] += calls[name]
        elif callee in functions:
            graph.callees[functions[name]][functions[callee]] += cost


class Perf(Profiler):
    name = "perf"
    sample = 2e6

    def attached(self, command: Command, folder: Path) -> Command:
        options = ["--event=cpu-clock:u", f"--count={self.sample:.0f}", "--call-graph=dwarf", "--no-buildid-cache"]
        record = ["perf", "record", "--quiet", *options, f"--output={folder / 'perf.data'}", "--"]
        if not shutil.which("perf"):
            raise ProfilerError("perf was not found (on Ubuntu, `sudo apt-get install linux-tools-generic`)")
        if not _may_use_perf():
            raise ProfilerError("perf is not allowed here (`sudo sysctl kernel.perf_event_paranoid=2`)")
        return replace(command, argv=[*record, *command.argv])

    def read(self, folder: Path, sources: Sources) -> Stacks:
        fields = ["--fields=ip,sym,srcline", "--full-source-path", "--inline"]
        script = subprocess.run(
            ["perf", "script", f"--input={folder / 'perf.data'}", *fields], capture_output=True, errors="replace"
        )
        function = cache(sources.function)
        stacks: Counter[tuple[Function, ...]] = Counter()
        for sample in script.stdout.split("\n\n"):
            frames = [
                function(_short(name.removesuffix(" (inlined)")), file if int(line or 0) else "", int(line or 0))
                for name, file, line in _PERF_FRAME.findall(f"{sample}\n")
            ]
            stacks[tuple(reversed(frames))] += round(self.sample)
        return {stack: cost for stack, cost in stacks.items() if stack}


@cache
def _may_use_perf() -> bool:
    return not subprocess.run(["perf", "stat", "--event=cpu-clock:u", "true"], capture_output=True).returncode


def _short(name: str) -> str:
    """Without the parameters, and without what the compiler adds and may change from build to build."""
    return _SIGNATURE.sub("", name.replace("(anonymous namespace)::", ""))
