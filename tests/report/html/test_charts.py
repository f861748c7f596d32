import math
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.analysis import Range, Side
from bot.report.html.charts import history, overview, samples
from bot.report.html.charts.axis import Axis
from bot.report.html.charts.entries import entries_of, range_axis
from bot.report.html.charts.history import bands_of
from bot.report.html.charts.labels import told_apart
from tests.pages import from_zero, one_sided, row, side


def points(path):
    return np.array(re.findall(r"-?[\d.]+", path), dtype=float).reshape(-1, 2)


def test_worse_points_the_same_way_for_times_rates_negatives_and_zero():
    negative = replace(row("score", level=-10.0), change=None, difference=Range(2.0, 1.0, 3.0))
    rows = [row("time", change=0.2), row("rate", change=-0.2, better="higher"), negative, from_zero("allocs")]
    time, rate, score, allocs = (entry.worse for entry in entries_of(rows))
    assert time == rate
    assert score == Range(0.2, 0.1, 0.3)
    assert allocs.estimate == math.inf


def test_a_rate_and_a_time_that_are_equally_slower_are_drawn_alike():
    rate = {"unit": "ops/s", "better": "higher"}
    stalled = replace(row("stalled", level=8.0, **rate), change=None, difference=Range(-8.0, -8.0, -8.0))
    time, halved, stopped = entries_of([row("time", change=1.0), row("rate", change=-0.5, **rate), stalled])
    assert time.worse.estimate == halved.worse.estimate == 1.0
    assert stopped.worse.estimate == math.inf


def test_what_the_analysis_did_not_compare_is_not_drawn_as_a_change():
    entries = entries_of([one_sided("added", "new"), replace(row("two units"), change=None, difference=None)])
    assert not overview.relative(entries).bars
    assert not overview.measured(entries)


def test_a_fifth_stays_visible_beside_a_thousandfold_and_across_ten_orders_of_magnitude():
    rows = [row("huge", "regressed", 999.0), row("ns", "regressed", 0.2, 1e-9), row("s", "regressed", 0.2, 10.0)]
    chart = overview.relative(entries_of(rows))
    huge, small, large = (bar.base - bar.head for bar in chart.bars)
    assert huge > small == large > 30
    assert chart.clipped


def test_a_change_from_zero_lies_beyond_every_measured_one():
    axis = range_axis(entries_of([from_zero("allocs"), row("slow", change=0.5)]))
    assert axis.x(math.inf) > axis.x(0.52) + 5
    assert not axis.scale.holds(math.inf)


def test_only_the_bar_of_a_regression_is_filled():
    rows = [row("noisy", "inconclusive", 0.5), row("slow", "regressed", 0.2), row("maybe", "suspect", 0.1)]
    chart = overview.relative(entries_of(rows))
    slow = chart.bars[1]
    outline = points(chart.gaps("regressed"))
    assert outline[:, 0].min() == pytest.approx(slow.x - slow.width / 2, abs=0.02)
    assert outline[:, 0].max() == pytest.approx(slow.x + slow.width / 2, abs=0.02)
    assert [slow.x, slow.head] in outline.tolist()
    assert outline[:, 1].max() == slow.base


def test_the_fill_stops_where_the_lines_cross():
    chart = overview.relative(entries_of([row("slow", "regressed", 0.05), row("quick", "improved", -0.6)]))
    assert points(chart.gaps("regressed"))[:, 1].max() == chart.bars[0].base


def test_one_regression_among_two_thousand_is_wide_enough_to_see_and_is_named():
    steady = row("steady")
    chart = overview.relative(entries_of([row("slow", "regressed", 0.2), *[steady] * 1999]))
    assert chart.bars[0].width > 5
    assert sum(bar.width for bar in chart.bars) == pytest.approx(100)
    assert [name for _, name in chart.labels()] == ["slow"]


def test_thousands_of_bars_are_thinned_but_keep_their_ends():
    steady = row("steady")
    rows = [replace(steady, verdict="regressed", change=Range(2 - each / 3000, 0.5, 2)) for each in range(3000)]
    chart = overview.relative(entries_of([*rows, *[steady] * 3000, row("quick", "inconclusive", -0.3)]))
    assert len(chart.bars) == 6001 - chart.left_out < 900
    assert (chart.bars[0].entry.rank, chart.bars[-1].entry.row.name) == (0, "quick")


def test_each_unit_has_its_own_axis():
    rows = [row("size", level=3000.0, unit="B"), row("b", level=10.0), row("a", level=1e-8)]
    times, sizes = overview.measured(entries_of(rows))
    assert [bar.entry.row.name for bar in times.bars] == ["a", "b"]
    assert [label for label, _ in times.ticks] == ["100 ns", "10 µs", "1 ms", "100 ms", "10 s"]
    assert sizes.unit == "B"


def test_a_regression_is_drawn_as_one_wherever_heads_pooled_median_lies():
    [chart] = overview.measured(entries_of([row("slow", "regressed", 0.1, head=side(0.97))]))
    assert chart.bars[0].head < chart.bars[0].base


