"""Which reader a file belongs to. Its content decides, never its name."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from bot.formats.input import text
from bot.formats.input.documents import Broken, documents, has_document, sole
from bot.formats.input.files import File
from bot.formats.results import Results, well_formed
from bot.model import InputError, NoResults

# A tool's module has `TOOL`, which is what messages call it. For JSON it also has `recognises(document)` and `MARK`,
# a pattern that such a file has even when it is cut off. With `IN_PIECES`, a file's documents are one run, not repeats.
#
# An entry below is `module:function`, or only the module if the function is `read`.
# The first that recognises a document reads it. Each is imported in its turn, so the commonest come first.
JSON = (
    "native",
    "tools.pytest_benchmark",
    "tools.pyperf",
    "tools.asv",
    "tools.google_benchmark",
    "tools.cargo_criterion",
    "tools.criterion",
    "tools.jmh",
    "tools.benchmarkdotnet",
    "tools.vitest",
    "tools.hyperfine",
    "tools.k6",
    "tools.lighthouse",
    "tools.github_action_benchmark",
    "tools.bencher",
    "tools.pytest_codspeed",
    "tools.gungraun",
    "tools.nanobench",
    "tools.mitata",
    "tools.benchmark_ips",
    "tools.benchmarktools",
    "tools.androidx",
    "tools.size_limit",
    "tools.tinybench",
)
# A tool's own CSV, by the titles that its header must have. `a|b` is either.
SHEETS = {
    "tools.jmh:read_csv": "benchmark mode score unit",
    "tools.benchmarkdotnet:read_csv": "method job mean",
    "tools.google_benchmark:read_csv": "name iterations realtime cputime timeunit",
    "tools.hyperfine:read_csv": "command mean stddev median",
    "tools.nanobench:read_csv": "name unit batch elapsed",
    "tools.haskell_criterion": "name mean meanlb meanub",
    "tools.tasty_bench": "name meanps 2stdevps|allocated",
    "tools.locust": "name medianresponsetime averageresponsetime",
    "tools.jmeter:read_csv": "timestamp elapsed label|responsecode success|responsecode|threadname",
}
# One log can hold the output of several tools, so it goes to every reader that finds one of its marks in it.
# A mark that begins with plain text is searched for many times faster than one that doesn't, or that has a `|`.
LOGS = {
    "tools.go": [r"^[ \t]*(goos: \w|--- FAIL: Benchmark|Benchmark\S*[ \t]+\d+[ \t]+\S+[ \t]+\S+/)", '"Output":"goos: '],
    "tools.catch2:read_xml": [r"<Catch(2TestRun)?[ >]"],
    "tools.criterion:read_log": [r"time:[ \t]+\[\d", "^Benchmarking .*: Warming up for "],
    "tools.libtest": [r"bench:[ \t]+\d[\d,.]* \S+/iter", r"\.\.\. bench:"],
    "tools.benchmark_js": [r" x \d[\d,.]* ops/sec"],
    "tools.jmh:read_log": [r"Mode[ \t]+(Cnt|Samples)[ \t]+Score"],
    "tools.benchmarkdotnet:read_log": [r"BenchmarkDotNet[ =]v\d", r"Mean[ \t]*\|[ \t]*Error[ \t]*\|"],
    "tools.google_benchmark:read_log": [r"Time[ \t]+CPU[ \t]+Iterations"],
    "tools.catch2:read_log": [r"benchmark name[ \t]+samples[ \t]+iterations"],
    "tools.gungraun:read_log": [r"Instructions:[ \t]+\d+(\||[^\n]{0,80}\n[ \t]*L1 )"],
    "tools.divan": [r"fastest[ \t]+\S+ slowest[ \t]+\S+ median"],
    "tools.mitata:read_log": [r"benchmark[ \t]+(avg|time \(avg\))[ \t]+\(min "],
    "tools.tinybench:read_log": [r"Task [Nn]ame[^\n]{1,200}\(ns\)"],
    "tools.benchmark_ips:read_log": [r"%\) i/s"],
    "tools.nanobench:read_log": [r"err% \|"],
    "tools.wrk": [r"Thread Stats[ \t]+Avg"],
    "tools.jmeter:read_xml": [r"<testResults version="],
    "tools.jmeter:read_bare_csv": [r"\A\s{0,99}1\d{12}[,;\t]\d+[,;\t][^\n]{0,2000}[,;\t](?i:true|false)[,;\t]"],
}
_RICHEST_FIRST = (*JSON, *SHEETS, *LOGS)


class NotJson(NoResults):
    """Broken JSON that shows no sign of being a result."""


def parse(file: File, content: str) -> list[Results]:
    """Everything that any reader finds in a file."""
    if (document := sole(content)) is not None:  # the usual case, and much quicker than cleaning a log
        return _json(file, [document])

    from bot.formats import table

    log = text.clean(text.unix_lines(content))
    labelled = text.by_label(log, _has_results)
    found = [each for label, stream in labelled.items() if label for each in _log(file, stream, stream, label)]
    found += _log(file, labelled[""], labelled[""]) if found else _log(file, log, content)
    if not found and "\u00a0" in content:  # copied from a web page. This is tried last: a name may have such spaces.
        return parse(file, content.replace("\u00a0", " "))
    if not found:
        if isinstance(first := next(documents(log), None), Broken) and log.lstrip().startswith(first.start):
            raise NotJson(first.cause)
        if log.startswith("window.BENCHMARK_DATA"):
            raise NoResults("it is a history, not one run. Give it to --history, `noise` or `import`.")
        table.explain_absence(content)
    return found


def _marked(log: str) -> Iterator[str]:
    return (module for module, marks in LOGS.items() if any(text.has(mark, log) for mark in marks))


def _has_results(log: str) -> bool:
    return any(_marked(log)) or has_document(log)


def _log(file: File, log: str, unchanged: str, label: str = "") -> list[Results]:
    """`unchanged` is the text before cleaning. It is tried first for a table, whose first column may hold times."""
    from bot.formats import table

    modules = cache(lambda: [*_marked(log)])  # slow for a large table, which seldom needs it
    found = _json(file, documents(log))
    try:
        for content in () if found else dict.fromkeys((unchanged, log)):
            if tables := _sheet(file, content, modules) or table.read(content, file):
                return tables
    except InputError:
        if not modules():  # otherwise it was a line of a log that looked like a header
            raise
    found += [_read(module, log, _results(file, module)) for module in modules()]
    for results in found:
        results.stream = label
    return found


def _sheet(file: File, content: str, marked: Callable[[], list[str]]) -> list[Results]:
    """Nothing if the content is `marked` as a tool's log."""
    from bot.formats.table import sheets

    for titles, sheet in sheets.candidates(content):
        for module, needed in SHEETS.items():
            # Someone who added a `branch` column has made it a table of their own.
            if "branch" not in titles and all(titles.intersection(each.split("|")) for each in needed.split()):
                if marked():
                    return []
                results = _read(module, sheet, _results(file, module))
                sheet.report_unread(results)
                return [results]
    return []


def _json(file: File, found: Iterable[Any]) -> list[Results]:
    results: list[Results] = []
    for document in found:
        if isinstance(document, Broken):
            marked = any(re.search(reader.MARK, document.start) for reader in map(_reader, JSON))
            if marked or (results and document.cut_off):
                raise InputError(document.cause)
        elif module := next((module for module in JSON if _reader(module).recognises(document)), None):
            if not (results and results[-1].tool == _reader(module).TOOL and hasattr(_reader(module), "IN_PIECES")):
                results.append(_results(file, module))
            _read(module, document, results[-1])
    return results


@cache
def _reader(module: str) -> ModuleType:
    """Imported when its turn comes, so that reading a common format doesn't load the others."""
    return import_module(f"bot.formats.{module.partition(':')[0]}")


def _results(file: File, module: str) -> Results:
    results = Results(file, _reader(module).TOOL)
    results.rank = _RICHEST_FIRST.index(module)
    return results


def _read(module: str, content: Any, results: Results) -> Results:
    with well_formed(results.tool):
        getattr(_reader(module), module.partition(":")[2] or "read")(content, results)
    return results
