"""Google Benchmark's JSON. All repetitions share one process."""

import re
from collections import defaultdict
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from bot.formats.results import Results
from bot.formats.siblings import Name
from bot.model.units import is_rate, normalise

TOOL = "Google Benchmark"
MARK = r'"(mhz_per_cpu|real_time|library_build_type)"\s*:|^\{\s*"context"\s*:\s*\{\s*"date"'

_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)", re.DOTALL)
_NOT_COUNTERS = {
    "real_time", "cpu_time", "iterations", "repetitions", "repetition_index", "threads", "family_index",
    "per_family_instance_index",
    "bytes_per_second", "items_per_second",  # these only restate the time
}  # fmt: skip
_MEMORY = {"allocs_per_iter": "allocs/op", "max_bytes_used": "B"}


def recognises(document: Any) -> bool:
    if not isinstance(document, dict) or not isinstance(rows := document.get("benchmarks"), list):
        return False
    return any(isinstance(row, dict) and "real_time" in row for row in rows) or (
        isinstance(document.get("context"), dict) and "num_cpus" in document["context"]
    )


def read(document: Any, results: Results) -> None:
    results.setting = PureWindowsPath(document.get("context", {}).get("executable", "")).stem
    results.measured_at(document.get("context", {}).get("date"))
    add_rows(results, document["benchmarks"])


def add_rows(results: Results, all_rows: list[Any], program: str = "", *, repeat: bool = False) -> None:
    """Add the rows of one process."""
    # Two benchmarks that were registered under one name differ only in their family.
    cases: dict[tuple[str, object], dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for row in all_rows:
        name, aggregate = _identify(row)
        if aggregate not in ("BigO", "RMS"):
            cases[name, row.get("family_index")][aggregate].append(row)

    for (name, _), rows in cases.items():
        rows_of_all_kinds = [row for kind in rows.values() for row in kind]
        for row in rows_of_all_kinds:
            if row.get("error_occurred"):
                results.fail(Name(name, program), row.get("error_message") or "it failed")
        measured = [row for row in rows[""] if not _has_no_time(row)]
        if len(measured) > 1:
            _add(results, Name(name, program), measured, {}, repeat)
        elif summary := measured or rows["median"] or rows["mean"]:
            _add(results, Name(name, program), summary, next(iter(rows["stddev"]), {}), repeat)
            results.lacks_samples("add --benchmark_repetitions=10, and don't report only aggregates.")
        elif not any(map(_has_no_time, rows_of_all_kinds)):
            results.left_out(f"{name}, which has no median or mean")


def _identify(row: Any) -> tuple[str, str]:
    """The benchmark, and which of its aggregates this row is, if any."""
    if row.get("run_type") == "iteration":
        return row.get("run_name") or row["name"], ""
    if "aggregate_name" in row:
        return row.get("run_name") or row["name"].removesuffix(f"_{row['aggregate_name']}"), row["aggregate_name"]
    return split_aggregate(row["name"])


def mark_aggregates(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The CSV and the console don't say which rows are aggregates. They begin with `_mean`, and include `_stddev`."""
    names = {row["name"] for row in rows}
    owner, count = "", None
    for row in rows:
        name, aggregate = split_aggregate(row["name"])
        if aggregate == "mean" and f"{name}_stddev" in names:
            owner, count = name, row["iterations"]
        if owner and row["name"].startswith(f"{owner}_") and row["iterations"] == count:
            row |= {"aggregate_name": row["name"].removeprefix(f"{owner}_"), "repetitions": count}
        elif aggregate not in ("BigO", "RMS"):
            row["run_type"], owner = "iteration", ""
    return rows


def split_aggregate(name: str) -> tuple[str, str]:
    match = _AGGREGATE.fullmatch(name)
    return (match[1], match[2]) if match else (name, "")


def _has_no_time(row: Any) -> bool:
    return bool(row.get("error_occurred") or row.get("skipped"))


def _add(results: Results, name: Name, rows: list[Any], deviation: Any, repeat: bool) -> None:
    for key, metric in (("real_time", "time"), ("cpu_time", "CPU time")):
        if key == "real_time" or key in rows[0]:
            values = [_seconds(row, key) for row in rows]
            spread, count = (_seconds(deviation, key), deviation.get("repetitions")) if deviation else (None, None)
            gates, work = metric == "time", _work(rows[0])
            results.add(
                name, values, "s", metric=metric, spread=spread, count=count, gates=gates, work=work, repeat=repeat
            )
    counters = (key for row in rows for key, value in row.items() if type(value) in (int, float))
    for key in dict.fromkeys(key for key in counters if key not in _NOT_COUNTERS):
        unit, values = _MEMORY.get(key, key), [row.get(key) for row in rows]
        better = normalise(unit).better or ("higher" if is_rate(key) or _is_per_second(rows, key) else None)
        # A counter may mean anything, so only those of the memory manager can fail a check.
        results.add(name, values, unit, metric=key, better=better, gates=key in _MEMORY, repeat=repeat)


@np.errstate(all="ignore")
def _is_per_second(rows: list[Any], key: str) -> bool:
    """The file doesn't mark a counter as a rate. But times the time, a rate gives the amount that was counted."""
    if not all(row.get(key) for row in rows):
        return False
    rates = np.array([row[key] for row in rows], dtype=float)
    iterations = np.array([row.get("iterations") or 1 for row in rows], dtype=float)
    for clock in ("cpu_time", "real_time"):
        times = np.array([_seconds(row, clock) if clock in row else np.nan for row in rows])
        for amounts in (rates * times, rates * times * iterations):
            is_whole = np.allclose(amounts, amounts.round(), rtol=1e-13, atol=0) and (rates != rates.round()).any()
            is_steady = np.ptp(amounts) / amounts[0] < np.ptp(rates) / rates[0] / 100
            if (is_whole and amounts.max() < 1e11) or is_steady:
                return True
    return False


def _work(row: Any) -> int | None:
    """The rate times the time, whichever time it was based on. It is a whole number unless the rate was set wrongly."""
    rate = row.get("bytes_per_second") or row.get("items_per_second") or 0
    amounts = (rate * _seconds(row, key) for key in ("cpu_time", "real_time") if row.get(key))
    return next(
        (round(amount) for amount in amounts if 0.5 < amount < 1e9 and abs(amount - round(amount)) < 1e-6), None
    )


def _seconds(row: Any, key: str) -> float:
    unit = normalise(row.get("time_unit", "ns"))
    if unit.name != "s":
        raise ValueError(f"{unit.name!r} is not a unit of time")
    return float("nan" if row[key] is None else row[key]) * unit.scale
