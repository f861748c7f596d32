"""Spending the budget, with a harness whose times are made up."""

import random
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from bot.formats import load_sides
from bot.measure.harnesses import HARNESSES
from bot.measure.harnesses.harness import Harness, Pace, ProcessTurns
from bot.model import Benchmark
from tests.cli.test_run import manifest, repository, run, two_rounds  # noqa: F401


class MadeUp(Harness):
    def list_benchmarks(self):
        self.chance = random.Random(self.side.name)
        return ["slower", "steady", "noisy"]

    def try_out(self, name):
        return Pace(1.0)

    @contextmanager
    def turns(self, name, pace, count):
        cost = float((self.side.folder / "cost").read_text()) if name == "slower" else 100
        noise = self.chance.lognormvariate(0, 0.3 if name == "noisy" else 0.001)
        yield ProcessTurns(lambda: [Benchmark(name, np.array([cost * noise / 1000]))])

    def alone(self, name, iterations, seed):
        raise NotImplementedError


def test_what_is_decided_drops_out_and_the_rest_is_told_what_more_time_would_buy(monkeypatch):
    monkeypatch.setitem(HARNESSES, "go", f"{__name__}:MadeUp")
    monkeypatch.setattr("bot.measure.rounds.measurement.MAX_ROUNDS", 20)
    result = run("--base", "main", "--harness", "go", "--", "true")
    sides = load_sides(Path("../out"))

    assert result.exit_code == 1
    for runs in (sides.base, sides.head):
        assert [len(each.benchmarks) for each in runs] == [3] * 10 + [1] * 10
        assert runs[-1].benchmarks[0].name == "noisy"
    assert "Still undecided: 1, known to within" in result.stderr
    assert "With --budget 1200" in result.stderr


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
    assert "Decided after 2 rounds" in result.stderr
    assert "cache misses" in " ".join(result.stdout.split())
