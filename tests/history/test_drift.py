import numpy as np
import pytest

from bot import Policy, Rule, Run, track
from bot.history.trend import trend
from bot.model import Benchmark
from tests.history.test_trend import branch
from tests.simulation import as_runs


def creep(runs, start, length, rate=1.01):
    return rate ** np.clip(np.arange(runs) - start + 1, 0, length)


def crept(noise=0.02, seed=0, runs=85):
    levels = branch(runs, noise=noise, seed=seed)
    levels[:, 0] *= creep(runs, 40, 40)
    return levels


def sizes(values):
    return [Run((Benchmark("binary", np.array([value]), "size", "B", exact=True),)) for value in values]


def kinds(runs):
    return [(alert.name, alert.kind) for alert in track(runs, drift=True)]


@pytest.mark.parametrize("seed", range(3))
def test_a_creep_is_one_alert_with_its_whole_rise_and_span(seed):
    alerts = track(as_runs(crept(seed=seed)), drift=True)
    (drift,) = [alert for alert in alerts if (alert.name, alert.kind) == ("b0", "drift")]
    assert 0.33 < drift.change.low < 1.01**40 - 1 < drift.change.high < 0.62
    assert (drift.first, drift.last) == (pytest.approx(40, abs=4), pytest.approx(79, abs=5))
    assert drift.confirmed < 65
    assert (drift.to_dict()["kind"], drift.to_dict()["last"]) == ("drift", drift.last)


def test_drift_is_looked_for_only_on_request():
    assert {alert.to_dict()["kind"] for alert in track(sizes(1000 * creep(60, 20, 40)))} == {"step"}


@pytest.mark.parametrize("every", [1, 4])
def test_an_exact_size_that_creeps_is_one_drift_and_no_step(every):
    values = np.repeat(1000 * creep(60, 15, 40), every)
    (drift,) = track(sizes(values), drift=True)
    assert (drift.kind, drift.before, drift.after) == (
        "drift",
        pytest.approx(1000),
        pytest.approx(values[-1], rel=0.01),
    )


def test_a_falling_rate_drifts():
    runs = [Run.from_samples({"a": [value]}, unit="ops/s") for value in 100 / creep(60, 20, 40)]
    (drift,) = track(runs, drift=True)
    assert drift.change.estimate == pytest.approx(1.01**-40 - 1, abs=0.01)


def test_steps_are_no_drift_even_one_after_another():
    levels = branch(90, noise=0.02)
    for start in 30, 40, 50, 60:
        levels[start:, 0] *= 1.3
    assert kinds(as_runs(levels)) == [("b0", "step")] * 4


def test_a_step_does_not_make_a_drift_of_the_noise_around_it():
    levels = np.random.default_rng(0).lognormal(0, 0.02, (40, 2))
    levels[25:] *= 1.5
    assert kinds(as_runs(levels)) == [("b0", "step"), ("b1", "step")]


def test_a_step_within_a_drift_is_still_named():
    values = 1000 * creep(70, 20, 50)
    values[50:] *= 1.3
    drift, step = track(sizes(values), drift=True)
    assert (drift.kind, step.kind, step.first) == ("drift", "step", 50)
    assert drift.after == pytest.approx(values[-1], rel=0.01)


def test_noise_improvements_and_a_rise_under_the_minimum_change_are_no_drift():
    assert "drift" not in dict(kinds(as_runs(branch(200, noise=0.05)))).values()
    assert kinds(sizes(1000 / creep(60, 20, 40))) == []
    assert kinds(sizes(1000 * creep(60, 20, 40, 1.0005))) == []


def test_a_drift_that_was_undone_can_come_again():
    once = 1000 * creep(45, 20, 25)
    assert kinds(sizes([*once, *once])) == [("binary", "drift")] * 2


def test_later_runs_never_change_when_an_alert_is_confirmed():
    runs = as_runs(crept(noise=0.01))
    every = [(alert.kind, alert.confirmed) for alert in track(runs, drift=True)]
    for length in range(0, 85, 6):
        early = [(alert.kind, alert.confirmed) for alert in track(runs[:length], drift=True)]
        assert early == [each for each in every if each[1] < length]


def test_a_drift_passes_over_runs_that_lack_the_benchmark():
    runs = sizes(1000 * creep(60, 20, 40))
    (drift,) = track([each for run in runs for each in (Run(()), run)], drift=True)
    assert (drift.first, drift.last) == (41, 119)


def test_a_drift_counts_from_the_level_that_was_accepted():
    values = 1000 * creep(60, 20, 40)
    alerts = trend(sizes(values), settled={("binary", "size"): 40}).alerts
    (drift,) = [alert for alert in alerts if alert.first > 40]
    assert (drift.kind, drift.before) == ("drift", pytest.approx(values[40], rel=0.015))


def test_report_only_benchmarks_get_no_alert():
    levels = crept()
    levels[60:, 1] *= 2
    policy = Policy(rules=(Rule("b0", gates=False), Rule("b1", gates=False)))
    assert track(as_runs(levels), policy=policy, drift=True) == []
