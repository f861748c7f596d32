from pathlib import Path

import pytest

from bot.formats import load_sides
from tests.cli.test_run import commit, git, repository, two_rounds  # noqa: F401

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

int main(int argc, char** argv) {
  std::puts("A greeting");
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
"""


@pytest.mark.tools
def test_each_benchmark_is_measured_alone_and_layout_is_allowed_for():
    git("switch", "main")
    commit({"suite.cc": SUITE})
    git("switch", "slower")
    git("merge", "main", "--message", "Merge")
    setup = "c++ -DCOST=$(cat cost) suite.cc -lbenchmark -pthread -o suite"
    result = two_rounds("--harness", "google-benchmark", "--setup", setup, "--", "./suite")
    sides = load_sides(Path("../out"))

    for size in (1, 10):
        key = f"Parse<char*>/{size}/manual_time", "time"
        assert [runs[1].levels[key] for runs in (sides.base, sides.head)] == pytest.approx([size * 1e-4, size * 1.5e-4])
    assert sides.head[1].failures == {"Crash": "it was killed by signal 6 (Aborted)", "Error": "no input"}
    assert sides.layout_allowance
    assert "Code layout could not be varied" in result.stdout
