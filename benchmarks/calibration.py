"""Checks the verdicts against simulated noise, where the truth is known: `python -m benchmarks.calibration`."""

import argparse

import numpy as np

from bot import Policy
from tests.simulation import SHAPES, Case, simulate, until_decided


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials = parser.parse_args().trials
    cases = [Case("paired", shape) for shape in SHAPES]
    cases += [Case("same-machine", shape) for shape in SHAPES]
    cases += [Case("separate", shape, runs=40) for shape in SHAPES]
    cases += [Case("separate", "heavy-tailed", runs=40, jobs=2)]
    cases += [Case("separate", "heavy-tailed", runs=runs) for runs in (0, 2, 5, 10)]
    cases += [Case("separate", "heavy-tailed", benchmarks, runs=40) for benchmarks in (1, 1000)]
    cases += [Case(design, "heavy-tailed", 1000) for design in ("paired", "same-machine")]
    print("design        noise         benchmarks  runs  jobs  trials  false alarms  covered  floor  caught at floor")
    for case in cases:
        count = trials if case.benchmarks < 100 else max(trials // 4, 1)
        found = simulate(case, count)
        print(
            f"{case.design:13} {case.shape:13} {case.benchmarks:10} {case.runs:5} {case.jobs:5} {count:7}"
            f" {found.false_alarms:13.1%} {found.covered:8.1%} {found.floor:6.0%} {found.caught_at_floor:16.0%}",
            flush=True,
        )
    for worsening, most_rounds in (0, 100), (0.03, 30):
        rng = np.random.default_rng(0)
        duets = [until_decided(rng, worsening, most_rounds, Policy(min_change=0.01)) for _ in range(trials)]
        regressed = np.mean([comparison.verdict == "regressed" for comparison, _ in duets])
        rounds = np.median([rounds for _, rounds in duets])
        print(
            f"duet {worsening:+.0%}, up to {most_rounds} rounds: regressed {regressed:.1%}, median {rounds:.0f} rounds"
        )


if __name__ == "__main__":
    main()
