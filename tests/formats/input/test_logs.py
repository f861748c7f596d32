"""Lines of a log that belong apart stay apart, and lines that are there twice count once."""

import pytest

from bot.formats import load

approx = pytest.approx
INDENT = " " * 24


def times(run):
    return {each.name: approx(each.median * 1e9) for each in run.benchmarks}


def criterion(name, value):
    return f"{name}{INDENT}time:   [{value - 1} ns {value} ns {value + 1} ns]\n"


@pytest.mark.parametrize(
    "prefix", ["bench-1  | ", "[info] ", "web:bench: ", "packages/web bench: ", "#12 3.456 ", "7: ", "(host 3) >> "]
)
def test_a_prefix_does_not_become_the_name(save, prefix):
    log = criterion("the first long name\n", 10) + criterion("the second long name\n", 500)
    run = load(save("".join(prefix + line for line in log.splitlines(keepends=True))))
    assert times(run) == {"the first long name": 10, "the second long name": 500}


def test_interleaved_services_stay_apart(save):
    first, second = (criterion("a long name\n", value).splitlines() for value in (10, 500))
    run = load(save("".join(f"json-1  | {one}\nxml-1   | {two}\n" for one, two in zip(first, second, strict=True))))
    assert times(run) == {"a long name [json]": 10, "a long name [xml]": 500}


@pytest.mark.parametrize("names", [("[small] parse", "[large] parse"), ("lodash: map", "ramda: map")])
def test_a_name_that_looks_like_a_prefix_is_kept(save, names):
    run = load(save("".join(f"{name} x {at + 5} ops/sec ±1% (9 runs sampled)\n" for at, name in enumerate(names))))
    assert tuple(each.name for each in run.benchmarks) == names


@pytest.mark.parametrize(
    "log",
    [
        "sum time: [9 ns 10 ns 11 ns]\nFound 3 outliers among 100\n" + criterion("", 500) + criterion("", 900),
        "test sum ... bench: 10 ns/iter (+/- 1)\nbench: 500 ns/iter (+/- 1)\n",
    ],
)
def test_a_result_without_a_name_is_nobody_elses(save, log):
    run = load(save(log))
    assert times(run) == {"sum": 10}
    assert "was left out" in run.warnings[0]


@pytest.mark.parametrize(
    ("order", "processes"),
    [
        ("abab", {"a": 2, "b": 2}),
        ("aabb", {"a": 2, "b": 2}),
        ("axbx", {"a": 1, "x": 1, "b": 1, "x #2": 1}),
        ("axbxaxbx", {"a": 2, "x": 2, "b": 2, "x #2": 2}),
    ],
)
def test_the_order_tells_repeats_from_namesakes(save, order, processes):
    run = load(save("".join(f"test {name} ... bench: {10 + at} ns/iter (+/- 1)\n" for at, name in enumerate(order))))
    assert {each.name: len(each.samples) for each in run.benchmarks} == processes


@pytest.mark.parametrize(
    "file",
    [
        *("go.txt", "libtest.txt", "criterion.txt", "benchmark-js.txt", "cargo-criterion.json", "catch2.xml"),
        *("catch2.txt", "google-benchmark.txt", "jmh.txt", "jmh.csv", "benchmarkdotnet.md", "divan.txt", "wrk.txt"),
        *("mitata.txt", "benchmark-ips.txt", "tinybench.txt", "haskell-criterion.csv", "action-custom.json"),
        "nanobench.txt",
    ],
)
def test_output_that_is_printed_twice_counts_once(results, save, file):
    once, twice = load(results / file), load(save((results / file).read_text(encoding="utf-8") * 2))
    assert {each.key: len(each.samples) for each in twice.benchmarks} == {
        each.key: len(each.samples) for each in once.benchmarks
    }


def test_a_table_that_is_appended_to_itself_counts_once(save):
    assert load(save("test_name,elapsed\nparse,1\nparse,2\n" * 2)).benchmarks[0].samples.tolist() == [1, 2]
    assert load(save("test_name,elapsed\n" + "parse,1\nparse,2\n" * 2)).benchmarks[0].samples.tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize("file", ["divan.txt", "mitata.txt", "tinybench.txt", "jmh.txt", "benchmark-ips.txt"])
def test_signs_that_a_windows_console_garbled_change_nothing(results, save, file):
    garbled = (results / file).read_bytes().decode("cp437").encode("utf-16")
    assert load(save(garbled)).levels == load(results / file).levels


def test_catch2s_wrapped_names_are_joined(results):
    assert [each.name.rpartition(" / ")[2] for each in load(results / "catch2.txt").benchmarks[1:]] == [
        "fill a vector and give it a name that takes up three whole lines of its narrow column",
        "fill/with/a/path/that/has/no/spaces/at/all/and_an_unbreakable_tail_that_is_longer_than_the_column",
    ]


def test_a_google_benchmark_may_be_called_mean(save):
    rows = "BM_sum 5 ns 5 ns 100\nBM_sum_mean 9 ns 9 ns 100\n"
    assert times(load(save(f"Benchmark Time CPU Iterations\n{rows}"))) == {"BM_sum": 5, "BM_sum_mean": 9}


def test_a_line_like_a_tools_csv_header_does_not_hide_a_log(save):
    log = "command,mean,stddev,median\nls,1,0.1,1\n" + criterion("parse\n", 10)
    assert times(load(save(log))) == {"parse": 10}
