"""Google Benchmark's JSON, CSV and console, which has about three digits. All repetitions share one process."""

import re
from collections import defaultdict
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from bot.formats.input import text
from bot.formats.names import Name
from bot.formats.results import Results
from bot.formats.table import sheets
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

# Its CSV
_OWN = (
    "name", "iterations", "realtime", "cputime", "timeunit", "bytespersecond", "itemspersecond", "label",
    "erroroccurred", "errormessage",
)  # fmt: skip

# What it prints
_HEADER = re.compile(r"Benchmark\s+Time\s+CPU\s+Iterations")
_TIME = r"(\d[\d.]*(?:e[-+]\d+)?) (ns|us|ms|s)"
_FIGURES = re.compile(rf"\s{_TIME}\s+{_TIME}\s+(\d+)")
_ANY_TIMES = re.compile(r"\s[num]?s\s{2,99}+(\S{1,30} )?[num]?s(\s|$)")
_STOPPED = re.compile(r"\s(ERROR OCCURRED|SKIPPED): '(.*)")
_RUNNING = re.compile(r"Running (\S+)")


def recognises(document: Any) -> bool:
    if not isinstance(document, dict) or not isinstance(rows := document.get("benchmarks"), list):
        return False
    return any(isinstance(row, dict) and "real_time" in row for row in rows) or (
        isinstance(document.get("context"), dict) and "num_cpus" in document["context"]
    )


def read(document: Any, results: Results) -> None:
    results.setting = PureWindowsPath(document.get("context", {}).get("executable", "")).stem
    results.measured_at(document.get("context", {}).get("date"))
    _add_rows(results, document["benchmarks"])


def _add_rows(results: Results, all_rows: list[Any], program: str = "", *, repeat: bool = False) -> None:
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


def _mark_aggregates(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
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
    """The file doesn't mark a counter as a rate. But a rate multiplied by the time is a whole or steady amount."""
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
    """The rate multiplied by the CPU or real time. That is a whole number, unless the rate was set wrongly."""
    rate = row.get("bytes_per_second") or row.get("items_per_second") or 0
    amounts = (rate * _seconds(row, key) for key in ("cpu_time", "real_time") if row.get(key))
    whole = (round(amount) for amount in amounts if 0.5 < amount < 1e9 and abs(amount - round(amount)) < 1e-6)
    return next(whole, None)


def _seconds(row: Any, key: str) -> float:
    return text.seconds("nan" if row[key] is None else row[key], row.get("time_unit", "ns"))


def read_csv(sheet: sheets.Sheet, results: Results) -> None:
    keys = [*map(sheets.key, sheet.titles)]
    own = [keys.index(each) for each in _OWN if each in keys]  # a counter may have such a title too, further right
    counters = [at for at in range(len(keys)) if at not in own and keys[at]] if "errormessage" in keys else []
    rows = []
    for cells in sheet.records():
        cell = {keys[at]: cells[at] for at in own}
        named = ((sheet.titles[at], cells[at]) for at in counters)
        row: dict[str, Any] = {title: sheet.number(counter) for title, counter in named if counter[-1:].isdigit()}
        row |= {title: sheet.number(cell[sheets.key(title)]) for title in ("real_time", "cpu_time")}
        row["iterations"] = sheet.whole(cell["iterations"])
        row |= {"name": cell["name"], "time_unit": cell["timeunit"], "error_message": cell.get("errormessage")}
        if row["real_time"] is None:
            row["skipped" if cell.get("erroroccurred", "").lower() == "false" else "error_occurred"] = True
        rows.append(row)
    _add_rows(results, _mark_aggregates(rows))


def read_log(log: str, results: Results) -> None:
    lines = text.lines(log)
    tables: list[tuple[str, list[dict[str, Any]]]] = []  # each with its program
    program = ""
    for number, line in enumerate(lines, 1):
        if running := _RUNNING.fullmatch(line):
            program = PureWindowsPath(running[1]).stem
        elif _HEADER.match(line):
            tables.append((program, []))
        elif tables and (row := _row(line)):
            tables[-1][1].append(row)
        elif tables and number == len(lines) and re.search(r"\s\s\d[^%]*$", line[-100:]):
            raise text.cut_off(number)
        elif tables and _ANY_TIMES.search(line):
            results.left_out(line)
    for program, rows in tables:
        _add_rows(results, _mark_aggregates(rows), program, repeat=True)


def _row(line: str) -> dict[str, Any] | None:
    """As the JSON has it."""
    if figures := _FIGURES.search(line):
        times = {"real_time": float(figures[1]), "cpu_time": float(figures[3]), "time_unit": figures[2]}
        return {"name": line[: figures.start()].strip(), "iterations": int(figures[5]), **times}
    if stopped := _STOPPED.search(line):
        why = {"skipped" if stopped[1] == "SKIPPED" else "error_occurred": True, "error_message": stopped[2].strip("'")}
        return {"name": line[: stopped.start()].strip(), "iterations": None, **why}
    return None
