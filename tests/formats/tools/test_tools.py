import json

import pytest

from bot import compare
from bot.formats import load, load_sides, native
from bot.model import InputError

approx = pytest.approx
WRAPPED = "Vectors, in a test case whose own name is so long that the console has to wrap it as well"

# file, name, metric, unit, median, samples, processes
READINGS = [
    ("pytest-benchmark.json", "test_sort.py::test_sort[100]", "time", "s", 9.7445e-07, 6, ()),
    ("pytest-benchmark-saved.json", "test_sort.py::test_sort[100]", "time", "s", 9.7445e-07, 1, ()),
    ("pyperf.json", "sort", "time", "s", 1.4294e-06, 6, (2, 2, 2)),
    ("asv", "sorting.Sort.time_sort(1000, 'up')", "time", "s", 2.2585e-05, 3, ()),
    ("asv", "sorting.peakmem_list", "peak memory", "B", 2.4895e07, 1, ()),
    ("asv", "sorting.track_size", "size", "B", 12_000, 1, ()),
    ("go.txt", "example.com/shop/a.BenchmarkJoin/size-2", "time", "s", 35.38e-9, 3, ()),
    ("go.txt", "example.com/shop/a.BenchmarkNoisy", "time", "s", 97.96e-9, 3, ()),
    ("go.txt", "example.com/shop/b.BenchmarkNoisy", "B/op", "B", 112, 3, ()),
    ("go.jsonl", "example.com/shop/a.BenchmarkJoin/size-2", "time", "s", 102.6e-9, 2, ()),
    ("google-benchmark.json", "BM_fill/4096", "time", "s", 1.485e-06, 3, ()),
    ("google-benchmark-aggregates.json", "BM_fill/4096", "time", "s", 1.4572e-06, 1, ()),
    ("catch2.xml", "Vectors / large / fill<int>", "time", "s", 4895.72e-9, 1, ()),
    ("criterion", "a group: with a long name/fill", "time", "s", 9.6361e-9, 10, ()),
    ("criterion.txt", "a group: with a long name/fill", "time", "s", 9.636e-9, 1, ()),
    ("criterion-bencher.txt", "a group: with a long name/fill", "time", "s", 12e-9, 1, ()),
    ("cargo-criterion.json", "sum", "time", "s", 306.41e-9, 10, ()),
    ("libtest.txt", "fill", "time", "s", 3892.99e-9, 1, ()),
    ("jmh.json", "shop.Cart.total(items=10)", "time", "s", 23.36477e-6, 4, (2, 2)),
    ("jmh.json", "shop.Cart.total(items=10)", "throughput", "ops/s", 26_917.48, 4, (2, 2)),
    ("jmh.json", "shop.Cart.total(items=10)", "sampled time", "s", 2.524e-6, 1972, (980, 992)),
    ("jmh.json", "shop.Cart.total(items=10)", "B/op", "B", 244.7095, 12, (2,) * 6),
    ("benchmarkdotnet.json", "Shop.Cart.Total [Job(Runtime=.NET 9.0)]", "time", "s", 22e-9, 4, (2, 2)),
    ("vitest-3.json", "a.bench.mjs > large > sort", "time", "s", 0.010946, 1, ()),
    ("vitest-5.json", "a.bench.mjs > large > sort", "time", "s", 0.010849, 6, ()),
    ("benchmark-js.txt", "sort 10 x 10", "throughput", "ops/s", 3_200_288, 1, ()),
    ("hyperfine.json", "seq 1000", "time", "s", 0.0014527, 5, (1,) * 5),
    ("hyperfine-2.json", "shop --list (cache=cold)", "peak memory", "B", 4_096_000, 3, (1,) * 3),
    ("k6.json", "http_req_duration", "median", "s", 0.00052942, 1, ()),
    ("k6-export.json", "iterations", "throughput", "ops/s", 751.7, 1, ()),
    ("lighthouse.json", "/", "total-blocking-time", "s", 0.089, 1, ()),
    ("action-custom.json", "bundle size", "size", "B", 2048, 1, ()),
    ("bencher.json", "cart", "latency", "s", 2.5e-6, 1, ()),
    ("bencher.json", "cart", "throughput_ops_ms", "ops/s", 4000, 1, ()),
    ("native.json", "import", "time", "s", 0.102, 4, (2, 2)),
    ("jmh.csv", "shop.Cart.total(items=10)", "throughput", "ops/s", 77_811, 1, ()),
    ("jmh.csv", "shop.Cart.total(items=10)", "B/op", "B", 241.146, 2, (1, 1)),
    ("jmh.csv", "shop.Cart.clear(threads=4)", "time", "s", 1.259469e-6, 1, ()),
    ("jmh.txt", "com.example.shop.Cart.total(items=10, kind=gift card)", "time", "s", 19.024e-6, 1, ()),
    ("jmh.txt", "com.example.stock.Stock.count", "time", "s", 0.964e-6, 1, ()),
    ("benchmarkdotnet.csv", "Total(Items: 10) [Job(Runtime=.NET 8.0)]", "time", "s", 1204.5e-6, 1, ()),
    ("benchmarkdotnet.csv", "Total(Items: 10) [Job(Runtime=.NET 8.0)]", "B/op", "B", 2560, 1, ()),
    ("benchmarkdotnet.md", "Total(Items: 10) [Job(Runtime=.NET 8.0)]", "time", "s", 1204.5e-6, 1, ()),
    ("benchmarkdotnet.md", "Total(Items: 10) [Job(Runtime=.NET 9.0)]", "B/op", "B", 0, 1, ()),
    ("google-benchmark.csv", "BM_fill/4096", "time", "s", 7849.9e-9, 3, ()),
    ("google-benchmark.txt", "BM_fill/4096", "time", "s", 7850e-9, 3, ()),
    ("catch2.txt", f"{WRAPPED} / large / of int / fill", "time", "s", 16.2061e-6, 1, ()),
    ("hyperfine.csv", "seq 1000", "time", "s", 0.0067462, 1, ()),
    ("nanobench.json", "hashes / crc32", "time", "s", 2.5104e-6, 3, ()),
    ("nanobench.txt", "hashes / crc32", "time", "s", 2.5104e-6 / 4096, 1, ()),
    ("nanobench.txt", "hashes / a | `b`", "time", "s", 1 / 797_858_508.6, 1, ()),
    ("nanobench.txt", "sort [N=1000]", "time", "s", 2.41231, 1, ()),
    ("nanobench.csv", "hashes / crc32", "time", "s", 2.5104e-6, 1, ()),
    ("gungraun.txt", "shop::cart::total small", "instructions", "instructions", 1520, 1, ()),
    ("gungraun.txt", "shop::cart::total small", "heap bytes", "B", 240, 1, ()),
    ("gungraun.txt", "shop::cart::clear", "instructions", "instructions", 88, 1, ()),
    ("gungraun.jsonl", "shop::cart::total small", "instructions", "instructions", 1520, 1, ()),
    ("divan.txt", "shop::cart::total::1000", "time", "s", 8.798e-6, 1, ()),
    ("divan.txt", "shop::stock::total", "time", "s", 32.45e-3, 1, ()),
    ("tinybench.json", "sort", "time", "s", 3.225353e-3, 6, ()),
    ("tinybench-table.json", "sort", "time", "s", 3.225353e-3, 1, ()),
    ("tinybench.txt", "join, 'quoted'", "time", "s", 182872e-9, 1, ()),
    ("mitata.json", "arrays > sort 1000", "time", "s", 350.53e-6, 1, ()),
    ("mitata.txt", "arrays > join", "time", "s", 322.47e-6, 1, ()),
    ("mitata.txt", "join", "time", "s", 284.35e-6, 1, ()),
    ("benchmark-ips.json", "sort", "throughput", "ops/s", 20757.7, 1, ()),
    ("benchmark-ips.txt", "sort_by, with a label that is long", "throughput", "ops/s", 7521, 1, ()),
    ("benchmarktools.json", "cart/total", "time", "s", 1.25e-6, 3, ()),
    ("benchmarktools.json", "cart/clear", "time", "s", 31.5e-9, 1, ()),
    ("haskell-criterion.csv", "cart/sort, reversed", "time", "s", 4.0117e-3, 1, ()),
    ("tasty-bench.csv", "All.cart.total", "time", "s", 1.250311e-6, 1, ()),
    ("androidx.json", "shop.CartBenchmark.total", "time", "s", 1250.5e-9, 3, ()),
    ("androidx.json", "shop.ListBenchmark.scroll(mode=cold)", "frameDurationCpuMs", "s", 5.5e-3, 5, ()),
    ("pytest-codspeed.json", "test_sort.py::test_sort", "time", "s", 2.5283e-6, 1, ()),
    ("size-limit.json", "app", "size", "B", 312, 1, ()),
    ("locust.csv", "GET /cart", "median", "s", 0.004, 1, ()),
    ("jmeter.csv", "cart", "time", "s", 0.131, 3, ()),
    ("jmeter.xml", "cart", "time", "s", 0.131, 3, ()),
    ("wrk.txt", "/gb.cc", "median", "s", 6.92e-3, 1, ()),
    ("wrk.txt", "/gb.cc", "throughput", "ops/s", 269.66, 1, ()),
]


