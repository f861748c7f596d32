"""The temporary files that artifacts are downloaded to."""

import errno
import fcntl
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from bot.server.store import Outage

PREFIX = "benchwarden-download-"
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_JUST_MADE = 5  # seconds in which a new file may not be locked yet


@contextmanager
def temporary_file() -> Iterator[IO[bytes]]:
    """A file that is locked while in use, so that `sweep` can tell it from one that a killed worker left."""
    made = False
    try:
        with tempfile.NamedTemporaryFile(prefix=PREFIX) as file:
            made = True
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file
    except OSError as error:
        if made and error.errno not in _FULL:
            raise
        raise Outage(f"Can't write to the temporary folder: {error.strerror}. Free space, or set TMPDIR.") from None


def sweep() -> None:
    with suppress(OSError):  # no temporary folder is usable, which the next download reports
        for path in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
            with suppress(OSError), path.open("rb") as file:
                if time.time() - path.stat().st_mtime > _JUST_MADE:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.unlink()
