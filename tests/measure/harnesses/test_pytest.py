"""`run --harness pytest`, with the real pytest-benchmark. A test's `timer` makes its time exact where that helps."""

import json
import sys
from pathlib import Path

import pytest

from bot.analysis import compare_suites
from bot.formats import load_sides
from tests.cli.test_run import briefly, commit, git, invoke, repository, run, two_rounds, write  # noqa: F401

PYTEST = ("--harness", "pytest", "--", sys.executable, "-m", "pytest", "-p", "pytest_benchmark.plugin")
SUITE = """
import os, threading, time
import pytest
from parsing import COST

now = 0

def spend(microseconds):
    global now
    now += microseconds / 1e6
    return microseconds

exact = pytest.mark.benchmark(timer=lambda: now)
on_head = COST > 100

@exact
@pytest.mark.parametrize("size", [1, 2])
def test_sizes(benchmark, size):
    assert benchmark(spend, microseconds=size * COST) == size * COST
    assert benchmark.stats.stats.median == pytest.approx(size * COST / 1e6)

def test_crash(benchmark):
    benchmark(lambda: on_head and os._exit(3))

@exact
def test_set_up(benchmark):
    benchmark.pedantic(lambda items: spend(items.pop()), setup=lambda: (([spend(COST) and 7],), {}), rounds=3)

@exact
def test_once(benchmark):
    items = [9]
    benchmark.pedantic(lambda: spend(items.pop()))

def test_waits_for_a_thread(benchmark):
    benchmark(lambda: (thread := threading.Thread(target=time.sleep, args=[0.01])).start() or thread.join())

def test_wrong(benchmark):
    assert benchmark(int, on_head) == 0, "wrong answer"

def test_mended(benchmark):
    benchmark(lambda: 1 / on_head)

@pytest.mark.skipif(not on_head, reason="not yet")
def test_new(benchmark):
    benchmark(int)

def test_gone(benchmark):
    if on_head:
        pytest.skip()
    benchmark(int)

def test_no_benchmark():
    os._exit(1)
"""


@pytest.fixture(autouse=True)
def few_plugins(monkeypatch, briefly):  # noqa: F811
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def on_both_sides(files):
    git("switch", "main")
    commit({"pytest.ini": "[pytest]\npythonpath = src\naddopts = -x --benchmark-disable", **files})
    git("switch", "slower")
    git("merge", "main", "--message", "Merge")


def rows():
    report = json.loads(invoke("compare", "--format", "json", "../out").stdout)
    own = (row for row in report["benchmarks"] if "memory" not in row["metric"])
    return {row["name"].removeprefix("test_suite.py::test_"): row for row in own}, report["warnings"]


def test_each_benchmark_is_measured_or_reported_whatever_the_others_do():
    on_both_sides({"test_suite.py": SUITE})
    write({"test_broken.py": "import nothing"})
    two_rounds(*PYTEST)
    found, warnings = rows()

    def microseconds(name):
        return [found[name][side]["median"] * 1e6 for side in ("base", "head")]

    assert microseconds("sizes[1]") == pytest.approx([100, 150])
    assert microseconds("sizes[2]") == pytest.approx([200, 300])
    assert microseconds("set_up") == pytest.approx([7, 7])
    assert microseconds("once") == pytest.approx([9, 9])
    assert min(microseconds("waits_for_a_thread")) > 10_000
    assert {name: (row["verdict"], row["error"]) for name, row in found.items() if not row["change"]} == {
        "crash": ("missing", "it failed with exit status 3"),
        "wrong": ("missing", "AssertionError: wrong answer"),
        "gone": ("missing", None),
        "new": ("new", None),
        "mended": ("new", None),
        "test_broken.py": ("missing", "ModuleNotFoundError: No module named 'nothing'"),
    }
    assert any("test_mended failed on base: ZeroDivisionError" in warning for warning in warnings)
    assert len(load_sides(Path("../out")).head[1].benchmarks) == 5  # those that one side lacks are measured once


@pytest.mark.slow
def test_a_benchmark_that_hangs_in_a_later_round_is_stopped_and_the_next_one_goes_on(tmp_path):
    suite = f"""
import time, pathlib
from parsing import COST

def test_hangs(benchmark):
    if COST > 100 and pathlib.Path({str(tmp_path / "out/head-1.json")!r}).exists():
        benchmark(time.sleep, 600)
    benchmark(int)

def test_next(benchmark):
    benchmark(int)
"""
    on_both_sides({"test_suite.py": suite})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bot.cli.measuring.BENCHMARK_TIMEOUT", 1.5)
        two_rounds(*PYTEST)
    last = load_sides(Path("../out")).head[1]
    assert "stopped after 1.5 s" in last.failures["test_suite.py::test_hangs"]
    assert [benchmark.name for benchmark in last.benchmarks] == ["test_suite.py::test_next"]