def names(run):
    return list(dict.fromkeys(benchmark.name for benchmark in run.benchmarks))


@pytest.mark.parametrize(("file", "name", "metric", "unit", "median", "samples", "processes"), READINGS)
def test_reads_what_the_tool_wrote(results, file, name, metric, unit, median, samples, processes):
    benchmark = load(results / file).by_key[name, metric]
    assert benchmark.median == approx(median, rel=1e-4)
    assert (benchmark.unit, len(benchmark.samples), benchmark.processes) == (unit, samples, processes)
    assert benchmark.better == ("higher" if unit == "ops/s" else "lower")


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("asv", "sorting.time_broken"),
        ("go.txt", "example.com/shop/b.BenchmarkBroken"),
        ("google-benchmark.json", "BM_broken"),
        ("catch2.xml", "Files / open"),
        ("libtest.txt", "broken"),
        ("benchmarkdotnet.json", "Shop.Cart.Broken"),
        ("benchmark-js.txt", "broken"),
        ("action-custom.json", "broken"),
        ("native.json", "broken"),
        ("jmh.txt", "com.example.shop.Cart.broken(kind=gift card)"),
        ("benchmarkdotnet.csv", "Broken(Items: 10)"),
        ("benchmarkdotnet.md", "Broken(Items: 10)"),
        ("google-benchmark.csv", "BM_broken"),
        ("google-benchmark.txt", "BM_broken"),
        ("gungraun.txt", "shop::cart::broken"),
        ("tinybench.json", "broken"),
        ("tinybench-table.json", "broken"),
        ("tinybench.txt", "broken"),
        ("mitata.json", "broken"),
        ("mitata.txt", "broken"),
        ("size-limit.json", "gone"),
        ("locust.csv", "GET /absent"),
        ("jmeter.csv", "broken"),
        ("wrk.txt", "/absent"),
    ],
)
def test_a_failure_is_reported_and_spoils_nothing(results, file, name):
    run = load(results / file)
    assert list(run.failures) == [name]
    assert run.benchmarks
    assert name not in names(run)


