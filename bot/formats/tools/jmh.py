"""JMH's JSON, in which each fork is a process. Its CSV and its printed table have a mean and its 99.9% margin."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from bot.formats import summary
from bot.formats.input import text
from bot.formats.names import without_secrets
from bot.formats.results import Results
from bot.formats.table import sheets

TOOL = "JMH"
MARK = r'"(jmhVersion|primaryMetric|warmupIterations)"\s*:'
_METRICS = {"sample": "sampled time", "ss": "single-shot time"}  # the other modes are plain time and throughput
_ALLOCATION = "gc.alloc.rate.norm"
_SAMPLED = 100_000  # the most samples that are kept of one benchmark's histograms,
_SAMPLED_IN_FILE = 5_000_000  # and of all in a file

# What it prints
_HEADER = re.compile(r"Benchmark\s.*Mode\s+(Cnt|Samples)\s+Score")
_ROW = re.compile(r"(\S+)((?:\s.*)?)\s(thrpt|avgt|sample|ss)\s(.*)", re.DOTALL)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?|NaN")
_UNIT = re.compile(r"/(op|[num]?s|min|hr|day)$")
_QUALIFIED = re.compile(r"[^\W\d]\w*\.[\w.]+\s")  # a benchmark's name
_FAILURE = re.compile(r"<failure[>:]|<forked VM failed")  # after the start of the iteration's line
_ANNOUNCED = re.compile(r"# (Benchmark|Threads|Parameters): \(?(.*?)\)?")


class Score(NamedTuple):
    secondary: str  # the profiler's metric or the percentile; empty for the benchmark's own score
    mode: str
    value: float | None
    error: float | None
    samples: int
    unit: str


def recognises(document: Any) -> bool:
    return isinstance(document, list) and isinstance(document[0], dict) and "primaryMetric" in document[0]


def read(document: Any, results: Results) -> None:
    results.setting = "JDK " + str(document[0].get("jdkVersion", "")).partition(".")[0]
    room = min(_SAMPLED, _SAMPLED_IN_FILE // len(document))
    for entry in document:
        name = full_name(entry["benchmark"], entry.get("params") or {}, entry.get("threads", 1))
        primary = entry["primaryMetric"]
        results.add_processes(name, _forks(primary, room), primary["scoreUnit"], metric=_METRICS.get(entry["mode"]))
        for key, secondary in (entry.get("secondaryMetrics") or {}).items():
            if key.endswith(_ALLOCATION):
                _add_allocation(results, name, _forks(secondary, room), float(secondary["score"]))


def _add_allocation(results: Results, name: str, forks: list[list[float]], score: float) -> None:
    # Less than one byte per operation comes from the profiler itself, and varies widely.
    results.add_processes(name, forks, "B", metric="B/op", exact=False, gates=score >= 1, repeat=True)


def _add_score(results: Results, name: str, row: Score, last_digit: float) -> None:
    """Add a row of the CSV or the text table."""
    if row.value is None:
        if not row.secondary:
            results.fail(name, "it has no score")
        elif row.secondary.endswith(_ALLOCATION):
            results.left_out(f"the allocations of {name}")
    elif not row.secondary:
        spread = summary.from_999_margin(row.error, row.samples) if row.error else None
        figures: dict[str, Any] = {"spread": spread, "count": row.samples, "last_digit": last_digit}
        results.add(name, row.value, row.unit, metric=_METRICS.get(row.mode), repeat=None, **figures)
        results.lacks_samples("use -rf json.")
    elif row.secondary.endswith(_ALLOCATION):
        _add_allocation(results, name, [[row.value]], row.value)


def full_name(benchmark: str, params: Mapping[str, object], threads: int) -> str:
    settings = {**dict(sorted(params.items())), **({"threads": threads} if threads != 1 else {})}
    listed = ", ".join(f"{key}={value}" for key, value in settings.items())
    return f"{benchmark}({without_secrets(listed)})" if listed else benchmark


def _forks(metric: Any, room: int) -> list[list[float]]:
    if histograms := metric.get("rawDataHistogram"):
        return [_expand(fork, max(room // len(histograms), 1)) for fork in histograms]
    return metric.get("rawData") or [[metric["score"]]]


def _expand(fork: Any, room: int) -> list[float]:
    """A histogram can stand for millions of samples. Past `room`, evenly spaced quantiles stand in for them."""
    buckets = sorted((float(value), float(count)) for iteration in fork for value, count in iteration)
    if not buckets:
        return []
    values, counts = np.array(buckets).T
    if not 0 <= counts.min() <= counts.max() < 2**53:
        raise ValueError("a histogram has an impossible count")
    kept = int(min(counts.sum(), room))
    ranks = (np.arange(kept) + 0.5) * counts.sum() / max(kept, 1)
    samples: list[float] = values[np.searchsorted(np.cumsum(counts), ranks)].tolist()
    return samples


def read_csv(sheet: sheets.Sheet, results: Results) -> None:
    keys = [*map(sheets.key, sheet.titles)]
    error = next((key for key in keys if key.startswith("scoreerror")), "")
    for cells in sheet.records():
        row = dict(zip(keys, cells, strict=True))
        titled = zip(sheet.titles, cells, strict=True)
        params = {title[6:].strip(): cell for title, cell in titled if title.lower().startswith("param:") and cell}
        benchmark, _, secondary = row["benchmark"].partition(":")
        name = full_name(benchmark, params, int(sheet.number(row.get("threads")) or 1))
        value, count = sheet.number(row["score"]), int(sheet.number(row.get("samples")) or 1)
        score = Score(secondary, row["mode"], value, sheet.number(row.get(error)), count, row["unit"])
        _add_score(results, name, score, last_digit=1e-6)


def read_log(log: str, results: Results) -> None:
    lines = text.lines(log)
    known = dict(_announced(lines, results))
    ends: dict[str, int] | None = None  # where each parameter's column ends
    for number, line in enumerate(lines, 1):
        if _HEADER.match(line):
            ends = {title[1]: title.end() for title in re.finditer(r"\((\w+)\)", line)}
        elif ends is not None and (row := _ROW.fullmatch(line)):
            if number == len(lines) and not _UNIT.search(line):
                raise text.cut_off(number)
            short, _, secondary = row[1].partition(":")
            benchmark, threads = known.get(_last_two(short)) or (short, 1)
            name = full_name(benchmark, _params(row, ends), threads)
            if score := _score(secondary, row[3], row[4].split()):
                _add_score(results, name, score, last_digit=0.001)
            elif not secondary:
                results.warn(f"JMH printed no figure for {name}, which was left out. Use a smaller unit of time.")
        elif ends is not None and _UNIT.search(line) and _QUALIFIED.match(line):
            results.left_out(line)


def _announced(lines: list[str], results: Results) -> Iterator[tuple[str, tuple[str, int] | None]]:
    """The table shortens packages and omits threads and failures. A whole log has them above it."""
    latest = {"Benchmark": "", "Threads": "1", "Parameters": ""}
    owners: dict[str, tuple[str, int]] = {}
    for line in lines:
        failure = _FAILURE.search(line)
        if setting := _ANNOUNCED.fullmatch(line):
            latest |= {"Parameters": "", setting[1]: setting[2]}
        elif not failure or not latest["Benchmark"]:
            continue
        threads = latest["Threads"].partition(" ")[0]
        benchmark = latest["Benchmark"], int(threads) if threads.isdecimal() else 1
        if failure:
            params = dict(pair.partition(" = ")[::2] for pair in latest["Parameters"].split(", ") if pair)
            why = "it threw an exception" if failure[0] == "<failure>" else "its JVM ended early"
            results.fail(full_name(benchmark[0], params, benchmark[1]), why)
        elif line.startswith("# Benchmark: "):
            short = _last_two(benchmark[0])
            yield short, benchmark if owners.setdefault(short, benchmark) == benchmark else None


def _last_two(benchmark: str) -> str:
    return ".".join(benchmark.split(".")[-2:])


def _params(row: re.Match[str], ends: dict[str, int]) -> dict[str, str]:
    values = row[2].split()
    if len(values) != len(ends):  # a value has spaces in it, so go by the columns
        starts = [row.end(1), *ends.values()]
        values = [row.string[start:end].strip() for start, end in zip(starts, ends.values(), strict=False)]
    return {key: value for key, value in zip(ends, values, strict=True) if value not in ("", "N/A")}


def _score(secondary: str, mode: str, words: list[str]) -> Score | None:
    """From `Cnt Score ± Error Units`, where the count and the error may be absent."""
    *words, unit = words
    count = int(words.pop(0)) if len(words) > 1 and words[0].isdecimal() else 1
    if not words or not _NUMBER.fullmatch(words[0]):  # "≈ 0" or "≈ 10⁻⁴"
        return Score(secondary, mode, 0 if len(words) == 2 else None, None, count, unit) if secondary else None
    value, *errors = (float(word.replace(",", ".")) for word in words if _NUMBER.fullmatch(word))
    return Score(secondary, mode, value, errors[0] if errors else None, count, unit)
