"""`run --profile` with real profilers. The verdict is given, so that no test depends on a measured time."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from bot.model import Run
from tests.cli.test_run import briefly, commit, git, invoke, repository, write  # noqa: F401

PYTHON = """\
import json


def fold(items):
    return json.dumps(items * 1)


def parse(size):
    total = sum(len(str(each)) for each in range(size))
    return total, fold(list(range(size)))


if __name__ == "__main__":
    parse(20_000)
"""
BENCHMARK = "from lib import parse\n\n\ndef test_parse(benchmark):\n    benchmark(parse, 2_000)\n"
NODE = """\
function fold(size) {
  let total = 0;
  for (let each = 0; each < size * 1; each++) total += JSON.stringify([each]).length;
  return total;
}

function parse(size) {
  return fold(size) + Array.from({ length: size }, String).length;
}

parse(20000);
"""
C = """\
static volatile long total;

void fold(long size)
{
    for (long each = 0; each < size * 1; each++)
        total += each;
}

int main(void)
{
    for (long each = 0; each < SIZE; each++)
        total ^= each;
    fold(SIZE / 2);
    return 0;
}
"""
GO = """\
package lib

import "strconv"

func fold(size int) (total int) {
	for each := 0; each < size * 1; each++ {
		total += len(strconv.Itoa(each))
	}
	return total
}

func Parse(size int) (total int) {
	for each := 0; each < size; each++ {
		total += len(strconv.Quote("abc"))
	}
	return total + fold(size)
}
"""
GO_BENCHMARK = """\
package lib

import "testing"

func BenchmarkParse(b *testing.B) {
	for i := 0; i < b.N; i++ {
		Parse(1000)
	}
}
"""
INLINED = """\
static inline unsigned __int128 fold(unsigned __int128 sum) {
  for (int step = 0; step < 40 * 1; step++) sum = ~sum / (step + 3);
  return sum;
}
"""
GOOGLE_BENCHMARK = """\
#include <benchmark/benchmark.h>
#include "lib.h"