@pytest.mark.parametrize(
    ("file", "gating"),
    [
        ("go.txt", {"time", "B/op", "allocs/op"}),
        ("google-benchmark.json", {"time"}),
        ("hyperfine-2.json", {"time"}),
        ("k6.json", {"median"}),
        ("lighthouse.json", {"largest-contentful-paint", "total-byte-weight"}),
    ],
)
def test_a_restated_or_erratic_metric_does_not_gate(results, file, gating):
    assert {benchmark.metric for benchmark in load(results / file).benchmarks if benchmark.gates} == gating


@pytest.mark.parametrize(
    ("file", "flag"),
    [
        ("pytest-benchmark-saved.json", "--benchmark-save-data"),
        ("google-benchmark-aggregates.json", "--benchmark_repetitions"),
        ("criterion.txt", "target/criterion"),
        ("vitest-3.json", "retainSamples"),
    ],
)
def test_a_summary_keeps_its_spread_and_names_the_remedy(results, file, flag):
    run = load(results / file)
    assert 0 < run.benchmarks[0].spread < run.benchmarks[0].median
    assert flag in run.warnings[0]


@pytest.mark.parametrize("file", sorted({reading[0] for reading in READINGS}))
def test_our_own_json_loses_nothing(results, save, file):
    run = load(results / file)
    again = load(save(native.dumps(run)))
    assert native.dumps(again) == native.dumps(run)
    assert again.levels == run.levels


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"samples": ["fast"]}, "list of numbers"),
        ({"better": "up"}, '"lower" or "higher"'),
        ({"processes": [1, 5]}, "add up to its 2 samples"),
        ({"gates": "no"}, "true or false"),
    ],
)
def test_mistakes_in_our_own_json(save, change, message):
    entry = {"name": "parse", "unit": "s", "samples": [1, 2]} | change
    with pytest.raises(InputError, match=message):
        load(save({"benchwarden": 1, "benchmarks": [entry]}))


