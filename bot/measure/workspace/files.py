"""The files of one side's copy, and which of them its programs have used.

A read shows in a file's time of access, whatever program or language made it. Python's imports are also recorded by
name, since they may come from outside the copy.
"""

import os
import shutil
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath

from bot.measure.workspace.git import GitError, git

LARGEST_MOVED = 50_000_000  # bytes
CODE = {
    ".py", ".pyx", ".go", ".rs", ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".js", ".mjs", ".cjs", ".jsx", ".ts",
    ".mts", ".tsx", ".java", ".kt", ".scala", ".cs", ".swift", ".zig", ".rb", ".php", ".pl", ".lua", ".jl", ".r", ".hs",
    ".ml", ".ex", ".erl", ".awk", ".nim", ".d", ".dart",
}  # fmt: skip


def suffix(path: str) -> str:
    return PurePath(path).suffix.lower()


class Files:
    def __init__(self, copy: Path, root: Path, probe: Path, pointers: Collection[str]) -> None:
        """`pointers` are the files that Git LFS could not fill."""
        self._copy, self.probe, self.pointers = copy, probe, pointers
        self.set_up_at, self.set_ups = time.time(), 0
        self._read_earlier: set[str] = set()
        self.names = list(filter(None, git(copy, "ls-files", "-z", "-co", "--exclude-standard").split("\0")))
        self._settle_index()
        probe.mkdir()
        shutil.copy(Path(__file__).with_name("probe.py"), probe / "sitecustomize.py")
        (probe / "working-tree").write_bytes(os.fsencode(f"{root}/"))
        self.forget_modules()
        os.utime(probe / "working-tree", (0, time.time()))
        (probe / "working-tree").read_bytes()
        self.sees_reads = (probe / "working-tree").stat().st_atime > 0  # not on a disk that is mounted `noatime`

    def _settle_index(self) -> None:
        """Many tools ask git whether the tree is clean. It must be able to tell without reading each file."""
        earlier = time.time() - 2  # git distrusts a file that is as new as its index
        for name in self.names:
            with suppress(OSError):
                os.utime(self._copy / name, (earlier, earlier), follow_symlinks=False)
        git(self._copy, "config", "core.trustctime", "false")
        with suppress(GitError):  # which is how it says that some files differ
            git(self._copy, "update-index", "-q", "--refresh")

    def read(self, name: str) -> bytes | None:
        file = self._copy / name
        return file.read_bytes() if file.is_file() else None

    def before_set_up(self) -> None:
        self.set_up_at, self.set_ups = time.time(), self.set_ups + 1
        self._reset(self.names)

    def after_set_up(self) -> None:
        read = self.newly_read(set(self.names).difference(self.pointers))
        # A pointer that was built into a program stays marked. One that was only copied with all the rest doesn't.
        if len(read) > 0.9 * (len(self.names) - len(self.pointers)):
            self.newly_read(self.pointers)

    def as_if_set_up(self, read: Iterable[str]) -> None:
        """For a copy that an earlier run has set up, which read these files."""
        self._read_earlier = set(read)
        self._reset(set(self.names) - self._read_earlier.intersection(self.pointers))

    def newly_read(self, names: Iterable[str]) -> set[str]:
        """Those of the files that were read since this was last asked about them."""
        found = {name for name in names if self._is_read(name)}
        self._reset(found)
        self._read_earlier |= found
        return found

    def was_read(self, name: str) -> bool:
        """Whether the set-up or a later command read it. True where reads can't be seen."""
        return not self.sees_reads or name in self._read_earlier or self._is_read(name)

    def read_pointers(self) -> list[str]:
        return [name for name in self.pointers if not self.sees_reads or self._is_read(name)]

    def modules(self) -> set[Path]:
        paths = set(os.fsdecode((self.probe / "loaded").read_bytes()).split("\0"))
        return {Path(os.path.realpath(path)) for path in paths if path.startswith("/")}

    def move_programs(self, programs: Iterable[Path]) -> None:
        """Copy each program anew. Its place in physical memory changes its speed, so that place must vary."""
        for file in (each for each in {*programs, *self.extensions} if self._copy in each.parents):
            with suppress(OSError):
                if file.stat().st_size < LARGEST_MOVED:
                    Path(shutil.copy2(file, file.with_name(f"{file.name}.moved"))).replace(file)

    @cached_property
    def extensions(self) -> set[Path]:
        """Python's compiled modules. Ask only once the benchmarks have run."""
        return {path for path in self.modules() if path.suffix != ".py"}

    def forget_modules(self) -> None:
        (self.probe / "loaded").write_bytes(b"")

    def _is_read(self, name: str) -> bool:
        try:
            return self.sees_reads and (self._copy / name).lstat().st_atime > 0
        except OSError:
            return False

    def _reset(self, names: Iterable[str]) -> None:
        for file in (self._copy / name for name in names):
            with suppress(OSError):
                os.utime(file, ns=(0, file.lstat().st_mtime_ns), follow_symlinks=False)
