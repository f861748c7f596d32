"""zlib for texts that mostly begin alike, as the runs of a history do. Any zlib reads the result."""

import zlib
from functools import lru_cache

_FLUSHED = b"\0\0\xff\xff"  # ends each flush
_STARTS = 16  # the suites of a matrix take turns


def compress(start: bytes, rest: bytes) -> bytes:
    """After a flush, the same start has given the same bytes, whatever follows."""
    compressor = zlib.compressobj(1)
    flushed = compressor.compress(start) + compressor.flush(zlib.Z_SYNC_FLUSH)
    return flushed + compressor.compress(rest) + compressor.flush()


class Decompressor:
    """Takes up the work from a start that it has seen before."""

    def __init__(self) -> None:
        self._started = lru_cache(_STARTS)(_started)

    def decompress(self, compressed: bytes) -> bytes:
        cut = max(compressed.find(_FLUSHED), 0)  # any cut gives the same result
        start, state = self._started(compressed[:cut])
        state = state.copy()
        rest = state.decompress(compressed[cut:])
        if not state.eof:
            raise zlib.error("The compressed data is cut off.")
        return start + rest


def _started(compressed: bytes) -> tuple[bytes, "zlib._Decompress"]:
    state = zlib.decompressobj()
    return state.decompress(compressed), state
