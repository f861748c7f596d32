"""Downloaded files to what is stored. These run in a child process."""

from dataclasses import dataclass
from pathlib import Path

from bot.formats import read
from bot.model import Run, Sides
from bot.model.diff import names_lines
from bot.model.history import History
from bot.model.shards import shards_in
from bot.model.survey import Shard
from bot.server.store import codec, history_codec


@dataclass(frozen=True)
class Reading:
    samples: bytes
    levels: bytes  # only each benchmark's median
    benchmarks: int
    commit: str | None
    both_sides: bool
    profiled: bool  # or traced: a report on it may point to lines of code
    shards: tuple[Shard, ...] = ()


def read_artifact(path: Path, name: str) -> Reading:
    return reading_of(read(path, name=name))


def reading_of(results: Run | Sides) -> Reading:
    head = results.head if isinstance(results, Sides) else [results]
    levels, profiled = History.of(head).as_one_run(), names_lines(results)
    blobs = codec.encode(results), history_codec.encode(levels)
    held = shards_in(results) if isinstance(results, Sides) else ()
    return Reading(*blobs, len(levels.benchmarks), head[-1].commit, isinstance(results, Sides), profiled, held)
