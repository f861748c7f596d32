"""The benchmarks under judgement, with the policy's rules applied to each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from bot.analysis.policy import Policy, matches
from bot.model import Benchmark, Better, Key, Run, Samples
from bot.model.units import normalise

KNOWN_UNITS = ("s", "B", "ops/s")  # any other unit is free text, which a rule may overrule


@dataclass(slots=True)
class Subject:
    """One metric of one benchmark, and what counts as a change in it."""

    key: Key
    unit: str
    better: Better
    exact: bool
    gates: bool
    min_change: float
    min_difference: float
    ignore: bool = False

    @property
    def sign(self) -> int:
        """The direction in which it gets worse."""
        return 1 if self.better == "lower" else -1

    @property
    def timed(self) -> bool:
        """Whether it may depend on the speed of the machine."""
        return not self.exact and self.unit != "B"


def signs_of(subjects: Sequence[Subject]) -> Samples:
    return np.array([subject.sign for subject in subjects], dtype=float)


def subjects_of(runs: Sequence[Run], policy: Policy, suite: str) -> list[Subject]:
    """Every benchmark that isn't ignored, as the first run that has it describes it."""
    found: dict[Key, Benchmark] = {}
    for run in runs:
        if not run.by_key.keys() <= found.keys():
            found |= {key: benchmark for key, benchmark in run.by_key.items() if key not in found}
    subjects = (subject_of(benchmark, policy, suite) for benchmark in found.values())
    return [subject for subject in subjects if not subject.ignore]


def subject_of(benchmark: Benchmark, policy: Policy, suite: str) -> Subject:
    least = policy.min_time if benchmark.unit == "s" else 0.0
    subject = Subject(
        benchmark.key, benchmark.unit, benchmark.better, benchmark.exact, benchmark.gates, policy.min_change, least
    )
    for rule in policy.rules:
        if matches(rule.pattern, benchmark.name, benchmark.metric, suite):
            for setting in ("ignore", "gates", "min_change", "min_difference", "better"):
                if (value := getattr(rule, setting)) is not None:
                    setattr(subject, setting, value)
    return subject


def with_units(runs: Sequence[Run], policy: Policy, suite: str) -> Sequence[Run]:
    """Convert the numbers whose unit only a rule knows."""
    rules = [rule for rule in reversed(policy.rules) if rule.unit]
    if not rules:
        return runs

    @cache
    def stated(key: Key) -> str | None:
        return next((rule.unit for rule in rules if matches(rule.pattern, *key, suite)), None)

    def convert(benchmark: Benchmark) -> Benchmark:
        if benchmark.unit in KNOWN_UNITS or not (text := stated(benchmark.key)):
            return benchmark
        unit = normalise(text)
        spread = benchmark.spread and benchmark.spread * unit.scale
        better = "higher" if unit.name == "ops/s" else benchmark.better
        return replace(benchmark, samples=benchmark.samples * unit.scale, spread=spread, unit=unit.name, better=better)

    return [replace(run, benchmarks=tuple(map(convert, run.benchmarks))) for run in runs]


def measurements_of(runs: Sequence[Run], subjects: Sequence[Subject]) -> list[list[Benchmark]]:
    """For each subject, what each run measured of it in its unit."""
    return [[b for run in runs if (b := run.by_key.get(s.key)) and b.unit == s.unit] for s in subjects]


def levels_of(runs: Sequence[Run], subjects: Sequence[Subject]) -> Samples:
    """A runs x subjects table of medians: NaN where a run lacks the benchmark, or has it in another unit."""
    keys = [subject.key for subject in subjects]
    table = np.array([list(map(run.levels.get, keys)) for run in runs], dtype=float).reshape(len(runs), len(keys))
    for position, column in _other_units(runs, subjects):
        table[position, column] = np.nan
    return table


def _other_units(runs: Sequence[Run], subjects: Sequence[Subject]) -> list[tuple[int, int]]:
    """The run and the subject, by position, wherever the two disagree about the unit."""
    units = {subject.unit for subject in subjects}
    if len(units) == 1 and units == {benchmark.unit for run in runs for benchmark in run.benchmarks}:
        return []
    return [
        (position, column)
        for position, run in enumerate(runs)
        for column, subject in enumerate(subjects)
        if (benchmark := run.by_key.get(subject.key)) and benchmark.unit != subject.unit
    ]
