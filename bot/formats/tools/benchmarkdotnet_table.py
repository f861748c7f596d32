"""What BenchmarkDotNet's CSV, Markdown and console tables share: job columns, then parameters, then statistics."""

import re
from collections.abc import Callable, Mapping, Sequence

from bot.formats import summary, text
from bot.formats.names import without_secrets
from bot.formats.results import Results
from bot.formats.sheets import key
from bot.formats.siblings import Name
from bot.formats.tools.benchmarkdotnet import without_id
from bot.model import InputError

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
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}


def class_in(path: str) -> str:
    """The tables lack the class, but the report's file is named after it."""
    return match[1] if (match := _REPORT.search(path[-300:])) else ""


def is_setting(title: str) -> bool:
    return title == "Job" or key(title) in _SETTINGS


def add(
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
            key: (number(figures[key][0]) or 0) * _SECONDS[text.time_unit(figures[key][1])]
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
    job = without_id(lowered.get("job", "DefaultJob")) + (f"({', '.join(sorted(settings))})" if settings else "")
    return Name(f"{method}({without_secrets(', '.join(params))})" if params else method, job)
