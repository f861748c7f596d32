"""github-action-benchmark: its custom JSON, a list of `{name, unit, value}`, and its history in `data.js`.

The history gets the names that our own reader of each tool gives, so that it carries on.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from bot.formats import summary
from bot.formats.input import documents, text
from bot.formats.input.files import File, naming, walk
from bot.formats.limits import Tally
from bot.formats.merge import merge
from bot.formats.results import Part, Results, well_formed
from bot.formats.tools import benchmark_js, catch2, go, google_benchmark, jmh
from bot.model import Better, InputError, Key, Run

TOOL = "github-action-benchmark"
MARK = r'\A\[\s*\{(?=[^{}]*"name"\s*:)(?=[^{}]*"(unit|value)"\s*:)'
_RANGE = re.compile(r"(?:±|\+/?-|stddev:)? ?(\d++(?:\.\d++)?+(?:[eE][-+]?\d++)?+) ?(\S*)")

# Its history
_START = re.compile(r'\s*(?:window\.BENCHMARK_DATA\s*=\s*(?=\{)|(?=\{\s*"(?:lastUpdate|repoUrl|entries)"))')
_GO_PACKAGE = re.compile(r"(\S+) \((\S+)\)")
_PROCS = r"(?<!\d)(\d+) procs"
# What each tool's results look like: the unit, and on the next line the `extra`.
_SIGNS = {
    "pytest": r"iter/sec\n",
    "jmh": r"\A.*\nforks: ",
    "go": r"ns/op\b|\A.*\n\d+ times",
    "googlecpp": r"\A\w+/iter\niterations: ",
    "benchmarkjs": r"ops/sec\n\d+ samples",
}
_DIRECTIONS: dict[str, Better] = {"customBiggerIsBetter": "higher", "customSmallerIsBetter": "lower"}


def recognises(document: Any) -> bool:
    entries = document if isinstance(document, list) else []
    return any(isinstance(entry, dict) and {"name", "unit", "value"} <= entry.keys() for entry in entries)


def read(document: Any, results: Results) -> None:
    for entry in document:
        stated: Better | None = None
        if isinstance(bigger := entry.get("biggerIsBetter"), bool):
            stated = "higher" if bigger else "lower"
        _add(results, entry, stated)


def _add(results: Results, entry: Any, better: Better | None) -> None:
    name, unit = entry["name"], entry["unit"]
    try:
        value = float(entry["value"])
    except (TypeError, ValueError):
        results.fail(name, f"its value is {json.dumps(entry['value'])}, not a number")
        return
    results.add(name, value, unit, better=better, spread=_spread_of(entry, value))


def _spread_of(entry: Any, value: float) -> float | None:
    """`range` is free text. Only a plain amount or percentage is taken, as a standard deviation."""
    match = _RANGE.fullmatch(str(entry.get("range")).strip())
    if not match or match[2] not in ("", "%", entry["unit"]):
        return None
    return abs(value) * float(match[1]) / 100 if match[2] == "%" else float(match[1])


def read_history(path: str | PathLike[str]) -> dict[str, list[Run]]:
    """Each suite's runs, oldest first."""
    with naming(str(path)):
        suites = suites_in(Path(path))
        if suites is None:
            raise InputError("it is not github-action-benchmark's data.js. Look in dev/bench/ on the gh-pages branch.")
        return suites


def suites_in(path: Path) -> dict[str, list[Run]] | None:
    """None if this is anything but a data.js."""
    if not path.is_file():
        return None
    for file in walk(path, Tally()):
        if file.path:
            break
        content = text.decode(file.read(wanted=lambda start: bool(_START.match(text.decode(start[:1024])))))
        if start := _START.match(content):
            with well_formed(TOOL):
                entries = documents.whole(content, start.end())["entries"]
                return {text.encodable(suite): _runs(runs, file) for suite, runs in entries.items()}
    return None


def by_commit(suites: dict[str, list[Run]]) -> list[Run]:
    """All suites as one history. Names that two suites share are told apart by the suite."""
    if len(suites) == 1:
        return next(iter(suites.values()))
    owners: dict[Key, set[str]] = defaultdict(set)
    for suite, runs in suites.items():
        for run in runs:
            for key in run.by_key:
                owners[key].add(suite)

    # Counted back from each suite's newest run, since suites need not have measured the same commits.
    steps: dict[int, list[Part]] = defaultdict(list)
    for suite, runs in suites.items():
        names = {key: f"{suite}: {key[0]}" for key, users in owners.items() if len(users) > 1}
        for age, run in enumerate(reversed(runs)):
            steps[age].append(Part(suite, "", _renamed(run, names)))
    return [merge(steps[age]) for age in sorted(steps, reverse=True)]


