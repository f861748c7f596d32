"""Results that look like proof of a change, or of none, and aren't."""

import numpy as np
import pytest

from bot import Policy, Rule, Run, compare
from bot.model import Benchmark

WOBBLE = np.random.default_rng(0).lognormal(0, 0.01, 10)


def one(values, cpu=None, **details):
    return [Run((Benchmark("a", np.array(values, dtype=float), **details),), cpu=cpu)]


@pytest.mark.parametrize("design", ["paired", "same-machine", "separate"])
@pytest.mark.parametrize("samples", [WOBBLE, [0.01234567]])
def test_identical_timings_were_not_measured_again(design, samples):
    found = compare(one(samples), one(samples), design=design)
    assert found.verdict == "inconclusive"
    assert "identical timings: a." in found.warnings[0]


def test_counts_and_short_numbers_may_well_repeat():
    for run in one([0.0123]), one([12345678], metric="size", unit="B", exact=True):
        found = compare(run, run)
        assert (found.verdict, found.warnings) == ("unchanged", ())


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ([1e-9], [2e-9]),
        ([0.0] * 9, [1e-3] * 9),
        ([41e-9, 42e-9, 42e-9], [83e-9, 84e-9, 83e-9]),
        ([1 / 64], [2 / 64]),
        ([0.02] * 5, [0.03] * 5),
        ([3, 3, 3, 3, 4], [4, 4, 4, 4, 4]),
    ],
)
def test_one_tick_of_the_clock_is_no_change(base, head):
    assert compare(one(base), one(head)).verdict == compare(one(head), one(base)).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("base", "head"), [([1e-9], [3e-9]), ([1], [2]), ([0.01], [0.02]), (1e-3 * WOBBLE, 2e-3 * WOBBLE)]
)
def test_more_than_a_tick_still_counts(base, head):
    assert compare(one(base), one(head)).verdict == "regressed"


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [(0, 3, "unchanged"), (0, 13, "unchanged"), (64, 67, "unchanged"), (16, 24, "regressed"), (0, 27, "regressed")],
)
def test_a_few_stray_bytes_are_no_allocation(base, head, verdict):
    sides = [one([value], metric="B/op", unit="B", exact=True) for value in (base, head)]
    assert compare(*sides).verdict == verdict


def test_a_rule_can_count_every_byte():
    sides = [one([value], metric="B/op", unit="B", exact=True) for value in (0, 3)]
    assert compare(*sides, policy=Policy(rules=(Rule("a", min_difference=1),))).verdict == "regressed"


@pytest.mark.parametrize(
    ("metric", "cpu", "fails"),
    [("instructions", "EPYC", True), ("instructions", "Xeon", False), ("allocs", "Xeon", True)],
)
@pytest.mark.parametrize("marked", [True, False])
def test_a_count_of_cpu_events_repeats_on_one_model_only(metric, cpu, fails, marked):
    details = {"metric": metric, "unit": metric, "exact": marked}
    found = compare(one([1000] * 5, "EPYC", **details), one([1080] * 5, cpu, **details), design="separate")
    assert (found.verdict == "regressed") == fails


@pytest.mark.parametrize("noisy", [1, 2, 5])
def test_summaries_with_pauses_hide_no_gross_slowdown(noisy):
    def run(factor):
        paused = [Benchmark(f"b{j}", np.array([factor]), spread=5 * factor, count=100_000) for j in range(noisy)]
        return [Run((Benchmark("quiet", factor * WOBBLE), *paused))]

    assert {row.verdict for row in compare(run(1.0), run(3.0)).rows} == {"regressed"}


def test_one_scattered_benchmark_does_not_blind_its_neighbour():
    wild = np.random.default_rng(0).lognormal(0, 1.5, (2, 30))
    base, head = (
        Run.from_samples({"quiet": factor * WOBBLE, "wild": row}) for factor, row in zip((1, 1.2), wild, strict=True)
    )
    assert compare([base], [head]).rows[0].verdict == "regressed"
