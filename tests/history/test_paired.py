from dataclasses import replace

import numpy as np
import pytest

from bot import Policy, compare
from bot.history.paired import with_changes
from bot.history.series import OUTSIDE
from bot.model import Sides
from bot.model.history import History
from bot.model.survey import Survey, Trace
from tests.simulation import Setup, as_runs, tracked

PRECISE = Setup(noise=0.01)


def chained(factors, pushes=None, setup=PRECISE):
    """The first of two benchmarks has these levels, one for each commit. By default each commit is one push."""
    levels = np.column_stack([factors, np.ones(len(factors))])
    pushes = pushes or [(commit - 1, commit) for commit in range(1, len(factors))]
    found = tracked(np.random.default_rng(0), levels, setup, pushes)
    return found, found.series(("b0", "time"))


def places(found):
    return [(alert.kind, alert.first, alert.confirmed) for alert in found.alerts]


def test_a_paired_step_alerts_at_once_with_no_history():
    found, _ = chained([1, 1.15])
    assert places(found) == [("step", 0, 0)]
    assert 0.13 < found.alerts[0].change.low < 0.15 < found.alerts[0].change.high < 0.17


def test_the_chained_history_is_free_of_the_runners_speed():
    values = chained([1] * 6 + [1.15] * 5)[0].drawn["values"][:, 0]
    assert values / values[0] == pytest.approx([1] * 5 + [1.15] * 5, rel=0.02)


@pytest.mark.parametrize(
    ("later", "recovered"),
    [([1], True), ([1.15] * 8 + [1], True), ([1.1, 1.05, 1], True), ([1.15] * 25, False), ([1.05] * 5, False)],
)
def test_a_step_recovers_when_later_commits_undo_all_of_it(later, recovered):
    found, chain = chained([1, 1, 1.15, *later])
    assert chain.has_recovered(found.alerts[0], 3) == recovered
    assert chain.has_recovered(replace(found.alerts[0], first=OUTSIDE), 3) == recovered


def test_many_gains_that_are_each_too_small_to_see_are_a_recovery():
    found, chain = chained([1, *np.geomspace(1.2, 1, 31)], setup=Setup(noise=0.015))
    assert chain.has_recovered(found.alerts[0], 3)


def test_a_fixed_base_does_not_add_its_change_again():
    found, chain = chained([1, 1, 1.15, 1.15, 1.15, 1.4], [(0, head) for head in range(1, 6)])
    assert places(found) == [("step", 1, 1), ("step", 4, 4)]
    assert chain.whole_rise(*found.alerts).change.estimate == pytest.approx(0.4, abs=0.02)


def test_a_step_whose_run_was_lost_takes_three_in_a_row_and_so_does_its_undoing():
    factors = [1] * 20 + [2] * 12 + [1] * 4
    pushes = [(commit - 1, commit) for commit in range(1, 36) if commit not in (20, 32)]
    assert chained(factors, pushes[:21])[0].streaks == {0: 2}
    found, chain = chained(factors, pushes[:-1])
    assert places(found) == [("step", 19, 21)]
    assert not chain.has_recovered(found.alerts[0], 3)
    assert chained(factors, pushes)[1].has_recovered(found.alerts[0], 3)


def test_a_creep_is_one_drift_which_recovers_when_it_is_undone():
    factors = 1.01 ** np.clip(np.arange(-15, 51), 0, 40)
    found, chain = chained(factors)
    (drift,) = found.alerts
    assert (drift.kind, drift.first, drift.last) == ("drift", pytest.approx(15, abs=3), pytest.approx(54, abs=3))
    assert drift.change.estimate == pytest.approx(0.49, abs=0.06)
    assert not chain.has_recovered(drift, 3)
    assert chained([*factors, 1])[1].has_recovered(drift, 3)


def test_a_change_that_fails_a_pull_request_may_be_too_uncertain_for_an_issue():
    sides = Sides(as_runs(np.ones((6, 1))), as_runs(np.array([[1.0, 1.02, 1.05, 1.05, 1.08, 1.1]]).T), "paired")
    assert compare(sides.base, sides.head, design="paired").verdict == "regressed"
    assert with_changes(History.of(sides.head[:1]), "", sides, Policy(), suites=1).tables["proven"].tolist() == [[0]]


def test_a_change_that_its_harness_could_not_measure_is_a_gap():
    rounds = as_runs(np.ones((6, 2))), as_runs(np.full((6, 2), 1.5))
    sides = Sides(*rounds, "paired", survey=Survey({"b0": Trace(obstacle="edited")}))
    after = with_changes(History.of(sides.head[:1]), "", sides, Policy(), suites=1).tables["after"][0]
    assert (np.isnan(after[0]), after[1]) == (True, pytest.approx(1.5))


@pytest.mark.parametrize("later", [1, 2])
def test_after_a_gap_the_line_keeps_its_level_unless_the_runs_clearly_differ(later):
    factors = [1] * 3 + [2] * 3 + [later] * 3  # too short a history for an alert in the gap
    found, _ = chained(factors, [(commit - 1, commit) for commit in range(1, 9) if commit != 6])
    changed, steady = (found.drawn["values"] / found.drawn["values"][0]).T
    assert changed == pytest.approx([1, 1, 2, 2, 2, later, later], rel=0.15)
    assert steady == pytest.approx(1, rel=0.02)
    assert np.flatnonzero(np.isfinite(found.drawn["starts"][:, 0])).tolist() == [0, 5]
