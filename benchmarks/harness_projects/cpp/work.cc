// The six kinds of work as a suite for Google Benchmark.
#include "steps.h"

void Work(benchmark::State& state, long (*step)(), int size) {
  for (auto _ : state)
    for (int i = 0; i < size; i++) benchmark::DoNotOptimize(step());
}

#define WORK(kind) BENCHMARK_CAPTURE(Work, kind, kind, size_of_##kind)
WORK(arithmetic);
WORK(counting);
WORK(objects);
WORK(sorting);
WORK(encoding);
WORK(matching);

int main(int argc, char** argv) {
  prepare();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
