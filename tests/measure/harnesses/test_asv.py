"""`run --harness asv`, with the real asv. A benchmark's `timer` makes its time exact where that helps."""

import json
import sys
from pathlib import Path

import pytest

from bot.formats import load_sides
from bot.measure.harnesses.python.asv import Asv
from tests.cli.test_run import briefly, commit, git, invoke, repository, run, two_rounds, write  # noqa: F401

pytestmark = [pytest.mark.tools, pytest.mark.usefixtures("briefly")]

ASV = ("--harness", "asv", "--", sys.executable, "-m", "asv", "run")
CONFIG = '{\n  // "benchmark_dir": "old",\n  "version": 1, "repo": ".", "benchmark_dir": "suite"\n}'
SUITE = """
import asyncio, os
from parsing import COST

now, left_over = 0, []
on_head = COST > 100

def spend(microseconds):
    global now
    now += microseconds / 1e6

def timer():
    return now

class Sizes:
    params = [[1, 2, 3], ["up"]]

    def setup_cache(self):
        open("factor", "x").write("10")
        return COST

    def setup(self, cost, size, order):
        if size == 3:
            raise NotImplementedError
        spend(1000)
        self.items = [cost * size * int(open("factor").read())]

    def time_pop(self, cost, size, order):
        spend(self.items.pop())

def time_a_crash():
    left_over.append(1)
    on_head and os._exit(3)

async def time_awaited():
    assert not left_over
    await asyncio.sleep(0)
    spend(COST)

def time_wrong():
    assert not on_head, "wrong answer"

def time_not_selected():
    pass

def peakmem_buffer():
    b"x" * COST * 500_000

def mem_list():
    return [None] * COST * 100

def track_bytes():
    return COST
track_bytes.unit = "bytes"

def track_nothing():
    return None if on_head else float("nan")

def timeraw_sleep():
    return "time.sleep(parsing.COST / 5000)", "import time, parsing"
"""
WORK = """
def fold():
    return [n * n for n in range({})]

def other():
    return sum(range(1000))
"""
CALLS = """
import work

def time_fold():
    work.fold()

def time_other():
    work.other()

def peakmem_other():
    work.other()
"""


@pytest.fixture(autouse=True)
def installed(repository, monkeypatch):  # noqa: F811
    monkeypatch.setenv("ASV_PYTHONPATH", "src")


def on_both_sides(files):
    git("switch", "main")
    commit({"asv.conf.json": CONFIG, "suite/__init__.py": "", **files})
    git("switch", "slower")
    git("merge", "main", "--message", "Merge")


def test_each_kind_is_measured_or_reported_whatever_the_others_do():
    on_both_sides({"suite/all.py": SUITE, "suite/broken.py": "import nothing"})
    result = two_rounds(*ASV, "--python=same", "--bench", "^(?!.*not_selected)")
    assert result.exit_code < 2, result.stderr
    sides = load_sides(Path("../out"))

    def levels(name, metric="time"):
        return [runs[1].levels[f"all.{name}", metric] for runs in (sides.base, sides.head)]

    assert levels("Sizes.time_pop(2, 'up')") == pytest.approx([0.002, 0.003])
    assert levels("time_awaited") == pytest.approx([100e-6, 150e-6])
    assert levels("track_bytes", "size") == [100, 150]
    assert levels("mem_list", "memory") == pytest.approx([80_000, 120_000], rel=0.01)
    base, head = levels("peakmem_buffer", "peak memory")
    assert head - base == pytest.approx(25e6, rel=0.1)
    base, head = levels("timeraw_sleep")
    assert base >= 0.02
    assert head >= 0.03
    assert len({each.name for each in sides.head[0].benchmarks if each.name.startswith("all.")}) == 7
    assert sides.head[1].failures == {
        "suite.broken": "ModuleNotFoundError: No module named 'nothing'",
        "all.time_a_crash": "it ended with exit status 3",
        "all.time_wrong": "AssertionError: wrong answer",
        "all.track_nothing": "it returned None, which is no number",
    }


def slower_fold():
    git("switch", "main")
    commit({"asv.conf.json": CONFIG, "suite/__init__.py": CALLS, "src/work.py": WORK.format(300)})
    write({"src/work.py": WORK.format(900)})


def test_a_slowdown_is_traced_to_its_function():
    slower_fold()
    result = run("--base=HEAD", "--rounds=4", "--profile", *ASV, "--python=same")
    report = json.loads(invoke("compare", "--format=json", "../out").stdout)
    rows = {row["name"]: row for row in report["benchmarks"][::-1]}  # each one's first metric

    assert {name: row["reached"] for name, row in rows.items()} == {
        "time_fold": True,
        "time_other": False,
        "peakmem_other": False,
    }
    assert rows["time_fold"]["verdict"] == "regressed"
    assert "fold (src/work.py:2)" in result.stdout


def test_calls_are_counted_while_memory_is_measured_without_valgrind():
    slower_fold()
    run("--base=HEAD", "--rounds=2", "--mode=count", *ASV, "-E", "existing", "-b", "fold|peak")
    sides = load_sides(Path("../out"))

    base, head = (runs[0].levels for runs in (sides.base, sides.head))
    assert 2.5 < head["time_fold", "instructions"] / base["time_fold", "instructions"] < 3.5
    assert head["peakmem_other", "peak memory"] < 50e6


def test_environments_that_asv_would_build_are_refused():
    slower_fold()
    result = run("--base=HEAD", *ASV)
    assert result.exit_code == 2
    assert "asv run --python=same" in result.stderr


def test_only_the_folder_that_the_config_names_holds_benchmarks():
    commit({"asv/asv.conf.json": CONFIG, "asv/suite/a.py": CALLS, "src/clock.py": "def time_zone(): pass"})
    assert Asv.suite_files.find(Path()) == ["asv/suite/a.py"]
