"""Checks the verdicts against simulated noise, where the truth is known: `python -m benchmarks.calibration`."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bot import Policy, Run, compare
from bot.analysis import Comparison, undecided
from bot.model import Benchmark, Design, Samples, Sides

Size = tuple[int, int]

# Each has a standard deviation of about one.
SHAPES: dict[str, Callable[[Generator, Size], Samples]] = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.exponential(size=size),
    "heavy-tailed": lambda rng, size: rng.standard_t(3, size) / np.sqrt(3),
    "two-valued": lambda rng, size: 2.1 * (rng.random(size) < 0.3) + rng.normal(0, 0.2, size),
}


@dataclass(frozen=True)
class Case:
    design: Design
    shape: str = "normal"
    benchmarks: int = 10
    runs: int = 10  # rounds, processes a side, or runs of history
    jobs: int = 1  # of head, in the separate design

    def measure(self, rng: Generator, runs: int) -> Samples:
        """Benchmarks with 1.5% to 6% of noise. Separate jobs also share their machine's."""
        noise = np.geomspace(0.015, 0.06, self.benchmarks) * SHAPES[self.shape](rng, (runs, self.benchmarks))
        machine = 0.04 * SHAPES[self.shape](rng, (runs, 1)) if self.design == "separate" else 0
        return np.exp(noise + machine)


@dataclass(frozen=True)
class Figures:
    false_alarms: float  # share of clean reports
    covered: float  # share of ranges that hold the truth
    caught_at_floor: float
    floor: float  # the median


def as_runs(levels: Samples) -> list[Run]:
    names = [f"b{j}" for j in range(levels.shape[1])]
    return [Run(tuple(map(Benchmark, names, row[:, None]))) for row in levels]


def simulate(case: Case, trials: int, seed: int = 0) -> Figures:
    rng = np.random.default_rng(seed)
    outcomes = np.array([_trial(case, rng) for _ in range(trials)])
    false_alarms, covered, caught = outcomes[:, :3].mean(axis=0)
    return Figures(false_alarms, covered, caught, float(np.median(outcomes[:, 3])))


def _trial(case: Case, rng: Generator) -> tuple[bool, float, bool, float]:
    """A clean comparison; then a fresh measurement of head, with one benchmark worse by the floor that it reported."""
    separate = case.design == "separate"
    history = as_runs(case.measure(rng, case.runs)) if separate else []
    base = as_runs(case.measure(rng, 1 if separate else case.runs))
    clean, worse = (case.measure(rng, case.jobs if separate else case.runs) for _ in range(2))

    first = compare(base, as_runs(clean), design=case.design, history=history)
    covered = np.mean([bool(row.change and row.change.low <= 0 <= row.change.high) for row in first.rows])
    j = rng.integers(case.benchmarks)
    floor = first.rows[j].floor or 0
    worse[:, j] *= 1 + floor
    second = compare(base, as_runs(worse), design=case.design, history=history)
    return first.verdict == "regressed", float(covered), second.rows[j].verdict == "regressed", floor


def until_decided(rng: Generator, worsening: float, most_rounds: int, policy: Policy) -> tuple[Comparison, int]:
    """A duet that is looked at as `run` does. Its ratios have 2% of noise, and one in twenty is disturbed."""
    ratios = rng.normal(0, 0.02, (most_rounds, 1)) * np.where(rng.random((most_rounds, 1)) < 0.05, 8, 1)
    base, head = as_runs(np.ones_like(ratios)), as_runs(np.exp(ratios) * (1 + worsening))
    looks = range(10, most_rounds, 2)
    rounds = next(
        (each for each in looks if not undecided(Sides(base[:each], head[:each], "paired"), policy)), most_rounds
    )
    return compare(base[:rounds], head[:rounds], design="paired", policy=policy), rounds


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
        count = trials if case.benchmarks < 100 else trials // 4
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
