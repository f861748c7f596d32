"""How often a duet, alternating rounds and hyperfine raise a false alarm, and catch 3% more work. Also a duet's bias.

    python benchmarks/duet.py FOLDER [--trials 40]

Needs Linux and hyperfine, and about half an hour of one core. FOLDER keeps the trials, to be scored again.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from duet_trials import measure

from bot import Run, compare
from bot.analysis import Policy, undecided
from bot.measure.rounds.command import WholeCommand
from bot.model import Benchmark, Sides

POLICY = Policy(min_change=0.01)
# The mode, and the figures that share one false-alarm budget. The first is the one whose noise is shown.
METHODS = {
    "duet": ("duet", ["cpu", "memory"]),
    "alternate": ("alternate", ["wall", "cpu", "memory"]),
    "harness, CPU seconds, duet": ("duet", ["inner cpu"]),
    "harness, CPU seconds, alternate": ("alternate", ["inner cpu"]),
    "harness, wall clock, duet": ("duet", ["inner wall"]),
    "harness, wall clock, alternate": ("alternate", ["inner wall"]),
}


def runs(rounds, figures):
    def benchmark(usage, figure):
        return Benchmark("workload", np.array([usage[figure]], float), figure, "B" if figure == "memory" else "s")

    return [[Run(tuple(benchmark(usage, each) for each in figures)) for usage in rounds[side]] for side in rounds]


def paired(mode, figures):
    def alarm(trial):
        return compare(*runs(trial[mode], figures), design="paired", policy=POLICY).verdict == "regressed"

    return alarm


def duet_until_decided(trial):
    base, head = runs(trial["duet"], ["cpu", "memory"])
    for count in range(WholeCommand.fewest_rounds, len(base) + 1, 2):
        if not undecided(Sides(base[:count], head[:count], "paired"), POLICY):
            break
    return compare(base[:count], head[:count], design="paired", policy=POLICY).verdict == "regressed"


def hyperfine_ratio(trial):
    """Head over base and its uncertainty, as hyperfine's summary prints them."""
    base, head = (np.array(trial["hyperfine"][side]) for side in ("base", "head"))
    ratio = head.mean() / base.mean()
    return ratio, ratio * np.hypot(base.std(ddof=1) / base.mean(), head.std(ddof=1) / head.mean())


def hyperfine_means(trial):
    return hyperfine_ratio(trial)[0] - 1 >= POLICY.min_change


def hyperfine_summary(trial):
    ratio, uncertainty = hyperfine_ratio(trial)
    return ratio - 1 >= max(uncertainty, POLICY.min_change)


def hyperfine_compared(trial):
    times = [np.array(trial["hyperfine"][side]) for side in ("base", "head")]
    base, head = ([Run((Benchmark("workload", side, processes=(1,) * len(side)),))] for side in times)
    return compare(base, head, policy=POLICY).verdict == "regressed"


def log_ratios(trials, mode, figure):
    """A row for each trial, a column for each round."""
    base, head = ([[usage[figure] for usage in trial[mode][side]] for trial in trials] for side in ("base", "head"))
    return np.log(np.divide(head, base))


def print_alarms(same, slower):
    print("| Method | Identical code called regressed | 3% more work caught | Noise of a round |\n|---|--:|--:|--:|")
    rules = {name: paired(*method) for name, method in METHODS.items()} | {
        "duet, until decided, 30 rounds at most": duet_until_decided,
        "hyperfine, means 1% apart": hyperfine_means,
        "hyperfine, ratio beyond its ±": hyperfine_summary,
        "hyperfine, then `benchwarden compare`": hyperfine_compared,
    }
    for name, alarm in rules.items():
        counts = " | ".join(f"{sum(map(alarm, trials))} of {len(trials)}" for trials in (same, slower))
        noise = ""
        if name in METHODS:
            mode, figures = METHODS[name]
            noise = f"{np.median(log_ratios(same, mode, figures[0]).std(axis=1, ddof=1)):.1%}"
        print(f"| {name} | {counts} | {noise} |")


def print_bias(by_percent):
    print("\n| Work added | Rounds | Duet | Alternate, CPU time |\n|--:|--:|--:|--:|")
    for _, trials in sorted(by_percent.items()):
        cells = []
        for mode in ("duet", "alternate"):
            logs = log_ratios(trials, mode, "cpu")
            cells.append(
                f"{np.expm1(logs.mean()):+.1%} ± {1.96 * np.exp(logs.mean()) * logs.std() / logs.size**0.5:.1%}"
            )
        print(f"| {trials[0]['added']:.1%} | {logs.size} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=40, help="measure until the folder has this many (0: only score)")
    arguments = parser.parse_args()
    if arguments.trials:
        measure(arguments.folder, arguments.trials)
    trials = [json.loads(path.read_text()) for path in sorted(arguments.folder.glob("trial-*.json"))]
    by_percent = {}
    for trial in trials:
        by_percent.setdefault(trial["percent"], []).append(trial)
    print_alarms(by_percent[0], by_percent[3])
    print_bias(by_percent)
    seconds = np.median([usage["cpu"] for trial in by_percent[0] for usage in trial["alternate"]["base"]])
    loads = np.percentile([trial["load"] for trial in trials], [0, 50, 100])
    print(f"\nThe command takes {seconds:.3f} CPU seconds. Load average, least, median and most: {loads.round(1)}")


if __name__ == "__main__":
    main()
