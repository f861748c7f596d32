"""Verdicts without a history, and what holds for every design."""

import json
from dataclasses import replace

import numpy as np
import pytest

from bot import InputError, Policy, Rule, Run, compare
from bot.analysis import compare_suites
from bot.model import Benchmark, Sides
from tests.simulation import as_runs

DESIGNS = "paired", "same-machine", "separate"
WOBBLE = np.exp(np.random.default_rng(0).normal(0, 0.01, 30))


def run_of(unit="s", better="lower", cpu=None, **levels):
    return Run.from_samples({name: level * WOBBLE for name, level in levels.items()}, unit=unit, better=better, cpu=cpu)


def processes(values, **options):
    return Run((Benchmark("a", np.array(values, dtype=float), processes=(1,) * len(values), **options),))


def count(*values):
    return Run((Benchmark("a", np.array(values, dtype=float), "allocations", "allocs", exact=True),))


def verdicts(comparison):
    return {row.name: row.verdict for row in comparison.rows}


@pytest.mark.parametrize("others", [0, 20, 1000])
def test_between_two_jobs_a_gross_slowdown_fails_and_a_modest_one_is_suspect(others):
    rest = {f"b{j}": 1 for j in range(others)}
    for factor, verdict in (1, "inconclusive"), (1.2, "suspect"), (1.5, "suspect"), (2, "regressed"), (0.5, "improved"):
        found = compare([run_of(a=1, **rest)], [run_of(a=factor, **rest)], design="separate")
        assert verdicts(found)["a"] == verdict


@pytest.mark.parametrize("factors", [[2, 3, 0.5, 0.3, 1.5, 1], [2] * 6 + [1] * 6, [2] * 4 + [1] * 4 + [0.5] * 4])
def test_several_gross_changes_are_not_taken_for_noise(factors):
    base, head = (
        run_of(**{f"b{j}": level for j, level in enumerate(side)}) for side in (np.ones(len(factors)), factors)
    )
    assert compare([base], [head], design="separate").rows[0].verdict == "regressed"


@pytest.mark.parametrize(("factor", "verdict"), [(1, "unchanged"), (1.06, "suspect"), (1.2, "regressed")])
def test_one_quiet_process_a_side(factor, verdict):
    assert compare([run_of(a=1)], [run_of(a=factor)]).verdict == verdict


def test_scattered_samples_make_one_process_a_side_say_less():
    busy = np.exp(np.random.default_rng(0).exponential(0.4, 30))
    assert compare([Run.from_samples({"a": busy})], [Run.from_samples({"a": 1.5 * busy})]).verdict != "regressed"


def test_a_cold_first_sample_hides_nothing():
    cold = np.append(50, WOBBLE)
    assert compare([Run.from_samples({"a": cold})], [Run.from_samples({"a": 1.2 * cold})]).verdict == "regressed"


def test_processes_are_the_unit_on_one_machine():
    base, head = [280, 310, 295, 340, 288, 302], [350, 372, 358, 401, 366, 355]
    assert compare([processes(base)], [processes(head)]).verdict == "regressed"

    # Three forks that disagree are three values, however many samples each has.
    def forks(*levels):
        return Run((Benchmark("a", np.outer(levels, WOBBLE).ravel()[1:], processes=(29, 30, 30)),))

    (row,) = compare([forks(1, 1.2, 1.4)], [forks(1.1, 1.3, 1.5)]).rows
    assert row.welch.p < 0.001
    assert row.change.low < 0
    assert row.verdict != "regressed"


def test_different_cpu_models_are_not_one_machine():
    found = compare([run_of(a=1, cpu="EPYC")], [run_of(a=1.3, cpu="Xeon")])
    assert found.verdict == "suspect"
    assert found.warnings == ("Base and head ran on different CPU models: base on EPYC, head on Xeon.",)


def test_rounds_cancel_what_both_sides_met():
    rng = np.random.default_rng(0)
    moment = rng.lognormal(0, 0.3, (12, 1))
    base, head = (as_runs(factor * moment * rng.lognormal(0, 0.01, (12, 1))) for factor in (1, 1.06))
    assert compare(base, head, design="paired").verdict == "regressed"
    assert compare(base, head, design="same-machine").verdict == "inconclusive"


@pytest.mark.parametrize("design", DESIGNS)
def test_higher_can_be_better(design):
    fast, slow = run_of("ops/s", "higher", a=300), run_of("ops/s", "higher", a=100)
    (row,) = compare([fast], [slow], design=design).rows
    assert row.verdict == "regressed"
    assert row.change.low < row.change.estimate == pytest.approx(-2 / 3)
    assert compare([slow], [fast], design=design).verdict == "improved"


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [(0, 2, "regressed"), (2, 0, "improved"), (0, 0, "unchanged"), (100, 103, "regressed"), (100, 102, "unchanged")],
)
def test_counts_are_judged_exactly(design, base, head, verdict):
    (row,) = compare([count(base)], [count(head)], design=design).rows
    assert row.verdict == verdict
    assert (row.difference.low, row.difference.high) == pytest.approx((head - base,) * 2)
    assert (row.change is None) == (base == 0)


def test_a_count_that_does_not_repeat_is_not_trusted():
    assert compare([count(10, 14, 9, 12)], [count(13, 9, 15, 11)]).verdict in ("inconclusive", "suspect")