def test_the_change_that_adds_the_first_benchmark_finds_it_new():
    commit({"bench/test_suite.py": "def test_first(benchmark): benchmark(int)"})
    result = run("--base", "main", *PYTEST, "bench")
    sides = load_sides(Path("../out"))
    assert result.exit_code == 0
    assert [row.verdict for row in compare_suites({"": sides}).rows] == ["new"] * 3  # its time, and its memory
    assert "failed on base" in sides.base[0].warnings[0]


def test_a_file_that_cannot_be_imported_is_named_and_what_it_says_stays_text():
    on_both_sides({"test_suite.py": r"raise ImportError('no parser\n::error::one ##[two]')"})
    result = two_rounds(*PYTEST, "--tb=native")
    assert result.exit_code == 2
    for side in ("base", "head"):
        assert f"On {side}, pytest could not collect test_suite.py" in result.stderr
    assert "::error::one" in result.stderr
    assert "\n::" not in result.stderr
    assert "##[" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--harness", "pytest", "--", "true"], "ended before pytest had run"),
        (["--harness", "pytest", "--", "pytest", "{out}"], "Leave {out} out"),
        (["--harness", "pytest", "--mode", "duet", "--", "pytest"], "take turns"),
        (["--harness", "go", "--mode", "count", "--", "go"], "--mode count is for"),
    ],
)
def test_a_mistake_is_explained(arguments, message):
    result = two_rounds(*arguments)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.tools
def test_counting_sees_one_percent_more_work_and_leaves_out_the_set_up():
    suite = """
from parsing import COST

def work(steps):
    for _ in range(steps):
        sorted("an order of letters")

def test_more(benchmark):
    benchmark(work, 98 + COST // 50)

def test_set_up(benchmark):
    benchmark.pedantic(work, [100], setup=lambda: work(COST))
"""
    on_both_sides({"test_suite.py": suite})
    result = run("--base", "main", "--mode", "count", "--min-change", "0.5%", *PYTEST)
    found, _ = rows()
    assert result.exit_code == 1
    assert "Finished after 2 rounds" in result.stderr
    assert found["more"]["metric"] == "instructions"
    assert found["more"]["change"]["estimate"] == pytest.approx(0.01, abs=0.002)
    assert found["set_up"]["change"]["estimate"] == pytest.approx(0, abs=0.002)


FORKED = """
import atexit, itertools, os, random, threading, time
import pytest

def note(text):
    with open({log!r}, "a") as log:
        print(text, file=log)

note("import")
atexit.register(note, "exit")
random.seed(1)
{at_import}

@pytest.fixture(scope="session")
def data():
    atexit.register(note, "tidied")
    yield random.random()
    note("teardown")

@pytest.mark.benchmark(timer=itertools.count().__next__)
def test_it(benchmark, data):
    note(f"{{os.getpid()}} drew {{data}}")
    benchmark.pedantic(int, rounds=40)
"""


@pytest.mark.parametrize(
    ("at_import", "starts"),
    [
        ("", 2),
        pytest.param("threading.Thread(target=time.sleep, args=[60], daemon=True).start()", 4, marks=pytest.mark.slow),
        pytest.param("words = __import__('tempfile').TemporaryFile()", 4, marks=pytest.mark.slow),
    ],
)
def test_rounds_are_forks_of_a_few_starts_where_that_is_safe(tmp_path, at_import, starts):
    on_both_sides({"test_suite.py": FORKED.format(log=str(tmp_path / "log"), at_import=at_import)})

    assert run("--base", "main", "--rounds", 4, *PYTEST).exit_code == 0

    lines = (tmp_path / "log").read_text().splitlines()
    draws = [line.split(" drew ") for line in lines if " drew " in line]
    assert [lines.count(each) / 2 for each in ("import", "exit", "teardown", "tidied")] == [starts, starts, 4, 4]
    assert [len(set(each)) for each in zip(*draws, strict=True)] == [8, 1]


def test_a_benchmark_that_fails_only_after_an_earlier_fork_gets_fresh_starts():
    suite = """
import itertools, os, tempfile, pytest
FOLDER = tempfile.mkdtemp(dir=".")

@pytest.mark.benchmark(timer=itertools.count().__next__)
def test_it(benchmark):
    os.rmdir(FOLDER)
    benchmark.pedantic(int, rounds=40)
"""
    on_both_sides({"test_suite.py": suite})

    assert two_rounds(*PYTEST).exit_code == 0

    assert [(len(each.benchmarks), each.failures) for each in load_sides(Path("../out")).head[1:]] == [(1, {})]
