"""pyperf's JSON. Each of its runs is a process."""

from typing import Any

from bot.formats.results import Results

TOOL = "pyperf"
MARK = r'"runs"\s*:\s*\[\s*\{\s*"(metadata|values|warmups)"|"perf_version"\s*:'


def recognises(document: Any) -> bool:
    if not isinstance(document, dict) or not isinstance(entries := document.get("benchmarks"), list):
        return False
    return "version" in document and any(isinstance(entry, dict) and "runs" in entry for entry in entries[:1])


def read(document: Any, results: Results) -> None:
    shared = document.get("metadata", {})
    for entry in document["benchmarks"]:
        runs = entry["runs"]
        # A value that all runs or all benchmarks share is moved up a level.
        levels: list[Any] = [runs[0].get("metadata", {}) if runs else {}, entry.get("metadata", {}), shared]
        unit = _lookup(levels, "unit") or "second"
        processes = [run["values"] for run in runs if "values" in run]  # a calibration run has none
        results.add_processes(_lookup(levels, "name"), processes, unit, metric="memory" if unit == "byte" else None)
        results.measured_at(_lookup(levels, "date"))
        results.cpu = results.cpu or _lookup(levels, "cpu_model_name")
    version = ".".join(shared.get("python_version", "").split(".")[:2])
    results.setting = f"{shared.get('python_implementation', '')} {version}".strip()


def _lookup(levels: list[Any], key: str) -> Any:
    for level in levels:
        if key in level:
            return level[key]
    return ""
