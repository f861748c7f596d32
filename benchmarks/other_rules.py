"""Scores other tools' rules on the trials of a backtest: `python -m benchmarks.other_rules HISTORY...`.

Each rule is simplified from its tool's documentation and source. The tools themselves are not run.
"""

import argparse
from collections.abc import Callable, Sequence

import numpy as np

from bot import Policy
from bot.analysis.stats import nan_arrays, student_t
from bot.formats import load_suites
from bot.history.backtest import Replay
from bot.model import Samples

SLOWDOWN = 0.25
FALSE_ALARMS = 0.05  # that each rule is also tuned to

# From a benchmark's earlier costs and the run's number of benchmarks: the cost that a rule expects, and how far above
# that its alarm is.
Rule = Callable[[Samples, int], tuple[float, float]]


def prediction_limit(costs: Samples, chance: float) -> tuple[float, float]:
    error = costs.std(ddof=1) * np.sqrt(1 + 1 / len(costs))
    return costs.mean(), float(student_t.critical(chance, len(costs) - 1) * error)


def interquartile_fence(costs: Samples, benchmarks: int) -> tuple[float, float]:
    recent = costs[-30:]
    lower, upper = np.percentile(np.abs(np.diff(recent)) / recent[1:], [25, 75])
    return costs[-1], costs[-1] * max(4 * upper - 3 * lower, 0.002)


def sixteen_runs(costs: Samples, benchmarks: int) -> tuple[float, float]:
    mean, margin = prediction_limit(costs[-16:], 0.1 / benchmarks)
    return mean, max(margin, 0.05 * mean)


RULES: dict[str, Rule] = {
    "github-action-benchmark (twice the last run)": lambda costs, _: (costs[-1], costs[-1]),
    "A fixed gate of 10%": lambda costs, _: (costs[-1], 0.1 * costs[-1]),
    "Bencher (t at 0.99, 60 runs)": lambda costs, _: prediction_limit(costs[-60:], 0.01),
    "rustc-perf (interquartile fence)": interquartile_fence,
    "cargo-bench-history (t, 16 runs)": sixteen_runs,
}


def scores(replay: Replay, rule: Rule) -> Samples:
    """Two tables, for the runs as they were and with the SLOWDOWN. A score above one is an alarm."""
    costs = np.exp(nan_arrays.ranked(replay.finder.forecast.measured, replay.rows))
    limits = np.full((2, *costs.shape), np.nan)
    for run, j in np.argwhere(replay.scored):
        limits[:, run, j] = rule(costs[:run, j], replay.finder.checks[replay.rows[run, j]])
    expected, margin = limits
    return np.array([(costs * factor - expected) / margin for factor in (1, 1 + SLOWDOWN)])


def row(replays: Sequence[Replay], rule: Rule) -> str:
    trials = [(replay, replay.lasted(1), *scores(replay, rule)) for replay in replays]

    def figures(limit: float) -> Samples:
        each = [
            (r.share((clean > limit) & ~lasted), (slow > limit)[r.scored].mean()) for r, lasted, clean, slow in trials
        ]
        return np.array(each).mean(axis=0)

    tuned = next(found for found in map(figures, np.geomspace(0.1, 1000, 500)) if found[0] <= FALSE_ALARMS)
    false_alarms, caught = figures(1)
    return f"{false_alarms:.0%} | {caught:.0%} | {tuned[1]:.0%}"


@np.errstate(all="ignore")
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", nargs="+", metavar="HISTORY")
    paths = parser.parse_args().histories
    replays = [Replay("", runs, Policy()) for path in paths for runs in load_suites(path).values()]
    print("| Rule, on one job | False alarms | +25% caught | The same, tuned to 5% false alarms |\n|---|--:|--:|--:|")
    for name, rule in RULES.items():
        print(f"| {name} | {row(replays, rule)} |", flush=True)


if __name__ == "__main__":
    main()
