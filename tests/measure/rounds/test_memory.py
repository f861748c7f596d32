"""Each benchmark's memory and the time to import, with the real pytest and the real Go."""

from pathlib import Path

import pytest

from bot.analysis import compare_suites
from bot.formats import load_sides
from bot.measure.rounds.memory import Windows, only_swings
from bot.report.context import Context
from bot.report.markdown.comment import comment
from bot.report.words import causes
from tests.cli.test_run import briefly, commit, git, invoke, repository, run, two_rounds, write  # noqa: F401
from tests.measure.harnesses.test_pytest import PYTEST, few_plugins  # noqa: F401

LIBRARY = """
import functools, itertools, time
import numpy

seen, recent, numbers, data = [], {}, itertools.count(), bytes(300_000)

def total(count):
    return sum(number * 3 for number in range(count))

def checksum():
    size = len(memoryview(data)[1:])
    return size

def zeros():
    return numpy.zeros(10).size

def handle():
    request = bytes(2000)

def fill():
    recent[next(numbers) % 1] = bytes(2000)

@functools.lru_cache(maxsize=1)
def look_up(number):
    return bytes(200)

def cycle():
    items = [bytes(5000)]

def once():
    return len(bytes(10))
"""
EDITS = {
    "sum(number * 3 for number in range(count))": "sum([number * 3 for number in range(count)])",
    "memoryview(data)[1:]": "data[1:]",
    "zeros(10)": "zeros(100_000)",
    "request = bytes(2000)": "seen.append(bytes(2000))",
    "% 1]": "% 5000]",
    "maxsize=1": "maxsize=10**9",
    "items = [bytes(5000)]": "items = [bytes(5000)]; items.append(items)",
    "bytes(10)": "bytes(500_000)",
    "import numpy": "import numpy; time.sleep(0.2)",
}
SUITE = """
import pytest, shop

def test_total(benchmark):
    assert benchmark(shop.total, 5000) == 37492500

@pytest.mark.parametrize("name", ["checksum", "zeros", "handle", "fill", "cycle"])
def test_call(benchmark, name):
    benchmark(getattr(shop, name))

def test_look_up(benchmark):
    benchmark(lambda: shop.look_up(next(shop.numbers)))

def test_once(benchmark):
    calls = [1]
    assert benchmark.pedantic(lambda big: calls.pop() and shop.once(), setup=lambda: ((bytes(10**6),), {}))

def test_after(benchmark):
    benchmark(bytes, 50_000)
"""


@pytest.fixture(autouse=True)
def short_profiles_of_time(monkeypatch):
    monkeypatch.setattr("bot.measure.profilers.profiling.STOPS", (1,))
    monkeypatch.setattr("bot.measure.profilers.profiling.SAMPLED_ROUND", 0.02)


def edited(text, edits):
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new, 1)
    return text


def start_with(files):
    git("switch", "main")
    commit(files)


def figures(comparison, metric):
    rows = (row for row in comparison.rows if row.metric == metric)
    return {row.name.rpartition("test_")[2].rpartition(".Benchmark")[2]: row for row in rows}


def regressed(rows):
    return {name for name, row in rows.items() if row.verdict == "regressed" and row.gates}


def first_cause(row, root):
    cause = row.causes[0]
    assert cause.source == Path(root, cause.function.file).read_text().split("\n")[cause.function.line - 1].strip()
    return cause.function.name, cause.source


@pytest.mark.parametrize(
    ("base", "head", "swings"),
    [
        ([9e4, -6e4, 5e4, -2e4], [9e4, 3e3, 2e4, 8e3], True),  # entries that expire
        ([9e4, -6e4, 5e4, -2e4], [9e4, 2e5, 4e5, 8e5], False),
        ([9e4, 0, 0, 0], [9e4, 3e3, 3e3, 3e3], False),
    ],
)
def test_growth_is_no_leak_if_as_much_comes_and_goes(base, head, swings):
    sides = [Windows(kept=kept, rates=[max(size, 0) for size in kept]) for kept in (base, head)]

    assert only_swings(dict(enumerate(sides))) is swings


