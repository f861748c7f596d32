import json

import pytest

from bot.formats import load, load_history
from bot.formats.tools.github_action_benchmark import read_history
from bot.model import InputError


def data_js(suites):
    entries = {
        suite: [
            {"commit": {"id": f"{number:040x}"}, "date": number, "tool": tool, "benches": benches}
            for number, benches in enumerate(runs)
        ]
        for suite, (tool, *runs) in suites.items()
    }
    return "window.BENCHMARK_DATA = " + json.dumps({"lastUpdate": 1, "entries": entries}, indent=2)


def bench(name, value, unit, extra=""):
    return {"name": name, "value": value, "unit": unit, "extra": extra}


@pytest.mark.parametrize(
    ("file", "tool", "benches"),
    [
        ("pytest-benchmark.json", "pytest", [bench("test_sort.py::test_sort[100]", 1 / 9.7445e-07, "iter/sec")]),
        ("go.txt", "go", [bench("BenchmarkJoin/size-2", 35.38, "ns/op\t56.52 MB/s\t8 B/op", "1000 times\n2 procs")]),
        ("go.txt", "go", [bench("BenchmarkNoisy (example.com/shop/b) - B/op", 112, "B/op")]),
        ("go.txt", "go", [bench("BenchmarkNoisy (example.com/shop/b)", value, "ns/op") for value in (196.1, 1, 300)]),
        ("libtest.txt", "cargo", [bench("fill", 3892.99, "ns/iter")]),
        ("benchmark-js.txt", "benchmarkjs", [bench("join", 4_435_401, "ops/sec")]),
        ("jmh.json", "jmh", [bench('shop.Cart.total ( {"items":"10"} )', 26.91748, "ops/ms", "threads: 1")]),
        ("action-custom.json", "customBiggerIsBetter", [bench("score", 7, "points")]),
        (
            "google-benchmark-aggregates.json",
            "googlecpp",
            [bench("BM_fill/4096_median", 1.4572, "us/iter"), bench("BM_fill/4096_cv", 0.02, "us/iter")],
        ),
    ],
)
def test_an_imported_history_carries_on(results, save, file, tool, benches):
    current = load(results / file)
    [imported] = load_history([save(data_js({"Suite": (tool, benches)}))], like=current)
    assert imported.benchmarks
    for old in imported.benchmarks:
        new = current.by_key[old.key]
        assert (old.unit, old.better, old.median) == (new.unit, new.better, pytest.approx(new.median, rel=1e-4))


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        ("pytest", bench("test_sort", 2000, "iter/sec", "mean: 500 usec\nrounds: 9")),
        ("go", bench("BenchmarkSort - allocs/op", 3, "allocs/op", "1000 times\n2 procs")),
        ("googlecpp", bench("BM_fill_median", 2, "us/iter", "iterations: 9\ncpu: 2 us\nthreads: 1")),
        ("jmh", bench('shop.Cart.total ( {"items":"10"} )', 3, "ns/op", "iterations: 3\nforks: 1\nthreads: 1")),
        ("customBiggerIsBetter", bench("requests", 90, "req/s")),
    ],
)
def test_a_history_that_names_no_tool_is_read_as_if_it_did(save, tool, result):
    [named], [unnamed] = (load_history([save(data_js({"Suite": (each, [result])}))]) for each in (tool, None))
    assert unnamed.levels == named.levels
    assert unnamed.benchmarks[0].better == named.benchmarks[0].better


def test_a_go_line_that_is_there_whole_and_in_parts_counts_once(save):
    benches = [bench("BenchmarkA", 5, "ns/op 8 B/op"), bench("BenchmarkA - ns/op", 5, "ns/op")]
    [run] = read_history(save(data_js({"Go": ("go", benches)})))["Go"]
    assert [(each.metric, len(each.samples)) for each in run.benchmarks] == [("time", 1), ("B/op", 1)]


def test_a_name_that_fits_two_benchmarks_is_left_alone(results, save):
    path = save(data_js({"C++": ("catch2", [bench("fill<int>", 20, "ns")])}))
    assert list(load_history([path], like=load(results / "catch2.xml"))[0].by_key) == [("fill<int>", "time")]


def test_suites_commits_and_order(save):
    runs = [[bench("parse", value, "s")] for value in (1, 2)]
    path = save(
        data_js({"Linux": ("customSmallerIsBetter", *runs), "macOS": ("customSmallerIsBetter", runs[0])}) + ";\n"
    )
    assert [(run.commit[-1], run.benchmarks[0].median) for run in read_history(path)["Linux"]] == [("0", 1), ("1", 2)]
    assert load_history([path])[-1].levels == {("Linux: parse", "time"): 2, ("macOS: parse", "time"): 1}


def test_mistakes(results, save):
    content = data_js({"Suite": ("cargo", [bench("parse", 1, "ns/iter")])})
    with pytest.raises(InputError, match="cut off"):
        read_history(save(content[:-30]))
    with pytest.raises(InputError, match="not github-action-benchmark's"):
        read_history(results / "go.txt")
    with pytest.raises(InputError, match="--history"):
        load(save(content))
