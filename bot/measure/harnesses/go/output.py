"""What a Go test program prints while its benchmarks run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.formats import load
from bot.measure.harnesses.harness import BenchmarkError
from bot.model import Benchmark

NO_RESULT = "it gave no result when it ran alone"
BRIEFLY = 0.002  # seconds of a run in which Go chooses the iterations, such as the listing
FIGURES = re.compile(r"(?<![ \d]) *\d+\t +[\d.]+ \S.*\n")  # what follows the name
_NANOSECONDS = re.compile(r"(?<![\d.])([\d.]+) ns/op")
_STARTED = re.compile(r"Benchmark\S*")
_PANIC = re.compile(r"^(?:panic|fatal error): .*", re.MULTILINE)
_SCHEDULER = re.compile(
    r"SCHED (\d+)ms: gomaxprocs=(\d+) idleprocs=(\d+) threads=\d+ spinningthreads=(\d+) .*runqueue=(\d+ \[[\d ]*)\]"
)
_LOGGED = re.compile(r"^ +(\S+\.go:\d+: .*)", re.MULTILINE)


@dataclass
class Listing:
    """The benchmarks in the output of `-test.v`, by their paths, such as BenchmarkParse/large."""

    package: str = ""
    measured: dict[str, float] = field(default_factory=dict)  # seconds of an iteration
    failures: dict[str, str] = field(default_factory=dict)
    running: str = ""  # when the output ended, if it ended early

    @classmethod
    def read(cls, output: str) -> "Listing":
        listing, logged = cls(), ""
        for line in output.splitlines(keepends=True):
            words = line.split()
            if line.startswith("pkg: "):
                listing.package = listing.package or words[1]
            elif _STARTED.fullmatch(line.rstrip("\n")):
                listing.running, logged = words[0], ""
            elif listing.running and listing.running in line and FIGURES.search(line):
                listing.measured[listing.running] = seconds_in(line)
                listing.running = listing.running.rpartition("/")[0]
            elif words[:2] == ["---", "FAIL:"] and len(words) > 2:
                if not any(path.startswith(f"{words[2]}/") for path in listing.failures):
                    listing.failures[words[2]] = logged or "it failed"
            elif line in ("PASS\n", "FAIL\n"):
                listing.running = ""
            elif message := _LOGGED.match(line):
                logged = message[1]
        return listing


def seconds_in(line: str) -> float:
    """The seconds of one iteration. If a benchmark has removed that figure, it is guessed as if from a brief run."""
    if found := _NANOSECONDS.search(line):
        return max(float(found[1]) / 1e9, 1e-11)
    return BRIEFLY / int(figures[0].split()[0]) if (figures := FIGURES.search(line)) else 1e-11


def covered(profile: str) -> frozenset[tuple[str, int]]:
    """The file and first line of each block that ran, from lines such as `example.com/m/a.go:3.14,5.2 2 1`."""
    blocks = (line.rpartition(":") for line in profile.splitlines()[1:] if not line.endswith(" 0"))
    return frozenset((file, int(place.partition(".")[0])) for file, _, place in blocks)


def read_figures(name: str, figures: Sequence[str], scratch: Path) -> list[Benchmark]:
    """Each metric, with a sample from each line, as `compare` would read them."""
    if not figures:
        raise BenchmarkError(NO_RESULT)
    # Numbered in place of the iterations, since the reader takes lines that are all alike for a copy.
    lines = [f"BenchmarkTurn\t{number}\t{line.split(maxsplit=1)[1]}" for number, line in enumerate(figures, start=1)]
    file = scratch / "go-figures.txt"
    file.unlink(missing_ok=True)  # ext4 waits for the disk when a file is overwritten
    file.write_text("".join(lines), encoding="utf-8")
    return [replace(benchmark, name=name, identity=()) for benchmark in load(file).benchmarks]


def usable_cores(output: str) -> list[tuple[float, int]]:
    """From each line of `GODEBUG=schedtrace`: the seconds since the last, and how many cores had a goroutine to run."""
    readings, before = [], 0
    for *figures, queues in _SCHEDULER.findall(output):
        now, cores, idle, seeking = map(int, figures)
        queued = sum(map(int, queues.replace("[", "").split()))
        readings.append(((now - before) / 1000, min(max(cores - idle - seeking, 0) + queued, cores)))
        before = now
    return readings


def reason(output: str, ending: str) -> str:
    """Why a benchmark failed: its panic, or else its last message, or else how the program ended."""
    if panic := _PANIC.search(output):
        return panic[0]
    messages: list[str] = _LOGGED.findall(output) if "--- FAIL" in output else []
    return messages[-1] if messages else f"it {ending}"


def exactly(path: str) -> str:
    """The pattern for `-bench` or `-skip` that selects this benchmark."""
    return "/".join(f"^{re.escape(part)}$" for part in path.split("/"))