def test_nan_is_never_a_number(save):
    partly = {"name": "partly", "unit": "s", "samples": [1, float("nan"), 3, None], "processes": [3, 1]}
    run = load(save({"benchwarden": 1, "benchmarks": [partly, {"name": "wholly", "unit": "s", "samples": [None]}]}))
    assert run.levels == {("partly", "time"): 2}
    assert run.benchmarks[0].processes == ()
    assert "NaN" in run.failures["wholly"]
    assert "2 of 4" in run.warnings[0]


def test_a_collision_within_a_file_is_reported(save):
    run = load(save([{"name": "parse", "unit": "s", "value": value} for value in (1, 50)]))
    assert run.levels == {("parse", "time"): 1, ("parse #2", "time"): 50}
    assert "rename" in run.warnings[0]


def test_direction_comes_from_the_result_or_its_unit(results, save):
    directions = {each.name: each.better for each in load(results / "action-custom.json").benchmarks}
    assert directions == {"start-up": "lower", "requests": "higher", "bundle size": "lower", "score": "higher"}
    assert "which way is better" in load(save([{"name": "x", "unit": "points", "value": 1}])).warnings[0]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["A-8", "B/n-16-8"], ["A", "B/n-16"]),
        (["A", "B/n-16", "B/n-32"], ["A", "B/n-16", "B/n-32"]),
        (["B/n-16", "B/n-32"], ["B/n-16", "B/n-32"]),
        (["A", "A-2", "A-4"], ["A", "A-2", "A-4"]),
    ],
)
def test_go_core_counts_go_unless_they_are_parameters(save, written, read):
    run = load(save("".join(f"Benchmark{name}\t100\t5 ns/op\n" for name in written)))
    assert names(run) == [f"Benchmark{name}" for name in read]


def test_each_go_test_call_is_a_process(results, save):
    log = (results / "go.txt").read_text()
    run = load(save(log + log.replace(" ns/op", "1 ns/op")))
    assert {benchmark.processes for benchmark in run.benchmarks} == {(3, 3)}
    assert run.cpu == "AMD EPYC"


