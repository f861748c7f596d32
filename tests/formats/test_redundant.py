"""A folder's stale results, copies and second formats are no further evidence."""

import json
import os
import shutil

import pytest

from bot.formats import load, load_sides, native

WEEK = 7 * 86_400


def sample(*times):
    return {"iters": [1] * len(times), "times": list(times)}


def test_results_that_record_a_much_earlier_time_are_left_out(results, folder):
    fresh = json.loads((results / "google-benchmark.json").read_text())
    old = json.loads(json.dumps(fresh))
    old["context"]["date"] = "2020-01-31T09:30:00+00:00"
    old["benchmarks"][0]["real_time"] *= 9
    run = load(folder({"run-1.json": old, "run-2.json": fresh}))
    assert run.levels == load(results / "google-benchmark.json").levels
    assert run.warnings[0].startswith("Stale results were left out: 'run-1.json'")


@pytest.mark.parametrize(
    "names", [("out-2026-01-01.json", "out-2026-02-01.json"), ("r_1767225600123.json", "r_1769904000456.json")]
)
def test_a_date_in_the_name_shows_the_age_too(folder, names):
    run = load(folder(dict(zip(names, ([1, 2], [7, 9]), strict=True))))
    assert run.levels == {("parse", "time"): 8}
    assert "31 days older" in run.warnings[0]


def test_what_criterion_left_behind_is_left_out(folder):
    path = folder({"kept/new/sample.json": sample(1, 2), "gone/new/sample.json": sample(3, 4)})
    gone = path / "gone/new/sample.json"
    os.utime(gone, (0, gone.stat().st_mtime - WEEK))
    for run in (load(path), load(shutil.make_archive(str(path), "zip", path))):
        assert list(run.by_key) == [("kept", "time")]
        assert "gone/new/sample.json" in run.warnings[0]


def test_of_several_tests_in_one_jmeter_file_the_last_is_read(results, save):
    content = (results / "jmeter.csv").read_text()
    run = load(save(content + "1769951800000,900,cart,200,OK,Shoppers 1-1,text,true,512,1\n"))
    assert run.levels == {("cart", "time"): 0.9}
    assert "Only the last" in run.warnings[0]


def test_a_copied_result_beside_a_fresh_one_counts_once(folder):
    def file(fresh):
        named = {"copied": [1, 2], "fresh": fresh}
        return {"benchwarden": 1, "benchmarks": [{"name": k, "unit": "s", "samples": v} for k, v in named.items()]}

    run = load(folder({"run-1.json": file([3, 4]), "run-2.json": file([5, 6])}))
    assert [len(each.samples) for each in run.benchmarks] == [2, 4]


def test_a_copied_file_of_round_figures_counts_once(folder):
    assert len(load(folder({"run-1.json": [5], "run-2.json": [5]})).benchmarks[0].samples) == 1


def test_a_copied_round_is_left_out(folder):
    sides = load_sides(
        folder({f"{side}-{n}.json": [1, top] for n in (1, 2, 3) for side, top in (("base", 2), ("head", 3))})
    )
    assert len(sides.base) == len(sides.head) == 1
    assert "copies of earlier ones" in sides.warnings[0]


@pytest.mark.parametrize(
    ("richest", "poorer"),
    [
        ("google-benchmark.csv", ["google-benchmark.txt"]),
        ("benchmarkdotnet.csv", ["benchmarkdotnet.md"]),
        ("tinybench.json", ["tinybench-table.json", "tinybench.txt"]),
        ("benchmark-ips.json", ["benchmark-ips.txt"]),
        ("jmeter.csv", ["jmeter.xml"]),
    ],
)
def test_one_run_in_several_formats_counts_once(results, folder, richest, poorer):
    run = load(folder({f"{at}-{name}": (results / name).read_bytes() for at, name in enumerate([*poorer, richest])}))
    alone = load(results / richest)
    assert run.levels == alone.levels
    assert [len(each.samples) for each in run.benchmarks] == [len(each.samples) for each in alone.benchmarks]


def test_formats_may_name_one_benchmark_differently(results, folder):
    entry = json.loads((results / "jmh.json").read_text())[1] | {"secondaryMetrics": {}}
    table = "Benchmark (items) Mode Cnt Score Error Units\nCart.total 10 avgt 4 {} ± 0.8 us/op\n"
    alone = native.dumps(load(folder({"out.json": [entry]})))
    assert native.dumps(load(folder({"out.txt": table.format(f"{entry['primaryMetric']['score']:.3f}")}))) == alone
    assert ("Cart.total(items=10)", "time") in load(folder({"out.txt": table.format("900.000")})).by_key


def test_benchmarkdotnets_tables_take_the_class_from_the_file(results, folder):
    content = (results / "benchmarkdotnet.md").read_text(encoding="utf-8")
    run = load(folder({"Shop.Cart-report-github.md": content}))
    assert run.benchmarks[0].name == "Shop.Cart.Total(Items: 10) [Job(Runtime=.NET 8.0)]"
    assert run.cpu == "AMD EPYC 7763"


@pytest.mark.parametrize(("base", "head"), [("main", "pr"), ("base", "head")])
def test_criterions_saved_baselines_are_sides(folder, base, head):
    path = folder({f"sum/{name}/sample.json": sample(t, t) for name, t in ((base, 1e9), (head, 3e9), ("new", 5e9))})
    sides = load_sides(path, base=base, head=head)
    assert [run.levels["sum", "time"] for run in (*sides.base, *sides.head, load(path))] == pytest.approx([1, 3, 5])


def test_a_date_in_the_name_counts_although_all_files_were_copied_just_now(folder):
    def report(time):
        return {"HostEnvironmentInfo": {}, "Benchmarks": [{"FullName": "Total", "Statistics": {"Median": time}}]}

    files = {"Cart-20260101-101010-report.json": report(1e9), "Cart-20260109101010-report.json": report(2e9)}
    assert load(folder(files)).levels == {("Total", "time"): pytest.approx(2)}


def test_a_date_that_names_a_benchmark_is_no_age(folder):
    days = {f"parse/{day}/new/sample.json": sample(time, 9) for time, day in enumerate(["2020-01-01", "2026-01-01"])}
    assert len(load(folder(days)).benchmarks) == 2
