import numpy as np
import pytest

from bot.measure.harnesses.harness import Pace
from bot.measure.rounds.turns import common_pace, levels, schedule, shares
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
    found = schedule([pace, pace], 0.06)
    assert (found.pace.iterations, found.warm_up, found.kept, found.processes) == (1, 0, 1, 1)


@pytest.mark.parametrize(("restart", "kept", "processes"), [(0.005, 6, 5), (0.5, 60, 1)])
def test_a_share_is_spent_on_fresh_processes_if_they_are_cheap(restart, kept, processes):
    found = schedule([Pace(0.001, restart=restart)], 0.06)
    assert (found.kept, found.processes) == (kept, processes)


def test_noise_earns_a_larger_share_but_a_change_or_one_wild_round_does_not():
    steady = np.linspace(-0.01, 0.01, 10)
    found = shares({"steady": steady, "slower": steady + 0.5, "wild": [*steady[:-1], 0.7], "noisy": 3 * steady})
    assert found == pytest.approx({"steady": 0.06, "slower": 0.06, "wild": 0.06, "noisy": 0.18})


def test_shares_are_even_while_nothing_is_known_of_the_noise():
    assert shares({"early": [0.1, -0.3], "exact": [0.0] * 9, "new": []}) == pytest.approx(
        {"early": 0.12, "exact": 0.12, "new": 0.12}
    )