def test_a_go_panic_is_a_failure(save):
    run = load(save("goos: linux\nBenchmarkA-2\t9\t5 ns/op\nBenchmarkB-2\tpanic: nil map\nFAIL\n"))
    assert run.failures == {"BenchmarkB": "panic: nil map"}


def test_go_output_that_stops_early_is_pointed_out(save):
    assert "cut off" in load(save("goos: linux\nBenchmarkA-2\t9\t5 ns/op\n")).warnings[0]


def test_cargo_programs_are_kept_apart_and_their_repeats_pooled(save):
    def block(program, value):
        running = f"Running benches/{program}.rs (target/release/deps/{program}-0123456789abcdef)"
        return f"{running}\nrunning 1 test\ntest parse ... bench: {value} ns/iter (+/- 1)\n"

    run = load(save(block("json", 10) + block("xml", 500) + block("json", 12)))
    assert run.levels == {("parse [json]", "time"): approx(11e-9), ("parse [xml]", "time"): approx(500e-9)}


@pytest.mark.parametrize("line", ["test parse ... bench: {0} ns/iter (+/- 1)", "parse time: [{0} ns {0} ns {0} ns]"])
def test_programs_of_one_name_in_a_workspace_are_not_pooled(save, line):
    def block(digit, value):
        return f"Running benches/bench.rs (target/release/deps/bench-{digit * 16})\n{line.format(value)}\n"

    run = load(save(block("f", 10) + block("a", 500)))
    assert run.levels == {("parse [bench]", "time"): approx(10e-9), ("parse [bench #2]", "time"): approx(500e-9)}
    assert "Programs of one name" in run.warnings[0]


def test_an_id_that_cargo_criterion_repeats_is_not_pooled(save):
    common = {"reason": "benchmark-complete", "id": "parse", "unit": "ns", "iteration_count": [1]}
    run = load(save("".join(json.dumps(common | {"measured_values": [value]}) + "\n" for value in (10, 500))))
    assert names(run) == ["parse", "parse #2"]


@pytest.mark.parametrize("printed", ["loading...    1000", "loading...10000000", "one\ntwo    1000"])
def test_a_go_benchmark_may_print_without_a_newline(save, printed):
    run = load(save(f"goos: linux\nBenchmarkA-2 \t{printed}\t   5 ns/op\t 8 B/op\nPASS\n"))
    assert run.levels == {("BenchmarkA", "time"): approx(5e-9), ("BenchmarkA", "B/op"): 8}


def test_no_entry_of_a_bencher_file_vanishes(save):
    figures = {"a": {"value": 1}, "b": {"value": "2"}, "c": {"value": 3, "unit": "ms"}}
    run = load(save({name: {"latency": each} for name, each in figures.items()} | {"meta": {"host": {"cores": 2}}}))
    assert list(run.levels.values()) == approx([1e-9, 2e-9, 3e-3])


def test_a_direction_or_unit_that_is_guessed_is_pointed_out(save):
    assert "which way is better" in load(save({"commit_hash": "a", "results": {"b.track_rate": 100}})).warnings[0]
    run = load(save({"root_group": {}, "metrics": {"tokens": {"med": 1}, "login_time": {"med": 1}}}))
    assert {each.name: each.gates for each in run.benchmarks} == {"tokens": False, "login_time": True}
    assert "whether 'tokens' is a time" in run.warnings[0]


def test_benchmark_js_suites_with_equal_names_are_not_pooled(save):
    line = "native x 1,000 ops/sec ±1% (9 runs sampled)\n"
    assert names(load(save(f"sorting\n{line}joining\n{line}"))) == ["native", "native #2"]
    assert load(save(f"sorting\n{line}sorting\n{line.replace('1,000', '1,010')}")).benchmarks[0].processes == (1, 1)


def test_a_failing_command_is_never_compared_with_a_success(results, save):
    assert names(load(results / "hyperfine-failing.json")) == ["true", "false (exit status 1)"]
    flaky = {"command": "shop", "times": [1, 0.01], "exit_codes": [0, 1]}
    assert list(load(save({"results": [flaky]})).failures) == ["shop"]


