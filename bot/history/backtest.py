"""Replays a history: each run is judged as a pull request against the runs before it, with and without a slowdown."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bot.analysis import verdicts
from bot.analysis.benchmark_rules import levels_of, subjects_of, with_units
from bot.analysis.estimate import Budget
from bot.analysis.forecast import judging
from bot.analysis.forecast.weights import MOST_RUNS
from bot.analysis.matching import like_newest
from bot.analysis.policy import Policy
from bot.analysis.result import Alert
from bot.analysis.stats import nan_arrays
from bot.analysis.stats.nan_arrays import Mask, Positions
from bot.history.streaks import StreakFinder
from bot.history.trend import trend
from bot.model import InputError, Run

SLOWDOWNS = (0.05, 0.1, 0.25, 0.5, 1.0)
WARM_UP = 10  # runs of a benchmark that only serve as history
LASTING = 3  # an alarm was true if this many runs after it were all worse than as many before it
STEP_LASTING = 10  # a step was true if this many runs after it kept half of its rise


@dataclass(frozen=True)
class Shares:
    """One share for each way of measuring."""

    one_job: float
    measured_again: float  # with the next run as a second job, whenever the first had a suspect
    on_branch: float  # by a streak


@dataclass(frozen=True)
class Backtest:
    suite: str
    runs: Sequence[Run]
    benchmarks: int  # those that were scored
    trials: int  # runs that were judged as a pull request
    false_alarms: Shares  # of the trials
    second_jobs: float  # the share of the trials that had a suspect
    caught: dict[float, Shares]  # for each of the SLOWDOWNS
    alerts: Sequence[Alert]
    passing: Sequence[Alert]  # the steps among them that did not last

    def to_dict(self) -> dict[str, Any]:
        return {
            "suite": self.suite,
            "runs": len(self.runs),
            "benchmarks": self.benchmarks,
            "trials": self.trials,
            "false_alarms": asdict(self.false_alarms),
            "second_jobs": self.second_jobs,
            "caught": [{"slowdown": size, **asdict(shares)} for size, shares in self.caught.items()],
            "alerts": [
                {**alert.to_dict(), "commit": self.runs[alert.first].commit, "passed": alert in self.passing}
                for alert in self.alerts
            ],
        }


@np.errstate(all="ignore")  # NaN marks what is absent or can't be computed
def backtest(suite: str, runs: Sequence[Run], policy: Policy, advance: Callable[[], object] = lambda: None) -> Backtest:
    """`advance` is called after each of the SLOWDOWNS."""
    replay = Replay(suite, runs, policy)
    caught = {}
    for size in SLOWDOWNS:
        caught[size] = Shares(replay.caught(1, size), replay.caught(2, size), replay.caught_on_branch(size))
        advance()
    found = trend(runs, policy, suite)
    alerts = found.gating(found.alerts)
    steps = [alert for alert in alerts if alert.kind == "step"]
    return Backtest(
        suite=suite,
        runs=runs,
        benchmarks=int(replay.scored.any(axis=0).sum()),
        trials=replay.trials,
        false_alarms=Shares(replay.false_alarms(1), replay.false_alarms(2), replay.false_alerts(steps)),
        second_jobs=replay.second_jobs(),
        caught=caught,
        alerts=alerts,
        passing=list(filter(replay.has_passed, steps)),
    )


class Replay:
    """One forecast serves all trials, since none of its rows depends on a later one.

    In the tables each benchmark has only the runs that measured it. `rows` says which those are.
    """

    def __init__(self, suite: str, runs: Sequence[Run], policy: Policy) -> None:
        if len(runs) > MOST_RUNS:
            raise InputError(f"{len(runs):,} runs are too many to replay. Take the latest with --runs {MOST_RUNS}.")
        (history,) = with_units([like_newest(runs)], policy, suite)
        subjects = subjects_of([history], policy, suite)
        values = levels_of(history, subjects)
        position = np.arange(len(runs))[:, None]
        noisy = np.array([subject.gates and not subject.exact for subject in subjects], dtype=bool)
        self.scored = noisy & (position >= WARM_UP) & (position < nan_arrays.count(values) - LASTING - 1)
        if not self.scored.any():
            raise InputError(
                f"A backtest takes at least {WARM_UP + LASTING + 2} runs of a benchmark that can fail a check and is "
                f"no exact count. The most is {nan_arrays.count(values)[noisy].max(initial=0)}."
            )
        self.streak = policy.streak
        self.finder = StreakFinder(suite, subjects, values, history.cpus, policy.false_alarms)
        self.columns = {subject.key: j for j, subject in enumerate(subjects)}
        self.rows = nan_arrays.packed(values)[1]
        self.jobs = [self.finder.forecast.at(self._following(jobs)) for jobs in (1, 2)]
        self.trials = int(self._runs_with(self.scored).sum())
        chance = policy.false_alarms
        self.budget = Budget(chance, chance, chance / self.finder.checks[self.rows])

    def false_alarms(self, jobs: int) -> float:
        """The share of the trials with a regression that did not last. A second job runs only after a suspect."""
        regressed = self._judge(jobs, 0)[0] & ~self.lasted(jobs)
        if jobs > 1:
            regressed &= self._runs_with(self._judge(1, 0)[1])[self.rows]
        return self.share(regressed)

    def second_jobs(self) -> float:
        return self.share(self._judge(1, 0)[1])

    def false_alerts(self, steps: Iterable[Alert]) -> float:
        return len({step.confirmed for step in steps if self.has_passed(step)}) / self.trials

    def caught(self, jobs: int, slowdown: float) -> float:
        """How often a slowdown of one benchmark is called a regression."""
        regressed = self._judge(jobs, slowdown)[0]
        if jobs > 1:
            regressed &= self._judge(1, slowdown)[1]
        return float(regressed[self.scored].mean())

    def caught_on_branch(self, slowdown: float) -> float:
        """How often a lasting step is an alert as soon as it has lasted for a streak."""
        starts = np.arange(len(self.rows) - self.streak + 1)[:, None]
        counted = self.scored[: len(starts)] & (starts + self.streak <= self.finder.size)
        if not counted.any():
            return 0.0
        return float(self.finder.from_each_run(self.streak, np.log1p(slowdown))[counted].mean())

    def has_passed(self, step: Alert) -> bool:
        """Whether the benchmark fell back soon after. False near the end of the history, where that isn't known yet."""
        levels = self.finder.forecast.plain.value[:, self.columns[step.name, step.metric]]
        before, during, after = (part[part == part] for part in np.split(levels, [step.first, step.confirmed + 1]))
        if len(after) < STEP_LASTING:
            return False
        level = np.median(before[-STEP_LASTING:])
        rise = np.median(during) - level
        return bool(rise <= 0 or np.median(after[:STEP_LASTING]) - level < rise / 2)

    def _judge(self, jobs: int, slowdown: float) -> tuple[Mask, Mask]:
        """Where the verdict is `regressed`, and where it is at least `suspect`."""
        estimate = judging.weigh(self.jobs[jobs - 1].worse_by(np.log1p(slowdown)), self.budget)
        large = verdicts.is_large(estimate, self.finder.scale, self.finder.subjects)
        return large & (estimate.shift > estimate.bar), large & (estimate.shift > estimate.suspect_bar)

    def lasted(self, jobs: int) -> Mask:
        """Whether the runs after the jobs were all worse than the runs before them."""
        levels = self.jobs[0].plain.value[0]
        before = np.fmax.reduce([np.roll(levels, age + 1, axis=0) for age in range(LASTING)])
        after = np.fmin.reduce([np.roll(levels, -jobs - later, axis=0) for later in range(LASTING)])
        lasted: Mask = after > before
        return lasted

    def _following(self, jobs: int) -> Positions:
        """For each cell, its run and the next ones. Those that wrap around the end are not scored."""
        return np.array([np.roll(self.rows, -job, axis=0) for job in range(jobs)])

    def share(self, cells: Mask) -> float:
        """Of the trials, those with any of the cells."""
        return int(self._runs_with(cells & self.scored).sum()) / self.trials

    def _runs_with(self, cells: Mask) -> Mask:
        return np.bincount(self.rows[cells], minlength=len(self.rows)) > 0