def align(history: Sequence[Run], current: Run) -> list[Run]:
    """Give an imported history the full names of a `current` run, where just one of them fits.

    data.js lacks the package of a Go benchmark and the test case of a Catch2 one.
    """
    fits: dict[Key, list[str]] = defaultdict(list)
    for name, metric in current.by_key:
        for short in _short_forms(name):
            fits[short, metric].append(name)
    names = {key: full[0] for key, full in fits.items() if len(full) == 1 and key not in current.by_key}
    return [_renamed(run, names) for run in history]


def _short_forms(name: str) -> set[str]:
    forms = {name.rpartition(catch2.SEPARATOR)[2]}
    if ".Benchmark" in name:
        forms.add(name[name.index(".Benchmark") + 1 :])
    return forms - {name}


def _renamed(run: Run, names: dict[Key, str]) -> Run:
    renamed = {key: name for key, name in names.items() if key in run.by_key and (name, key[1]) not in run.by_key}
    if not renamed:
        return run
    benchmarks = (
        replace(each, name=renamed[each.key], identity=()) if each.key in renamed else each for each in run.benchmarks
    )
    return replace(run, benchmarks=tuple(benchmarks))


def _runs(entries: Any, file: File) -> list[Run]:
    runs = []
    for entry in entries:  # the action appends, so these are oldest first
        results = Results(file, TOOL)
        results.commit = entry["commit"].get("id")
        tool = entry.get("tool") or _tool_of(entry["benches"])
        if reader := _READERS.get(tool):
            reader(entry["benches"], results)
        else:
            for bench in entry["benches"]:
                _add(results, bench, _DIRECTIONS.get(tool))
        runs.append(results.run())
    return runs


def _tool_of(benches: Any) -> str:
    """Early versions of the action don't record the tool, but its unit and its `extra` show which it was."""
    for bench in benches[:1]:
        described = f"{bench['unit']}\n{bench.get('extra', '')}"
        return next((tool for tool, sign in _SIGNS.items() if re.match(sign, described, re.DOTALL)), "")
    return ""


def _extra(bench: Any, pattern: str) -> float | None:
    match = re.search(pattern, str(bench.get("extra", "")))
    return float(match[1]) if match else None


def _pytest(benches: Any, results: Results) -> None:
    for bench in benches:
        if bench["value"]:  # the action keeps 1 / mean
            spread, count = _spread_of(bench, 0), _extra(bench, r"rounds: (\d+)")
            results.add(bench["name"], 1 / bench["value"], "s", spread=spread, count=count)
        else:
            results.fail(bench["name"])


def _go(benches: Any, results: Results) -> None:
    # A line with several metrics is there whole, with the rest of the line as its unit, and in later versions of the
    # action once more for each metric, as "NAME - UNIT".
    whole = {bench["name"] for bench in benches if len(bench["unit"].split()) > 1}
    counts: dict[str, set[float | None]] = defaultdict(set)
    for bench in benches:
        counts[bench["name"].removesuffix(f" - {bench['unit']}")].add(_extra(bench, _PROCS))

    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for bench in benches:
        name = bench["name"].removesuffix(f" - {bench['unit']}")
        if name != bench["name"] and name in whole:
            continue
        cores = _extra(bench, _PROCS)
        suffix = f"-{cores:.0f}" if cores and len(counts[name]) > 1 else ""
        if packaged := _GO_PACKAGE.fullmatch(name):
            name = f"{packaged[2]}.{packaged[1]}"
        words = [bench["value"], *bench["unit"].split()]
        for value, unit in zip(words[::2], words[1::2], strict=False):
            values[name + suffix][unit].append(float("nan" if value is None else value))
    for name, units in values.items():
        go.add(results, name, units, {})


def _google(benches: Any, results: Results) -> None:
    cases: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for bench in benches:
        name, aggregate = google_benchmark.split_aggregate(bench["name"])
        if bench.get("value"):
            cases[name][aggregate].append(bench)
        elif not aggregate:  # a benchmark that errored has 0
            results.fail(name)
    for name, kinds in cases.items():
        if rows := kinds[""] or kinds["median"] or kinds["mean"]:
            results.add(name, [row["value"] for row in rows], rows[0]["unit"])


def _jmh(benches: Any, results: Results) -> None:
    for bench in benches:
        benchmark, _, params = bench["name"].partition(" ( ")
        threads = int(_extra(bench, r"threads: (\d+)") or 1)
        name = jmh.full_name(benchmark, json.loads(params.removesuffix(" )") or "{}"), threads)
        results.add(name, bench["value"], bench["unit"])


def _benchmark_js(benches: Any, results: Results) -> None:
    for bench in benches:
        count = int(_extra(bench, r"(?<!\d)(\d+) samples") or 0)
        margin = _spread_of(bench, 100)
        spread = summary.from_95_margin(bench["value"] * margin / 100, count) if margin and count else None
        results.add(benchmark_js.unlisted(bench["name"]), bench["value"], bench["unit"], spread=spread, count=count)


_READERS: dict[str, Callable[[Any, Results], None]] = {
    "pytest": _pytest,
    "go": _go,
    "googlecpp": _google,
    "jmh": _jmh,
    "benchmarkjs": _benchmark_js,
}
