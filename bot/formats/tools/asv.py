"""airspeed velocity's result files, versions 1 and 2."""

import math
from itertools import product
from typing import Any

from bot.formats import summary
from bot.formats.input import documents
from bot.formats.results import Results

TOOL = "asv"
MARK = r'"(commit_hash|result_columns)"\s*:|"ci_99"\s*:'
_KINDS = {"time": ("time", "s"), "peakmem": ("peak memory", "B"), "mem": ("memory", "B")}


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "commit_hash" in document and isinstance(document.get("results"), dict)


def read(document: Any, results: Results) -> None:
    results.commit = document["commit_hash"]
    results.cpu = document.get("params", {}).get("cpu")
    results.setting = str(document.get("env_name", ""))
    kinds = {name: _kind(name) for name in document["results"]}
    index = {} if all(kinds.values()) else documents.beside(results.file, "../benchmarks.json")

    for name, row in document["results"].items():
        columns = _columns(row, document.get("result_columns"))
        metric, unit = kinds[name] or (None, index.get(name, {}).get("unit", ""))
        for position, combination in enumerate(product(*columns.get("params") or ())):
            case = f"{name}({', '.join(combination)})" if combination else name
            cell = {key: each[position] for key, each in columns.items() if key != "params" and isinstance(each, list)}
            _add(results, case, cell, metric, unit)


def _kind(name: str) -> tuple[str, str] | None:
    function = name.rpartition(".")[2].lower()
    return next((kind for prefix, kind in _KINDS.items() if function.startswith(prefix)), None)


def _columns(row: Any, names: list[str] | None) -> dict[str, Any]:
    """Each column is a list with one item for each combination of parameters."""
    if names:
        return dict(zip(names, row, strict=False))  # empty columns at the end are left out
    columns = dict(row) if isinstance(row, dict) else {"result": row}
    if not isinstance(columns["result"], list | None):
        columns["result"] = [columns["result"]]
    return columns


def _add(results: Results, name: str, cell: dict[str, Any], metric: str | None, unit: str) -> None:
    value = cell.get("result")
    if value is None:
        results.fail(name, "it failed")
    elif math.isnan(value):  # skipped on purpose
        results.skip(name)
    elif cell.get("samples"):
        results.add(name, cell["samples"], unit, metric=metric)
    else:
        stats = cell.get("stats") or {key.removeprefix("stats_"): item for key, item in cell.items()}
        spread = summary.deviation(value, p25=stats.get("q_25"), p75=stats.get("q_75"))
        results.add(name, value, unit, metric=metric, spread=spread, count=stats.get("repeat"))
        if metric == "time":
            results.lacks_samples("add --record-samples.")
