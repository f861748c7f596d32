"""A benchmark is compared with itself, whatever happens to its siblings."""

from dataclasses import replace

import pytest

from bot import compare, load
from bot.server.store import codec


def dotnet(*jobs):
    entries = [
        {"FullName": "Cart.Total", "DisplayInfo": f"Cart.Total: {job}", "Statistics": {"Median": time}}
        for job, time in jobs
    ]
    return {"HostEnvironmentInfo": {}, "Benchmarks": entries}


def cargo(*programs):
    return "".join(
        f"Running benches/x.rs (deps/{program}-{time:016x})\ntest {name} ... bench: {time} ns/iter (+/- 1)\n"
        for program, name, time in programs
    )


def js(*suites):
    return "".join(f"{heading}\nnative x {1e9 / time:.0f} ops/sec ±1% (9 runs sampled)\n" for heading, time in suites)


def custom(*results):
    return [{"name": name, "unit": "ns", "value": time} for name, time in results]


def pairs(base, head):
    """Each compared row's name, and the ratio of its two sides."""
    rows = compare([base], [head]).rows
    return {row.name: round(row.head.median / row.base.median, 2) for row in rows if row.base and row.head}


@pytest.mark.parametrize(
    ("base", "head", "compared"),
    [
        (
            dotnet(("Job-AAAAAA(Runtime=8)", 100)),
            dotnet(("Job-BBBBBB(Runtime=9)", 900), ("Job-CCCCCC(Runtime=8)", 300)),
            {"Cart.Total [Job(Runtime=8)]": 3},
        ),
        (
            dotnet(("Job-AAAAAA(Runtime=8)", 100), ("Job-BBBBBB(Runtime=9)", 200)),
            dotnet(("Nine(Runtime=9, WarmupCount=3)", 600), ("Eight(Runtime=8, WarmupCount=3)", 300)),
            {"Cart.Total [Eight(Runtime=8, WarmupCount=3)]": 3, "Cart.Total [Nine(Runtime=9, WarmupCount=3)]": 3},
        ),
        (
            dotnet(("Job-AAAAAA(Runtime=8)", 100), ("Job-BBBBBB(Runtime=9)", 200)),
            dotnet(("Nine(Runtime=9)", 600), ("Job-CCCCCC(Runtime=10)", 5)),
            {"Cart.Total [Nine(Runtime=9)]": 3},
        ),
        (dotnet(("Short", 900), ("Long", 100)), dotnet(("Long", 300)), {"Cart.Total": 3}),
        (cargo(("json", "parse", 100)), cargo(("csv", "parse", 9), ("json", "parse", 300)), {"parse [json]": 3}),
        (
            cargo(("bench", "parse", 100), ("bench", "parse", 200)),
            cargo(("bench", "other", 9), ("bench", "parse", 300), ("bench", "parse", 600)),
            {"parse [bench #2]": 3, "parse [bench #3]": 3},
        ),
        ("BenchmarkA-4 9 100 ns/op\n", "BenchmarkA 9 900 ns/op\nBenchmarkA-4 9 300 ns/op\n", {"BenchmarkA-4": 3}),
        (js(("sort", 100), ("join", 500)), js(("join", 250)), {"native": 2}),
        (js(("sort", 100), ("join", 500)), js(("join", 250), ("sort", 50)), {"native": 2, "native #2": 2}),
        ("suite,name,elapsed\na,x,1\n", "suite,name,elapsed\nb,x,9\na,x,3\n", {"a: x": 3}),
        (custom(("x", 100), ("x", 200)), custom(("x", 300), ("x", 600)), {"x": 3, "x #2": 3}),
        (custom(("x", 100), ("x", 200)), custom(("x", 900), ("x", 100), ("x", 200)), {}),
        (custom(("/tmp/tmp.a8Xk/bin -q", 100)), custom(("/tmp/tmp.Zz3p/bin -q", 300)), {"/tmp/tmp.Zz3p/bin -q": 3}),
        (custom(("f(<A at 0x7f01>)", 100)), custom(("f(<A at 0x7e92>)", 300)), {"f(<A at 0x7e92>)": 3}),
        (custom(("localhost:4101/a", 100)), custom(("localhost:3877/a", 300)), {"localhost:3877/a": 3}),
        (custom(("Sum(N: 10.0, M: 2)", 100)), custom(("Sum(N: 10, M: 2)", 300)), {"Sum(N: 10, M: 2)": 3}),
        (custom(("Sum(N: 10.5)", 100)), custom(("Sum(N: 10)", 300)), {}),
        (custom(("sort 1000000", 100)), custom(("sort 3000000", 300)), {}),
    ],
)
def test_siblings_positions_and_ids_make_no_difference(save, base, head, compared):
    stored = codec.decode(codec.encode(load(save(base))))
    assert pairs(stored, load(save(head))) == compared


def test_a_platform_may_be_added_or_replaced(folder):
    base = load(folder({"linux.json": [100]}))
    both = load(folder({"linux.json": [300], "macos.json": [900]}))
    assert pairs(base, both) == {"parse [linux]": 3}
    (folder({"windows.json": [50]}) / "macos.json").unlink()
    assert pairs(both, load(folder({}))) == {"parse [linux]": 1}


@pytest.mark.parametrize(
    "content",
    [dotnet(("Short", 9), ("Long", 1)), js(("sort", 100), ("join", 500)), cargo(("a", "x", 1), ("b", "x", 9))],
)
def test_results_that_were_stored_without_identities_carry_on(save, content):
    run = load(save(content))
    stored = replace(run, benchmarks=tuple(replace(each, identity=()) for each in run.benchmarks))
    assert pairs(stored, run) == {each.name: 1 for each in run.benchmarks}


def test_so_does_a_name_that_was_stored_with_its_logs_label(save):
    assert pairs(load(save(custom(("bench-1  | hash", 1)))), load(save(custom(("hash", 1))))) == {"hash": 1}


def test_a_history_of_other_benchmarks_is_pointed_out(save):
    run, other = load(save(custom(("x", 1)))), load(save(custom(("y", 1))))
    assert "The history was not used" in compare([run], [run], design="separate", history=[other]).warnings[0]
