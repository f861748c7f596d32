"""A Go benchmark's memory, from one process: its heap profile, and what its collector prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bot.measure.harnesses.go.output import FIGURES
from bot.measure.process.launcher import Command
from bot.measure.profilers.go import Pprof, Sample

ALLOCATED, IN_USE = 1, 3  # among the values of a heap profile's sample
# The collector runs whenever the heap has grown by a tenth, so the heap holds little garbage.
GROWTH, LEAST_HEAP = 10, 400_000  # percent, and the bytes below which it then never runs
PAGE = 8192  # bytes
_SWEPT = re.compile(r"swept (\d+) pages")  # all that were in use when a collection began. Its sizes are in whole MB.
_BYTES = re.compile(r"(\d+) B/op")
_OUTSIDE = ("runtime.main", "runtime.doInit", "runtime/pprof.")


def watched(command: Command, profile: Path) -> Command:
    flags = (f"-test.memprofile={profile}", "-test.memprofilerate=1", "-test.benchmem=true")
    settings = ",".join(filter(None, [command.environment.get("GODEBUG"), "gcstoptheworld=2,gcpacertrace=1,gctrace=1"]))
    # On several cores, chance decides how many of them fill a sync.Pool of their own.
    environment = {**command.environment, "GOGC": str(GROWTH), "GODEBUG": settings, "GOMAXPROCS": "1"}
    program, *arguments = command.argv
    others = [word for word in arguments if not word.startswith(("-test.memprofilerate=", "-test.benchmem="))]
    return replace(command, argv=[program, *flags, *others], environment=environment)


@dataclass(frozen=True)
class Heap:
    output: str
    profile: Pprof

    @property
    def peak(self) -> float | None:
        """One iteration can't need more than it allocates, nor more than the heap rose by."""
        figures = list(FIGURES.finditer(self.output))
        if not (figures and (allocated := _BYTES.search(figures[-1][0]))):
            return None
        # Go forces a collection before a benchmark. Earlier ones saw the program before it had started up.
        start = max(self.output.rfind("pacer: assist", 0, max(self.output.find("(forced)"), 0)), 0)
        sizes = [PAGE * int(pages) for pages in _SWEPT.findall(self.output, start, figures[-1].start())]
        return min(int(allocated[1]), max(max(sizes) - min(sizes), LEAST_HEAP)) if sizes else int(allocated[1])

    @property
    def in_use(self) -> int:
        """The bytes in use once the benchmark has returned."""
        return sum(sample.value for sample in self.samples(IN_USE))

    def samples(self, value: int) -> Iterator[Sample]:
        """Without what the runtime, the start of the program and the profiler allocate."""
        for sample in self.profile.samples(value):
            names = [frame.name for frame in sample.frames]
            is_outside = any(name.startswith(_OUTSIDE) for name in names)
            if not is_outside and not all(name.startswith(("runtime.", "testing.")) for name in names):
                yield sample