def test_hyperfine_may_hold_both_sides(save):
    sides = load_sides(save({"results": [{"command": "head", "times": [2]}, {"command": "base", "times": [1]}]}))
    assert sides.base[0].levels == {("head against base", "time"): 1}
    assert sides.head[0].levels == {("head against base", "time"): 2}


@pytest.mark.parametrize("workspace", ["/home/runner/work/shop/shop/", "/__w/shop/shop/", "D:\\a\\shop\\shop\\"])
def test_names_survive_another_runner(save, workspace):
    run = load(save({"results": [{"command": f"node {workspace}main.js", "times": [1]}]}))
    assert names(run) == ["node main.js"]


def test_jmhs_table_alone_has_only_short_names(results, save):
    table = (results / "jmh.txt").read_text(encoding="utf-8").rpartition("\n\n")[2]
    assert names(load(save(table))) == ["c.e.shop.Cart.total(items=10, kind=gift card)", "c.e.stock.Stock.count"]


def test_credentials_stay_out_of_names(results, save):
    entry = json.loads((results / "jmh.json").read_text())[0]
    entry["params"] = {"db": "postgres://app:hunter2@db/shop?password=hunter2"}
    assert names(load(save([entry]))) == ["shop.Cart.total(db=postgres://app:***@db/shop?password=***)"]


def test_a_huge_histogram_is_thinned_but_keeps_its_median(results, save):
    entry = json.loads((results / "jmh.json").read_text())[2]
    entry["primaryMetric"]["rawDataHistogram"] = [[[[1, 10**12], [2, 10**12], [9, 10**12]]]]
    benchmark = load(save([entry])).benchmarks[0]
    assert (len(benchmark.samples), benchmark.median) == (100_000, approx(2e-6))


def test_lighthouse_reports_are_samples_of_their_page(results, folder):
    def report(url, shift, paint):
        document = json.loads((results / "lighthouse.json").read_text()) | {"requestedUrl": url}
        document["audits"]["cumulative-layout-shift"]["numericValue"] = shift
        document["audits"]["largest-contentful-paint"]["numericValue"] = paint
        return document

    files = {
        "one.json": report("http://localhost:3000/cart", 0, 900),
        "copy.json": report("http://localhost:3000/cart", 0, 900),
        "two.json": report("http://localhost:4111/cart", 0.25, 1000),
        "three.json": report("http://127.0.0.1:5000/cart", 0, 1100),
        "home.json": report("http://localhost:3000", 0, 500),
    }
    run = load(folder(files))
    assert sorted(names(run)) == ["/", "/cart"]
    assert run.by_key["/cart", "largest-contentful-paint"].processes == (1, 1, 1)
    assert run.warnings == ("The layout shift of /cart has two modes: 0 in 2 of 3 loads, and 0.25 in 1.",)


def verdicts(save, base, head):
    return {row.name: row.verdict for row in compare([load(save(base))], [load(save(head))]).rows if row.gates}


@pytest.mark.parametrize("margin", ["± Inf", "±Inf", "± NaN"])
def test_a_rate_without_a_finite_margin_is_read(save, margin):
    assert load(save(f"write    201.500 ({margin}%) i/s -  999.000 in 5.02s\n")).levels == {
        ("write", "throughput"): 201.5
    }


@pytest.mark.parametrize(
    "line",
    [
        "Benchmark Mode Cnt Score Error Units\nStore.wipe thrpt 20 0.00{} ± 0.001 ops/ms\n",
        "wipe x 0.0{} ops/sec ±0.5% (50 runs sampled)\n",
        "wipe 0.00{} (± 0.0%) i/s\n",
    ],
)
def test_a_step_in_the_last_digit_proves_nothing(save, line):
    assert "regressed" not in verdicts(save, line.format(3), line.format(2)).values()
    assert "too few digits" in load(save(line.format(3))).warnings[0]


