"""The textbook figures, against worked examples and against SciPy."""

import numpy as np
import pytest
from scipy import stats

from bot import Run, compare
from bot.analysis.stats import student_t
from bot.model import Benchmark


def row_of(base, head, **options):
    return compare([Run.from_samples({"a": base}, **options)], [Run.from_samples({"a": head}, **options)]).rows[0]


def test_a_worked_example():
    row = row_of([280, 310, 295, 340, 288, 302], [350, 372, 358, 401, 366, 355])
    assert row.median_difference.estimate == 63.5
    assert 35.5 <= row.median_difference.low <= 39.5
    assert 88 <= row.median_difference.high <= 91.5
    assert (row.welch.t, row.welch.df) == pytest.approx((-5.634, 9.815), abs=1e-3)
    assert row.welch.p == pytest.approx(0.000116, abs=1e-6)


def test_the_test_is_one_sided_towards_worse():
    base, head = [12.1, 11.8, 12.4, 12.0, 11.9, 12.3, 12.2], [12.9, 12.2, 13.6, 12.1, 13.0]
    welch = row_of(base, head).welch
    assert (welch.t, welch.df, welch.p) == pytest.approx((-2.287, 4.703, 0.0371), abs=5e-4)
    assert row_of(base, head, better="higher").welch.p == pytest.approx(1 - welch.p)


@pytest.mark.parametrize("sizes", [(30, 30), (9, 50), (101, 16), (2000, 1500)])
def test_both_agree_with_scipy(sizes):
    rng = np.random.default_rng(sizes)
    base, head = rng.lognormal(0, 0.2, sizes[0]), rng.lognormal(0.03, 0.3, sizes[1])
    row = row_of(base, head)

    test = stats.ttest_ind(base, head, equal_var=False, alternative="less")
    assert (row.welch.t, row.welch.df, row.welch.p) == pytest.approx((test.statistic, test.df, test.pvalue))
    before, after = (np.median(rng.choice(side, (3000, len(side))), axis=1) for side in (base, head))
    low, high = np.percentile(after - before, [2.5, 97.5])
    found = row.median_difference
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.06 * (high - low))


def test_benchmarks_of_different_sizes_each_get_their_own_figures():
    rng = np.random.default_rng(0)
    base, head = ({f"b{j}": rng.lognormal(j, 0.1, rng.integers(1, 5)) for j in range(40)} for _ in range(2))
    for row in compare([Run.from_samples(base)], [Run.from_samples(head)]).rows:
        alone = row_of(base[row.name], head[row.name])
        assert row.median_difference == alone.median_difference
        assert (row.welch and row.welch.p) == pytest.approx(alone.welch and alone.welch.p)


def test_a_summary_gives_the_test_but_no_interval():
    base, head = (Run((Benchmark("a", np.array([mean]), spread=0.5, count=20),)) for mean in (10.0, 10.4))
    (row,) = compare([base], [head]).rows
    expected = stats.ttest_ind_from_stats(10, 0.5, 20, 10.4, 0.5, 20, equal_var=False, alternative="less")
    assert row.welch.p == pytest.approx(expected.pvalue)
    assert row.median_difference is None


@pytest.mark.parametrize("samples", [[0.1], [0.1] * 7])
def test_there_is_no_test_without_variance(samples):
    assert row_of(samples, np.multiply(samples, 3)).welch is None


def test_the_t_distribution_agrees_with_scipy():
    t, df = np.meshgrid([-4, 0, 0.1, 1, 2.5, 6, 19, 30], [1, 1.5, 4.703, 10, 58, 2e5])
    assert student_t.tail(t, df) == pytest.approx(stats.t.sf(t, df), rel=1e-8, abs=0)
    chance, df = np.meshgrid([0.25, 0.025, 1e-4, 1e-9], [1, 2, 9, 1000])
    assert student_t.critical(chance, df) == pytest.approx(stats.t.isf(chance, df), rel=1e-6)
