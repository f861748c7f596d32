"""How many iterations one turn of a Go benchmark needs to give the figure that a whole second would give."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from bot.measure.harnesses.harness import Pace

TURN_SECONDS = 0.0004  # Go spends as long between two turns, so shorter ones gain nothing
LONGEST_TURN_SECONDS = 1.0  # Go's own default
MOST_ITERATIONS = 10**9  # Go's own limit
# Go collects garbage before each turn, so a turn must allocate this much to bear its share of collections.
TURN_BYTES = 8e6
ALLOCATING_TURN_SECONDS = 0.02  # at most: code that takes longer to allocate that much spends little on collections
LAUNCH_SECONDS = 0.003  # our own part in starting and ending a process
SET_UP_SHARE = 0.02  # of a turn, at most, for set-up that a benchmark does not keep out of its time


@dataclass(frozen=True)
class Attempt:
    """One turn."""

    timed: float  # seconds that Go counted
    elapsed: float  # seconds in all, with the set-up that Go repeats for each turn
    allocated: float  # bytes for each iteration
    start_up: float = 0.0  # seconds that the process took before its first turn


def find_pace(attempt: Callable[[int], Attempt]) -> Pace:
    """`attempt` takes a turn of so many iterations."""
    first = last = attempt(1)
    iterations = 1
    enough = min(max(3 * first.timed, TURN_SECONDS / 2), LONGEST_TURN_SECONDS / 4)
    while last.timed < enough and iterations < MOST_ITERATIONS:
        iterations *= min(max(math.ceil(TURN_SECONDS / last.timed), 4), 1000)
        last = attempt(iterations := min(iterations, MOST_ITERATIONS))
    if iterations == 1 or last.timed < enough:  # slow, or its time does not depend on b.N
        return Pace(first.elapsed)

    each = (last.timed - first.timed) / (iterations - 1)
    timed_set_up = first.timed - each if first.timed > 3 * each else 0.0  # any less may be noise
    untimed = max(min(first.elapsed - first.timed, last.elapsed - last.timed), 0.0)
    collecting = min(each * TURN_BYTES / last.allocated, ALLOCATING_TURN_SECONDS) if last.allocated else 0.0
    seconds = min(max(TURN_SECONDS, timed_set_up / SET_UP_SHARE, untimed, collecting), LONGEST_TURN_SECONDS)
    iterations = min(math.ceil(seconds / each), MOST_ITERATIONS)
    restart = min(first.start_up, last.start_up) + LAUNCH_SECONDS
    return Pace(iterations * each + untimed, iterations, restart=restart)
