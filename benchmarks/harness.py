"""Scores the trials that harness_trials.py left in a folder, and holds them to their targets.

Usage: python benchmarks/harness.py FOLDER
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

# For each method: the added work in percent that 80% of trials must catch, and how far off the estimate may be.
TARGETS = {
    "pytest": (3, 0.1),
    "pytest-10s": (2, 0.2),
    "asv": (3, 0.1),
    "go": (5, 0.2),
    "jmh": (5, 0.2),
    "vitest": (5, 0.2),
    "tinybench": (5, 0.2),
    "mitata": (5, 0.2),
    "criterion": (5, 0.2),
    "google-benchmark": (5, 0.2),
    "pytest-count": (1, 0.1),
    "command-count": (1, 0.1),
}


def is_slowed(trial, name):
    return bool(trial["slowed"]) and trial["slowed"] in name


def alarms(trial, figure="median", limit=0.01):
    """The benchmarks that were called slower."""
    if "flagged" in trial:  # by the tool's own comparison
        return trial["flagged"]
    if "changes" in trial:
        return [name for name, change in trial["changes"].items() if change[figure] > limit]
    return [row["name"] for row in trial["rows"] if row["gates"] and row["verdict"] == "regressed"]


def false_alarms(trials, *rule):
    return sum(any(not is_slowed(trial, name) for name in alarms(trial, *rule)) for trial in trials)


def caught(trials, *rule):
    return sum(any(is_slowed(trial, name) for name in alarms(trial, *rule)) for trial in trials)


def timed_rows(trials):
    return [row for trial in trials for row in trial["rows"] if row["gates"] and "memory" not in row["metric"]]


def estimates(trials):
    rows = (row for trial in trials for row in timed_rows([trial]) if is_slowed(trial, row["name"]))
    return [100 * row["change"]["estimate"] for row in rows]


def floor(trials):
    return median(100 * row["floor"] for row in timed_rows(trials) if row["floor"])


def by_percent(trials):
    found = defaultdict(list)
    for trial in trials:
        found[trial["percent"]].append(trial)
    return dict(sorted(found.items()))


def print_counts(title, trials, *rule):
    print(title)
    for percent, some in by_percent(trials).items():
        line = f"  +{percent}%: a false alarm in {false_alarms(some, *rule)} of {len(some)}"
        if percent:
            line += f", caught in {caught(some, *rule)}"
        if percent and "rows" in some[0]:
            line += f", read as {mean(estimates(some)):.2f}%"
        print(line)


def missed_targets(method, methods):
    trials, (percent, error) = methods[method], TARGETS[method]
    slowed, counted = by_percent(trials).get(percent), "count" in method
    if false_alarms(trials) > (0 if counted else len(trials) / 20):
        yield "false alarms"
    if not slowed or caught(slowed) < (1 if counted else 0.8) * len(slowed):
        yield "caught"
    if not slowed or abs(mean(estimates(slowed)) / percent - 1) > error:
        yield "estimate"
    if (earlier := methods.get(f"{method}-out")) and floor(trials) > floor(earlier) / 3:
        yield "floor"


def main(folder):
    methods = defaultdict(list)
    for path in sorted(Path(folder).glob("*.json")):
        trial = json.loads(path.read_text())
        methods[trial["method"]].append(trial)
    for method, trials in methods.items():
        if "changes" in trials[0]:
            for figure, limit in (("median", 0.01), ("min", 0.01), ("median", 0.1), ("min", 0.1)):
                if all(figure in change for change in trials[0]["changes"].values()):
                    print_counts(f"{method}={figure}:{limit:.0%}", trials, figure, limit)
        elif "flagged" in trials[0]:
            print_counts(method, trials)
        else:
            rounds = median(trial["rounds"] for trial in trials)
            print_counts(f"{method}: typically {rounds:g} rounds, and a floor of {floor(trials):.1f}%", trials)
    missed = [
        f"{method}: {target}" for method in TARGETS if method in methods for target in missed_targets(method, methods)
    ]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