def test_a_count_that_repeats_needs_no_mark():
    base, head = (Run.from_samples({"a": [value] * 5}, unit="queries") for value in (20, 21))
    assert compare([base], [head], design="separate").verdict == "regressed"


def test_a_two_valued_metric_reports_the_share_of_each_mode():
    base, head = (processes(values, unit="") for values in ([0, 0, 0, 0, 0.25], [0.25, 0, 0.25, 0.25, 0.25]))
    (row,) = compare([base], [head]).rows
    assert row.to_dict()["modes"] == {"low": 0, "high": 0.25, "base_share": 0.2, "head_share": 0.8}
    assert "20% of base's measurements and 80% of head's" in row.reason
    assert row.verdict == "suspect"
    base, head = (processes(np.tile(side.benchmarks[0].samples, 6), unit="") for side in (base, head))
    assert compare([base], [head]).verdict == "regressed"


def test_a_plain_step_is_not_two_valued():
    assert compare([run_of(a=1)], [run_of(a=3)]).rows[0].modes is None


def test_benchmarks_on_one_side_only():
    head = replace(run_of(kept=1, added=1), failures={"broken": "boom", "never": "bang"})
    found = compare([run_of(kept=1, dropped=1, broken=1)], [head])
    assert {row.name: (row.verdict, row.error) for row in found.rows} == {
        "kept": ("unchanged", None),
        "added": ("new", None),
        "dropped": ("missing", None),
        "broken": ("missing", "boom"),
        "never": ("missing", "bang"),
    }
    assert compare([], [head]).verdict == "new"
    assert compare([head], []).verdict == "missing"


def test_unlike_units_are_never_compared():
    base, head = (Run((Benchmark("a", np.array([size]), "cost", unit),)) for size, unit in [(1.0, "s"), (1e6, "B")])
    found = compare([base], [head])
    assert (found.rows[0].verdict, found.rows[0].change) == ("new", None)
    assert "different units: a." in found.warnings[0]


@pytest.mark.parametrize(
    ("policy", "verdict"),
    [
        (Policy(), "regressed"),
        (Policy(min_change=3), "unchanged"),
        (Policy(min_time=5), "unchanged"),
        (Policy(rules=(Rule("SLOW*", min_difference=5),)), "unchanged"),
        (Policy(rules=(Rule("slow*", ignore=True),)), "unchanged"),
        (Policy(rules=(Rule("slow*", gates=False),)), "unchanged"),
        (Policy(rules=(Rule("slow*", better="higher"),)), "improved"),
        (Policy(rules=(Rule("*", min_change=3), Rule("slow[1] time", min_change=0.5))), "regressed"),
    ],
)
def test_the_policy_decides_what_counts(policy, verdict):
    base, head = run_of(other=1, **{"slow[1]": 1}), run_of(other=1, **{"slow[1]": 2})
    assert compare([base], [head], policy=policy).verdict == verdict


def test_a_rule_can_state_the_unit():
    policy = Policy(rules=(Rule("a", unit="ms"),))
    (row,) = compare([run_of("", a=100)], [run_of("", a=200)], policy=policy).rows
    assert (row.unit, row.head.median) == ("s", pytest.approx(0.2, rel=0.01))


def test_a_minimum_change_under_the_floor_gets_a_warning():
    sides = [run_of(a=1)], [run_of(a=1)]
    assert not compare(*sides).warnings
    assert "hides changes as small as the minimum change" in compare(*sides, policy=Policy(min_change=0.01)).warnings[0]


def test_suites_share_one_budget():
    sides = Sides(as_runs(WOBBLE[:10, None] ** 5), as_runs(WOBBLE[10:20, None] ** 5), "paired")
    alone, among_many = compare_suites({"a": sides}), compare_suites({f"s{n}": sides for n in range(20)})
    assert among_many.rows[0].floor > 1.3 * alone.rows[0].floor
    assert [row.suite for row in among_many.rows] == [f"s{n}" for n in range(20)]


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("values", [[0.0], [0.0, 1.0], [-3.0, 2.0], [1e-300], [1e300, 1e-300], [1.7e308] * 2])
def test_extreme_values_give_valid_json(design, values):
    odd = Run.from_samples({"a": values})
    for base, head in (odd, odd), (odd, run_of(a=1)), (run_of(a=1), odd):
        found = compare([base] * 2, [head] * 2, design=design, history=[base] * 8)
        json.dumps(found.to_dict(), allow_nan=False)
        assert base is not head or found.verdict in ("unchanged", "inconclusive")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"base": run_of(a=1)}, r"Write \[run\]"),
        ({"head": [{"a": [1]}]}, "head must be a list of runs"),
        ({"history": None}, "history must be a list of runs"),
        ({"design": "duet"}, "Unknown design"),
        ({"design": "paired", "head": [run_of(a=1)] * 2}, "one head run for each base run"),
        ({"sequential": True}, "Only paired rounds"),
        ({"policy": {}}, "must be a Policy"),
        ({"policy": Policy(false_alarms=5)}, "Write 0.05"),
        ({"policy": Policy(min_change=float("nan"))}, "min_change must be a number"),
        ({"policy": Policy(rules=(Rule("a", better="more"),))}, "'lower' or 'higher'"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        compare(**{"base": [run_of(a=1)], "head": [run_of(a=1)], **arguments})
