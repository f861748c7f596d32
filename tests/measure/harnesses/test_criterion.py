"""With the criterion that Debian packages, since tests don't reach a registry."""

import shlex
from pathlib import Path

import pytest

from bot.formats import load_sides
from tests.cli.test_run import commit, git, repository, run  # noqa: F401

MANIFEST = """
[package]
name = "parsing"
version = "0.1.0"
edition = "2021"
[dev-dependencies]
criterion = { version = "*", default-features = false }
[[bench]]
name = "suite"
harness = false
[profile.bench]
opt-level = 0
"""
SOURCES = """
[source.crates-io]
replace-with = "debian"
[source.debian]
directory = "/usr/share/cargo/registry"
"""
SUITE = """
use criterion::*;
use std::time::Duration;

fn suite(c: &mut Criterion) {
    let cost: u64 = std::fs::read_to_string("cost").unwrap().parse().unwrap();
    let wait = |count: u64| {
        let time = Duration::from_micros(count * cost);
        std::thread::sleep(time);
        time
    };
    // Otherwise each turn of this version would take two seconds.
    let mut group = c.benchmark_group("parse");
    group.warm_up_time(Duration::from_millis(2)).measurement_time(Duration::from_millis(10));
    group.bench_function("(small)", |b| b.iter_custom(wait));
    group.finish();
    c.bench_function("crash", |_| panic!("no input"));
    c.bench_function("left out", |_| panic!());
}
criterion_group!(benches, suite);
criterion_main!(benches);
"""


@pytest.mark.tools
def test_cargo_bench_is_measured_benchmark_by_benchmark(cache):
    git("switch", "main")
    commit({"Cargo.toml": MANIFEST, ".cargo/config.toml": SOURCES, "src/lib.rs": "", "benches/suite.rs": SUITE})
    git("switch", "slower")
    git("merge", "main", "--message", "Merge")
    # Compiling criterion is nearly all of the cost, so head and later runs start from the first build.
    built = shlex.quote(str(cache.mkdir("criterion") / "target"))
    setup = f"cp -a {built} target || {{ cargo bench --no-run; cp -a target {built}; }}"
    options = ["--base", "main", "--rounds", 2, "--harness", "criterion", "--setup", setup]
    result = run(*options, "--", "cargo", "bench", "parse|crash")
    sides = load_sides(Path("../out"))

    assert [runs[1].levels for runs in (sides.base, sides.head)] == [
        {("parse/(small)", "time"): pytest.approx(seconds)} for seconds in (1e-4, 1.5e-4)
    ], result.output
    assert sides.head[1].failures.keys() == {"crash"}
    assert sides.head[1].failures["crash"].endswith("no input")
