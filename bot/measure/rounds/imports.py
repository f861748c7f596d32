"""The time to import each of the project's packages, in fresh processes."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from bot.measure.harnesses.harness import Harness
from bot.measure.process.launcher import Command, CommandError, Launcher, at_once, can_pin, quietest_core
from bot.measure.rounds import turns
from bot.measure.rounds.case import Results
from bot.model import Benchmark
from bot.model.memory import IMPORT_TIME

MOST_PACKAGES = 3
SECONDS = 0.1  # for a package whose two sides seem alike
FEWEST, MOST = 4, 9  # pairs of processes, if the sides differ
APART = 0.05


def import_times(base: Harness, head: Harness, deadline: float) -> Iterator[Results]:
    """For each package that both can import."""
    commands = base.imports(), head.imports()
    for package in sorted(commands[0].keys() & commands[1].keys())[:MOST_PACKAGES]:
        if time.monotonic() > deadline:
            return
        with suppress(CommandError, ValueError, IndexError), _launcher(base) as first, _launcher(head) as second:
            pairs: list[Sequence[float]] = []
            while not pairs or not (_are_enough(pairs) or time.monotonic() > deadline):
                pairs.append(_pair({first: commands[0][package], second: commands[1][package]}))
            sides = [[Benchmark(f"import {package}", each, IMPORT_TIME, gates=False)] for each in np.array(pairs).T]
            yield dict(zip((base, head), turns.levels(sides, duet=can_pin(), reset=True), strict=True))


def _launcher(harness: Harness) -> Launcher:
    """The side's own may hold a program that is kept for the next round."""
    return Launcher(harness.side.folder, log=harness.side.scratch / "import.log", timeout=harness.timeout)


def _are_enough(pairs: Sequence[Sequence[float]]) -> bool:
    seconds = sum(map(sum, pairs))
    if abs(np.median([math.log(head / base) for base, head in pairs])) > APART:
        return len(pairs) >= (MOST if seconds < 10 * SECONDS else FEWEST)
    return len(pairs) >= FEWEST or seconds > SECONDS / 2


def _pair(commands: Mapping[Launcher, Command]) -> Sequence[float]:
    """At once on one core, so that both meet the same speed. Each leaves out the time in which the other had it."""
    core = quietest_core() if can_pin() else None

    def seconds(launcher: Launcher) -> float:
        launcher.run(replace(commands[launcher], core=core))
        return max(float(launcher.output().split()[-1]), 1e-6)

    return at_once({launcher: partial(seconds, launcher) for launcher in commands})
