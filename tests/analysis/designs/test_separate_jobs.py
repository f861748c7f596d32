"""One or more jobs against the default branch's history."""

import numpy as np
import pytest

from bot import Policy, Rule, Run, compare
from bot.analysis import reasons
from bot.model import Benchmark
from tests.simulation import as_runs


def jobs(runs=42, benchmarks=8, machine=0.0, own=0.01):
    rng = np.random.default_rng(0)
    return np.exp(rng.normal(0, own, (runs, benchmarks)) + rng.normal(0, machine, (runs, 1)))


def judge(levels, heads=1):
    return judge_runs(as_runs(levels), heads)


def judge_runs(runs, heads=1):
    *history, base = runs[:-heads]
    return compare([base], runs[-heads:], design="separate", history=history)


def verdicts(comparison):
    return [row.verdict for row in comparison.rows]


def test_a_quiet_suite_shows_a_small_slowdown_and_clears_the_rest():
    levels = jobs()
    levels[-1, 0] *= 1.1
    found = judge(levels)
    assert verdicts(found) == ["regressed"] + ["unchanged"] * 7
    assert found.rows[0].change.low < 0.1 < found.rows[0].change.high
    assert found.rows[0].noise == pytest.approx(0.01, rel=0.4)
    assert found.history_runs == len(found.rows[0].history) == 40


def test_the_floor_falls_as_the_history_grows():
    floors = [np.median([row.floor for row in judge(jobs(runs)).rows]) for runs in (2, 4, 6, 8, 12, 40)]
    assert floors == sorted(floors, reverse=True)
    assert floors[-1] < 0.08


def test_the_machine_is_taken_out():
    levels = jobs(machine=0.12)
    levels[-1] = np.median(levels[-9:-1]) * 1.15
    assert set(verdicts(judge(levels))) == {"inconclusive"}  # not unchanged: it might be the code
    levels[-1, 0] *= 1.25
    row = judge(levels).rows[0]
    assert row.verdict == "regressed"
    assert row.change.estimate == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("slowed", [3, 4, 6, 8])
def test_slowing_most_benchmarks_is_not_a_slow_machine(slowed):
    levels = jobs(machine=0.03)
    levels[-1, :slowed] *= 1.5
    found = judge(levels)
    assert [row.verdict == "regressed" for row in found.rows] == [j < slowed for j in range(8)]
    assert "improved" not in verdicts(found)
    assert found.rows[0].change.low < 0.5 < found.rows[0].change.high


@pytest.mark.parametrize("faster", [1, 4, 7])
def test_speeding_up_some_benchmarks_blames_no_other(faster):
    levels = jobs(machine=0.03)
    levels[-1, :faster] *= 0.6
    found = verdicts(judge(levels))
    assert found[:faster] == ["improved"] * faster
    assert set(found[faster:]) <= {"unchanged", "inconclusive"}


@pytest.mark.parametrize("age", [1, 2, 3, 6])
@pytest.mark.parametrize("stepped", [1, 8])
@pytest.mark.parametrize("factor", [1.5, 0.6])
def test_a_step_on_main_is_not_the_authors(age, stepped, factor):
    levels = jobs()
    levels[-1 - age :, :stepped] *= factor
    assert judge(levels).rows[0].verdict in ("unchanged", "inconclusive")
    levels[-1, 0] *= 2
    assert judge(levels).rows[0].verdict == "regressed"


@pytest.mark.parametrize("age", [2, 3, 4, 6])
@pytest.mark.parametrize("stepped", [1, 8])
@pytest.mark.parametrize("factor", [0.8, 0.5, 0.01])
def test_undoing_a_recent_speed_up_is_a_regression(age, stepped, factor):
    levels = jobs()
    levels[-1 - age : -1, :stepped] *= factor
    row = judge(levels).rows[0]
    assert row.verdict == "regressed"
    assert row.reference == pytest.approx(factor, rel=0.03)


@pytest.mark.parametrize(
    ("runs", "factor", "verdict"), [(42, 0.85, "suspect"), (42, 0.5, "regressed"), (4, 0.5, "suspect")]
)
def test_a_speed_up_that_only_the_base_run_has_shown_may_be_luck_unless_it_is_vast(runs, factor, verdict):
    levels = jobs(runs)
    levels[-2, 0] *= factor
    row = judge(levels).rows[0]
    assert (row.verdict, row.why == reasons.UNDOES_GAIN) == (verdict, verdict == "suspect")
    assert row.reference == pytest.approx(factor, rel=0.03)


