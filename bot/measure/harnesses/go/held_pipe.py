"""Pauses a program between two of its writes to stdout, with no help from the program. Linux only.

The pipe has room for one write. While that write stays unread, the program's next write blocks.
"""

import ctypes
import fcntl
import os
import select
import sys
import time
from pathlib import Path
from typing import Self

AVAILABLE = sys.platform == "linux"
PACKET = 1 << 16  # no page, and so no packet, is larger


class HeldPipe:
    def __init__(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        os.mkfifo(path)
        self.path = path
        self._pipe = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, 1)  # rounded up to one page
        self._copy_out, self._copy_in = os.pipe()
        self._tee = ctypes.CDLL(None).tee

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for descriptor in (self._pipe, self._copy_out, self._copy_in):
            os.close(descriptor)

    def has_write(self, timeout: float) -> bool:
        return bool(select.select([self._pipe], [], [], timeout)[0])

    def peek(self, deadline: float) -> bytes:
        """The next write, which stays in the pipe. Empty once the program has ended."""
        left = deadline - time.monotonic()
        if left <= 0 or not self.has_write(left):
            raise TimeoutError
        size = self._tee(self._pipe, self._copy_in, ctypes.c_size_t(PACKET), 0)
        return os.read(self._copy_out, size) if size > 0 else b""

    def release(self) -> None:
        """Discard the write that is in the pipe, so that the program goes on."""
        os.read(self._pipe, PACKET)
