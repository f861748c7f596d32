"""pyperf's JSON. Each of its runs is a process."""

from typing import Any

from bot.formats.input.documents import first_of
from bot.formats.names import minor_version
from bot.formats.results import Results

TOOL = "pyperf"
MARK = r'"runs"\s*:\s*\[\s*\{\s*"(metadata|values|warmups)"|"perf_version"\s*:'


def recognises(document: Any) -> bool:
    return "runs" in first_of(document, "benchmarks") and "version" in document


def read(document: Any, results: Results) -> None:
    shared = document.get("metadata", {})
    for entry in document["benchmarks"]:
        runs = entry["runs"]
        # A value that all runs or all benchmarks share is moved up a level.
        metadata = shared | entry.get("metadata", {}) | (runs[0].get("metadata", {}) if runs else {})
        unit = metadata.get("unit") or "second"
        processes = [run["values"] for run in runs if "values" in run]  # a calibration run has none
        results.add_processes(metadata.get("name", ""), processes, unit, metric="memory" if unit == "byte" else None)
        results.measured_at(metadata.get("date"))
        results.cpu = results.cpu or metadata.get("cpu_model_name")
    version = minor_version(shared.get("python_version", ""))
    results.setting = f"{shared.get('python_implementation', '')} {version}".strip()
