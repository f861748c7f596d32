"""A short form of benchmarks/calibration.py. The limits allow for the chance in so few trials."""

import numpy as np
import pytest

from bot import Policy, compare, track
from tests.simulation import SHAPES, Case, as_runs, simulate, until_decided


@pytest.mark.parametrize(("design", "runs"), [("paired", 10), ("same-machine", 10), ("separate", 30)])
def test_the_budget_the_ranges_and_the_floor_are_true(design, runs):
    found = [simulate(Case(design, shape, runs=runs), trials=50) for shape in SHAPES]
    assert np.mean([each.false_alarms for each in found]) <= 0.06
    assert max(each.false_alarms for each in found) <= 0.1
    assert all(0.92 <= each.covered <= 0.995 for each in found)
    assert 0.72 <= np.mean([each.caught_at_floor for each in found]) <= 0.88


@pytest.mark.parametrize(("design", "runs"), [("paired", 6), ("separate", 12)])
@pytest.mark.slow
def test_the_budget_holds_for_a_thousand_benchmarks(design, runs):
    case, rng = Case(design, "heavy-tailed", 1000), np.random.default_rng(0)
    alarms = 0
    for _ in range(20):
        size, past = (runs, 0) if design == "paired" else (1, runs)
        base, head, history = (as_runs(case.measure(rng, count)) for count in (size, size, past))
        found = compare(base, head, design=design, history=history)
        alarms += found.verdict == "regressed"
    assert alarms <= 2  # without the allowance for their number, every report would have some


@pytest.mark.parametrize("shape", SHAPES)
def test_the_default_branch_seldom_alerts_by_chance(shape):
    runs = as_runs(Case("separate", shape).measure(np.random.default_rng(0), 1000))
    assert len({alert.confirmed for alert in track(runs)}) <= 10


def test_looking_after_every_round_keeps_the_budget():
    rng, policy, alarms = np.random.default_rng(0), Policy(min_change=0), 0
    for _ in range(40):
        base, head = (as_runs(side) for side in rng.lognormal(0, 0.02, (2, 20, 1)))
        looks = (compare(base[:n], head[:n], design="paired", policy=policy, sequential=True) for n in range(1, 21))
        alarms += any(look.verdict == "regressed" for look in looks)
    assert alarms <= 2


def test_a_duet_catches_three_percent():
    rng = np.random.default_rng(0)
    duets = [until_decided(rng, 0.03, 30, Policy(min_change=0.01))[0] for _ in range(40)]
    assert sum(duet.verdict == "regressed" for duet in duets) >= 36
