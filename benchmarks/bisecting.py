"""Hides a 10% step among 32 commits, and counts how often `benchwarden bisect` finds it beside a busy neighbour.

    python benchmarks/bisecting.py [--no-neighbour]

Leave out the neighbour on a machine that is busy already.
"""

import random
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from duet_trials import busy_neighbour
from targets import Targets

TRIALS = 20
COMMITS = 32
STEP = 0.1
# Its time is nearly all in the loop, about 25 ms, so that 10% more turns are 10% more time.
PROGRAM = "awk 'BEGIN {{ for (i = 0; i < {turns}; i++) total += sqrt(i) }}'  # commit {number}\n"
TURNS = 400_000


def history(root, culprit):
    """Returns the commits, of which the first is the good end."""
    stream = ""
    for number in range(COMMITS + 1):
        text = "exec " + PROGRAM.format(turns=round(TURNS * (1 + STEP * (number >= culprit))), number=number)
        stream += f"commit refs/heads/main\ncommitter author <author@example.com> {number} +0000\ndata 6\nChange\n"
        stream += f"M 644 inline work.sh\ndata {len(text)}\n{text}\n"
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main"], cwd=root, check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input=stream, text=True, check=True)
    return subprocess.check_output(["git", "rev-list", "--reverse", "main"], cwd=root, text=True).split()


def trial(culprit):
    with tempfile.TemporaryDirectory() as root:
        commits, started = history(Path(root), culprit), time.monotonic()
        command = [sys.executable, "-m", "bot", "bisect", commits[0], "main", "--no-profile", "--", "sh", "work.sh"]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    right = done.stdout.strip() == commits[culprit]
    print(f"Commit {culprit}: {'found' if right else 'MISSED'} in {time.monotonic() - started:.0f} s", flush=True)
    if not right:
        print(done.stderr, flush=True)
    return right


def main():
    targets = Targets()
    with nullcontext() if "--no-neighbour" in sys.argv else busy_neighbour():
        found = sum(map(trial, random.Random(1).sample(range(1, COMMITS + 1), TRIALS)))
    targets.at_least(f"Found, of {TRIALS}", found, TRIALS - 1)
    targets.exit()


if __name__ == "__main__":
    main()
