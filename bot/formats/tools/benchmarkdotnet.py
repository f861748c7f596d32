"""BenchmarkDotNet's JSON, in which each launch is a process, and its tables: CSV, Markdown and console.

A table's columns are the job's settings, then the parameters, then the statistics.
"""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from bot.formats import summary
from bot.formats.input import text
from bot.formats.input.file_names import moment_of
from bot.formats.names import Name, minor_version, without_secrets
from bot.formats.results import Results
from bot.formats.table import numbers
from bot.formats.table.sheets import Sheet, key
from bot.model import InputError

TOOL = "BenchmarkDotNet"
MARK = r'"HostEnvironmentInfo"\s*:'
_GENERATED_ID = re.compile(r"Job-[A-Z]{6}")

# Its Markdown and console
_CPU = re.compile(r"(.*), \d+ CPUs?,")
_RULE = re.compile(r"[-:| ]*")
_BAR = re.compile(r"(?<!\\)\|")

# All of its tables
_JOB_COLUMNS = """AnalyzeLaunchVariance EvaluateOverhead MaxAbsoluteError MaxRelativeError MinInvokeCount
    MinIterationTime OutlierMode RemoveOutliers Affinity EnvironmentVariables Jit LargeAddressAware Platform
    PowerPlanMode Runtime AllowVeryLargeObjects Concurrent CpuGroups Force HeapAffinitizeMask HeapCount NoAffinitize
    RetainVm Server Arguments BuildConfiguration Clock EngineFactory NuGetReferences Toolchain IsMutator IsBaseline
    InvocationCount IterationCount IterationTime LaunchCount MaxIterationCount MaxWarmupIterationCount
    MemoryRandomization MinIterationCount MinWarmupIterationCount RunStrategy TargetCount UnrollFactor WarmupCount"""
_SETTINGS = {key(title): title for title in _JOB_COLUMNS.split()}
_OF_MACHINE = {"affinity", "powerplanmode", "jit", "platform"}  # the CSV has these even where the job sets none
_DEFAULTS = {"concurrent": "True", "force": "True", "unrollfactor": "16"}
_OWNERS = ("namespace", "type", "method")
_REPORT = re.compile(r"(?:^|[/\\])([A-Z][\w.]*)(?:-[\d-]+)?(?i:-report[\w ()-]*\.(?:csv|tsv|md|txt))\b")
_TITLE = re.compile(r"(.*?)(?: \[(\S+)\])?", re.DOTALL)  # the unit may be in the header
_CELL = re.compile(r"(.*\d)\s*([^\d\s]*)", re.DOTALL)
_BYTES = {"B": "B", "KB": "KiB", "MB": "MiB", "GB": "GiB", "TB": "TiB"}


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "HostEnvironmentInfo" in document and "Benchmarks" in document


def read(document: Any, results: Results) -> None:
    host = document["HostEnvironmentInfo"] or {}
    results.cpu = host.get("ProcessorName")
    results.setting = minor_version(host.get("RuntimeVersion", ""))
    results.measured = moment_of(str(document.get("Title")))  # such as `Shop.Cart-20260131-093000`
    results.keeps_old_files = True
    for entry in document["Benchmarks"]:
        job = _without_id(entry.get("DisplayInfo", "").partition(": ")[2])
        name = Name(entry.get("FullName") or _without_id(entry["DisplayInfo"]), job)
        if not (statistics := entry.get("Statistics")):
            results.fail(name, "it has no statistics, so it failed to build or run")
            continue
        _add_time(results, name, statistics, _launches(entry.get("Measurements") or []))
        if (allocated := (entry.get("Memory") or {}).get("BytesAllocatedPerOperation")) is not None:
            results.add(name, allocated, "B", metric="B/op")


def _without_id(job: str) -> str:
    """A job that has no name gets a random one."""
    return _GENERATED_ID.sub("Job", job)


def _add_time(results: Results, name: Name, statistics: Any, launches: list[list[float]]) -> None:
    values = statistics.get("OriginalValues")
    if values and sum(map(len, launches)) != len(values):
        results.add(name, values, "ns")
    elif launches:
        results.add_processes(name, launches, "ns")
    else:
        value, sd = statistics.get("Median", statistics.get("Mean")), statistics.get("StandardDeviation")
        spread = summary.deviation(value, sd=sd, p25=statistics.get("Q1"), p75=statistics.get("Q3"))
        results.add(name, value, "ns", spread=spread, count=statistics.get("N"))
        results.lacks_samples("use --exporters fulljson.")


def _launches(measurements: list[Any]) -> list[list[float]]:
    launches = defaultdict(list)
    for row in measurements:
        if "Result" in (row.get("IterationStage"), row.get("IterationMode")):  # the rest is warm-up and overhead
            launches[row["LaunchIndex"]].append(row["Nanoseconds"] / row["Operations"])
    return list(launches.values())


def read_csv(sheet: Sheet, results: Results) -> None:
    owner = _class_in(results.file.path or results.file.bare_name)
    _add_table(results, sheet.titles, [*sheet.records()], sheet.number, owner=owner, shared={})


@dataclass
class _Table:
    owner: str
    shared: dict[str, str]
    titles: list[str]
    rows: list[list[str]] = field(default_factory=list)