def test_a_tiny_change_in_a_lone_benchmark_looks_tiny():
    [chart] = overview.measured(entries_of([row("only", change=0.001)]))
    assert chart.bars[0].base - chart.bars[0].head < 2


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ([row("tests/speed.py::test_parse"), row("tests/speed.py::test_print")], ["parse", "print"]),
        ([row("a"), row("tests/speed.py::test_parse_large")], ["a", "…parse_large"]),
        ([row("parse"), row("parse", metric="memory")], ["parse", "parse memory"]),
        ([row("parse", suite="linux"), row("parse", suite="macos")], ["parse linux", "parse macos"]),
        ([row("sort_with_a_long_ending"), row("scan_with_a_long_ending")], ["sort_with_a_lon…", "scan_with_a_lon…"]),
        ([row("a", suite="linux/benchmark"), row("a", suite="macos/benchmark")], ["a linux", "a macos"]),
        (
            [
                row("parse", suite=f"ci/bench-{job}")
                for job in ("ubuntu-latest-3.12", "ubuntu-latest-3.13", "macos-3.13")
            ],
            ["parse ubuntu-3.12", "parse ubuntu-3.13", "parse macos-3.13"],
        ),
        ([row("解析" * 20 + "一"), row("二")], ["…解析解析解析一", "二"]),
    ],
)
def test_labels_keep_what_tells_benchmarks_apart(rows, labels):
    assert [name for _, name in overview.relative(entries_of(rows)).labels()] == labels


@given(st.sets(st.lists(st.sampled_from(["a" * 9, "b" * 9, "/", "…"]), max_size=8).map("".join), max_size=18))
@settings(max_examples=50)
def test_no_two_names_get_the_same_label(names):
    assert len(set(told_apart(names, lambda name: name[-16:], 16).values())) == len(names)


@pytest.mark.parametrize("values", [[0.0], [-5.0, 0.0, 1e9], [1e-9, 1e3], [-1.7e308, 1.7e308], [5e-324, 1.0]])
def test_a_scale_keeps_any_values_in_order_and_in_bounds(values):
    scale = Axis.of_values(values)
    places = [scale.at(value) for value in values]
    assert places == sorted(set(places))
    assert 0 <= places[0] <= places[-1] <= 1
    assert scale.ticks("", gap=0.14)


def test_an_outlier_does_not_squeeze_the_samples_together():
    head = Side(1.2, np.append(side(1.2).values, 500.0), 1)
    chart = samples.strips(row("slow", head=head), most=200)
    assert chart.clipped
    assert chart.strips[1].median - chart.strips[0].median > 50


def test_thinned_samples_keep_their_extremes():
    chart = samples.strips(row("many", base=side(1.0, 10_000), head=side(1.0, 10_000)), most=50)
    assert chart.thinned
    assert chart.strips[0].dots.count("h0") == 50
    assert (chart.axis.low, chart.axis.high) == (0.98, 1.02)


def test_a_history_makes_room_for_head():
    chart = history.of_row(row("slow", change=1.0))
    assert chart.axis.high == 2.0
    assert chart.y(2.0) < chart.y(1.0)


def test_the_line_breaks_where_runs_are_missing():
    (trace,) = history.small(np.array([1, 2, np.nan, 1, np.nan, 2])).traces
    assert trace.line == "M0 64l0 0 1-64M3 64l0 0M5 0l0 0"


@pytest.mark.parametrize(
    ("low", "high", "unit", "labels"),
    [
        (2_734_567, 2_734_569, "B", ["2,734,567 B", "2,734,568 B", "2,734,569 B"]),
        (1.0e9, 1.9e9, "instructions", ["1.0 G", "1.2 G", "1.4 G", "1.6 G", "1.8 G"]),
        (1_873_456_211, 1_873_456_212, "instructions", ["1,873,456,211", "1,873,456,212"]),
        (2**30, 2**31, "B/s", ["1.0 GiB/s", "1.2 GiB/s", "1.4 GiB/s", "1.6 GiB/s", "1.8 GiB/s", "2.0 GiB/s"]),
    ],
)
def test_ticks_are_as_short_as_their_step_allows(low, high, unit, labels):
    assert [label for label, _ in Axis.around(low, high, 0, whole=True).ticks(unit, 1 / 8)] == labels


def test_the_ends_of_a_small_chart_have_the_digits_in_which_they_differ():
    assert Axis(0.25, 0.298).end_labels("s") == ("250 ms", "298 ms")
    assert Axis(2_734_567, 2_734_569).end_labels("B") == ("2,734,567 B", "2,734,569 B")
    assert Axis(1e9, 1_873_456_211).end_labels("instructions") == ("1,000,000,000", "1,873,456,211")


@pytest.mark.parametrize(("after", "steps"), [(1.3, [20]), (0.7, [])], ids=["confirmed step", "improvement"])
def test_the_band_follows_the_level(after, steps):
    bands = bands_of(np.arange(40), np.array([1.0] * 20 + [after] * 20), 0.01, steps)
    assert bands == [pytest.approx((0, 19, 0.98, 1.02)), pytest.approx((20, 39, after * 0.98, after * 1.02))]


def test_one_outlier_does_not_move_the_band():
    assert len(bands_of(np.arange(41), np.array([1.0] * 20 + [5.0] + [1.0] * 20), 0.01, ())) == 1
