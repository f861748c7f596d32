"""What artifacts near the limits and beyond them cost."""

import random
import re
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks import suite
from benchmarks.compare_speed import Command, Cost, cost
from benchmarks.server.rig import peak_megabytes, running
from benchmarks.targets import Targets
from bot.demo.server import eventually
from tests.oversized import CASES, Case

SECONDS = 10  # to refuse an artifact
READ = """
import sys
from bot.server.results.read import read_artifact
from bot.model import InputError
try:
    read_artifact(sys.argv[1], "bench")
except InputError as error:
    sys.exit(3 if "more than 1,000,000 results" in str(error) else 4)
"""
BRANCHES = ("main", "change")
ROWS, WITHIN = 4_900_000, Cost(10, 600)


class Table(NamedTuple):
    header: str
    row: Callable[[int, float], str]  # from its number and a measurement
    rows: int = ROWS
    target: Cost = WITHIN
    refused: bool = False


TABLES = {
    "jobs": Table(
        "test_name,elapsed,branch,job", lambda n, _: f"parse,1.5,main,{n}", 1_500_000, Cost(3, 300), refused=True
    ),
    "plain": Table("test_name,elapsed,branch", lambda n, x: f"test_{n // 2 % 1000},{x:.6f},{BRANCHES[n % 2]}"),
    "one-benchmark": Table("test_name,elapsed", lambda _, x: f"parse,{x!r}"),
    "processes": Table("test_name,elapsed,process", lambda n, x: f"test_{n % 1000},{x:.6f},{n // 10_000}"),
    "spreadsheet": Table("Test;Duration", lambda n, x: f'"test {n % 1000}";{x:.2f} ms\r'.replace(".", ",")),
}


def write(path: Path, table: Table, rows: int) -> None:
    dice = random.Random(1)
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("t.csv", "w") as file,
    ):
        file.write(f"{table.header}\n".encode())
        for start in range(0, rows, 10_000):
            numbers = range(start, min(rows, start + 10_000))
            file.write("".join(f"{table.row(number, 1 + dice.random())}\n" for number in numbers).encode())


async def tables(targets: Targets, *, names: tuple[str, ...] = tuple(TABLES), scale: float = 1.0) -> None:
    """CPU time and peak memory for tables near the limits, read as the server reads an artifact.

    --scale multiplies the rows of the tables that are within the limits.
    """
    for name in names:
        table = TABLES[name]
        rows = table.rows if table.refused else int(table.rows * scale)
        with tempfile.TemporaryDirectory(prefix="bw-") as folder:
            write(path := Path(folder, "bench.zip"), table, rows)
            used = cost(Command(["-c", READ, str(path)], status=3 if table.refused else 0))
        targets.at_most(f"CPU seconds, {name}, {rows:,} rows", used.seconds, table.target.seconds)
        targets.at_most(f"Peak MB, {name}", used.megabytes, table.target.megabytes)


async def refuse(case: Case, memory_mb: int) -> tuple[float, float]:
    async with running(BENCHWARDEN_MEMORY_MB=str(memory_mb)) as (github, server, _):
        repo = github.create_repository()
        await github.announce(suite.measure(repo, benchmarks=1))
        await server.settled()
        pull = repo.open_pull("oversized")
        run = repo.run(pull)
        case.upload(run)

        began = time.perf_counter()
        await github.announce(run)
        (check,) = await eventually(lambda: pull.checks)
        seconds = time.perf_counter() - began
        if check.conclusion != "neutral" or not re.search(case.reason, check.summary or ""):
            raise RuntimeError(f"It was not refused as it should be:\n{check.summary}")
        return seconds, max(peak_megabytes(server))


async def oversized(targets: Targets, *, memory_mb: int = 2048) -> None:
    """Seconds and peak memory to refuse an oversized artifact. Each one is sent to a new server."""
    for name, case in CASES.items():
        seconds, megabytes = await refuse(case, memory_mb)
        targets.at_most(f"Seconds, {name}", seconds, SECONDS)
        targets.at_most(f"Peak MB, {name}", megabytes, memory_mb)
