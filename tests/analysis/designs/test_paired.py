import numpy as np
import pytest

from bot import Policy, Run, compare
from bot.analysis import compare_suites, undecided
from bot.model import Sides
from tests.simulation import as_runs, until_decided


def two_speeds(rng, factor=1.0, rounds=10, unit="s"):
    """Each process spends its own share of its samples on the slow level."""
    slow = rng.random((rounds, 20)) < rng.uniform(0.1, 0.75, (rounds, 1))
    times = factor * np.where(slow, 1.5, 1) * rng.lognormal(0, 0.01, (rounds, 20))
    return [Run.from_samples({"a": row if unit == "s" else 1 / row}, unit=unit) for row in times]


@pytest.mark.parametrize("unit", ["s", "ops/s"])
def test_a_machine_with_two_speeds_hides_no_small_slowdown(unit):
    rng = np.random.default_rng(0)

    def regressed(factor):
        sides = [(two_speeds(rng, unit=unit), two_speeds(rng, factor, unit=unit)) for _ in range(30)]
        return sum(compare(*each, design="paired").verdict == "regressed" for each in sides)

    assert regressed(1) <= 2
    assert regressed(1.06) >= 24


def test_a_slowdown_that_spares_the_fastest_samples_is_found():
    rng = np.random.default_rng(0)
    base, head = rng.lognormal(0, 0.002, (2, 10, 20))
    head[:, 5:] *= np.linspace(1.3, 1.7, 10)[:, None]
    (row,) = compare(*([Run.from_samples({"a": each}) for each in side] for side in (base, head)), design="paired").rows
    assert (row.verdict, row.change.estimate) == ("regressed", pytest.approx(0.5, abs=0.01))


def test_rounds_that_flip_on_one_side_only_are_trimmed():
    rng = np.random.default_rng(0)
    base, head = rng.lognormal(0, 0.005, (2, 20, 1)) * [[[1]], [[1.05]]]
    base[:5] *= 1.5
    head[5:10] *= 1.5
    (row,) = compare(as_runs(base), as_runs(head), design="paired").rows
    assert (row.verdict, row.modes) == ("regressed", None)
    assert row.change.high < 0.08


def test_only_the_undecided_need_more_rounds():
    base, head = np.random.default_rng(0).lognormal(0, [0.002, 0.002, 0.1], (2, 12, 3))
    head[:, 1] *= 1.2
    assert undecided(Sides(as_runs(base[:2]), as_runs(head[:2]), "paired")).keys() == {"b0", "b1", "b2"}
    assert undecided(Sides(as_runs(base), as_runs(head), "paired")).keys() == {"b2"}


def test_a_benchmark_that_stopped_early_keeps_its_verdict():
    base, head = np.random.default_rng(0).lognormal(0, 0.01, (2, 60, 12))
    head[:, -1] *= 1.2
    sides = [[*as_runs(side[:10]), *as_runs(side[10:, :-1])] for side in (base, head)]
    *others, early = compare(*sides, design="paired").rows
    assert (early.verdict, early.head.runs) == ("regressed", 10)
    assert early.change.high - early.change.low > 2 * (others[0].change.high - others[0].change.low)


@pytest.mark.slow
def test_stopping_early_keeps_the_budget():
    rng = np.random.default_rng(0)
    duets = [until_decided(rng, 0, 30, Policy(min_change=0))[0] for _ in range(30)]
    assert sum(duet.verdict == "regressed" for duet in duets) <= 2


@pytest.mark.parametrize(("factor", "verdict"), [(1, "unchanged"), (1.04, "inconclusive"), (1.08, "regressed")])
def test_a_change_that_code_layout_can_cause_is_not_blamed_nor_measured_for_ever(factor, verdict):
    base, head = map(as_runs, np.random.default_rng(0).lognormal(0, 0.002, (2, 12, 1)) * [[[1]], [[factor]]])
    (row,) = compare_suites({"": Sides(base, head, "paired", layout_allowance=0.05)}).rows
    assert (row.verdict, row.floor > 0.05) == (verdict, True)
    assert not undecided(Sides(base, head, "paired", layout_allowance=0.05))
