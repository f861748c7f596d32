"""For `benchwarden noise`: each benchmark's noise and floor, and how much measuring a given change would need."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from bot.analysis import rows, verdicts
from bot.analysis.benchmark_rules import measurements_of, subjects_of, with_units
from bot.analysis.comparison import HISTORY
from bot.analysis.designs import paired
from bot.analysis.designs.choose import SuiteEstimator
from bot.analysis.estimate import Budget, Estimate
from bot.analysis.forecast import judging
from bot.analysis.forecast.cpu_models import models_of
from bot.analysis.matching import comparable, like_newest
from bot.analysis.policy import Policy
from bot.analysis.result import SCHEMA
from bot.analysis.stats import means, nan_arrays
from bot.analysis.validate import check_policy
from bot.model import MAX_ROUNDS, Design, InputError, Run, Sides

MOST_JOBS = 10  # more would hardly lower the floor, which then comes from the history's level


@dataclass(frozen=True, slots=True)
class BenchmarkNoise:
    name: str
    metric: str
    unit: str
    gates: bool
    median: float
    noise: float | None  # relative standard deviation from job to job, from process to process, or of a round's ratio
    floor: float | None
    needed: int | None  # jobs or rounds that would detect the report's change; None if no sensible number does
    min_change: float


@dataclass(frozen=True)
class NoiseReport:
    design: Design
    runs: int
    change: float  # the worsening that one wants to see
    entries: tuple[BenchmarkNoise, ...]
    machine_share: float | None  # of the variance between jobs, the part that all benchmarks have in common
    cpus: tuple[str, ...]
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        parts = asdict(self)
        return {"schema": SCHEMA, "benchmarks": parts.pop("entries"), **parts}


@np.errstate(all="ignore")  # NaN marks what is absent or can't be computed
def noise_report(
    runs: Sequence[Run], design: Design, change: float, policy: Policy, rounds: Sides | None = None
) -> NoiseReport:
    """`runs` are CI jobs, oldest first, if the design is separate; otherwise repeats of one commit on one machine.

    With the paired design they are base's side of the `rounds`.
    """
    check_policy(policy)
    warnings = dict.fromkeys(warning for run in runs for warning in run.warnings)
    if design == "separate":
        (history,) = with_units([like_newest(runs[-HISTORY - 1 :])], policy, "")
        runs = [*history[:-1], *with_units(runs[-1:], policy, "")]
    elif runs:
        runs = with_units(comparable(Sides(runs, runs[-1:]), policy.min_change).base, policy, "")
    subjects = subjects_of(runs[-1:] if design == "separate" else runs, policy, "")
    if rounds:
        head = with_units(rounds.head, policy, "")
        subjects = [subject for subject, runs in zip(subjects, measurements_of(head, subjects), strict=True) if runs]
    if not subjects:
        raise InputError("No benchmark is left to look at. Check the config's `ignore` patterns.")
    if design == "separate":
        suite = SuiteEstimator(Sides(runs[-1:], runs[-1:], design, runs[:-1]), subjects)
    elif rounds:
        suite = SuiteEstimator(replace(rounds, base=runs, head=head), subjects)
    else:
        suite = SuiteEstimator(Sides(runs, runs, design), subjects)
    budget = Budget(policy.false_alarms, policy.false_alarms, policy.false_alarms / max(suite.checks, 1))
    present, trials, machine_share = _of_jobs(suite, budget) if design == "separate" else _of_rounds(suite, budget)

    # Only the noise matters here. The report says separately when the minimum change is what hides a change.
    any_size = [replace(subject, min_change=0, min_difference=0) for subject in subjects]
    needed = np.where(suite.exact, 1, 0)
    for size, estimate in trials:
        needed[(needed == 0) & (verdicts.floor_of(estimate, suite.scale, any_size) <= change)] = size
        if needed.all():
            break
    entries = _entries(suite, present, needed.tolist())
    cpus = models_of(runs)
    return NoiseReport(design, len(runs), change, tuple(entries), machine_share, tuple(cpus), tuple(warnings))


def _of_jobs(suite: SuiteEstimator, budget: Budget) -> tuple[Estimate, Iterator[tuple[int, Estimate]], float | None]:
    """The estimate of one job, that of ever more jobs, and the machine's share of the variance."""
    if not suite.jobs.has_history.any():
        raise InputError(
            f"The noise between jobs takes at least {judging.FEWEST_RUNS} runs of a benchmark to learn. "
            "Give more runs, or use --design same-machine if these ran on one machine."
        )
    known, learned = suite.jobs.forecast, suite.jobs.has_history
    one = judging.expected_estimate(known, 1, budget).where(learned & ~suite.exact, suite.estimate(budget))
    more = (
        (jobs, judging.expected_estimate(known, jobs, budget).where(learned, one)) for jobs in range(1, MOST_JOBS + 1)
    )
    shares = np.where(suite.timed & learned, np.maximum(1 - (known.adjusted.noise[-1] / one.noise) ** 2, 0), np.nan)
    return one, more, rows.numbers(nan_arrays.median(shares[:, None]))[0]


def _of_rounds(suite: SuiteEstimator, budget: Budget) -> tuple[Estimate, Iterator[tuple[int, Estimate]], None]:
    """The estimate of as many processes a side as were given, and that of ever more rounds."""
    present = suite.estimate(budget)
    if np.isnan(present.noise).all():
        raise InputError(
            "One process says nothing about the noise between processes. Run the benchmarks at least five times, "
            "and give every result; or give a history."
        )
    sizes = np.unique(np.geomspace(3, MAX_ROUNDS, 100).round().astype(int)).tolist()
    return present, ((rounds, _with_rounds(present, rounds, suite, budget)) for rounds in sizes), None


def _with_rounds(present: Estimate, rounds: int, suite: SuiteEstimator, budget: Budget) -> Estimate:
    ones = np.ones_like(present.noise)
    df = rounds - 2 * means.trimmed(np.array(rounds)) - 1
    sides = 1 if suite.sides.design == "paired" else 2  # a ratio of two processes has the noise of both
    ratios = means.Mean(0 * ones, sides * present.noise**2 / rounds, df * ones, rounds * ones)
    return paired.estimate(present.reference, ratios, np.zeros_like(suite.timed), budget)


def _entries(suite: SuiteEstimator, present: Estimate, needed: list[int]) -> Iterator[BenchmarkNoise]:
    noise = rows.numbers(np.where(suite.scale.logarithmic | suite.exact, present.noise, np.nan))
    floor = rows.numbers(verdicts.floor_of(present, suite.scale, suite.subjects))
    for j, subject in enumerate(suite.subjects):
        yield BenchmarkNoise(
            *subject.key,
            unit=subject.unit,
            gates=subject.gates,
            median=float(suite.base.median[j]),
            noise=noise[j],
            floor=floor[j],
            needed=needed[j] or None,
            min_change=subject.min_change,
        )
