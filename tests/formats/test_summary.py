import pytest

from bot import compare, load
from bot.formats import summary


@pytest.mark.parametrize(
    "figures",
    [{"p25": 93.255, "p75": 106.745}, {"p75": 106.745}, {"mad": 6.745}, {"minimum": 80}, {"p75": 100, "p99": 123.26}],
)
def test_quantiles_overrule_a_swollen_deviation(figures):
    assert summary.deviation(100, sd=5000, **figures) == pytest.approx(10)


def test_without_quantiles_the_tools_own_deviation_stands():
    assert (summary.deviation(100, sd=7), summary.deviation(100, sd=7, p75=100), summary.deviation(100)) == (7, 7, None)


@pytest.mark.parametrize(("count", "t"), [(5, 8.610), (10, 4.781), (100, 3.392)])
def test_a_margin_gives_back_its_deviation(count, t):
    assert summary.from_999_margin(t * 10 / count**0.5, count) == pytest.approx(10, rel=0.02)


def test_pauses_do_not_hide_a_slowdown(results):
    """Real vitest runs on a busy machine. Head copies three times as much, and `sd` is over 100 times the median."""
    base, head = (load(results.parent / "pauses" / f"{side}.json") for side in ("base", "head"))
    regressed = [row.name for row in compare([base], [head]).rows if row.verdict == "regressed"]
    assert regressed == ["a.bench.mjs > demo > copy"]
