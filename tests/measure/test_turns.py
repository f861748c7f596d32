import numpy as np
import pytest

from bot.measure.harnesses.harness import Pace
from bot.measure.turns import common_pace, levels, schedule
from bot.model import Benchmark


def ratio(base, head):
    (before,), (after,) = levels([[Benchmark("parse", base)], [Benchmark("parse", head)]])
    return after.median / before.median


def test_turns_show_a_small_change_through_two_speeds_and_interruptions():
    rng = np.random.default_rng(1)
    found = []
    for _ in range(100):
        speed = np.repeat(rng.choice([1, 1.5], 12), 5) * rng.normal(1, 0.005, 60)
        speed += rng.exponential(3, 60) * (rng.random(60) < 0.15)
        found.append(ratio(speed[::2], speed[1::2] * 1.03))
    assert np.mean(found) == pytest.approx(1.03, abs=0.002)
    assert np.std(found) < 0.01


def test_neither_side_is_favoured():
    first, second = np.random.default_rng(2).lognormal(0, 0.3, (2, 9))
    assert ratio(first, second) == pytest.approx(1 / ratio(second, first))


def test_counts_zeros_and_metrics_of_one_side_keep_their_median():
    allocations = Benchmark("parse", np.array([3.0, 3, 4]), "allocs/op", exact=True)
    misses = Benchmark("parse", np.array([0.0, 0, 5]), "misses")
    found = levels([[allocations, misses], [allocations, misses, Benchmark("parse", np.array([1.0, 2, 9]))]])
    assert [[each.samples.tolist() for each in side] for side in found] == [[[3], [0]], [[3], [0], [2]]]


def test_a_side_that_is_far_slower_sets_the_pace_and_one_that_waits_counts_for_both():
    pace = common_pace([Pace(0.001, 1000, waits=False), Pace(0.002, 2, one_core=False)])
    assert pace == Pace(0.002, 2, one_core=False, waits=True)


@pytest.mark.parametrize("pace", [Pace(3.0), Pace(0.001, repeats=False)])
def test_a_slow_benchmark_and_one_that_works_once_get_a_single_turn(pace):
    found = schedule([pace, pace], 6)
    assert (found.pace.iterations, found.warm_up, found.kept, found.processes) == (1, 0, 1, 1)
