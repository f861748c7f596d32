"""Whether a command suits a duet, which counts CPU time on one core and so misjudges waiting and parallel work."""

from collections.abc import Sequence

from bot.measure.process.launcher import MANY_CORES, cores_wanted, share_waiting
from bot.measure.workspace.side import SideSetup

LOOKS = 100
RUNS = 10  # at most, to get that many looks at a short command
WAITING = 0.1  # share of the time


def blind_spot(sides: Sequence[SideSetup]) -> str | None:
    """Watch the command on each side, and say what makes it unfit for a duet."""
    for side in sides:
        looks: list[tuple[float, int]] = []
        for _ in range(RUNS):
            looks += side.launcher.run(side.command(), watch=True).looks
            if len(looks) >= LOOKS:
                break
        if habit := describe(looks):
            return f"on {side.name} the command {habit}"
    return None


def describe(looks: Sequence[tuple[float, int]]) -> str | None:
    if len(looks) < RUNS:
        return "ends before the scheduler could interleave two of it"
    if (waiting := share_waiting(looks)) > WAITING:
        return f"waits for about {waiting:.0%} of its time"
    cores = cores_wanted(looks)
    return f"would use about {cores:.1f} cores" if cores > MANY_CORES else None