@pytest.mark.parametrize(("median", "mean", "read"), [(0, 0.04, 0.04), (0.1, 0.06, 0.06), (0.1234, 0.2, 0.1234)])
def test_a_coarse_clock_is_read_by_the_mean(save, median, mean, read):
    task = {"period": mean, "mean": mean, "median": median, "min": 0, "p99": 0.30000001, "sampleCount": 9000}
    assert load(save([{"name": "add", "result": task}])).levels == {("add", "time"): approx(read / 1000)}


def test_a_jmeter_transaction_is_not_pooled_with_its_request(save):
    request = '<httpSample t="40" lb="login"><httpSample t="10" lb="login"/></httpSample>'
    xml = load(save(f'<testResults version="1.2"><sample t="140" lb="login">{request}</sample></testResults>'))
    levels = {("login [transaction]", "time"): approx(0.14), ("login [request]", "time"): approx(0.04)}
    assert xml.levels == levels | {("login [sub-request]", "time"): approx(0.01)}
    rows = (
        '1,40,login,OK,true\n1,140,login,"Number of samples in transaction : 2, number of failing samples : 0",true\n'
    )
    assert load(save(f"timeStamp,elapsed,label,responseMessage,success\n{rows}")).levels == levels


@pytest.mark.parametrize(
    "content",
    [
        "name;unit;batch;elapsed;instructions\nsort;op;1;1e-6;125.5\n",
        {"results": [{"name": "sort", "median(elapsed)": 1e-6, "median(instructions)": 125.5}]},
        "| ns/op | op/s | err% | ins/op | total | benchmark\n| 1000 | 1000000 | 1.0% | 125.50 | 0.01 | `sort`\n",
    ],
)
def test_nanobench_keeps_its_instruction_counts(save, content):
    assert load(save(content)).levels == {("sort", "time"): approx(1e-6), ("sort", "instructions"): 125.5}


@pytest.mark.parametrize("file", ["Shop.Cart-report.CSV", "Shop.Cart-Report (1).csv", "Shop.Cart-20260131-report.csv"])
@pytest.mark.parametrize("title", ["WarmupCount", "Warmup Count", "warmup_count"])
def test_benchmarkdotnets_names_do_not_depend_on_spelling(save, file, title):
    run = load(
        save(f"Method,Job,{title},Server,Mean\nTotal,Job-ABCDEF,3,TRUE,1 ns\nTotal,Job-GHIJKL,5,TRUE,2 ns\n", file)
    )
    assert names(run) == [f"Shop.Cart.Total [Job(Server=True, WarmupCount={count})]" for count in (3, 5)]


def test_a_k6_trend_may_have_only_percentiles(save):
    run = load(save({"root_group": {}, "metrics": {"http_req_duration": {"p(99)": 9, "p(95)": 5, "max": 20}}}))
    assert [(each.metric, each.median, each.gates) for each in run.benchmarks] == [("p(95)", 0.005, True)]


@pytest.mark.parametrize(
    ("counter", "value", "times", "better"),
    [
        ("FooRate", lambda _: 5e6, [301.7], "higher"),
        ("rows", lambda time: 64 / (time * 1e-9), [301.7], "higher"),
        ("rows", lambda time: round(2.5e9 / time), [301.7, 305.1, 299.2], "higher"),
        ("rows", lambda _: 64.0, [301.7, 305.1], "lower"),
        ("errors_per_second", lambda time: 64e9 / time, [301.7], "lower"),
    ],
)
def test_a_google_benchmark_counter_that_is_a_rate_is_better_higher(save, counter, value, times, better):
    rows = [
        {"name": "a", "iterations": 997, "real_time": each, "cpu_time": each, counter: value(each)} for each in times
    ]
    assert load(save({"benchmarks": rows})).by_key["a", counter].better == better
