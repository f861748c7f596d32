"""How often paired results on a branch open a false issue, and what they catch: `python -m benchmarks.paired_branch`.

Each push measures its commit against its parent, on a runner whose speed varies by 10%. The noise is simulated.
"""

import argparse

import numpy as np
from numpy.random import Generator

from benchmarks.targets import Targets
from bot import Policy
from bot.model import Samples
from tests.simulation import SHAPES, Setup, tracked

PUSHES = 200  # in one history, as the App keeps by default


def false_issues(rng: Generator, setup: Setup, histories: int) -> tuple[int, int]:
    """In unchanged code: how many pushes would open an issue, and how many there were."""
    found = [tracked(rng, np.ones((PUSHES + 1, 6)), setup) for _ in range(histories)]
    opened = sum(len({alert.confirmed for alert in each.alerts}) for each in found)
    return opened, sum(len(each.history) for each in found)


def caught(rng: Generator, rise: Samples, kind: str, trials: int) -> float:
    """The share of trials in which one benchmark of six, multiplied by `rise`, gets an alert of that kind."""
    levels = np.ones((len(rise), 6))
    levels[:, 0] = rise
    alerts = (tracked(rng, levels, Setup()).alerts for _ in range(trials))
    return float(np.mean([any((alert.name, alert.kind) == ("b0", kind) for alert in each) for each in alerts]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=20, help=f"of {PUSHES} pushes, for each case")
    histories = parser.parse_args().histories
    targets, rng = Targets(), np.random.default_rng(0)
    # With no minimum change, only the statistics stand between noise and an issue.
    strictest = Policy(min_change=0)
    cases = {f"{shape} noise": Setup(shape, policy=strictest) for shape in SHAPES}
    cases["5 rounds"] = Setup(rounds=5, policy=strictest)
    cases["one run in four lost"] = Setup("heavy-tailed", gaps=0.25, policy=strictest)
    for name, setup in cases.items():
        opened, pushes = false_issues(rng, setup, histories)
        targets.at_most(f"false issues in 200 pushes, {name} ({opened} in {pushes})", 200 * opened / pushes, 1)
    for size in 0.03, 0.05, 0.15:
        print(f"a step of {size:.0%}: caught at once in {caught(rng, np.array([1, 1 + size]), 'step', 200):.0%}")
    for rate in 0.005, 0.01:
        rise = (1 + rate) ** np.maximum(np.arange(-20, 41), 0)
        print(f"a creep of {rate:.1%} a commit: caught within 40 commits in {caught(rng, rise, 'drift', 30):.0%}")
    targets.exit()


if __name__ == "__main__":
    main()
