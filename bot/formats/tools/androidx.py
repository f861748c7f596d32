"""AndroidX's `*-benchmarkData.json`, of micro- and macrobenchmarks. The end of a metric's key is its unit."""

import re
from typing import Any

from bot.formats.input.documents import first_of
from bot.formats.results import Results

TOOL = "AndroidX"
MARK = r'"(cpuLocked|sustainedPerformanceModeEnabled|totalRunTimeNs)"\s*:'

_UNITS = {"Ns": "ns", "Us": "us", "Ms": "ms", "Kb": "KiB", "Bytes": "B", "allocationCount": "allocs/op"}
_METRICS = {"timeNs": "time", "allocationCount": "allocs/op"}
# When its checks are suppressed, the library marks the state of the device in each name.
_STATE = re.compile(r"^((EMULATOR|UNLOCKED|LOW-BATTERY|DEBUGGABLE|ENG-BUILD|ACTIVITY-MISSING|NOT-PROFILEABLE)_)+")
_ERRATIC = re.compile(r"9\dthPercentile|Kb$")


def recognises(document: Any) -> bool:
    return "className" in first_of(document, "benchmarks")


def read(document: Any, results: Results) -> None:
    results.setting = str(document.get("context", {}).get("build", {}).get("model", ""))
    for entry in document["benchmarks"]:
        name = f"{entry['className']}.{_STATE.sub('', entry['name'])}"
        params = sorted((entry.get("params") or {}).items())
        if unnamed := ", ".join(f"{key}={value}" for key, value in params if str(value) not in name):
            name = f"{name}({unnamed})"
        metrics = {key: each.get("runs") or each["median"] for key, each in entry["metrics"].items()}
        for key, sampled in (entry.get("sampledMetrics") or {}).items():
            metrics[key] = [value for run in sampled.get("runs", ()) for value in run] or sampled["P50"]
        for key, values in metrics.items():
            unit = next((unit for ending, unit in _UNITS.items() if key.endswith(ending)), "")
            if "Overrun" not in key:  # it restates the frame's duration, and is mostly negative
                gates = bool(unit) and not _ERRATIC.search(key)
                results.add(name, values, unit, metric=_METRICS.get(key, key), gates=gates)
        if not metrics:
            results.fail(name, "it has no metrics")
