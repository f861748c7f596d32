"""Wide tables take shortcuts: blocks of columns, and streaks that are ruled out."""

import numpy as np
import pytest

from bot import Policy
from bot.analysis.benchmark_rules import subjects_of
from bot.analysis.forecast import smoothing, weights
from bot.analysis.stats import nan_arrays
from bot.history.streaks import StreakFinder
from bot.history.trend import trend
from tests.simulation import as_runs


def history(benchmarks):
    """With holes, steps of all sizes and creep."""
    rng, age = np.random.default_rng(0), np.arange(50)[:, None]
    levels = rng.lognormal(0, rng.choice([0.003, 0.03], benchmarks), (50, benchmarks))
    levels[:, ::40] *= 1 + (age > 30) * np.linspace(0.02, 0.8, len(levels[0, ::40]))
    levels[:, 1::100] *= 1 + np.maximum(age - 15, 0) * 0.01
    return np.where(rng.random(levels.shape) < 0.03, np.nan, levels)


@np.errstate(all="ignore")
def test_blocks_change_no_result(monkeypatch):
    def tracked():
        found = trend(as_runs(history(600)))
        return [(each.name, each.kind, each.first, each.confirmed) for each in found.alerts], [
            *(each.after for each in found.alerts),
            *found.noise_and_floor[1],
        ]

    monkeypatch.setattr(nan_arrays, "CELLS", 5000)
    alerts, figures = tracked()
    assert {kind for _, kind, _, _ in alerts} == {"step", "drift"}
    monkeypatch.setattr(nan_arrays, "BATCH", 1000)  # so that all is done the plain way
    assert tracked() == (alerts, pytest.approx(figures))


@pytest.mark.parametrize("streak", [1, 3])
@np.errstate(all="ignore")
def test_no_benchmark_with_a_worse_streak_is_ruled_out(streak):
    levels = history(600)
    finder = StreakFinder("", subjects_of(as_runs(levels[:1]), Policy(), ""), levels, [None] * 50, 0.05)
    worse = finder.from_each_run(streak)
    first_alerts = {each.name: each.confirmed for each in reversed([*finder.alerts(streak)])}
    assert len(first_alerts) > 5
    assert first_alerts == {
        f"b{j}": finder.runs[worse[:, j].argmax() + streak - 1, j] for j in np.flatnonzero(worse.any(axis=0))
    }


@pytest.mark.parametrize("holes", [(50, 1), (50, 600)], ids=["whole runs", "single cells"])
@np.errstate(all="ignore")
def test_the_level_is_the_weighted_mean_of_the_recent_values_that_are_no_outliers(holes):
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.01, (50, 600)) + 3 * (rng.random((50, 600)) < 0.03)
    values = np.where(rng.random(holes) < 0.1, np.nan, values)
    previous, level, _ = smoothing._expected(values)
    limits = weights.OUTLIER * weights.typical_size(np.abs(values - previous))
    for run, j in zip(rng.integers(6, 50, 500), rng.integers(0, 600, 500), strict=True):
        recent = values[:run, j][np.isfinite(values[:run, j])][::-1][: smoothing.RECENT]
        shares = smoothing.DISCOUNT ** np.arange(len(recent)) * (abs(recent - np.median(recent)) <= limits[run, j])
        expected = np.average(recent, weights=shares) if shares.any() else np.median(recent)
        assert (previous[run, j], level[run, j]) == (recent[0], pytest.approx(expected))


@np.errstate(all="ignore")
def test_the_level_of_a_count_that_repeats_is_that_count_to_the_last_digit():
    values = np.tile(np.log(np.arange(2, 600)), (20, 1))
    assert np.array_equal(smoothing._expected(values)[1][1:], values[1:])