@pytest.mark.slow
def test_growth_and_leaks_in_python_are_found_with_their_lines_and_caches_that_stop_are_not(monkeypatch):
    monkeypatch.setattr("bot.measure.rounds.memory.LEAK_SECONDS", 8)
    monkeypatch.setattr("bot.measure.rounds.memory.LEAK_BYTES", 30e6)
    start_with({"shop/__init__.py": LIBRARY, "test_suite.py": SUITE})
    write({"shop/__init__.py": edited(LIBRARY, EDITS)})
    assert two_rounds("--profile", *PYTEST).exit_code == 1
    comparison = compare_suites({"": load_sides(Path("../out"))})
    peak, retained = figures(comparison, "peak memory"), figures(comparison, "retained memory")

    assert regressed(peak) == {"total", "call[checksum]", "call[zeros]", "once"}
    assert regressed(retained) == {"call[handle]"}
    assert peak["call[zeros]"].head.median == pytest.approx(800_000, rel=0.01)
    assert peak["once"].head.median == pytest.approx(500_000, rel=0.01)  # without its set-up
    assert [peak["after"].base.median, peak["after"].head.median] == pytest.approx([50_000] * 2, rel=0.02)
    assert retained["call[handle]"].head.median == pytest.approx(2040, rel=0.02)
    assert [retained[name].head.median for name in ("call[fill]", "call[cycle]", "look_up", "after")] == [0] * 4

    assert first_cause(peak["total"], ".") == ("total", "return sum([number * 3 for number in range(count)])")
    assert first_cause(peak["call[checksum]"], ".") == ("checksum", "size = len(data[1:])")
    assert first_cause(peak["call[zeros]"], ".")[0] == "zeros"
    assert first_cause(peak["once"], ".")[0] == "once"
    assert first_cause(retained["call[handle]"], ".") == ("handle", "seen.append(bytes(2000))")
    assert "Most of the leak is allocated by `handle` (`shop/__init__.py:18`)" in comment(comparison)
    assert ("shop/__init__.py", 11) in {(each.path, each.line) for each in causes.annotations(comparison, Context())}

    [imported] = figures(comparison, "import time").values()
    assert (imported.name, imported.verdict, imported.gates) == ("import shop", "regressed", False)
    assert imported.difference.estimate == pytest.approx(0.2, abs=0.1)


@pytest.mark.slow
def test_a_test_that_uses_tracemalloc_or_runs_out_of_items_keeps_its_timings():
    suite = """
import tracemalloc, shop

def test_traces(benchmark):
    tracemalloc.start()
    benchmark(shop.work)
    assert tracemalloc.is_tracing()
    tracemalloc.stop()

def test_fails_when_watched_for_long(benchmark):
    calls = []
    def call():
        calls.extend([1] * tracemalloc.is_tracing())
        assert len(calls) < 50_000
        shop.work()
    benchmark(call)
"""
    start_with({"shop.py": "kept = []\ndef work(): pass", "test_suite.py": suite})
    write({"shop.py": "kept = []\ndef work(): kept.append(bytes(100))"})
    two_rounds(*PYTEST)
    comparison = compare_suites({"": load_sides(Path("../out"))})
    assert [row.head.runs for row in figures(comparison, "time").values()] == [2, 2]
    assert "traces" not in figures(comparison, "peak memory")
    assert not any(row.error or row.why.unmeasured for row in comparison.rows)


GO = """package shop

var seen [][]byte
var data, sink = make([]byte, 2000000), 0
var recent [1][]byte
var next int

//go:noinline
func Checksum() {
	view := data
	sink += len(view)
}

func Handle() {
	recent[0] = make([]byte, 2048)
}

func Churn() {
	for i := 0; i < 50; i++ {
		recent[0] = make([]byte, 10000)
	}
}
"""
GO_EDITS = {
    "view := data": "view := append([]byte(nil), data...)",
    "recent[0] = make([]byte, 2048)": "seen = append(seen, make([]byte, 2048))",
    "i < 50": "i < 500",
}


@pytest.mark.tools
def test_go_gets_the_same_and_its_garbage_is_no_peak():
    benchmarks = (
        f"func Benchmark{name}(b *testing.B) {{ for i := 0; i < b.N; i++ {{ {name}() }} }}"
        for name in ("Checksum", "Handle", "Churn")
    )
    suite = "\n".join(['package shop\nimport "testing"', *benchmarks])
    start_with({"go.mod": "module example.com/shop\ngo 1.20", "shop.go": GO, "shop_test.go": suite})
    write({"shop.go": edited(GO, GO_EDITS)})
    two_rounds("--profile", "--harness", "go", "--", "go", "test", "-bench", ".")
    comparison = compare_suites({"": load_sides(Path("../out"))})
    peak, retained = figures(comparison, "peak memory"), figures(comparison, "retained memory")

    assert (regressed(peak), regressed(retained)) == ({"Checksum"}, {"Handle"})
    assert peak["Checksum"].head.median == pytest.approx(2_000_000, rel=0.05)
    assert retained["Handle"].head.median == pytest.approx(2048, rel=0.05)
    assert first_cause(peak["Checksum"], ".") == ("Checksum", "view := append([]byte(nil), data...)")
    assert first_cause(retained["Handle"], ".") == ("Handle", "seen = append(seen, make([]byte, 2048))")
