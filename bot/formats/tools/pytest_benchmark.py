"""pytest-benchmark's JSON. All rounds share one process."""

from typing import Any

from bot.formats import summary
from bot.formats.results import Results

TOOL = "pytest-benchmark"
MARK = r'"(machine_info|commit_info|fullname)"\s*:'


def recognises(document: Any) -> bool:
    if not isinstance(document, dict) or not isinstance(entries := document.get("benchmarks"), list):
        return False
    return "machine_info" in document or any(isinstance(entry, dict) and "fullname" in entry for entry in entries[:1])


def read(document: Any, results: Results) -> None:
    machine = document.get("machine_info") or {}
    if isinstance(cpu := machine.get("cpu"), dict):
        results.cpu = cpu.get("brand_raw") or cpu.get("brand")
    results.commit = (document.get("commit_info") or {}).get("id")
    results.measured_at(document.get("datetime"))
    version = ".".join(machine.get("python_version", "").split(".")[:2])
    results.setting = f"{machine.get('python_implementation', '')} {version} {machine.get('system', '')}".strip()

    for entry in document["benchmarks"]:
        name, stats = entry.get("fullname") or entry["name"], entry["stats"]
        if not stats or entry.get("has_error"):
            results.fail(name, "it has no timings")
        elif stats.get("data"):
            results.add(name, stats["data"], "s")
        else:
            spread = summary.deviation(
                stats["median"], sd=stats.get("stddev"), p25=stats.get("q1"), p75=stats.get("q3")
            )
            results.add(name, stats["median"], "s", spread=spread, count=stats.get("rounds"))
            results.lacks_samples("use --benchmark-json, or add --benchmark-save-data.")
