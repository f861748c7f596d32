"""The table that JMH prints last, or writes with `-rf text`."""

import re
from collections.abc import Iterator

from bot.formats import text
from bot.formats.results import Results
from bot.formats.tools import jmh

TOOL = jmh.TOOL

_HEADER = re.compile(r"Benchmark\s.*Mode\s+(Cnt|Samples)\s+Score")
_ROW = re.compile(r"(\S+)((?:\s.*)?)\s(thrpt|avgt|sample|ss)\s(.*)", re.DOTALL)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?|NaN")
_UNIT = re.compile(r"/(op|[num]?s|min|hr|day)$")
_QUALIFIED = re.compile(r"[^\W\d]\w*\.[\w.]+\s")  # a benchmark's name
_ANNOUNCED = re.compile(r"# (Benchmark|Threads|Parameters): \(?(.*?)\)?")


def read(log: str, results: Results) -> None:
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
            name = jmh.full_name(benchmark, _params(row, ends), threads)
            if score := _score(secondary, row[3], row[4].split()):
                jmh.add_score(results, name, score, last_digit=0.001)
            elif not secondary:
                results.warn(f"JMH printed no figure for {name}, which was left out. Use a smaller unit of time.")
        elif ends is not None and _UNIT.search(line) and _QUALIFIED.match(line):
            results.left_out(line)


def _announced(lines: list[str], results: Results) -> Iterator[tuple[str, tuple[str, int] | None]]:
    """The table shortens packages and omits threads and failures. A whole log has them above it."""
    latest = {"Benchmark": "", "Threads": "1", "Parameters": ""}
    owners: dict[str, tuple[str, int]] = {}
    for line in lines:
        if setting := _ANNOUNCED.fullmatch(line):
            latest |= {"Parameters": "", setting[1]: setting[2]}
        elif not line.startswith("<failure>") or not latest["Benchmark"]:
            continue
        threads = latest["Threads"].partition(" ")[0]
        benchmark = latest["Benchmark"], int(threads) if threads.isdecimal() else 1
        if line.startswith("<failure>"):
            params = dict(pair.partition(" = ")[::2] for pair in latest["Parameters"].split(", ") if pair)
            results.fail(jmh.full_name(benchmark[0], params, benchmark[1]), "it threw an exception")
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


def _score(secondary: str, mode: str, words: list[str]) -> jmh.Score | None:
    """From `Cnt Score ± Error Units`, where the count and the error may be absent."""
    *words, unit = words
    count = int(words.pop(0)) if len(words) > 1 and words[0].isdecimal() else 1
    if not words or not _NUMBER.fullmatch(words[0]):  # "≈ 0" or "≈ 10⁻⁴"
        return jmh.Score(secondary, mode, 0 if len(words) == 2 else None, None, count, unit) if secondary else None
    value, *errors = (float(word.replace(",", ".")) for word in words if _NUMBER.fullmatch(word))
    return jmh.Score(secondary, mode, value, errors[0] if errors else None, count, unit)
