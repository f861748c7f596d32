"""Spending the budget, with a harness whose times are made up."""

import itertools
import json
import random
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from bot.formats import load_sides
from bot.measure.harnesses import HARNESSES
from bot.measure.harnesses.harness import Harness, Pace, ProcessTurns
from bot.measure.reach.change import Footprint
from bot.measure.reach.edits import SuiteFiles
from bot.model import Benchmark
from tests.cli.test_run import commit, git, invoke, manifest, repository, run, two_rounds  # noqa: F401


class MadeUp(Harness):
    """A benchmark's name says how it behaves."""

    suite_files = SuiteFiles(("none",), "none")
    traced = ".py"
    names = ()

    def list_benchmarks(self, seed):
        self.chance = random.Random(self.side.name)
        self.side.files.read("lib.py")  # or it would not seem to run its own code
        self.swings = itertools.cycle([1, 1.4, 0.7])
        return list(self.names)

    def trace(self, name, *, traced):
        time.sleep(0.2 if name.startswith("late") else 0)
        return Footprint(frozenset({(str(self.side.copy / "lib.py"), 1)} if name.startswith("reached") else ()))

    def try_out(self, name, *, closely):
        return Pace(1e-5, 100, waits=False)

    @contextmanager
    def turns(self, name, schedule):
        slower = self.side.name == "head" and ("slower" in name or ("rare" in name and schedule.long))
        process = next(self.swings) if "noisy" in name and self.side.name == "head" and not schedule.long else 1
        faster = self.side.name == "head" and "faster" in name
        seconds = 1e-5 * process * (1.5 if slower else 0.9 if faster else 1)
        yield ProcessTurns(lambda: [Benchmark(name, np.array([seconds * self.chance.lognormvariate(0, 0.003)]))])

    def profilers(self, pace):
        return []


@pytest.fixture
def measure(monkeypatch):
    """Head changes the one function of lib.py, and nothing else."""
    monkeypatch.setitem(HARNESSES, "go", f"{__name__}:MadeUp")
    monkeypatch.setattr("bot.measure.rounds.measurement.MAX_ROUNDS", 12)
    commit({"lib.py": "def work(): return 1"})
    commit({"lib.py": "def work(): return 2"})

    def measure(names, *options):
        monkeypatch.setattr(MadeUp, "names", names)
        result = run("--base", "HEAD~", "--harness", "go", *options, "--", "true")
        report = json.loads(invoke("compare", "--format", "json", "../out").stdout)
        return result, {row["name"]: row for row in report["benchmarks"]}

    return measure


def test_rounds_go_to_what_is_reached_or_stands_out_and_the_rest_is_told_what_more_time_would_buy(measure):
    result, rows = measure(["steady", "slower", "reached", "reached and faster", "reached and noisy"])
    assert {name: (row["verdict"], row["reached"], min(row["head"]["runs"], 10)) for name, row in rows.items()} == {
        "steady": ("unchanged", False, 1),
        "slower": ("regressed", False, 5),
        "reached": ("unchanged", True, 3),
        "reached and faster": ("improved", True, 4),
        "reached and noisy": ("inconclusive", True, 10),
    }
    assert "Still undecided: 1. With --budget" in result.stderr


def test_a_cost_that_only_a_long_run_shows_is_measured_in_long_runs_alone(measure):
    result, rows = measure(["reached and rare"])
    assert result.exit_code == 1
    assert rows["reached and rare"]["change"]["estimate"] == pytest.approx(0.5, abs=0.03)


def test_a_disagreement_that_is_not_settled_is_no_pass(measure):
    result, _ = measure(["reached and rare"], "--rounds", 2, "--fail-on", "undecided")
    assert result.exit_code == 1
    assert result.stdout.startswith("Could not tell: 1 benchmark gave another result")


def test_what_the_budget_leaves_out_is_named(measure):
    result, rows = measure([f"late {number}" for number in range(50)], "--budget", 0.5)
    assert result.stdout.startswith("Could not tell")
    assert "time ran out before" in result.stdout
    assert "is too short to screen them all" in result.stderr
    assert len(rows) == 50
    assert 0 < sum(row["head"] is not None for row in rows.values()) < 5


def test_shards_share_the_suite_out(measure):
    names = [f"steady {number}" for number in range(20)]
    parts = [measure(names, "--shard", f"{part}/3")[1] for part in (1, 2, 3)]
    assert sorted(name for part in parts for name in part) == sorted(names)
    assert all(parts)
    assert manifest()["survey"]["shard"] == [3, 3]


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "1/1000"])
def test_a_wrong_shard_is_explained(shard):
    assert "must be a part and a number of parts" in two_rounds("--shard", shard, "--", "true").stderr


def test_counting_without_valgrind_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    assert "apt-get install valgrind" in two_rounds("--mode", "count", "--", "true").stderr


@pytest.mark.tools
def test_a_command_is_counted_with_its_children_and_the_report_says_what_counts_miss():
    work = "i=0; while [ $i -lt $cost ]; do i=$((i + 1)); done"
    result = run("--base", "main", "--mode", "count", "--", f"read -r cost < cost || true; ({work}); true")
    base, head = (runs[0].benchmarks[0] for runs in (load_sides(Path("../out")).base, load_sides(Path("../out")).head))
    assert result.exit_code == 1
    assert base.metric == "instructions"
    assert 1.2 < head.median / base.median < 1.5
    assert "Finished after 2 rounds" in result.stderr
    assert "cache misses" in " ".join(result.stdout.split())
