from dataclasses import replace

import numpy as np
import pytest

from bot.history.series import OUTSIDE
from bot.history.trend import trend
from tests.history.test_trend import branch
from tests.simulation import as_runs


def followed(factors, noise=0.005, seed=0):
    """The first benchmark's alerts and levels, when 25 good runs are followed by these."""
    levels = branch(25 + len(factors), noise=noise, seed=seed)
    levels[25:, 0] *= factors
    found = trend(as_runs(levels))
    return found.alerts, found.series(("b0", "time"))


@pytest.mark.parametrize(
    ("later", "recovered"),
    [([1, 1, 1], True), ([0.5] * 3, True), ([1, 1], False), ([1, 1, 2, 1], False), ([1.3] * 30, False)],
)
def test_only_a_streak_at_the_earlier_level_is_a_recovery(later, recovered):
    (alert, *_), levels = followed([2, 2, 2, *later])
    assert levels.has_recovered(alert, 3) == recovered
    assert levels.has_recovered(replace(alert, first=OUTSIDE), 3) == recovered


def test_three_fast_machines_are_no_recovery_from_a_small_step():
    levels = branch(80) * np.random.default_rng(1).lognormal(0, 0.04, (80, 1))
    levels[40:, 0] *= 1.1
    levels[-3:] = levels[-3:] / levels[-3:, 1:2] * 0.92
    found = trend(as_runs(levels))
    assert not found.series(("b0", "time")).has_recovered(found.steps[0], 3)


@pytest.mark.parametrize("between", [3, 12])
def test_the_whole_rise_counts_from_before_the_first_step(between):
    (first, second), levels = followed([1.5] * between + [3] * 3)
    whole = levels.whole_rise(first, second)
    assert whole.before == first.before
    assert whole.change.low < 2 < whole.change.high < 2.2


@pytest.mark.parametrize(
    ("later", "left"),
    [([1.15] * 3, 0.15), ([1.15] * 2, None), ([1.15, 2, 1.15], None), ([2] * 9, None), ([1.15, 1, 1], None)],
)
def test_a_partial_fix_takes_a_streak_too(later, left):
    (alert, *_), series = followed([2, 2, 2, *later])
    found = series.partly_back(alert, alert, 3)
    assert (found and found.change.estimate) == (left and pytest.approx(left, abs=0.02))
    assert not found or series.partly_back(alert, found, 3) is None  # so its issue is not edited with every push
