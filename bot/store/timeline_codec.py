"""A timeline as bytes: a version byte, the length of a zlib JSON header, that header, then each table's numbers."""

import json
import zlib
from dataclasses import fields

import numpy as np

from bot.model.timeline import Timeline, Track

VERSION = 1
_FIELDS = [field.name for field in fields(Track)]


def encode(timeline: Timeline) -> bytes:
    tables = [each for each in (timeline.values, timeline.measured, timeline.margins) if each is not None]
    present = np.stack([*map(np.isfinite, tables)])
    header = {
        "suite": timeline.suite,
        "commits": timeline.commits,
        "cpus": timeline.cpus,
        "tracks": {field: [getattr(track, field) for track in timeline.tracks] for field in _FIELDS},
        "shape": present.shape,
    }
    packed = zlib.compress(json.dumps(header).encode(), 1)
    # Measured numbers hardly compress, but a monorepo's table is mostly holes. So a bit says which cells have one.
    numbers = (table[cells].astype("<f8", copy=False).data for table, cells in zip(tables, present, strict=True))
    return b"".join([bytes([VERSION]), len(packed).to_bytes(4), packed, np.packbits(present).data, *numbers])


def decode(blob: bytes) -> Timeline:
    if blob[0] != VERSION:
        raise ValueError(f"This timeline was stored in format {blob[0]}, by a newer Benchwarden.")
    start = 5 + int.from_bytes(blob[1:5])
    header = json.loads(zlib.decompress(blob[5:start]))
    tables = np.full(header["shape"], np.nan)
    bits = np.frombuffer(blob, np.uint8, (tables.size + 7) // 8, start)
    present = np.unpackbits(bits, count=tables.size).view(bool).reshape(tables.shape)
    tables[present] = np.frombuffer(memoryview(blob)[start + len(bits) :], "<f8")
    tracks = list(map(Track, *(header["tracks"][field] for field in _FIELDS)))
    return Timeline(header["suite"], header["commits"], header["cpus"], tracks, *tables)
