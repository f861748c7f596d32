"""Native programs, through callgrind, perf or a sampler of our own. All need debug information for files and lines."""

import re
import shutil
import subprocess
from array import array
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

from bot.measure.process import callgrind, preload
from bot.measure.process.launcher import Command
from bot.measure.profilers.call_graph import CallGraph
from bot.measure.profilers.profiler import Profiler, ProfilerError
from bot.measure.profilers.sources import Sources
from bot.model.profile import Function, Stacks

_SIGNATURE = re.compile(r"(?<=[\w>\]])\((?!\*).*|::h[0-9a-f]{16}$|\.(?:constprop|isra|part|cold)\b.*")
_CLOSURE = re.compile(r"::\{\{?closure[^}]*\}+")
_ADDRESS = re.compile(r"^0x[0-9a-f]+\n", re.MULTILINE)
_SOURCE_FRAME = re.compile(r"(?P<name>.*)\n(?P<file>.*):(?P<line>\d*).*\n")
_SYMBOL = re.compile(r"^([0-9a-f]+) ([0-9a-f]+) [tTwWi] ([^@\n]+)", re.MULTILINE)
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


class Sampler(Profiler):
    """preload.c's. It needs no permission, and only programs that come with a compiler."""

    name = "Benchwarden's sampler"

    def __init__(self, *, one_thread: bool, timed_only: bool = False) -> None:
        self.sample = 0.25e6 if one_thread else 4e6  # a timer of CPU time fires only at a tick of the kernel
        self._settings = {"sample": int(self.sample), "by_clock": one_thread, "timed_only": timed_only}
        self._frames: dict[tuple[Path, int], list[Function]] = {}

    def attached(self, command: Command, folder: Path) -> Command:
        if not (preload.library(folder.parent) and shutil.which("addr2line")):
            raise ProfilerError("Benchwarden's own sampler needs Linux, cc and binutils")
        return preload.loaded_into(command, folder.parent, programs=folder, **self._settings)

    def read(self, folder: Path, sources: Sources) -> Stacks:
        samples = Counter(sample for file in folder.glob("*.stacks") for sample in _samples(file))
        new = sorted({place for sample in samples for place in sample} - self._frames.keys())
        for program, places in groupby(new, key=lambda place: place[0]):
            found = _functions_at(program, [address for _, address in places], sources)
            self._frames |= {(program, address): frames for address, frames in found.items()}
        stacks: Counter[tuple[Function, ...]] = Counter()
        for sample, count in samples.items():
            frames = [frame for place in sample for frame in self._frames[place]]
            # A closure has the name of the function that holds it.
            stacks[tuple(frame for frame, _ in groupby(reversed(frames)))] += round(count * self.sample)
        return stacks


def _samples(file: Path) -> list[tuple[tuple[Path, int], ...]]:
    """Each frame as a program and an address in it, innermost first."""
    programs = sorted((start, path) for path, start in preload.addresses(file.with_suffix(".programs")).items())
    starts = [start for start, _ in programs]

    @cache
    def place(address: int) -> tuple[Path, int]:
        start, path = programs[max(bisect(starts, address) - 1, 0)]
        return path, max(address - start, 0)

    samples = (words for is_frame, words in groupby(array("L", file.read_bytes()), key=bool) if is_frame)
    # The address to return to may already belong to the next line.
    return [(place(top), *(place(address - 1) for address in rest)) for top, *rest in samples]


def _functions_at(program: Path, addresses: Collection[int], sources: Sources) -> dict[int, list[Function]]:
    """For each address, the function that holds it, after those that were inlined there."""
    # The first time that it is asked, GNU's addr2line gives an inlined function of C++ the name of its caller.
    output = _tool("addr2line", "-afiCe", program, feed="".join(f"{address:#x}\n" * 2 for address in addresses))
    found, symbols = {}, cache(_symbols)  # most programs don't need them
    for address, text in zip(addresses, _ADDRESS.split(output)[2::2], strict=True):
        frames = [(name, file, int(line or 0)) for name, file, line in _SOURCE_FRAME.findall(text)]
        if any(line for *_, line in frames):
            found[address] = [sources.function(_short(name), file.strip("?"), line) for name, file, line in frames]
        else:  # addr2line would name the nearest symbol, however far away
            names = (name for start, end, name in symbols(program) if start <= address < end)
            found[address] = [Function(_short(next(names, program.name)), own=sources.copy in program.parents)]
    return found


def _symbols(program: Path) -> list[tuple[int, int, str]]:
    listed = _tool("nm", "--print-size", "--demangle", program) or _tool("nm", "-D", "--print-size", "-C", program)
    return [(int(start, 16), int(start, 16) + int(size, 16), name) for start, size, name in _SYMBOL.findall(listed)]


def _tool(*words: str | Path, feed: str = "") -> str:
    return subprocess.run(words, input=feed, capture_output=True, errors="replace").stdout


@cache
def _may_use_perf() -> bool:
    return not subprocess.run(["perf", "stat", "--event=cpu-clock:u", "true"], capture_output=True).returncode


def _short(name: str) -> str:
    """Without the parameters, and without what the compiler adds and may change from build to build."""
    return _SIGNATURE.sub("", _CLOSURE.sub("", name.replace("(anonymous namespace)::", "")))