void Fold(benchmark::State& state) {
  for (auto _ : state) benchmark::DoNotOptimize(fold(state.max_iterations));
}
BENCHMARK(Fold);
BENCHMARK_MAIN();
"""


@pytest.fixture(autouse=True)
def everything_is_slower(monkeypatch):
    """Each round reports that head takes twice as long, under the names that the real method would give."""
    from bot.measure.rounds.command import WholeCommand
    from bot.measure.rounds.suite import Suite

    def made_up(kind):
        real = kind.take_round

        def take_round(self, names):
            if kind is Suite and not self.rounds:
                real(self, names)  # which learns each benchmark's pace
                self.rounds.clear()
            names = list(self.cases) if kind is Suite else [self.pair.head.title]
            drift = len(self.rounds) / 1000
            self.rounds.append(
                tuple(Run.from_samples({name: [level + drift] for name in names}) for level in (1, 2.001))
            )

        monkeypatch.setattr(kind, "take_round", take_round)

    made_up(WholeCommand)
    made_up(Suite)
    monkeypatch.setattr("bot.measure.profilers.profiling.SAMPLED_ROUND", 0.1)


def profile(*arguments):
    """The first row of what `compare` then finds in the folder, and the warnings."""
    options = "--rounds", 6, "--profile", "--profile-budget", 600  # so that a busy machine takes as many rounds
    result = invoke("run", "--base", "HEAD", "--out", "../out", *options, *arguments)
    assert result.exit_code == 1, result.output
    report = json.loads(invoke("compare", "--format", "json", "../out").stdout)
    return report["benchmarks"][0], " ".join(report["warnings"])


def slow_down(name, source, others=None):
    """Leaves head uncommitted, with its lines moved."""
    commit({name: source, **(others or {})})
    write({name: "\n\n" + source.replace("* 1", "* 9")})


def first_cause(*arguments):
    row, warnings = profile(*arguments)
    assert row["causes"], warnings
    return [row["causes"][0][key] for key in ("function", "file", "line", "changed")]


@pytest.mark.slow
def test_a_python_command():
    slow_down("src/lib.py", PYTHON)
    assert first_cause("--", sys.executable, "src/lib.py") == ["fold", "src/lib.py", 6, True]

    git("checkout", ".")
    assert invoke("run", "--base", "HEAD", "--out", "../out", "--rounds", 2, "--", "true").exit_code != 2
    assert not Path("../out/profiles.json").exists()


@pytest.mark.tools
@pytest.mark.parametrize("slower", ["items * 9", "__import__('time').sleep(0.03)"])
def test_the_pytest_harness(slower, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p pytest_benchmark.plugin")
    commit({"lib.py": PYTHON, "test_lib.py": BENCHMARK})
    write({"lib.py": PYTHON.replace("items * 1", slower)})
    assert first_cause("--harness", "pytest", "--", sys.executable, "-m", "pytest") == ["fold", "lib.py", 4, True]


@pytest.mark.tools
def test_the_go_harness():
    slow_down("lib.go", GO, {"lib_test.go": GO_BENCHMARK, "go.mod": "module example.com/lib\n"})
    assert first_cause("--harness", "go", "--", "go test -bench .") == ["fold", "lib.go", 7, True]


@pytest.mark.tools
def test_a_node_command():
    slow_down("lib.js", NODE)
    assert first_cause("--", "node lib.js") == ["fold", "lib.js", 3, True]


@pytest.mark.tools
@pytest.mark.parametrize(("profiler", "size"), [("callgrind", 10**6), ("perf", 3 * 10**7)])
def test_a_native_command(profiler, size, monkeypatch):
    from bot.measure.profilers import native

    if profiler == "perf" and not (shutil.which("perf") and native._may_use_perf()):
        pytest.skip("the kernel does not allow perf")
    monkeypatch.setattr(native.Callgrind, "SLOWER", 1 if profiler == "callgrind" else 10**6)
    slow_down("lib.c", C)
    assert first_cause("--setup", f"cc -g -DSIZE={size} lib.c -o lib", "--", "./lib") == ["fold", "lib.c", 5, True]
    assert json.loads(Path("../out/profiles.json").read_text())["head"][0]["profiler"] == profiler


@pytest.mark.tools
@pytest.mark.usefixtures("briefly")
def test_google_benchmark_needs_no_perf_valgrind_or_compiler_option(monkeypatch):
    monkeypatch.setattr("bot.measure.profilers.profiling.SAMPLED_ROUND", 0.05)
    slow_down("lib.h", INLINED, {"suite.cc": GOOGLE_BENCHMARK})
    options = "--harness", "google-benchmark", "--setup", "c++ -O2 suite.cc -lbenchmark -o suite", "--", "./suite"

    assert first_cause(*options) == ["fold", "lib.h", 3, True]
    assert json.loads(Path("../out/profiles.json").read_text())["head"][0]["profiler"] == "Benchwarden's sampler"


def test_a_missing_profiler_costs_one_line_and_not_the_verdict(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    row, warnings = profile("--", "true")
    assert (row["verdict"], row["causes"]) == ("regressed", None)
    assert "true was not profiled: valgrind was not found (`sudo apt-get install valgrind`); perf was not" in warnings


def test_profiling_ends_with_its_budget(tmp_path):
    # Only the first profiler that is tried puts its folder on Python's path.
    commit({"hangs.sh": f'case "$PYTHONPATH" in */profile | */profile:*) touch {tmp_path}/hung; sleep 600;; esac'})
    row, warnings = profile("--profile-budget", 2, "--", "sh", "hangs.sh")
    assert (tmp_path / "hung").exists()
    assert (row["verdict"], row["causes"]) == ("regressed", None)
    assert "Raise --profile-budget" in warnings
