"""The output of `go test -bench`, plain or with -json."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from bot.formats import limits
from bot.formats.input import text
from bot.formats.names import Name
from bot.formats.results import Results
from bot.model import Better, InputError
from bot.model.units import normalise

TOOL = "Go"

_NAME = re.compile(r"(Benchmark(?![a-z])\S*)(?:\s++(.*))?")
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|NaN|Inf)"
_FIGURES = re.compile(rf"\d+((?:\s+{_NUMBER}\s+[^\s\d]\S*)+)")
_SETTING = re.compile(r"(goos|goarch|pkg|cpu|commit):\s++(.*)")
_PROCS = re.compile(r"(.*)-([1-9]\d{0,2})")
_USUAL_UNITS = ("ns/op", "MB/s", "B/op", "allocs/op")


@dataclass
class _Log:
    # (package, name) -> process -> unit -> values
    values: dict[tuple[str, str], dict[int, dict[str, list[float]]]] = field(default_factory=dict)
    failures: dict[tuple[str, str], str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    directions: dict[str, Better] = field(default_factory=dict)
    process: int = 0
    waiting: str = ""  # a name whose figures are yet to come, since the benchmark printed something
    finished: bool = True
    unread: list[str] = field(default_factory=list)

    def take(self, line: str) -> None:
        package = self.settings.get("pkg", "")
        if named := _NAME.fullmatch(line):
            if not named[1].startswith(_split(self.waiting)[0]):  # with -v, a name is announced before its results
                self._note_missing_figures()
            self.waiting, line = named[1], named[2] or ""
        if self.waiting and (figures := _FIGURES.fullmatch(_without_printed_text(line))) and (named or "/op" in line):
            limits.check(len(self.values), limits.BENCHMARKS, "benchmarks")
            units = self.values.setdefault((package, self.waiting), {}).setdefault(self.process, {})
            words = figures[1].split()
            for value, unit in zip(words[::2], words[1::2], strict=True):
                units.setdefault(unit, []).append(float(value))
            self.waiting = ""
        elif (named or line[:1].isdigit() or "\t" in line) and " ns/op" in line:
            self.unread.append(f"{self.waiting} {line}")
            self.waiting = ""
        elif line.startswith("--- FAIL: Benchmark"):
            self.failures[package, line.split()[2]] = "it failed"
            self.waiting = ""
        elif line.startswith("--- SKIP: Benchmark"):
            self.waiting = ""
        elif line.startswith(("panic: ", "fatal error: ", "signal: ", "*** Test killed")) and self.waiting:
            self.failures[package, self.waiting] = line
            self.waiting = ""
        elif setting := _SETTING.fullmatch(line):
            self.settings[setting[1]] = setting[2]
            self.process += setting[1] in ("goos", "pkg")
            self.finished = self.finished and setting[1] != "goos"
        elif line in ("PASS", "FAIL") or line.startswith(("ok  ", "ok \t", "FAIL\t")):
            self.process += 1
            self._note_missing_figures()
            self.waiting, self.finished = "", True
        elif line.startswith("Unit ") and "better=" in line:
            self.directions[line.split()[1]] = "higher" if "better=higher" in line else "lower"

    def _note_missing_figures(self) -> None:
        """Only a name that ends in a number of cores was surely the start of a result, and not other output."""
        if _PROCS.fullmatch(self.waiting):
            self.unread.append(self.waiting)


def read(log: str, results: Results) -> None:
    lines = text.lines(_unwrapped(log) if '"Action":"output"' in log else log)
    if _is_cut_off(lines[-1]):
        raise text.cut_off(len(lines))
    state = _Log()
    for line in lines:
        state.take(line)
    for line in state.unread:
        results.left_out(line)
    if not state.finished and state.values:
        results.warn("The Go output ends without PASS or ok, so it may be cut off and lack some benchmarks.")
    results.cpu, results.commit = state.settings.get("cpu"), state.settings.get("commit")
    results.setting = " ".join(filter(None, map(state.settings.get, ("goos", "goarch"))))

    names = _names([*state.values], [*state.failures])
    for case, processes in state.values.items():
        for units in processes.values():
            add(results, names[case], units, state.directions)
    for case, reason in state.failures.items():
        results.fail(names[case], reason)


def add(results: Results, name: str | Name, units: dict[str, list[float]], directions: dict[str, Better]) -> None:
    """Add one process of one benchmark, from each unit's samples."""
    rate = units["MB/s"][0] if "MB/s" in units and "ns/op" in units else 0
    work = rate * units["ns/op"][0] / 1000 if rate >= 1 else None  # below that, its two decimals are too coarse
    for unit, samples in units.items():
        if unit == "MB/s" and "ns/op" in units:
            continue  # it only restates the time
        better = directions.get(unit) or normalise(unit).better
        metric = "time" if unit in ("ns/op", "sec/op") else unit
        # A metric of the benchmark's own can't fail a check while nobody knows which way is better.
        gates, handled = better is not None, work if metric == "time" else None
        results.add(name, samples, unit, metric=metric, better=better, gates=gates, work=handled, repeat=True)


def _without_printed_text(line: str) -> str:
    """If a benchmark prints text without a newline, the count of iterations is glued to it. Neither is needed."""
    before, unit, after = line.partition(" ns/op")
    count, tab, time = before.rpartition("\t")
    return f"1\t{time}{unit}{after}" if unit and tab and count.rstrip()[-1:].isdigit() else line


def _names(measured: list[tuple[str, str]], failed: list[tuple[str, str]]) -> dict[tuple[str, str], Name]:
    """Go ends each name with the number of cores, unless that is 1. `size-16` may also be the name itself."""
    counts: dict[str, set[str]] = defaultdict(set)
    forms: Counter[tuple[str, str]] = Counter()
    for package, name in measured:
        stem, cores = _split(name)
        counts[package].add(cores)
        forms[package, stem] += 1

    names = {}
    for package, name in [*measured, *failed]:
        stem, cores = _split(name)
        # The name of a Go function has no hyphen. With -cpu=1,4 it has several counts, which are then parameters.
        is_cores = counts[package] == {cores} or ("/" not in name and forms[package, stem] <= 1)
        prefix = f"{package}." if package and not package.startswith("_/") else ""  # `_/` is an absolute path
        names[package, name] = Name(prefix + stem, cores, prefix + (stem if is_cores else name))
    return names


def _split(name: str) -> tuple[str, str]:
    match = _PROCS.fullmatch(name)
    return (match[1], match[2]) if match else (name, "")


def _is_cut_off(last: str) -> bool:
    named = _NAME.fullmatch(last)
    if not named:
        return False
    unit = last.split()[-1]
    stops_in_unit = any(usual.startswith(unit) and usual != unit for usual in _USUAL_UNITS)
    return stops_in_unit or not _FIGURES.fullmatch(named[2] or "")


def _unwrapped(log: str) -> str:
    """With -json, each piece of output is an event, and the packages' events are interleaved."""
    output: dict[str, list[str]] = defaultdict(list)
    for number, line in enumerate(text.lines(log), 1):
        if line.startswith('{"') and ('"Action":"output"' in line or not line.endswith("}")):
            try:
                event = json.loads(line)
            except (ValueError, RecursionError):
                raise InputError(f"it is cut off or broken at line {number}. Save all of the output.") from None
            output[event.get("Package", "")].append(event["Output"])
    return "".join(piece for pieces in output.values() for piece in pieces)