@pytest.mark.parametrize("runs", [4, 5, 7, 10])
def test_a_short_history_hides_no_speed_up(runs):
    levels = jobs(runs)
    levels[-3:-1, 0] /= 2
    row = judge(levels).rows[0]
    assert (row.verdict, row.reference) == ("regressed", pytest.approx(0.5, rel=0.03))


def test_a_speed_up_is_followed_across_runs_that_lack_the_benchmark():
    levels = jobs()
    levels[-4:-1, 0] *= 0.8
    runs = as_runs(levels)
    runs[-3] = Run(runs[-3].benchmarks[1:])
    assert judge_runs(runs).rows[0].verdict == "regressed"


@pytest.mark.parametrize("age", [2, 3, 4])
def test_one_fast_machine_is_no_speed_up(age):
    levels = jobs()
    levels[-1 - age] /= 2
    assert "regressed" not in verdicts(judge(levels))


@pytest.mark.parametrize("age", [1, 2, 3])
def test_a_limit_that_a_speed_up_met_is_broken_by_undoing_it(age):
    levels = jobs()
    levels[-1 - age : -1, 0] /= 2
    *history, base, head = as_runs(levels)
    found = compare([base], [head], design="separate", history=history, policy=Policy(rules=(Rule("b0", max=0.7),)))
    assert found.rows[0].limit.state == "broken"


def test_an_old_step_is_not_noise():
    levels = jobs()
    floor = judge(levels).rows[0].floor
    levels[25:, 0] *= 2
    assert judge(levels).rows[0].floor == pytest.approx(floor, rel=0.3)


def test_a_freak_run_spoils_neither_the_level_nor_the_noise():
    levels = jobs()
    levels[-4, 0] *= 100
    levels[-1, 0] *= 1.25
    row = judge(levels).rows[0]
    assert row.verdict == "regressed"
    assert row.reference == pytest.approx(1, abs=0.03)


def test_a_large_regression_hides_no_other():
    levels = jobs(machine=0.05)
    levels[-1, :2] *= 1000, 1.2
    assert verdicts(judge(levels))[:2] == ["regressed", "regressed"]


def test_a_spike_in_the_base_run_is_no_improvement():
    levels = jobs()
    levels[-2, 0] *= 2
    row = judge(levels).rows[0]
    assert row.verdict == "inconclusive"
    assert abs(row.change.estimate) < 0.05


def test_a_second_job_settles_a_suspect():
    levels = jobs(43, own=0.04)
    levels[-2:, 0] = 1.11, 1
    assert judge(levels[:-1]).rows[0].verdict == "suspect"
    assert judge(levels, heads=2).rows[0].verdict == "inconclusive"
    levels[-1, 0] = 1.18
    assert judge(levels, heads=2).rows[0].verdict == "regressed"


def test_one_spike_in_two_jobs_is_no_regression():
    levels = jobs(43)
    levels[-2, 0] *= 3
    assert judge(levels, heads=2).rows[0].verdict == "inconclusive"


def test_benchmarks_come_and_go():
    levels = jobs()
    levels[-1, :3] *= 1.25
    absent = {"b0": range(0, 40, 2), "b1": range(39), "b2": range(20, 40)}
    runs = [
        Run(tuple(benchmark for benchmark in run.benchmarks if position not in absent.get(benchmark.name, ())))
        for position, run in enumerate(as_runs(levels))
    ]
    assert verdicts(judge_runs([Run(()), *runs]))[:3] == ["regressed", "suspect", "regressed"]


def test_a_history_in_another_unit_is_left_out():
    runs = [Run((Benchmark("a", np.array([1e9]), unit="cycles"),))] * 20 + [Run.from_samples({"a": [1]})] * 2
    (row,) = judge_runs(runs).rows
    assert (row.verdict, row.history, row.noise) == ("inconclusive", None, None)


@pytest.mark.parametrize(
    ("series", "verdict"),
    [
        ([3] * 10 + [0] * 10 + [2], "regressed"),
        ([20] * 20 + [21], "regressed"),
        ([20, 21, 20, 20] * 5 + [21], "suspect"),
    ],
)
def test_a_count_is_exact_unless_its_history_flickers(series, verdict):
    runs = [Run((Benchmark("a", np.array([float(value)]), "count", "", exact=True),)) for value in series]
    assert judge_runs(runs).verdict == verdict
