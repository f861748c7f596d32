from dataclasses import astuple, replace

import numpy as np
import pytest

from bot import InputError, Policy, Rule, Run, compare
from bot.history.backtest import SLOWDOWNS, backtest
from tests.simulation import as_runs


def history(runs=60, noise=0.01):
    rng = np.random.default_rng(0)
    return np.exp(rng.normal(0, noise, (runs, 4)) + rng.normal(0, noise, (runs, 1)))


def replayed(levels, **policy):
    return backtest("", as_runs(levels), Policy(**policy))


def test_it_catches_what_compare_catches():
    levels = history(34, noise=0.05)
    runs, caught = as_runs(levels), []
    for head in range(10, 30):
        for j, slower in enumerate(as_runs(levels[head] * (1 + 0.25 * np.eye(4)))):
            found = compare([runs[head - 1]], [slower], design="separate", history=runs[: head - 1])
            caught.append(found.rows[j].verdict == "regressed")
    found = replayed(levels)
    assert found.trials == 20
    assert 0.2 < np.mean(caught) < 0.95
    assert found.caught[0.25].one_job == pytest.approx(np.mean(caught), abs=0.04)


def test_a_spike_is_a_false_alarm_that_a_second_job_clears():
    levels = history()
    levels[30, 0] *= 2
    found = replayed(levels)
    assert astuple(found.false_alarms) == (1 / found.trials, 0, 0)
    assert found.second_jobs >= 1 / found.trials


def test_a_step_that_lasts_is_no_false_alarm_but_one_that_passes_is():
    levels = history()
    levels[20:, 0] *= 1.5
    assert astuple(replayed(levels).false_alarms) == (0, 0, 0)
    levels[40:43, 1] *= 1.5
    found = replayed(levels)
    assert [(alert.first, alert in found.passing) for alert in found.alerts] == [(20, False), (40, True)]
    assert astuple(found.false_alarms) == (1 / found.trials,) * 3


def test_the_policy_applies():
    levels = history()
    levels[30:, 0] *= 1.5
    found = replayed(levels, min_change=0.3, rules=(Rule("b0", gates=False),))
    assert (found.benchmarks, found.alerts) == (3, [])
    assert [shares.one_job for shares in found.caught.values()] == [size > 0.3 for size in SLOWDOWNS]


def test_recorded_cpu_models_show_smaller_slowdowns():
    slow = np.random.default_rng(1).random(60) < 0.4
    runs = as_runs(history()[:, :1] * np.where(slow, 1.5, 1)[:, None])
    recorded = [replace(run, cpu=str(each)) for run, each in zip(runs, slow, strict=True)]
    without, with_models = (backtest("", each, Policy()).caught[0.25].one_job for each in (runs, recorded))
    assert without < 0.2 < 0.9 < with_models


def test_suites_that_take_turns_are_scored_on_their_own_runs():
    runs = [Run(part) for run in as_runs(history()) for part in (run.benchmarks[:2], run.benchmarks[2:])]
    found = backtest("", runs, Policy())
    assert found.trials == 2 * 46
    assert min(astuple(found.caught[0.25])) > 0.95


@pytest.mark.parametrize("runs", [[], [Run(())] * 20, as_runs(history(14))])
def test_a_short_history_is_refused(runs):
    with pytest.raises(InputError, match="at least 15 runs"):
        backtest("", runs, Policy())
