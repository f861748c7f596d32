from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot import Policy, Run, compare
from tests.simulation import SHAPES, Case, as_runs

SEVERITY = {"improved": 0, "unchanged": 1, "inconclusive": 1, "suspect": 2, "regressed": 3}
few = settings(max_examples=60, derandomize=True, deadline=None)


@dataclass
class Example:
    design: str
    history: np.ndarray
    base: np.ndarray
    head: np.ndarray
    policy: Policy

    def rows(self, change=lambda run: run):
        history, base, head = ([change(run) for run in as_runs(side)] for side in (self.history, self.base, self.head))
        found = compare(base, head, design=self.design, history=history, policy=self.policy)
        return {row.name: row for row in found.rows}


@st.composite
def examples(draw):
    design = draw(st.sampled_from(["separate", "separate", "paired", "same-machine"]))
    case = Case(design, draw(st.sampled_from(list(SHAPES))), draw(st.sampled_from([1, 3, 6, 12])))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    runs = draw(st.sampled_from([1, 2, 3] if design == "separate" else [1, 2, 5, 12]))
    history = case.measure(rng, draw(st.sampled_from([30, 8, 2, 0])))
    base, head = case.measure(rng, 1 if design == "separate" else runs), case.measure(rng, runs)
    for side in base, head:
        side *= np.where(rng.random(case.benchmarks) < 0.25, rng.lognormal(0, 0.4, case.benchmarks), 1)
    policy = Policy(draw(st.sampled_from([0.05, 0.5, 0.001])), draw(st.sampled_from([0.03, 0, 0.2])))
    return Example(design, history, base, head, policy)


def assert_alike(rows, others):
    for name, row in rows.items():
        assert others[name].verdict == row.verdict
        assert others[name].change == pytest.approx(row.change, rel=1e-6, abs=1e-6)
        assert others[name].floor == pytest.approx(row.floor, rel=1e-6, abs=1e-6)


@few
@given(examples(), st.sampled_from([1e-9, 1e3]))
def test_the_unit_changes_nothing(example, factor):
    def rescaled(run):
        return Run(tuple(replace(each, samples=each.samples * factor) for each in run.benchmarks))

    assert_alike(example.rows(), example.rows(rescaled))


@few
@given(examples())
def test_the_order_of_benchmarks_changes_nothing(example):
    assert_alike(example.rows(), example.rows(lambda run: Run(run.benchmarks[::-1])))


@few
@given(examples())
@pytest.mark.slow
def test_a_larger_slowdown_never_gets_a_milder_verdict(example):
    severities = []
    for factor in 0.3, 0.8, 0.95, 1, 1.05, 1.1, 1.2, 1.4, 2, 5, 100:
        head = example.head.copy()
        head[:, 0] *= factor
        severities.append(SEVERITY[replace(example, head=head).rows()["b0"].verdict])
    assert severities == sorted(severities)


@few
@given(examples())
def test_a_range_never_contradicts_its_verdict(example):
    least = example.policy.min_change
    for row in example.rows().values():
        low, estimate, high = row.change.low, row.change.estimate, row.change.high
        assert low <= estimate <= high
        assert {
            "regressed": low > 0 and estimate >= least,
            "improved": high < 0 and estimate <= -least,
            "suspect": estimate >= least,
            "unchanged": max(-low, high) <= max(least, 0.1),
            "inconclusive": max(-low, high) > least,
        }[row.verdict]
        assert row.floor >= least
