import math

import numpy as np
import pytest

from bot.measure.harnesses.harness import Pace, Schedule
from bot.measure.rounds.turns import Evidence, common, levels, schedules
from bot.model import Benchmark


def paired(base, head, reset=False):
    """The ratio, and its standard error."""
    (before,), (after,) = levels([[Benchmark("parse", base)], [Benchmark("parse", head)]], duet=False, reset=reset)
    return after.median / before.median, math.hypot(*(each.spread / each.median for each in (before, after))) / len(
        base
    ) ** 0.5


@pytest.mark.parametrize("reset", [False, True])
def test_turns_show_a_small_change_through_two_speeds_and_know_their_error(reset):
    rng = np.random.default_rng(1)
    speeds = (np.repeat(rng.choice([1, 1.5], 4), 10) * rng.normal(1, 0.02, 40) for _ in range(300))
    ratios, errors = zip(*(paired(speed[::2], speed[1::2] * 1.03, reset) for speed in speeds), strict=True)
    assert np.mean(ratios) == pytest.approx(1.03, abs=0.002)
    assert np.std(ratios) == pytest.approx(np.mean(errors), rel=0.2)


def test_a_cost_that_falls_into_one_turn_counts_in_full():
    assert paired(np.ones(20), np.array([1.0] * 19 + [21]))[0] == pytest.approx(2)


@pytest.mark.parametrize("reset", [False, True])
def test_neither_side_is_favoured(reset):
    first, second = np.random.default_rng(2).lognormal(0, 0.3, (2, 9))
    assert paired(first, second, reset)[0] == pytest.approx(1 / paired(second, first, reset)[0])


def test_counts_zeros_and_metrics_of_one_side_keep_their_median():
    allocations = Benchmark("parse", np.array([3.0, 3, 4]), "allocs/op", exact=True)
    misses = Benchmark("parse", np.array([0.0, 0, 5]), "misses")
    sides = [[allocations, misses], [allocations, misses, Benchmark("parse", np.array([1.0, 2, 9]))]]
    found = levels(sides, duet=False, reset=True)
    assert [[each.samples.tolist() for each in side] for side in found] == [[[3], [0]], [[3], [0], [2]]]


def test_the_slower_side_sets_the_pace_and_one_that_waits_counts_for_both():
    paces = common([Pace(1e-5, 100, waits=False), Pace(2e-5, 50, one_core=False)])
    assert paces == [Pace(2e-5, 50, one_core=False, waits=True)] * 2


def test_a_side_that_is_far_quicker_keeps_turns_of_its_own_length():
    assert [pace.calls for pace in common([Pace(1e-7, 10_000), Pace(1e-3, 1)])] == [10_000, 1]


@pytest.mark.parametrize(("waits", "duet"), [(False, True), (True, False)])
def test_a_slow_call_that_keeps_a_core_busy_is_made_once_as_a_duet(waits, duet):
    found, _ = schedules([Pace(1.0, waits=waits)] * 2, 0.02, 1, long=False, reset=False)
    assert (found.calls, found.turns, found.warm_up, found.duet) == (1, 1 if duet else 2, 0, duet)


@pytest.mark.parametrize("most", [1, 2, 7, 500])
def test_a_benchmark_gets_no_more_calls_than_it_asks_for(most):
    found, _ = schedules([Pace(1e-6, 1000, most_calls=most)] * 2, 0.5, 1, long=True, reset=False)
    assert most / 2 < found.calls * found.turns <= most


def test_where_turns_start_afresh_a_run_of_ordinary_length_is_one_turn():
    found, _ = schedules([Pace(1e-6, 1000)] * 2, 0.5, 1, long=True, reset=True)
    assert found.turns == 1
    assert found.calls == pytest.approx(500_000, rel=0.25)


def test_noise_earns_a_longer_round_but_a_change_does_not():
    steady, slower, noisy = Evidence(), Evidence(), Evidence()
    for evidence, ratio, error in ((steady, 0, 0.01), (slower, 0.5, 0.01), (noisy, 0, 0.03)):
        evidence.add(ratio, error, 0.05)
    assert [steady.seconds, slower.seconds, noisy.seconds] == pytest.approx([0.05, 0.05, 0.15])


@pytest.mark.parametrize(
    ("short", "long", "disagrees"),
    [([0], [0.03], False), ([0], [0.2], True), ([0], [0.2, 0.01], False), ([0.5], [0, 0], True), ([1.1], [1.0], False)],
)
def test_short_turns_are_held_against_long_ones(short, long, disagrees):
    evidence = Evidence(short=short, short_error=0.01)
    for ratio in long:
        evidence.add_long(ratio, Schedule(Pace(1e-6), 1000, 1, duet=True))
    assert evidence.disagrees == disagrees