def read_log(log: str, results: Results) -> None:
    for table in _tables(text.lines(log), results):
        mark = numbers.commonest_mark(cell.partition(" ")[0] for row in table.rows for cell in row if " " in cell)
        number = partial(numbers.value_as_written, usual=mark)
        _add_table(results, table.titles, table.rows, number, owner=table.owner, shared=table.shared)


def _tables(lines: list[str], results: Results) -> list[_Table]:
    owner = _class_in(results.file.path or results.file.bare_name)
    shared: dict[str, str] = {}
    tables, table = [], None
    for number, line in enumerate(lines, 1):
        cells = _cells(line) if "|" in line else []
        if "Method" in cells and not {"mean", "median"}.isdisjoint(map(key, cells)):
            tables.append(table := _Table(owner, shared, cells))
            shared = {}
        elif table and len(cells) == len(table.titles):
            table.rows += [] if _RULE.fullmatch(line) else [cells]
        elif table and cells and number == len(lines):
            raise text.cut_off(number)
        elif table and len(cells) > 2 and not _RULE.fullmatch(line):
            results.left_out(line)
        elif line and not _RULE.fullmatch(line):
            table = None
            owner = _class_in(line) or owner  # a log lists the files that it wrote
            if cpu := _CPU.match(line):
                results.cpu, shared = cpu[1], {}
            pairs = (pair.partition("=") for pair in line.split("  "))
            shared |= {title: value for title, _, value in pairs if value and _is_setting(title)}
    return tables


def _cells(line: str) -> list[str]:
    cells = (cell.strip() for cell in _BAR.split(line.removeprefix("|").removesuffix("|")))
    return [html.unescape(cell.removeprefix("**").removesuffix("**").replace("\\|", "|")) for cell in cells]


def _class_in(path: str) -> str:
    """The tables lack the class, but the report's file is named after it."""
    return match[1] if (match := _REPORT.search(path[-300:])) else ""


def _is_setting(title: str) -> bool:
    return title == "Job" or key(title) in _SETTINGS


def _add_table(
    results: Results,
    titles: Sequence[str],
    rows: Sequence[Sequence[str]],
    number: Callable[[str], float | None],
    *,
    owner: str,
    shared: Mapping[str, str],
) -> None:
    """`shared` has the settings that were left out of the table because all rows agree on them."""
    results.keeps_old_files = True
    parsed = [match.groups("") for title in titles if (match := _TITLE.fullmatch(title))]
    keys = [key(title) for title, _ in parsed]
    first = min(keys.index(key) for key in ("mean", "median") if key in keys)
    if "method" not in keys[:first]:
        raise InputError("`Method` and the parameters must come before `Mean`. Restore the order of the columns.")
    varying = {key for at, key in enumerate(keys[:first]) if len({row[at] for row in rows}) > 1}
    for row in rows:
        name = _name({**shared, **dict(zip(titles[:first], row, strict=False))}, owner, varying)
        cells = zip(keys[first:], row[first:], parsed[first:], strict=True)
        figures = {
            key: (match[1], match[2] or unit) for key, cell, (_, unit) in cells if (match := _CELL.fullmatch(cell))
        }
        times = {
            key: text.seconds(number(figures[key][0]) or 0, figures[key][1])
            for key in ("mean", "median", "error", "stddev", "q1", "q3")
            if key in figures
        }
        if (value := times.get("median", times.get("mean"))) is None:
            results.fail(name, "it has no statistics, so it failed to build or run")
            continue
        spread = summary.deviation(value, sd=times.get("stddev"), p25=times.get("q1"), p75=times.get("q3"))
        count = summary.count_behind(times.get("stddev"), times.get("error"), summary.Z_999)
        results.add(name, value, "s", spread=spread, count=count, repeat=None)
        results.lacks_samples("use --exporters fulljson.")
        if "allocated" in figures:
            digits, unit = figures["allocated"]
            results.add(name, number(digits) or 0, _BYTES[unit.upper() or "B"], metric="B/op", repeat=None)
        elif "allocated" in keys and row[keys.index("allocated")] == "-":
            results.add(name, 0, "B", metric="B/op", repeat=None)
        elif "allocated" in keys:
            results.left_out(f"the allocations of {name.plain}")


def _name(cells: Mapping[str, str], owner: str, varying: set[str]) -> Name:
    """As the JSON has it, as far as a table allows: `Shop.Cart.Total(Items: 10) [Job(Runtime=.NET 9.0)]`."""
    lowered = {key(title): cell for title, cell in cells.items()}
    path = [lowered[key].strip("'") for key in _OWNERS if key in lowered]
    method = ".".join([owner, *path] if owner and "type" not in lowered else path)
    settings, params = [], []
    for title, cell in cells.items():
        if (column := key(title)) in _SETTINGS:
            value = cell.title() if cell.lower() in ("true", "false") else cell  # a spreadsheet writes TRUE
            is_default = value.title() in ("Default", "Empty", _DEFAULTS.get(column, "False"))
            if not is_default and (column in varying or column not in _OF_MACHINE):
                settings.append(f"{_SETTINGS[column]}={value}")
        elif column not in (*_OWNERS, "job", "categories", "") and cell != "?":
            params.append(f"{title}: {cell}")
    job = _without_id(lowered.get("job", "DefaultJob")) + (f"({', '.join(sorted(settings))})" if settings else "")
    return Name(f"{method}({without_secrets(', '.join(params))})" if params else method, job)
