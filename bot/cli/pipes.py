"""A reader such as `head` may close its pipe early. Further output is then dropped, and the exit status is kept."""

import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_gone: set[int] = set()  # file descriptors


class _Pipe(io.FileIO):
    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            discard(self.fileno())
            return super().write(data)


def outlive_readers() -> None:
    """Streams that a caller has put in the place of the process's own are left alone."""
    if sys.stdout is sys.__stdout__:
        sys.stdout = _forgiving(sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _forgiving(sys.stderr)


def discard(descriptor: int) -> None:
    _gone.add(descriptor)
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def is_read() -> bool:
    """Whether anyone still reads the standard output, as far as the last write has shown."""
    return 1 not in _gone


def _forgiving(stream: TextIO | None) -> TextIO:
    if stream is None:  # closed, as by `>&-`
        return os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if stream.isatty():
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)
