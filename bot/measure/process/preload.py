"""Builds preload.c, and loads it into native programs, whose tools have no hooks of their own. Linux only.

setting       effect
programs      A folder. Each process lists there the program and the libraries that it has loaded.
fair          The monotonic clock leaves out the time in which other programs had the main thread's core.
marked        A time between two readings is a multiple of MARKS nanoseconds, unless that thread waited or had help.
counts        callgrind's folder. The clocks then advance by a nanosecond for each instruction.
speed         With one of the last three, the clocks run this many times too fast.
sample        Nanoseconds of CPU time between two samples of the stack, which go to the folder of `programs`.
by_clock      Those nanoseconds are real time, which can be cut finer. It suits a program with one busy thread.
timed_only    Only the samples between the first and the last reading of a clock are kept.
"""

import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from bot.measure.process.launcher import Command

MARKS = 31  # as in preload.c
NAME = "benchwarden-preload.so"
# While callgrind skips the stubs that lead into shared libraries, it fails to zero their cost.
COUNTING = "--dump-before=benchwarden_dump", "--zero-before=benchwarden_zero", "--skip-plt=no", "--fair-sched=try"


@cache
def library(folder: Path) -> Path | None:
    """None where it can't be built."""
    source, built = Path(__file__).with_suffix(".c"), folder / NAME
    if sys.platform == "linux":
        with suppress(OSError, subprocess.CalledProcessError):
            options = ["-O1", "-shared", "-fPIC", "-pthread", "-ldl", "-lrt"]
            subprocess.run(["cc", source, *options, "-o", built], capture_output=True, check=True)
            return built
    return None


def loaded_into(command: Command, folder: Path, **settings: Path | int) -> Command:
    """`folder` is where the library is kept. A program that is linked statically takes no notice of it."""
    if not (built := library(folder)):
        return command
    others = command.environment.get("LD_PRELOAD", "").removeprefix(str(built))
    variables = {
        f"BENCHWARDEN_{key.upper()}": str(value if isinstance(value, Path) else int(value))
        for key, value in settings.items()
    }
    return replace(command, environment={**command.environment, **variables, "LD_PRELOAD": f"{built} {others}".strip()})


def addresses(listing: Path) -> dict[Path, int]:
    """From one process's file of programs: where each was loaded."""
    lines = (line.partition(" ") for line in os.fsdecode(listing.read_bytes()).splitlines())
    return {Path(path): int(address) for address, _, path in lines}


def programs(folder: Path) -> set[Path]:
    """The programs and libraries that all processes have loaded."""
    return {path for listing in folder.glob("*.programs") for path in addresses(listing) if path.name != NAME}
