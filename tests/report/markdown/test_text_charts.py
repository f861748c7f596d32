from hypothesis import given, settings
from hypothesis import strategies as st

from bot.report.markdown import text_charts
from tests.report.examples import from_zero, row


def test_ranges_share_a_scale_with_worse_to_the_right():
    rows = [
        row(change=(0.21, 0.12, 0.30)),
        row(change=(0.09, -0.01, 0.2)),
        row(change=(-0.1, -0.15, -0.05)),
        row(change=(-0.1, -0.15, -0.05), unit="ops/s", better="higher"),
        from_zero(),
    ]
    assert text_charts.ranges(rows) == [
        "`·····│··━●━━·`",
        "`····━┿━●━━···`",
        "`·━━●━│·······`",
        "`·····│━●━━···`",
        "`·····│······►`",
    ]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.floats(-1, 1e6), min_size=3, max_size=3).map(sorted), min_size=1, max_size=4))
def test_a_range_is_drawn_clear_of_zero_exactly_when_it_is(changes):
    drawings = text_charts.ranges([row(change=(estimate, low, high)) for low, estimate, high in changes])
    assert len(set(map(len, drawings))) == 1
    for (low, _, high), drawing in zip(changes, drawings, strict=True):
        assert ("│" in drawing) == (low > 0 or high < 0)


def test_sparklines_cope_with_constant_and_extreme_values():
    assert text_charts.sparkline([1, 2, 8]) == "▁▂█"
    assert text_charts.sparkline([5, 5]) == "▁▁"
    assert text_charts.sparkline([-1.7e308, 1.7e308]) == "▁█"
