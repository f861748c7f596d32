from dataclasses import replace

import numpy as np
import pytest

from bot import InputError, Policy, Rule, Run, track
from bot.history.trend import timeline_of, trend
from tests.simulation import as_runs


def branch(runs=50, benchmarks=6, noise=0.01, seed=0):
    rng = np.random.default_rng(seed)
    return np.exp(rng.normal(0, noise, (runs, benchmarks)) + rng.normal(0, noise, (runs, 1)))


def found(levels, **policy):
    return [(alert.name, alert.first, alert.confirmed) for alert in track(as_runs(levels), policy=Policy(**policy))]


@pytest.mark.parametrize("streak", [1, 2, 3, 5, 12])
def test_a_step_alerts_once_and_names_its_first_run(streak):
    levels = branch()
    levels[25:, 2] *= 1.25
    assert found(levels, streak=streak) == [("b2", 25, 24 + streak)]


def test_an_alert_gives_the_size_as_a_range():
    levels = branch()
    levels[25:, 0] *= 1.25
    (alert,) = track(as_runs(levels))
    assert 0.15 < alert.change.low < 0.25 < alert.change.high < 0.35
    assert (alert.before, alert.after) == pytest.approx((1, 1.25), rel=0.03)


def test_spikes_improvements_and_small_steps_are_passed_over():
    levels = branch()
    levels[20:22, 0] *= 3
    levels[30:, 1] *= 0.5
    levels[40:, 2] *= 1.15
    assert found(levels, min_change=0.2) == []
    assert found(levels, rules=(Rule("b2", ignore=True),)) == []


@pytest.mark.parametrize("gap", [3, 4, 7, 15])
def test_a_second_step_is_held_against_the_first(gap):
    levels = branch()
    levels[20:, 0] *= 1.3
    levels[20 + gap :, 0] *= 1.3
    assert found(levels) == [("b0", 20, 22), ("b0", 20 + gap, 22 + gap)]


def test_a_step_that_was_reverted_can_alert_again():
    levels = branch()
    levels[20:23, 0] *= 1.5
    levels[27:, 0] *= 1.5
    assert found(levels) == [("b0", 20, 22), ("b0", 27, 29)]


@pytest.mark.parametrize(("lasted", "alerts"), [(1, []), *((runs, [("b0", 30, 32)]) for runs in (2, 3, 4, 9))])
def test_undoing_a_speed_up_alerts_unless_it_was_one_lucky_run(lasted, alerts):
    levels = branch()
    levels[30 - lasted : 30, 0] /= 2
    assert found(levels) == alerts
    tracked = trend(as_runs(levels))
    for alert in tracked.alerts:
        assert (alert.kind, alert.before) == ("step", pytest.approx(0.5, rel=0.05))
        assert not tracked.series(("b0", "time")).has_recovered(alert, 3)


def test_a_step_in_every_benchmark_alerts():
    levels = branch()
    levels[30:] *= 1.25
    assert found(levels) == [(f"b{j}", 30, 32) for j in range(6)]


def test_a_streak_passes_over_runs_that_lack_the_benchmark():
    levels = branch()
    levels[30:, 0] *= 1.3
    runs = as_runs(levels)
    runs[31], runs[32] = Run(()), Run(runs[32].benchmarks[1:])
    assert [(alert.first, alert.confirmed) for alert in track(runs)] == [(30, 34)]


@pytest.mark.parametrize("start", [[0] * 12, [3] * 12 + [0] * 12])
def test_a_count_that_leaves_zero(start):
    (alert,) = track([Run.from_samples({"a": [value]}, unit="allocs") for value in start + [2] * 6])
    assert (alert.first, alert.before, alert.after, alert.change) == (len(start), 0, pytest.approx(2), None)


def test_a_fall_is_worse_where_higher_is_better():
    runs = [Run.from_samples({"a": [value]}, unit="ops/s", better="higher") for value in [100] * 15 + [70] * 5]
    (alert,) = track(runs)
    assert alert.change.low < alert.change.estimate == pytest.approx(-0.3)


@pytest.mark.parametrize("seed", range(3))
def test_later_runs_change_no_alert(seed):
    rng = np.random.default_rng(seed)
    levels = branch(90, noise=0.03, seed=seed) * np.cumprod(np.where(rng.random((90, 6)) < 0.03, 1.3, 1), axis=0)
    levels[80:, 0] = 0
    runs = [Run(run.benchmarks[: 4 if position < 40 else 6]) for position, run in enumerate(as_runs(levels))]
    every = track(runs)
    assert len(every) > 5
    for length in range(0, 90, 7):
        early = [(alert.name, alert.first, alert.confirmed) for alert in track(runs[:length])]
        assert early == [(alert.name, alert.first, alert.confirmed) for alert in every if alert.confirmed < length]


def test_dropping_old_runs_keeps_the_recent_alerts():
    levels = branch(260, noise=0.03)
    levels[190:, 0] *= 1.3
    for dropped in 0, 1, 30, 60:
        assert found(levels[dropped:]) == [("b0", 190 - dropped, 192 - dropped)]


def test_a_running_streak_is_shown_until_it_alerts():
    levels = branch()
    levels[40:, 1] *= 1.3
    runs = as_runs(levels)
    assert [trend(runs[:length]).streaks for length in range(40, 47)] == [{}, {1: 1}, {1: 2}, {}, {}, {}, {}]


def test_each_series_has_its_noise_and_floor():
    runs = as_runs(branch(100, noise=0.03))
    runs[-1] = Run((*runs[-1].benchmarks, *Run.from_samples({"young": [1]}).benchmarks))
    commits = [str(at) for at in range(100)]
    found = trend([replace(run, commit=commit) for run, commit in zip(runs, commits, strict=True)])
    *old, young = timeline_of(found, commits[::-1]).tracks
    assert [track.noise for track in old] == pytest.approx([0.045] * 6, rel=0.3)
    assert all(0.1 < track.floor < 0.3 for track in old)
    assert (young.noise, young.floor, young.runs) == (None, None, 1)


def test_bad_arguments_are_refused():
    with pytest.raises(InputError, match="list of runs"):
        track([1.0, 2.0])
    with pytest.raises(InputError, match="streak must be"):
        track([], policy=Policy(streak=0))
    with pytest.raises(InputError, match="too many to track"):
        track([Run(())] * 20_001)
