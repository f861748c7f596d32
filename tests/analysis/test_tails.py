"""Head's median is where it was, but some of its samples are much worse."""

import numpy as np
import pytest

from bot import Policy, Rule, Run, compare
from bot.analysis import reasons


def runs(seed, count=1, size=100, slow=0, factor=1, unit="s"):
    samples = np.random.default_rng(seed).lognormal(0, 0.01, (count, size))
    samples[:, size - slow :] *= factor
    return [Run.from_samples({"a": row if unit == "s" else 1 / row}, unit=unit) for row in samples]


@pytest.mark.parametrize(
    ("design", "count", "history"),
    [("same-machine", 1, 0), ("same-machine", 3, 0), ("paired", 10, 0), ("separate", 1, 0), ("separate", 1, 20)],
)
@pytest.mark.parametrize(("unit", "change"), [("s", 1), ("ops/s", -0.5)])
def test_a_mean_that_doubled_is_suspect_and_shown(design, count, history, unit, change):
    base, head = runs(0, count, unit=unit), runs(1, count, slow=20, factor=6, unit=unit)
    found = compare(base, head, design=design, history=runs(2, history, unit=unit))
    (row,) = found.rows
    assert (row.verdict, row.why) == ("suspect", reasons.HEAVIER_TAIL)
    assert row.change.low < row.change.estimate == pytest.approx(change, abs=0.03)
    assert "Shown by the mean" in found.warnings[0]


@pytest.mark.parametrize(
    ("size", "slow", "factor", "verdict"),
    [
        (20, 2, 10, "suspect"),
        (1000, 10, 100, "suspect"),
        (100, 10, 2.5, "inconclusive"),
        (100, 10, 1.5, "unchanged"),
        (20, 1, 100, "unchanged"),
    ],
)
def test_a_tail_must_be_heavy_and_more_than_one_sample(size, slow, factor, verdict):
    assert compare(runs(0, size=size), runs(1, size=size, slow=slow, factor=factor)).verdict == verdict


def test_a_tail_that_base_has_too_is_no_change():
    assert compare(*(runs(seed, slow=10, factor=10) for seed in (0, 1))).verdict == "unchanged"


def test_a_faster_median_hides_no_heavier_tail():
    (head,) = runs(1, slow=10, factor=20)
    assert compare(runs(0), [head.scaled(np.array([0.4]))]).verdict != "improved"


def test_one_disturbed_round_is_no_tail():
    head = [*runs(1, 9), *runs(2, slow=100, factor=10)]
    assert compare(runs(0, 10), head, design="paired").verdict == "unchanged"


@pytest.mark.parametrize("rule", [Rule("a", min_change=1.5), Rule("a", min_difference=1.5)])
def test_a_mean_must_reach_the_minimum_change(rule):
    assert compare(runs(0), runs(1, slow=10, factor=10), policy=Policy(rules=(rule,))).verdict == "unchanged"


@pytest.mark.parametrize("design", ["same-machine", "paired", "separate"])
def test_a_call_under_one_tick_of_the_clock_is_judged_by_its_mean(design):
    def ticks(seed, share):
        return [Run.from_samples({"a": 0.1 * (np.random.default_rng(seed).random(5000) < share)}, unit="ms")]

    (row,) = compare(ticks(0, 0.02), ticks(1, 0.06), design=design).rows
    assert (row.verdict, row.change.estimate) == ("suspect", pytest.approx(2, rel=0.3))
    (row,) = compare(ticks(0, 0.02), ticks(1, 0.02), design=design).rows
    assert (row.why, row.difference) == (reasons.UNDER_A_TICK, None)
