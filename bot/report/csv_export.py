"""The exported table: one row a measurement, for spreadsheets, databases and `compare`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, repeat

from bot.model import Benchmark, Key, Run

COLUMNS = (
    "test_name", "elapsed", "branch", "commit", "time", "unit", "suite", "metric", "better", "job", "process", "verdict"
)  # fmt: skip

_FORMULA = ("=", "+", "-", "@", "'", "\t", "\r")
# Terminal codes, what UTF-8 or PostgreSQL can't hold, and a line that psql takes for the end of the data.
_UNLOADABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]|[\r\n](?=\\\.)")


def rows(
    run: Run,
    *,
    branch: str,
    commit: str,
    time: str,
    suite: str,
    job: str,
    verdicts: Mapping[Key, str],
    per_job: bool = False,
) -> Iterator[Sequence[str]]:
    """The cells under `COLUMNS` for one job. With `per_job`, each benchmark has one row: its median."""
    for benchmark in run.benchmarks:
        name = _text(benchmark.name)
        shared = [*map(_text, (branch, commit, time, benchmark.unit, suite, benchmark.metric, benchmark.better, job))]
        verdict = _text(verdicts.get(benchmark.key, ""))
        for value, process in [(benchmark.median, 1)] if per_job else _measurements(benchmark):
            yield name, repr(value), *shared, str(process), verdict


def _measurements(benchmark: Benchmark) -> Iterator[tuple[float, int]]:
    counts = benchmark.processes or (len(benchmark.samples),)
    processes = chain.from_iterable(repeat(number, count) for number, count in enumerate(counts, 1))
    return zip(benchmark.samples.tolist(), processes, strict=True)


def _text(cell: str) -> str:
    cell = _UNLOADABLE.sub(lambda match: ascii(match[0])[1:-1], cell)
    return f"'{cell}" if cell.startswith(_FORMULA) else cell
