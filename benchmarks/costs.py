"""Costs that short turns could hide, as `run --harness` reads them and as a plain long loop does. Then a large suite.

Usage: python benchmarks/costs.py python|go|large

The plain figure is the mean that the tool itself gives, in the median of three runs a side.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from harness_trials import commit
from targets import Targets

from bot.formats import load

PYTHON = """
import itertools, time
HEAD = {head}
calls, ready, kept = itertools.count(1), [], []

class Node:
    def __init__(self, parent):
        self.parent, self.children = parent if HEAD else None, []

def cycles():
    root = Node(None)
    for _ in range(300):
        root.children.append(Node(root))

def compaction():
    if next(calls) % 2000 == 0 and HEAD:
        sorted(range(100_000), key=str)
    sum(range(300))

def rare_flush():
    if next(calls) % 50_000 == 0 and HEAD:
        sum(range(5_000_000))
    sum(range(200))

def slow_first_call():
    if not ready:
        ready.append(time.sleep(0.4))
    sum(range(3000 if HEAD else 1000))

def new_sleep():
    sum(range(200_000))
    time.sleep(0.002 * HEAD)

def long_call():
    sum(range(12_000_000 if HEAD else 10_000_000))
"""
PYTHON_SUITE = """
import lib, pytest

@pytest.mark.parametrize("kind", ["cycles", "compaction", "rare_flush", "slow_first_call", "new_sleep", "long_call"])
def test_cost(benchmark, kind):
    benchmark(getattr(lib, kind))
"""
GO = """package lib

const head = {head}

type entry struct {{
	next *entry
	key  int
}}

func Index(size int) any {{
	if !head {{
		return make([][2]int, size)
	}}
	index := make([]*entry, size)
	for i := range index {{
		index[i] = &entry{{key: i}}
	}}
	return index
}}

func Mix(x uint64, call int) uint64 {{
	steps := 500
	if head && call%5000 == 4999 {{
		steps = 2500000
	}}
	for range steps {{
		x = x*6364136223846793005 + 1 ^ x>>29
	}}
	return x
}}
"""
GO_SUITE = """package lib

import "testing"

var index any
var reply []byte
var sum uint64

func BenchmarkCompaction(b *testing.B) {
	for i := range b.N {
		sum = Mix(sum, i)
	}
}

func BenchmarkLiveHeap(b *testing.B) {
	index = Index(1000000)
	b.ResetTimer()
	for range b.N {
		reply = make([]byte, 1024)
	}
}
"""
LARGE, SLOWED = 2000, 1234
LARGE_SUITE = f"""
import lib, pytest

@pytest.mark.parametrize("number", range({LARGE}))
def test_trivial(benchmark, number):
    benchmark(getattr(lib, f"work_{{number}}"))
"""
PYTEST = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
GO_TEST = ["go", "test", "-bench", "."]


def measure(root, harness, command, *options):
    """The rows of times by name, and the seconds that it took."""
    benchwarden, out, started = [sys.executable, "-m", "bot"], root.parent / "out", time.monotonic()
    run = ["run", "--base=HEAD~", f"--out={out}", f"--harness={harness}", *options, "--", *command]
    subprocess.run([*benchwarden, *run], cwd=root, capture_output=True)
    seconds = time.monotonic() - started
    report = json.loads(subprocess.run([*benchwarden, "compare", "--format=json", out], capture_output=True).stdout)
    return {row["name"]: row for row in report["benchmarks"] if row["metric"] == "time"}, seconds


def plain_means(root, language):
    if language == "python":
        subprocess.run([*PYTEST, "--benchmark-json=../plain.json"], cwd=root, capture_output=True)
        found = json.loads((root.parent / "plain.json").read_text())["benchmarks"]
        return {each["fullname"]: each["stats"]["mean"] for each in found}
    (root.parent / "plain.txt").write_bytes(subprocess.run(GO_TEST, cwd=root, capture_output=True).stdout)
    return {each.name: each.median for each in load(root.parent / "plain.txt").benchmarks if each.metric == "time"}


def costs(root, language, targets):
    if language == "python":
        sides = [{"lib.py": PYTHON.format(head=head), "test_lib.py": PYTHON_SUITE} for head in (False, True)]
    else:
        fixed = {"go.mod": "module example.com/lib\ngo 1.22", "lib_test.go": GO_SUITE}
        sides = [{"lib.go": GO.format(head=head), **fixed} for head in ("false", "true")]
    for files in sides:
        commit(root, files | {".gitignore": "__pycache__\n.benchmarks"})
    rows, _ = measure(root, *(("pytest", PYTEST) if language == "python" else ("go", GO_TEST)))
    plain = []
    for files in sides * 3:
        for name, text in files.items():
            (root / name).write_text(text)
        plain.append(plain_means(root, language))
    for name, row in rows.items():
        truth = median(head[name] / base[name] for base, head in zip(plain[::2], plain[1::2], strict=True))
        read = 1 + row["change"]["estimate"]
        what = f"{name}, {row['verdict']} at {read:.2f} times, against {truth:.2f}; off by"
        targets.at_most(what, abs(read / truth - 1), 0.2)


def large(root, targets):
    for size in (200, 230):
        work = (f"def work_{n}():\n    return sum(range({size if n == SLOWED else 200}))\n" for n in range(LARGE))
        commit(root, {"lib.py": "".join(work), "test_lib.py": LARGE_SUITE})
    for budget in (120, 20):
        rows, seconds = measure(root, "pytest", PYTEST, f"--budget={budget}")
        targets.at_most(f"The whole command, as a share of a budget of {budget} s", seconds / budget, 1.1)
        if budget == 120:
            slowed = rows[f"test_lib.py::test_trivial[{SLOWED}]"]
            alarms = sum(row["verdict"] == "regressed" for row in rows.values())
            what = f"Found at {slowed['change']['estimate']:+.0%}, and nothing else"
            targets.at_least(what, slowed["verdict"] == "regressed" and alarms == 1, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        project, found = Path(scratch, "project"), Targets()
        project.mkdir()
        large(project, found) if sys.argv[1] == "large" else costs(project, sys.argv[1], found)
    found.exit()
