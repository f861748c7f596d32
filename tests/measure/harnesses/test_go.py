"""`run --harness go`, with the real Go. A benchmark that reports its own ns/op has an exact time."""

import json
import subprocess
from pathlib import Path

import pytest

from bot.formats import load, load_sides
from bot.measure.harnesses.go import held_pipe
from tests.cli.test_run import briefly, commit, git, invoke, repository, run, two_rounds, write  # noqa: F401

pytestmark = pytest.mark.tools

PARSE = """
package parse

import ("fmt"; "os"; "reflect"; "testing"; "time")

var kept []byte

func BenchmarkSizes(b *testing.B) {
    for _, name := range []string{"a (1)", "a (1)/nested", "crash", "size-16"} {
        name := name
        b.Run(name, func(b *testing.B) {
            if name == "crash" && cost > 100 { panic("too costly") }
            fmt.Println("chatter")
            for i := 0; i < b.N; i++ { kept = make([]byte, 64*len(name)) }
        })
    }
}

func BenchmarkSleep(b *testing.B) {
    if _, err := os.Stat("go.mod"); err == nil { b.Fatal("not in the folder of its package") }
    time.Sleep(20 * time.Millisecond)
    b.ResetTimer()
    for i := 0; i < b.N; i++ { time.Sleep(cost * 20 * time.Microsecond) }
    b.ReportMetric(float64(reflect.ValueOf(BenchmarkSizes).Pointer()), "address")
}

func BenchmarkWrong(b *testing.B) {
    if cost > 100 { b.Fatal("wrong answer") }
    b.Skip()
}
"""
OTHER = 'package other\nimport "testing"\nfunc BenchmarkSleep(b *testing.B) { b.ReportMetric(7, "ns/op") }'
GO_TEST = ["go", "test", "-bench", ".", "-benchmem", "./..."]


@pytest.fixture
def project(briefly):  # noqa: F811
    git("switch", "main")
    commit(
        {
            "go.mod": "module example.com/m\ngo 1.20",
            "parse/parse_test.go": PARSE,
            "parse/cost.go": "package parse\nconst cost = 100",
            "other/other_test.go": OTHER,
        }
    )


def test_every_package_and_sub_benchmark_is_measured_under_gos_own_names(project):
    Path("../plain.txt").write_bytes(
        subprocess.run([*GO_TEST, "-benchtime=1x", "-vet=off"], capture_output=True).stdout
    )
    write({"parse/cost.go": "package parse\nconst cost = 500", "broken/x_test.go": "package broken\nvar _ = nothing"})
    two_rounds("--harness", "go", "--", *GO_TEST)
    sides = load_sides(Path("../out"))
    base, head = sides.base[0], sides.head[0]
    parse = "example.com/m/parse.Benchmark"

    assert {key for key in base.levels if "memory" not in key[1]} == load("../plain.txt").levels.keys()
    assert head.failures.keys() == {f"{parse}Sizes/crash", f"{parse}Wrong", "example.com/m/broken"}
    assert head.failures[f"{parse}Sizes/crash"].startswith("panic: too costly")
    assert head.failures[f"{parse}Wrong"].endswith("wrong answer")
    assert [head.levels[f"{parse}Sizes/{name}", "B/op"] for name in ("a_(1)", "a_(1)/nested", "size-16")] == [
        pytest.approx(size, abs=8) for size in (320, 768, 448)
    ]
    assert 0.002 <= base.levels[f"{parse}Sleep", "time"] < 0.01 <= head.levels[f"{parse}Sleep", "time"]
    assert len({run.levels[f"{parse}Sleep", "address"] for run in sides.base}) == 2
    assert not sides.layout_allowance


def test_without_a_pipe_that_holds_it_each_turn_is_a_process(project, monkeypatch):
    monkeypatch.setattr(held_pipe, "AVAILABLE", False)
    two_rounds("--harness", "go", "--", "go test -bench Sleep -cpu 1,2 ./other\n")
    assert load_sides(Path("../out")).head[1].levels == {
        (f"example.com/m/other.BenchmarkSleep{cores}", "time"): pytest.approx(7e-9) for cores in ("", "-2")
    }


def test_a_panic_that_ends_the_program_late_is_not_blamed_on_the_next_benchmark(project):
    late = """
package late
import ("strings"; "os"; "testing")
var doomed bool
func BenchmarkFirst(b *testing.B) { doomed = strings.Contains(strings.Join(os.Args, " "), "-test.v=true") }
func BenchmarkNext(b *testing.B) { if doomed { panic("of the first") } }
"""
    commit({"late/late_test.go": late})
    two_rounds("--harness", "go", "--", "go test -bench . ./late")
    head = load_sides(Path("../out")).head[0]
    assert (head.failures, len({each.name for each in head.benchmarks})) == ({}, 2)


STORE = """package store

type Store struct{ size, calls, sum int }

func spin(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum = sum*31 + i
	}
	return sum
}

func (s *Store) Put() { s.size = 1000 }

func (s *Store) Sum() { s.sum += spin(s.size * 1) }

func (s *Store) Add() {
	s.sum += spin(1000)
	if s.calls++; s.calls%10000 == 0 {
		s.sum += spin(0)
	}
}

func Unused() int { return 1 }
"""
STORE_SUITE = """package store

import "testing"

func BenchmarkStore(b *testing.B) {
	var s Store
	b.Run("put", func(b *testing.B) { for i := 0; i < b.N; i++ { s.Put() } })
	b.Run("sum", func(b *testing.B) { for i := 0; i < b.N; i++ { s.Sum() } })
}

func BenchmarkAdd(b *testing.B) {
	var s Store
	for i := 0; i < b.N; i++ { s.Add() }
}
"""


def test_reach_a_rare_cost_and_a_benchmark_that_needs_an_earlier_one(project, monkeypatch):
    monkeypatch.setattr("bot.measure.rounds.turns.ORDINARY", (0.05, 0.05))
    commit({"store/store.go": STORE, "store/store_test.go": STORE_SUITE})
    edited = STORE.replace("size * 1", "size * 8").replace("spin(0)", "spin(30000000)").replace("return 1", "return 2")
    commit({"store/store.go": edited})
    run("--base", "HEAD~", "--rounds", 4, "--harness", "go", "--", "go test -bench . ./store")
    report = json.loads(invoke("compare", "--format", "json", "../out").stdout)
    rows = {row["name"].partition("Benchmark")[2]: row for row in report["benchmarks"] if row["metric"] == "time"}
    found = {name: (row["reached"], row["change"]["estimate"] > 1) for name, row in rows.items()}
    assert found == {"Store/put": (False, False), "Store/sum": (True, True), "Add": (True, True)}
    assert report["not_benchmarked"] == [{"function": "Unused", "file": "store/store.go", "line": 23}]
