"""Counting instructions with valgrind's callgrind."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np

from bot.measure.process.launcher import Command
from bot.model import Benchmark, InputError

HASH_SEED = 1  # Python's, which moves a count by about 0.1%
SLOWER = 50  # times
BLIND = (
    "Instructions were counted, not time. A count misses waiting, cache misses, mispredicted branches, work in the "
    "kernel and what threads gain."
)
_TOTAL = re.compile(rb"^totals: (\d+)", re.MULTILINE)


def require_valgrind() -> None:
    if not shutil.which("valgrind"):
        raise InputError(
            "--mode count needs valgrind, which was not found. On Debian or Ubuntu, as on GitHub's runners, run "
            "`sudo apt-get install valgrind`. It is not available for current versions of macOS."
        )


def counting(command: Command, folder: Path, *options: str) -> Command:
    """The command and all that it starts, under callgrind, which writes its counts into the folder."""
    tool = ["valgrind", "--quiet", "--tool=callgrind", "--trace-children=yes", f"--callgrind-out-file={folder}/%p"]
    environment = {"PYTHONHASHSEED": str(HASH_SEED), **command.environment}
    return replace(command, argv=[*tool, *options, *command.argv], environment=environment)


def switch(pid: int, state: str) -> None:
    """Turn counting "on" or "off" in a waiting process. While it is off, the process is about ten times quicker."""
    at_once = "--max-invoke-ms=1"  # a waiting process does not notice vgdb, which would give it 100 ms to do so
    done = subprocess.run(["vgdb", f"--pid={pid}", at_once, "instrumentation", state], capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"valgrind's vgdb could not turn counting {state}: {done.stderr.strip()}")


def take_count(folder: Path, pattern: str = "*") -> int:
    """The sum of the counts in these files, which are then deleted."""
    count = 0
    for path in folder.glob(pattern):
        count += sum(map(int, _TOTAL.findall(path.read_bytes())))
        path.unlink()
    return count


def instructions(name: str, counts: list[float]) -> Benchmark:
    return Benchmark(name, np.array(counts, float), "instructions", "instructions", exact=True)
