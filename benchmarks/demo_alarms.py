"""How often the demo blames a benchmark whose code has not changed: `python benchmarks/demo_alarms.py [RUNS]`.

Each run measures what the demo does, without its server, on one core beside a busy neighbour. Every commit is judged
as a pull request would be. That is the harder test, since the App holds a branch to a smaller false-alarm budget.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from duet_trials import busy_neighbour
from targets import Targets

from bot.analysis import compare_suites
from bot.demo import project, story
from bot.formats import load_sides

COMMITS = ["fast"] * story.HISTORY + ["slow"] * 2  # the history, the pull request, and the push to main


def blamed(version):
    printed = subprocess.run([sys.executable, "-I", project.__file__, "fast", version], capture_output=True, check=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, text in json.loads(printed.stdout).items():
            Path(folder, name).write_text(text)
        rows = compare_suites({"": load_sides(folder)}).rows
    return {row.name for row in rows if row.verdict in ("regressed", "suspect")}


def main(runs="40"):
    targets, wrong, missed = Targets(), 0, 0
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with busy_neighbour():
        for _ in range(int(runs)):
            found = [(blamed(version), {"unique_words"} if version == "slow" else set()) for version in COMMITS]
            wrong += any(names - changed for names, changed in found)
            missed += any(changed - names for names, changed in found)
    targets.at_most(f"Of {runs} runs, those that blamed or suspected an unchanged benchmark", wrong, int(runs) / 20)
    targets.at_most("Those that missed the slowdown", missed, 0)
    targets.exit()


if __name__ == "__main__":
    main(*sys.argv[1:])
