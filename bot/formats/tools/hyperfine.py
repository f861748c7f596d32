"""hyperfine's JSON, versions 1 and 2, where every sample is a process. Its CSV lacks samples and exit statuses."""

from typing import Any

from bot.formats import summary
from bot.formats.input.documents import first_of
from bot.formats.results import Results
from bot.formats.table.sheets import Sheet, key

TOOL = "hyperfine"
MARK = r'"results"\s*:\s*\[\s*\{\s*"command"\s*:|"hyperfine_version"\s*:'
_RUNS = 10  # its default minimum, for a file that doesn't say
_METRICS = {"time_wall_clock": "time", "time_cpu": "CPU time", "memory_peak_resident": "peak memory"}

_PARAMETER = "parameter_"


def recognises(document: Any) -> bool:
    first = first_of(document, "results")
    return "command" in first and not first.keys().isdisjoint({"times", "mean", "measurements"})


def read(document: Any, results: Results) -> None:
    for entry in document["results"]:
        name = _full_name(entry)
        measurements = entry.get("measurements") or []
        statuses = set(entry.get("exit_codes") or [each.get("exit_code", 0) for each in measurements] or [0])
        status = statuses.pop()
        if statuses or status is None or not 0 <= status < 126:
            results.fail(name, "the command failed or was killed in some or all of its runs")
            continue
        if status:
            # A linter may fail on purpose. The status goes into the name, so a crash is never compared with a success.
            results.warn(f"{name} exited with status {status} in every run.")
            name = f"{name} (exit status {status})"
        if not measurements and not entry.get("times"):
            _add_summary(results, name, entry)
        for metric, (values, unit) in _samples(entry, measurements).items():
            results.add(name, values, unit, metric=metric, processes=[1] * len(values), gates=metric == "time")


def _add_summary(results: Results, name: str, entry: Any) -> None:
    value = entry.get("median", entry.get("mean"))
    spread = summary.deviation(value, sd=entry.get("stddev"), minimum=entry.get("min"))
    results.add(name, value, "s", spread=spread, count=_RUNS if entry.get("stddev") else 1)


def _full_name(entry: Any) -> str:
    name: str = entry.get("name") or entry["command"]
    parameters = entry.get("parameters") or {}
    values = {key: each["value"] if isinstance(each, dict) else each for key, each in parameters.items()}
    unnamed = ", ".join(f"{key}={value}" for key, value in sorted(values.items()) if str(value) not in name)
    return f"{name} ({unnamed})" if unnamed else name


def _samples(entry: Any, measurements: list[Any]) -> dict[str, tuple[list[float], str]]:
    if measurements:
        first = measurements[0]
        present = {key: metric for key, metric in _METRICS.items() if first.get(key)}
        return {
            metric: ([each[key]["value"] for each in measurements], first[key]["unit"])
            for key, metric in present.items()
        }
    columns = {"time": (entry.get("times"), "s"), "peak memory": (entry.get("memory_usage_byte"), "B")}
    return {metric: (values, unit) for metric, (values, unit) in columns.items() if values}


def read_csv(sheet: Sheet, results: Results) -> None:
    titles = [title for title in sheet.titles if title.lower().startswith(_PARAMETER)]
    for row in sheet.rows():
        parameters = {title[len(_PARAMETER) :]: row[key(title)] for title in titles}
        name = _full_name({"command": row["command"], "parameters": parameters})
        _add_summary(results, name, {each: sheet.number(row.get(each)) for each in ("median", "stddev", "min")})
        results.lacks_samples("use --export-json.")
