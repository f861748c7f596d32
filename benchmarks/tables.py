"""CPU time and peak memory for tables near the limits, read as the server reads an artifact.

python -m benchmarks.tables [--scale 0.1] [TABLE ...]
"""

import argparse
import random
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.compare_speed import Command, Cost, cost
from benchmarks.targets import Targets

READ = """
import sys
from bot.results.read import read_artifact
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--scale", type=float, default=1, help="of the rows in the tables that are within the limits")
    options, targets = parser.parse_args(), Targets()
    for name in options.tables or TABLES:
        table = TABLES[name]
        rows = table.rows if table.refused else int(table.rows * options.scale)
        with tempfile.TemporaryDirectory(prefix="bw-") as folder:
            write(path := Path(folder, "bench.zip"), table, rows)
            used = cost(Command(["-c", READ, str(path)], status=3 if table.refused else 0))
        targets.at_most(f"CPU seconds, {name}, {rows:,} rows", used.seconds, table.target.seconds)
        targets.at_most(f"Peak MB, {name}", used.megabytes, table.target.megabytes)
    targets.exit()


if __name__ == "__main__":
    main()
