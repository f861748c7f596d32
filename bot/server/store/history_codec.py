"""Histories and timelines as bytes: a version byte, then parts that each begin with their length.

The first part is zlib of a JSON header. The last two hold the tables: a bit for each cell that says whether it has a
number, and those numbers as little-endian float64. Measured numbers hardly compress, but a table may be mostly empty.
"""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np

from bot.model import Benchmark, Run, Samples, Sides
from bot.model.history import NO_SAMPLES, Benchmarks, History, single
from bot.model.timeline import Timeline, Track
from bot.server.store import codec

VERSION = 2  # 1 is that of `codec`
_DESCRIPTION = ("name", "metric", "unit", "better", "exact", "gates", "identity", "guessed")
_TRACK = [field.name for field in fields(Track)]


def encode(history: History) -> bytes:
    """Encodes a single run. Its list of benchmarks is a separate part, so that `Decoder` can cache it."""
    (run,), (base,) = history.runs, history.bases
    header = {"failures": dict(run.failures), "cpu": run.cpu, "commit": run.commit, "base": base}
    listed = {field: [getattr(each, field) for each in history.benchmarks] for field in _DESCRIPTION}
    return _packed(header, history.tables, _zipped(listed))


class Decoder:
    """For the runs of one history. They mostly list the same benchmarks, so each list is read only once."""

    def __init__(self) -> None:
        self._benchmark = cache(_benchmark)  # lists that differ still share most benchmarks
        self._listed = cache(self._read_list)

    def decode(self, blob: bytes) -> History:
        """Also reads what `codec` wrote. For paired rounds, it returns head's medians."""
        if blob[0] != codec.VERSION:
            header, tables, (zipped,) = _unpacked(blob)
            run = Run((), header["failures"], cpu=header["cpu"], commit=header["commit"])
            return History(self._listed(bytes(zipped)), tables, [run], [header["base"]])
        header, samples = codec.unpacked(blob)
        first = header["runs"][0]
        listed = first["benchmarks"]
        if "sides" in header or len(samples) > len(first["sizes"]) or _has_more_than_medians(first):
            results = codec.restored(header, samples)
            return single(results) if isinstance(results, Run) else History.of(results.head).as_one_run()
        # One number each, which is how formats 1 and 2 hold the medians.
        tables = {each: np.array([listed[each]], float) for each in ("work", "failed") if each in listed}
        run = Run((), first["failures"], tuple(first["warnings"]), first["cpu"], first["commit"])
        return History(self._benchmarks(listed), {"value": samples[None], **tables}, [run], [None])

    def _read_list(self, zipped: bytes) -> Benchmarks:
        return self._benchmarks(json.loads(zlib.decompress(zipped)))

    def _benchmarks(self, listed: Mapping[str, Any]) -> Benchmarks:
        plain, identities = (listed[field] for field in _DESCRIPTION[:-2]), listed.get("identity") or repeat(())
        return tuple(map(self._benchmark, *plain, map(tuple, identities), listed.get("guessed") or repeat(False)))


def _has_more_than_medians(run: Mapping[str, Any]) -> bool:
    return any(run.get("profiles", ())) or any(run["benchmarks"]["count"]) or any(run["benchmarks"]["spread"])


def _benchmark(name: str, metric: str, unit: str, better: Any, exact: bool, gates: bool, *rest: Any) -> Benchmark:
    return Benchmark(name, NO_SAMPLES, metric, unit, better, (), None, None, exact, gates, *rest)


def results_of(blob: bytes) -> Run | Sides:
    """Decodes an upload's samples, or its medians."""
    return codec.decode(blob) if blob[0] == codec.VERSION else Decoder().decode(blob)[0]


def encode_timeline(timeline: Timeline) -> bytes:
    header = {"suite": timeline.suite, "commits": timeline.commits, "cpus": timeline.cpus, "bases": timeline.bases}
    tracks = {field: [getattr(track, field) for track in timeline.tracks] for field in _TRACK}
    tables = {name: table for name, table in vars(timeline).items() if isinstance(table, np.ndarray)}
    return _packed(header | {"tracks": tracks}, tables)


def decode_timeline(blob: bytes) -> Timeline:
    header, tables, _ = _unpacked(blob)
    tracks = list(map(Track, *(header["tracks"][field] for field in _TRACK)))
    return Timeline(header["suite"], header["commits"], header["cpus"], tracks, **tables, bases=header["bases"])


def _zipped(value: object) -> bytes:
    return zlib.compress(json.dumps(value).encode(), 1)


def _packed(header: Mapping[str, Any], tables: Mapping[Any, Samples], *others: bytes) -> bytes:
    present = np.array([np.isfinite(table) for table in tables.values()])
    numbers = [table[cells].astype("<f8", copy=False) for table, cells in zip(tables.values(), present, strict=True)]
    parts = [
        _zipped({**header, "tables": list(tables), "shape": present.shape}),
        *others,
        np.packbits(present).tobytes(),
    ]
    sized: Iterable[bytes] = (piece for part in parts for piece in (len(part).to_bytes(4), part))
    size = sum(each.nbytes for each in numbers).to_bytes(4)
    return b"".join([bytes([VERSION]), *sized, size, *(each.data for each in numbers)])


def _unpacked(blob: bytes) -> tuple[dict[str, Any], dict[Any, Samples], list[memoryview]]:
    if blob[0] != VERSION:
        raise ValueError(f"These results were stored in format {blob[0]}, by a newer Benchwarden.")
    zipped, *others, bits, packed = _parts(memoryview(blob)[1:])
    header, numbers = json.loads(zlib.decompress(zipped)), np.frombuffer(packed, "<f8")
    if len(numbers) < (size := int(np.prod(header["shape"]))):
        cells = np.full(size, np.nan)
        cells[np.unpackbits(np.frombuffer(bits, np.uint8), count=size).view(bool)] = numbers
        numbers = cells
    return header, dict(zip(header["tables"], numbers.reshape(header["shape"]), strict=True)), others


def _parts(data: memoryview) -> Iterator[memoryview]:
    while data:
        end = 4 + int.from_bytes(data[:4])
        yield data[4:end]
        data = data[end:]
