"""Applies the policy's rules to each benchmark. The result is a `Subject`: what the statistics need to know of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

import numpy as np

from bot.analysis.policy import PLAIN_BYTES, PLAIN_SHARE, Amount, Policy
from bot.model import Benchmark, Better, Key, Run, Samples
from bot.model.history import Heading, History
from bot.model.units import is_speed, normalise

R = TypeVar("R", Run, History)

KNOWN_UNITS = ("s", "B", "ops/s")  # any other unit is free text, which a rule may overrule
ALIGNMENT = 8  # bytes, of which an object's size is a multiple
_ALLOCATED = re.compile(r"b/op|alloc", re.IGNORECASE)
_CPU_EVENTS = re.compile(r"instr|cycle|cache|branch|\bhits?\b|\bmiss|\b(ir|[di][1l]m[rw])\b", re.IGNORECASE)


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
    max: float | None = None
    min: float | None = None
    guessed: bool = False  # neither the results nor a rule say which way is better

    @property
    def sign(self) -> int:
        """The direction in which it gets worse."""
        return 1 if self.better == "lower" else -1

    @property
    def timed(self) -> bool:
        """Whether it may depend on the speed of the machine."""
        return not self.exact and self.unit != "B"

    @property
    def has_limit(self) -> bool:
        return self.max is not None or self.min is not None

    @property
    def is_speed(self) -> bool:
        return is_speed(self.unit)

    @property
    def is_allocated(self) -> bool:
        """Whether it is the bytes that one operation allocates."""
        return self.unit == "B" and bool(_ALLOCATED.search(self.key[1]))

    @property
    def counts_cpu_events(self) -> bool:
        """Such a count repeats on one CPU model only: libraries choose their code by the model."""
        return bool(_CPU_EVENTS.search(f"{self.key[1]} {self.unit}"))


def signs_of(subjects: Sequence[Subject]) -> Samples:
    return np.array([subject.sign for subject in subjects], dtype=float)


def subjects_of(runs: Sequence[Run | History], policy: Policy, suite: str) -> list[Subject]:
    """Every benchmark that isn't ignored, as the first run that has it describes it."""
    found: dict[Key, Benchmark] = {}
    for benchmark in (each for run in runs for each in run.benchmarks):
        found.setdefault(benchmark.key, benchmark)
    subjects = (subject_of(benchmark, policy, suite) for benchmark in found.values())
    return [subject for subject in subjects if not subject.ignore]


def subject_of(benchmark: Benchmark, policy: Policy, suite: str) -> Subject:
    least = policy.min_time if benchmark.unit == "s" else 0.0
    subject = Subject(
        benchmark.key, benchmark.unit, benchmark.better, benchmark.exact, benchmark.gates, policy.min_change, least
    )
    if subject.is_allocated:  # no object is smaller, so a smaller difference is the runtime's own memory
        subject.min_difference = ALIGNMENT
    if benchmark.exact and benchmark.metric in PLAIN_BYTES:
        subject.min_change, subject.min_difference = max(subject.min_change, PLAIN_SHARE), PLAIN_BYTES[benchmark.metric]
    is_guess = benchmark.guessed
    for rule in policy.rules:
        if policy.applies(rule, benchmark.name, benchmark.metric, suite):
            if is_guess and rule.min is not None and rule.max is None:
                subject.better = "higher"
            is_guess = is_guess and all(each is None for each in (rule.better, rule.gates, rule.max, rule.min))
            for setting in ("ignore", "gates", "min_change", "min_difference", "better"):
                if (value := getattr(rule, setting)) is not None:
                    setattr(subject, setting, value)
            for setting in ("max", "min"):
                if (limit := in_unit(getattr(rule, setting), subject.unit)) is not None:
                    setattr(subject, setting, limit)
    subject.gates, subject.guessed = subject.gates and not is_guess, is_guess
    return subject


def in_unit(limit: Amount | float | None, unit: str) -> float | None:
    """A rule's limit as a number in `unit`, or None if it is meant for another metric of the benchmark."""
    if not isinstance(limit, Amount):
        return limit
    own, stated = normalise(unit), normalise(limit.unit)
    if not limit.unit:  # `max: 10` is no time or size, but `max: 0` can mean no bytes
        return limit.value if own.name not in KNOWN_UNITS or (own.name == "B" and not limit.value) else None
    return limit.value * stated.scale / own.scale if own.name.casefold() == stated.name.casefold() else None


def with_units(runs: Sequence[R], policy: Policy, suite: str) -> Sequence[R]:
    """Convert the numbers whose unit only a rule knows."""
    rules = [rule for rule in reversed(policy.rules) if rule.unit]
    if not rules:
        return runs

    @cache
    def stated(key: Key) -> str | None:
        return next((rule.unit for rule in rules if policy.applies(rule, *key, suite)), None)

    def convert(benchmark: Benchmark) -> tuple[Benchmark, float]:
        if benchmark.unit in KNOWN_UNITS or not (text := stated(benchmark.key)):
            return benchmark, 1
        unit = normalise(text)
        better = "higher" if unit.name == "ops/s" else benchmark.better
        if benchmark.guessed and unit.better:
            benchmark, better = replace(benchmark, guessed=False), unit.better
        return replace(benchmark, unit=unit.name, better=better), unit.scale

    def converted(run: R) -> R:
        pairs = list(map(convert, run.benchmarks))
        return replace(run, benchmarks=tuple(each for each, _ in pairs)).scaled(np.array([by for _, by in pairs]))

    return list(map(converted, runs))


def measurements_of(runs: Sequence[Run], subjects: Sequence[Subject]) -> list[list[Benchmark]]:
    """For each subject, what each run measured of it in its unit."""
    found: dict[Heading, list[Benchmark]] = {heading: [] for heading in headings_of(subjects)}
    for each in (each for run in runs for each in run.benchmarks) if found else ():
        if (own := found.get((each.name, each.metric, each.unit))) is not None:
            own.append(each)
    return [found[heading] for heading in headings_of(subjects)]


def levels_of(runs: Sequence[Run], subjects: Sequence[Subject]) -> Samples:
    """A runs x subjects table of medians: NaN where a run lacks the benchmark, or has it in another unit."""
    if isinstance(runs, History):
        return runs.table(headings_of(subjects))
    columns = {heading: column for column, heading in enumerate(headings_of(subjects))}
    table = np.full((len(runs), len(subjects) + 1), np.nan)  # the last column collects all other benchmarks
    for row, run in zip(table, runs, strict=True):
        row[[columns.get((each.name, each.metric, each.unit), -1) for each in run.benchmarks]] = run.medians
    return np.ascontiguousarray(table[:, :-1])


def headings_of(subjects: Sequence[Subject]) -> list[Heading]:
    return [(*subject.key, subject.unit) for subject in subjects]
