"""Simulated measurements, for which the truth is known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from bot import Policy, Run, compare
from bot.analysis import Comparison, undecided
from bot.history.paired import with_changes
from bot.history.trend import Trend, trend
from bot.model import Benchmark, Design, Samples, Sides
from bot.model.history import History, stacked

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
    """A duet that stops early, as in `run`. Its ratios have 2% of noise, and one in twenty is disturbed."""
    ratios = rng.normal(0, 0.02, (most_rounds, 1)) * np.where(rng.random((most_rounds, 1)) < 0.05, 8, 1)
    base, head = as_runs(np.ones_like(ratios)), as_runs(np.exp(ratios) * (1 + worsening))
    looks = range(10, most_rounds, 2)
    rounds = next(
        (each for each in looks if not undecided(Sides(base[:each], head[:each], "paired"), policy)), most_rounds
    )
    return compare(base[:rounds], head[:rounds], design="paired", policy=policy), rounds


@dataclass(frozen=True)
class Setup:
    shape: str = "normal"
    rounds: int = 10
    noise: float = 0.02  # of a round's ratio
    gaps: float = 0.0  # the share of pushes whose run is lost
    policy: Policy = Policy()  # noqa: RUF009 (it is frozen)


def measured(rng: Generator, levels: Samples, setup: Setup, pushes: Sequence[tuple[int, int]]) -> list[History]:
    """`levels` has a row for each commit, and `pushes` the base and head of each run. Commit N is called "N"."""
    runs = []
    for base, head in pushes:
        runner, size = rng.lognormal(0, 0.1), (setup.rounds, levels.shape[1])
        before, after = (
            levels[commit] * runner * np.exp(SHAPES[setup.shape](rng, size) * setup.noise / np.sqrt(2))
            for commit in (base, head)
        )
        own = History.of([replace(run, commit=str(head)) for run in as_runs(after)]).as_one_run()
        found = with_changes(own, "", Sides(as_runs(before), as_runs(after), "paired"), setup.policy, suites=1)
        runs.append(replace(found, bases=[str(base)]))
    return runs


def tracked(rng: Generator, levels: Samples, setup: Setup, pushes: Sequence[tuple[int, int]] = ()) -> Trend:
    """By default each commit is one push."""
    pushes = pushes or [(commit - 1, commit) for commit in range(1, len(levels)) if rng.random() >= setup.gaps]
    history = stacked([[run] for run in measured(rng, levels, setup, pushes)])
    return trend(history, setup.policy, line=[*map(str, range(len(levels)))])
