"""What a JVM's threads have used, by their roles. Only Linux tells: elsewhere all figures are zero."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# By the start of a thread's name. Any other thread is the benchmark's own.
ROLES = {
    "compiler": ("C1 Compiler", "C2 Compiler", "JVMCI", "Sweeper", "JIT Comp"),
    "collector": ("GC Thread", "G1 ", "VM Thread", "ZWorker", "ZDriver", "XWorker", "XDriver", "Shenandoah"),
    "harness": ("java\n", "VM Periodic", "Monitor Deflat", "Service Thread", "JFR "),
}
PAGE_FAULT = 2e-6  # seconds


class Threads:
    def __init__(self, pid: int) -> None:
        self._folder = Path(f"/proc/{pid}")
        self._roles: dict[int, str] = {}
        self._latest: dict[int, tuple[int, int]] = {}
        self._faults = 0
        self._core: int | None = None

    def used(self) -> dict[str, float]:
        """The seconds in which each role ran and queued since this was last asked, and those of the busiest worker."""
        used = dict.fromkeys([f"{role}{what}" for role in (*ROLES, "worker") for what in ("", " queued")], 0.0)
        used["busiest"] = 0.0
        for thread, role in self._threads():
            with suppress(OSError):  # it has just ended
                ran, queued, _ = map(int, (self._folder / f"task/{thread}/schedstat").read_bytes().split())
                before, self._latest[thread] = self._latest.get(thread, (0, 0)), (ran, queued)
                used[role] += (ran - before[0]) / 1e9
                used[f"{role} queued"] += (queued - before[1]) / 1e9
                if role == "worker":
                    used["busiest"] = max(used["busiest"], (ran - before[0]) / 1e9)
        return used

    def touching_memory(self) -> float:
        """About how many seconds went into pages that were used for the first time, since this was last asked."""
        before = self._faults
        with suppress(OSError):
            self._faults = int((self._folder / "stat").read_bytes().rpartition(b")")[2].split()[7])
        return (self._faults - before) * PAGE_FAULT

    def pin(self, core: int | None) -> None:
        """Only now, since a JVM that starts on one core chooses another collector. Its own threads stay free."""
        if core != self._core:
            self._core = core
            for thread, role in self._threads():
                if role in ("worker", "harness"):
                    with suppress(OSError):
                        os.sched_setaffinity(thread, os.sched_getaffinity(0) if core is None else {core})

    def _threads(self) -> Iterator[tuple[int, str]]:
        with suppress(OSError):
            for thread in (int(each.name) for each in (self._folder / "task").iterdir()):
                if thread not in self._roles:
                    with suppress(OSError):
                        name = (self._folder / f"task/{thread}/comm").read_text(errors="replace")
                        self._roles[thread] = next((role for role in ROLES if name.startswith(ROLES[role])), "worker")
                yield thread, self._roles.get(thread, "worker")
