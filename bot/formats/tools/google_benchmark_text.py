"""What Google Benchmark prints. Its times have about three digits."""

import re
from pathlib import PureWindowsPath
from typing import Any

from bot.formats import text
from bot.formats.results import Results
from bot.formats.tools import google_benchmark

TOOL = google_benchmark.TOOL

_HEADER = re.compile(r"Benchmark\s+Time\s+CPU\s+Iterations")
_TIME = r"(\d[\d.]*(?:e[-+]\d+)?) (ns|us|ms|s)"
_FIGURES = re.compile(rf"\s{_TIME}\s+{_TIME}\s+(\d+)")
_ANY_TIMES = re.compile(r"\s[num]?s\s{2,99}+(\S{1,30} )?[num]?s(\s|$)")
_STOPPED = re.compile(r"\s(ERROR OCCURRED|SKIPPED): '(.*)")
_RUNNING = re.compile(r"Running (\S+)")


def read(log: str, results: Results) -> None:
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
        google_benchmark.add_rows(results, google_benchmark.mark_aggregates(rows), program, repeat=True)


def _row(line: str) -> dict[str, Any] | None:
    """As the JSON has it."""
    if figures := _FIGURES.search(line):
        times = {"real_time": float(figures[1]), "cpu_time": float(figures[3]), "time_unit": figures[2]}
        return {"name": line[: figures.start()].strip(), "iterations": int(figures[5]), **times}
    if stopped := _STOPPED.search(line):
        why = {"skipped" if stopped[1] == "SKIPPED" else "error_occurred": True, "error_message": stopped[2].strip("'")}
        return {"name": line[: stopped.start()].strip(), "iterations": None, **why}
    return None
