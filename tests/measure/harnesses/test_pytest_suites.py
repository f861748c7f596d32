"""Suites as teams write them, under `run --harness pytest`: what is measured, what is reached, and what is said."""

import json
import sys

import pytest

from tests.cli.test_run import briefly, commit, git, invoke, repository, run  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("briefly")]


@pytest.fixture(autouse=True)
def few_plugins(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def measure(base, head, *plugins, options=("--rounds", 2)):
    """The rows by their tests' names, and the whole report."""
    commit(base)
    commit(head)
    loading = [word for plugin in plugins or ["pytest_benchmark.plugin"] for word in ("-p", plugin)]
    result = run("--base", "HEAD~", *options, "--harness", "pytest", "--", sys.executable, "-m", "pytest", *loading)
    assert result.exit_code < 2, result.output
    report = json.loads(invoke("compare", "--format", "json", "../out").stdout)
    timed = (row for row in report["benchmarks"] if row["metric"] == "time")
    return {row["name"].partition("::test_")[2]: row for row in timed}, report


def ratio(row):
    return row["change"]["estimate"] + 1


COSTS = """
import asyncio, functools, itertools, time
HEAD = {}
SIZE = 6000 if HEAD else 1000
calls, ready = itertools.count(), []

class Node:
    def __init__(self, parent):
        self.parent, self.children = parent if HEAD else None, []

def tree():
    root = Node(None)
    root.children += [Node(root) for _ in range(300)]

def compacting():
    if next(calls) % 200 == 0 and HEAD:
        sum(range(1_000_000))
    sum(range(500))

def lazy():
    if not ready:
        ready.append(time.sleep(0.1))
    return sum(range(SIZE))

async def handle():
    await asyncio.sleep(0)
    return sum(range(10 * SIZE))
"""
COSTS_SUITE = """
import asyncio, time, lib, pytest

def test_cycles(benchmark):
    benchmark(lib.tree)

def test_rare(benchmark):
    benchmark(lib.compacting)

def test_slow_first_call(benchmark):
    benchmark(lib.lazy)

def test_coroutine(benchmark):
    assert asyncio.run(benchmark(lib.handle)) > 0

def test_counted(benchmark):
    inputs, seen = iter(range(20)), []
    benchmark.pedantic(lambda _: seen.append(sum(range(lib.SIZE))), setup=lambda: ((next(inputs),), {}), rounds=20)
    assert len(seen) == 20

def test_stats(benchmark):
    benchmark(sum, range(lib.SIZE))
    assert benchmark.stats.stats.rounds > 200

@pytest.mark.timeout(0.5)
def test_time_limit(benchmark):
    time.sleep(0.6 * lib.HEAD)  # which the other side has to wait for
    benchmark(sum, range(lib.SIZE))

@pytest.mark.parametrize("text", ["x" * 20_000], ids=str)
def test_long(benchmark, text):
    benchmark(sum, range(lib.SIZE))
"""


def test_the_whole_cost_counts_in_any_suite_that_works_under_its_own_tool():
    options = "--benchmark-skip --benchmark-max-time=0.1 --cov=lib --cov-fail-under=100"
    base = {"lib.py": COSTS.format(False), "test_lib.py": COSTS_SUITE, "pytest.ini": f"[pytest]\naddopts = {options}"}
    plugins = "pytest_benchmark.plugin", "pytest_cov.plugin", "pytest_timeout"
    rows, _ = measure(base, {"lib.py": COSTS.format(True)}, *plugins)
    assert len(rows) == 8
    assert {name[:20] for name, row in rows.items() if row["error"] or ratio(row) < 1.4} == set()


def test_pytest_codspeed_has_three_ways_to_mark_a_benchmark():
    suite = """
import lib, pytest

@pytest.mark.benchmark
def test_marked(monkeypatch):
    lib.work()

def test_own_fixture(codspeed_benchmark):
    codspeed_benchmark(lib.work)

def test_keyword(benchmark):
    benchmark(target=lib.work)

def test_no_benchmark():
    assert False
"""
    work = "def work(): return sum(range({}))"
    base = {"lib.py": work.format(1000), "test_lib.py": suite, "pytest.ini": "[pytest]\naddopts = --codspeed"}
    base["conftest.py"] = (
        "from pytest_codspeed.plugin import BenchmarkFixture\ndel BenchmarkFixture.pedantic  # as in 3"
    )
    rows, _ = measure(base, {"lib.py": work.format(6000)}, "pytest_codspeed.plugin")
    assert {name: ratio(row) > 2 for name, row in rows.items()} == {
        "marked": True,
        "own_fixture": True,
        "keyword": True,
    }


LIBRARY = """
import functools, itertools
calls = itertools.count(1)
def changed(): return 1
def same(): return 0
def prepare(): return 1
def unused(): return 1
def _compact(): return 1
def add(): return next(calls) % 50 or _compact()
@functools.cache
def cached(): return 1
def items(): yield 1
"""
REACH_SUITE = """
import lib, pytest

@pytest.fixture(scope="session")
def prepared():
    return lib.prepare()

@pytest.mark.parametrize("name", ["changed", "same", "add", "cached", "items"])
def test_calls(benchmark, name):
    benchmark(getattr(lib, name))

@pytest.mark.parametrize("number", [1, 2])
def test_prepared(benchmark, prepared, number):
    benchmark(lib.same)
"""


def test_a_changed_function_reaches_what_runs_it_and_what_is_never_timed_is_said():
    head = {"lib.py": LIBRARY.replace("return 1", "return 2").replace("yield 1", "yield 2"), "README.md": "Words"}
    rows, report = measure({"lib.py": LIBRARY, "test_lib.py": REACH_SUITE}, head)
    assert {name for name, row in rows.items() if row["reached"] is not True} == {"calls[same]"}
    assert rows["calls[same]"]["reached"] is False
    assert "first call" in rows["calls[cached]"]["reason"]
    assert "generator" in rows["calls[items]"]["reason"]
    assert report["not_benchmarked"] == [{"function": "unused", "file": "lib.py", "line": 7}]


def test_a_constant_or_a_data_file_reaches_what_uses_it_and_may_reach_the_rest():
    suite = """
import lib, sizes
def test_constant(benchmark): benchmark(lambda: sizes.SIZE)
def test_file(benchmark): benchmark(len, open("words.txt").read())
def test_other(benchmark): benchmark(int)
"""
    base = {"lib.py": "", "sizes.py": "SIZE = 1", "words.txt": "a", "test_lib.py": suite}
    rows, _ = measure(base, {"sizes.py": "SIZE = 2", "words.txt": "b"})
    assert {name: row["reached"] for name, row in rows.items()} == {"constant": True, "file": True, "other": None}


EDITED_SUITE = """
from lib import work
def test_edited(benchmark): benchmark(work, 1000)
def test_kept(benchmark): benchmark(work, 500)
"""


def test_an_edited_benchmark_runs_in_heads_version_on_both_sides():
    base = {"lib.py": "def work(size): sum(range(size))", "test_lib.py": EDITED_SUITE}
    rows, report = measure(base, {"test_lib.py": EDITED_SUITE.replace("1000", "9000")})
    assert ratio(rows["edited"]) < 2 < rows["edited"]["base"]["median"] / rows["kept"]["base"]["median"] / 4
    assert any(each.startswith("test_lib.py::test_edited was edited") for each in report["warnings"])


@pytest.mark.parametrize("edit", [("import work", "import work, more"), ("work, 1000", "__import__('lib').more, 1000")])
def test_an_edit_that_needs_heads_code_costs_only_that_benchmark_its_verdict(edit):
    base = {"lib.py": "def work(size): sum(range(size))", "test_lib.py": EDITED_SUITE}
    suite = EDITED_SUITE.replace(*edit).replace("1000", "9000")
    rows, report = measure(base, {"lib.py": f"{base['lib.py']}\nmore = work", "test_lib.py": suite})
    assert "itself was edited" in rows["edited"]["reason"]
    assert "edited" not in rows["kept"]["reason"]
    assert report["state"] != "clear"


def test_code_that_lives_in_the_benchmarks_own_file_is_what_is_measured():
    git("rm", "-r", "src")
    suite = "def test_all(benchmark): benchmark(sum, range({}))"
    rows, _ = measure({"test_all.py": suite.format(1000)}, {"test_all.py": suite.format(9000)})
    assert ratio(rows["all"]) > 3
