"""The files of a folder or zip, or one bare file, as bytes. Nothing is ever written to disk."""

import gzip
import io
import os
import posixpath
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from bot.formats import limits
from bot.formats.limits import Tally, TooLarge
from bot.model import InputError

Opener = Callable[[], IO[bytes]]

_ZIP, _GZIP = (b"PK\x03\x04", b"PK\x05\x06"), b"\x1f\x8b"
_CHUNK = 1 << 20
_FOREIGN_FOLDERS = {".git", ".venv", "__MACOSX", "__pycache__", "node_modules"}


@dataclass(frozen=True)
class File:
    path: str  # within the folder or zip; empty for a bare file
    open: Opener
    tally: Tally
    neighbours: Mapping[str, Opener] = field(default_factory=dict)
    modified: float | None = None  # in seconds since 1970; unknown for a bare file
    bare_name: str = ""  # of a bare file

    def beside(self, relative: str) -> "File | None":
        path = posixpath.normpath(posixpath.join(posixpath.dirname(self.path), relative))
        return File(path, self.neighbours[path], self.tally) if path in self.neighbours else None

    def chunks(self) -> Iterator[bytes]:
        """The content, unpacked if it is gzipped."""
        with _readable(), self.open() as stream:
            source = io.BufferedReader(stream)  # type: ignore[type-var]
            if source.peek(2).startswith(_GZIP):
                with gzip.open(source) as unpacked:
                    while chunk := unpacked.read(_CHUNK):
                        self.tally.add_bytes(len(chunk))
                        yield chunk
            else:
                yield from iter(partial(source.read, _CHUNK), b"")

    def read(self, wanted: Callable[[bytes], bool] = bool) -> bytes:
        """The whole content, or only its start if that is not `wanted`."""
        content = io.BytesIO()
        for position, chunk in enumerate(self.chunks()):
            if position == 0 and not wanted(chunk):
                return chunk
            content.write(chunk)
            if content.tell() > limits.FILE_BYTES:
                raise TooLarge("it is larger than 256 MB, the limit for one file. Split it, or leave it out.")
        return content.getvalue()


def walk(path: Path, tally: Tally) -> Iterator[File]:
    """Each file must be read before the next is asked for, since its zip may be closed by then."""
    with _readable():
        if path.is_dir():
            yield from _tree(*_folder(path, tally), tally, depth=0)
            return
        with path.open("rb") as stream:
            if stream.peek(4).startswith(_ZIP):
                yield from _archive(stream, "", tally, depth=1)
            else:
                yield File("", lambda: stream, tally, bare_name=path.name)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the name of a file before any complaint about it."""
    try:
        yield
    except InputError as error:
        if not name:
            raise
        shown = name if name.isprintable() else ascii(name)
        raise type(error)(f"{shown[-300:]}: {error}") from error.__cause__
    except MemoryError:
        raise InputError(f"{name or 'it'} is too large to hold in memory. Split it, or keep fewer samples.") from None


def _tree(openers: Mapping[str, Opener], times: Mapping[str, float], tally: Tally, depth: int) -> Iterator[File]:
    for path, opener in openers.items():
        file = File(path, opener, tally, openers, times[path])
        if path.lower().endswith(".zip"):
            limits.check(depth + 1, limits.ZIP_DEPTH, "levels of zips within zips")
            yield from _archive(io.BytesIO(file.read()), f"{path}/", tally, depth + 1)
        else:
            yield file


def _folder(root: Path, tally: Tally) -> tuple[dict[str, Opener], dict[str, float]]:
    """How to open each file, and when it was modified."""

    def stop(error: OSError) -> None:
        raise error

    openers: dict[str, Opener] = {}
    times = {}
    for parent, folders, names in os.walk(root, onerror=stop):
        folders[:] = [folder for folder in folders if folder not in _FOREIGN_FOLDERS]
        for path in (Path(parent, name) for name in names):
            if path.is_file():  # opening a pipe would wait for ever
                status, relative = path.stat(), path.relative_to(root).as_posix()
                tally.add_file(status.st_size)
                openers[relative], times[relative] = partial(io.FileIO, path), status.st_mtime
    return dict(sorted(openers.items())), times


def _archive(stream: IO[bytes], prefix: str, tally: Tally, depth: int) -> Iterator[File]:
    with zipfile.ZipFile(_BoundedReader(stream)) as archive:  # type: ignore[arg-type]
        openers: dict[str, Opener] = {}
        times = {}
        for member in archive.infolist():
            # A zip may claim too small a size. zipfile then stops at that size, and the checksum fails.
            tally.add_file(member.file_size)
            parts = [part for part in member.filename.replace("\\", "/").split("/") if part not in ("", ".")]
            if member.filename.endswith(("/", "\\")) or not parts or _FOREIGN_FOLDERS.intersection(parts):
                continue
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
                # zipfile can't unpack the other methods a bounded piece at a time.
                raise InputError("it is encrypted, or not compressed with deflate. Zip it again with the defaults.")
            path = prefix + "/".join(parts)
            if path in openers:
                raise InputError(f"it holds two files called {path!r}. Give each its own name.")
            openers[path] = partial(archive.open, member)
            times[path] = time.mktime((*member.date_time, 0, 0, 0))
        yield from _tree(dict(sorted(openers.items())), times, tally, depth)


class _BoundedReader(io.BufferedReader):
    """zipfile loads a zip's whole index with one read, before anyone can count the files in it."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > limits.ZIP_INDEX_BYTES:
            raise TooLarge(f"its list of files is too long: the limit is {limits.FILES:,} files. Leave some out.")
        return super().read(size)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"it can't be opened: {error.strerror}. Check the path.") from error
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"it is cut off or damaged ({str(error)[:200]}). Write or upload it again.") from error
