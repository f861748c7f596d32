import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bot.formats import load_sides
from bot.measure.harnesses.layout import Layouts
from bot.measure.process import preload
from tests.cli.test_run import briefly, commit, git, invoke, repository, run, two_rounds  # noqa: F401

pytestmark = [pytest.mark.tools, pytest.mark.usefixtures("briefly")]

PROGRAMS = Path(sys.prefix, "programs").resolve()  # where scripts/setup.sh puts the current release
DEBIAN = "-lbenchmark -pthread"
CURRENT = f"-I{PROGRAMS}/include -L{PROGRAMS}/lib -Wl,-rpath,{PROGRAMS}/lib {DEBIAN}"
SUITE = """
#include <benchmark/benchmark.h>
#include <cstdio>
#include <cstdlib>

template <class T> void Parse(benchmark::State& state) {
  for (auto _ : state) state.SetIterationTime(COST * state.range(0) * 1e-6);
}
BENCHMARK_TEMPLATE(Parse, char*)->Arg(1)->Arg(10)->UseManualTime();

void Crash(benchmark::State& state) {
  for (auto _ : state) if (COST > 100) std::abort();
}
BENCHMARK(Crash);

void Error(benchmark::State& state) { state.SkipWithError("no input"); }
BENCHMARK(Error);

#ifdef CAN_SKIP
void Skipped(benchmark::State& state) { state.SkipWithMessage("no GPU"); }
BENCHMARK(Skipped);
#endif

int main(int argc, char** argv) {
  std::puts("A greeting");
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
"""
PAUSING = """
#include <benchmark/benchmark.h>
void spin(int steps) { for (volatile int step = 0; step < steps; step = step + 1) {} }
void Spin(benchmark::State& state) {
  for (auto _ : state) {
    state.PauseTiming();
    spin(50000);
    state.ResumeTiming();
    spin(COST * 500);
  }
}
BENCHMARK(Spin)->MinTime(600);
BENCHMARK_MAIN();
"""
PLUGINS = """
#include <benchmark/benchmark.h>
#include <dlfcn.h>
void Plain(benchmark::State& state) { for (auto _ : state) benchmark::DoNotOptimize(__FILE__); }
void Plugin(benchmark::State& state) {
  static int closed = dlclose(dlopen("./plugin.so", RTLD_NOW));
  Plain(state);
}
BENCHMARK(Plain);
BENCHMARK(Plugin);
BENCHMARK_MAIN();
"""


def measure(source, setup, *options):
    git("switch", "main")
    commit({"suite.cc": source})
    git("switch", "slower")
    git("merge", "main", "--message", "Merge")
    result = two_rounds(*options, "--harness", "google-benchmark", "--setup", setup, "--", "./suite")
    assert result.exit_code < 2, result.output
    return load_sides(Path("../out"))


@pytest.mark.parametrize(
    ("options", "varied"), [(f"-DCAN_SKIP {CURRENT}", True), (f"-fuse-ld=gold {DEBIAN}", False)], ids=["1.9", "1.7"]
)
def test_each_benchmark_is_measured_alone(options, varied):
    sides = measure(SUITE, f"c++ -DCOST=$(cat cost) suite.cc {options} -o suite")

    for size in (1, 10):
        key = f"Parse<char*>/{size}/manual_time", "time"
        assert [runs[1].levels[key] for runs in (sides.base, sides.head)] == pytest.approx([size * 1e-4, size * 1.5e-4])
    assert sides.head[1].failures == {"Crash": "it was killed by signal 6 (Aborted)", "Error": "no input"}
    assert bool(sides.layout_allowance) != varied


def test_a_count_leaves_out_the_pauses(monkeypatch):
    monkeypatch.setattr("bot.measure.rounds.turns.COUNTED", 0.001)
    sides = measure(PAUSING, f"c++ -DCOST=$(cat cost) suite.cc {DEBIAN} -o suite", "--mode", "count")
    base, head = ([run.benchmarks[0].median for run in runs] for runs in (sides.base, sides.head))

    assert sides.head[0].benchmarks[0].metric == "instructions"
    assert head[0] / base[0] == pytest.approx(1.5, abs=0.005)
    assert head[0] == pytest.approx(head[1], rel=2e-4)


def test_an_interruption_is_not_taken_for_help_from_another_thread(tmp_path):
    (tmp_path / "suite.cc").write_text(PAUSING.replace("->MinTime(600)", "->Iterations(300)"))
    subprocess.run(f"c++ -DCOST=100 suite.cc {DEBIAN} -o suite", shell=True, cwd=tmp_path, check=True)
    variables = {"LD_PRELOAD": str(preload.library(tmp_path)), "BENCHWARDEN_MARKED": "1"}

    def is_marked(_):
        done = subprocess.run([tmp_path / "suite", "--benchmark_format=json"], env=variables, capture_output=True)
        (row,) = json.loads(done.stdout)["benchmarks"]
        return round(row["real_time"] * row["iterations"]) % preload.MARKS == 0

    with ThreadPoolExecutor(6) as pool:  # so that they interrupt each other
        assert sum(pool.map(is_marked, range(300))) >= 297  # a process may really wait, for a page of its program


def test_only_a_benchmark_that_loads_a_changed_library_is_reached(monkeypatch):
    places, vary = [], Layouts.vary

    def noting(self, programs, seed):
        vary(self, programs, seed)
        places.extend((seed, each.name, place(each)) for each in programs if each.name == "suite")

    def place(program):
        return next(line for line in subprocess.check_output(["nm", program]).splitlines() if b"5Plain" in line)[:16]

    monkeypatch.setattr(Layouts, "vary", noting)
    commit({"suite.cc": PLUGINS, "plugin.c": "int size = 1;"})
    commit({"plugin.c": "int size = 2;"})
    setup = f'cc -shared plugin.c -o plugin.so && c++ -g "$PWD/suite.cc" {CURRENT} -ldl -o suite'
    run("--base", "HEAD~", "--rounds", 3, "--harness", "google-benchmark", "--setup", setup, "--", "./suite")
    rows = json.loads(invoke("compare", "--format", "json", "../out").stdout)["benchmarks"]

    assert {row["name"]: row["reached"] for row in rows} == {"Plain": False, "Plugin": True}
    assert len(set(places)) == 3  # a place for each round, which both sides share
    assert len({address for *_, address in places}) > 1
