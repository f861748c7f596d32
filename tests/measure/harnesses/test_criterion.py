"""With the current criterion, which scripts/setup.sh puts into Cargo's cache."""

import shlex
from pathlib import Path

import pytest

from bot.formats import load_sides
from tests.cli.test_run import briefly, commit, git, repository, two_rounds  # noqa: F401

pytestmark = [pytest.mark.tools, pytest.mark.usefixtures("briefly")]

MANIFEST = """
[package]
name = "parsing"
version = "0.1.0"
edition = "2021"
[dev-dependencies]
criterion = { version = "0.8", default-features = false }
[[bench]]
name = "suite"
harness = false
[profile.bench]
opt-level = 0
"""
SUITE = """
use criterion::*;
use std::time::Duration;

fn spin(steps: u64) -> u64 {
    (0..steps).fold(0, |sum, step| sum ^ step)
}

fn suite(c: &mut Criterion) {
    let cost: u64 = std::fs::read_to_string("cost").unwrap().parse().unwrap();
    for (ending, size) in [("(small)", 1), ("(large)", 2)] {
        let wait = |count: u64| {
            let time = Duration::from_micros(count * cost * size);
            std::thread::sleep(time);
            time
        };
        c.bench_function(&format!("parse/{}{ending}", "é".repeat(60)), |b| b.iter_custom(wait));
    }
    let mut group = c.benchmark_group("spin");
    group.measurement_time(Duration::from_secs(600));
    group.bench_function("set up", |b| b.iter_batched(|| spin(5000), |_| spin(cost * 10), BatchSize::SmallInput));
    group.finish();
    c.bench_function("crash", |_| panic!("no input"));
    c.bench_function("left out", |_| panic!());
}
criterion_group!(benches, suite);
criterion_main!(benches);
"""


@pytest.fixture
def measure(cache, monkeypatch):
    # The layout of Cargo 1.100, which an older Cargo takes only when it is told to.
    monkeypatch.setenv("RUSTC_BOOTSTRAP", "1")
    monkeypatch.setenv("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true")
    monkeypatch.setenv("CARGO_NET_OFFLINE", "true")
    git("switch", "main")
    commit({"Cargo.toml": MANIFEST, "src/lib.rs": "", "benches/suite.rs": SUITE})
    git("switch", "slower")
    git("merge", "main", "--message", "Merge")
    # Compiling criterion is nearly all of the cost, so head and later runs start from the first build.
    built = shlex.quote(str(cache.mkdir("criterion-0.8") / "target"))
    build = f"cargo bench --no-run && cp -a target {built}.$$ && rm -r {built}.$$/release/build/parsing"
    setup = f"cp -a {built} target || {{ {build} && mv -T {built}.$$ {built} || true; }}"

    def measure(pattern, *options):
        result = two_rounds(*options, "--harness", "criterion", "--setup", setup, "--", "cargo", "bench", pattern)
        assert result.exit_code < 2, result.output
        return load_sides(Path("../out"))

    return measure


def test_cargo_bench_is_measured_benchmark_by_benchmark(measure, monkeypatch):
    sides = measure("parse|spin|crash")
    base, head = (runs[1].levels for runs in (sides.base, sides.head))

    assert len(head) == 3
    for ending, size in (("(small)", 1), ("(large)", 2)):
        key = f"parse/{'é' * 60}{ending}", "time"
        assert [base[key], head[key]] == pytest.approx([size * 1e-4, size * 1.5e-4])
    assert 1e-7 < head["spin/set up", "time"] < 1e-3  # in spite of the fast clock that cut its ten minutes short
    assert sides.head[1].failures.keys() == {"crash"}
    assert sides.head[1].failures["crash"].endswith("no input")
    assert not sides.layout_allowance

    # A count leaves out what criterion does not time. As a test of its own, another worker might compile it all again.
    monkeypatch.setattr("bot.measure.rounds.turns.COUNTED", 0.001)
    sides = measure("spin", "--mode", "count")
    base, head = ([run.levels["spin/set up", "instructions"] for run in runs] for runs in (sides.base, sides.head))

    assert head[0] / base[0] == pytest.approx(1.5, abs=0.01)
    assert head[0] == pytest.approx(head[1], rel=2e-4)
