"""pytest-benchmark's JSON. All rounds share one process."""

from typing import Any

from bot.formats import summary
from bot.formats.input.documents import first_of
from bot.formats.names import minor_version
from bot.formats.results import Results

TOOL = "pytest-benchmark"
MARK = r'"(machine_info|commit_info|fullname)"\s*:'


def recognises(document: Any) -> bool:
    is_marked = isinstance(document, dict) and "machine_info" in document and "benchmarks" in document
    return is_marked or "fullname" in first_of(document, "benchmarks")


def read(document: Any, results: Results) -> None:
    machine = document.get("machine_info") or {}
    if isinstance(cpu := machine.get("cpu"), dict):
        results.cpu = cpu.get("brand_raw") or cpu.get("brand")
    results.commit = (document.get("commit_info") or {}).get("id")
    results.measured_at(document.get("datetime"))
    version = minor_version(machine.get("python_version", ""))
    results.setting = f"{machine.get('python_implementation', '')} {version} {machine.get('system', '')}".strip()

    for entry in document["benchmarks"]:
        name, stats = entry.get("fullname") or entry["name"], entry["stats"]
        if not stats or entry.get("has_error"):
            results.fail(name)
        elif stats.get("data"):
            results.add(name, stats["data"], "s")
        else:
            spread = summary.deviation(
                stats["median"], sd=stats.get("stddev"), p25=stats.get("q1"), p75=stats.get("q3")
            )
            results.add(name, stats["median"], "s", spread=spread, count=stats.get("rounds"))
            results.lacks_samples("use --benchmark-json, or add --benchmark-save-data.")
