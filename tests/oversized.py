"""Artifacts that the server must refuse."""

import gzip
import io
import zipfile
from collections.abc import Callable
from typing import NamedTuple

from bot.demo.github import WorkflowRun
from bot.github.download import MAX_BYTES

MEGABYTE = 2**20
START = b'{"benchwarden": 1, "benchmarks": [{"name": "parse", "unit": "s", "samples": ['


def zipped(filling: bytes, megabytes: int, end: bytes = b"1]}]}") -> bytes:
    buffer, block = io.BytesIO(), filling * (MEGABYTE // len(filling))
    with (
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("results.json", "w") as file,
    ):
        file.write(START)
        for _ in range(megabytes):
            file.write(block)
        file.write(end)
    return buffer.getvalue()


def listed_as_huge(run: WorkflowRun) -> None:
    run.upload("bench", b"never fetched").size = 10 * 2**30


def listed_as_small(run: WorkflowRun) -> None:
    run.upload("bench", bytes(MAX_BYTES + 1)).size = 1000


def zip_of_a_gigabyte(run: WorkflowRun) -> None:
    run.upload("bench", zipped(b" ", 1000))


def gzip_of_ten_gigabytes(run: WorkflowRun) -> None:
    """Unlike a zip, it doesn't say beforehand what it unpacks to."""
    run.upload("bench", {"results.json.gz": gzip.compress(START) + gzip.compress(b" " * MEGABYTE) * 10_000})


def too_many_samples(run: WorkflowRun) -> None:
    """Within the limits of size, but eight times as large once parsed."""
    run.upload("bench", zipped(b"0.1,", 240))


class Case(NamedTuple):
    upload: Callable[[WorkflowRun], None]
    reason: str  # a pattern that the check's summary must hold


CASES = {
    "listed as 10 GB": Case(listed_as_huge, "larger than 256 MB"),
    "listed as 1 kB, but over 256 MB": Case(listed_as_small, "larger than 256 MB"),
    "a zip that unpacks to 1 GB": Case(zip_of_a_gigabyte, "unpacks to more than 1 GB"),
    "a gzip that unpacks to 10 GB": Case(gzip_of_ten_gigabytes, "larger than 256 MB"),
    "63 million samples in 1 MB": Case(too_many_samples, "too large to hold in memory|holds more than"),
}
