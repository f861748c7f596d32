import pytest

from bot.report.context import AcceptanceNote, Context
from bot.report.words import figures, wording
from tests.report.examples import from_zero, one_sided, quiet, row, side

RATE = {"unit": "ops/s", "better": "higher"}
SUSPECT = row("lex", "suspect", (0.09, -0.01, 0.2))
IMPROVED = row("emit", "improved", (-0.2, -0.25, -0.15))
FAILED = one_sided("link", "missing", error="It crashed.")
ACCEPTED = Context(acceptances=(AcceptanceNote("maintainer", "worth it", frozenset({("", "parse", "time")})),))


@pytest.mark.parametrize(
    ("value", "unit", "words"),
    [
        (0.298, "s", "298 ms"),
        (0.0009997, "s", "1 ms"),
        (0.0009993, "s", "999 µs"),
        (2.5e-10, "s", "0.25 ns"),
        (4000.0, "s", "4,000 s"),
        (-0.02, "s", "-20 ms"),
        (0.0, "s", "0 s"),
        (1010.0, "B", "1,010 B"),
        (3 * 2.0**20, "B", "3 MiB"),
        (2.5e6, "ops/s", "2.5 M ops/s"),
        (1e300, "widgets", "1e+300 widgets"),
        (0.5, "unitless", "0.5"),
    ],
)
def test_amounts_have_three_digits_and_a_fitting_unit(value, unit, words):
    assert figures.amount(value, unit) == words


@pytest.mark.parametrize(
    ("share", "words"), [(0, "0%"), (0.0004, "0.04%"), (0.03, "3%"), (0.0996, "10%"), (-0.214, "21%"), (25, "2,500%")]
)
def test_percentages_have_no_sign(share, words):
    assert figures.percent(share) == words


@pytest.mark.parametrize(
    ("example", "change", "span"),
    [
        (row(), "21% slower", "12% to 30%"),
        (IMPROVED, "20% faster", "15% to 25%"),
        (SUSPECT, "9% slower", "1% faster to 20% slower"),
        (row(change=(1.6, 0.02, 4.0)), "2.6× slower", "1.02× to 5×"),
        (row(change=(-0.75, -0.8, -0.5)), "4× faster", "2× to 5×"),
        (row(change=(1.5, -0.1, 6.0)), "2.5× slower", "10% faster to 7× slower"),
        (row(change=(1.0, 0.98, 1.03)), "2× slower", "1.98× to 2.03×"),
        (row(change=(0.3, -1.0, 3e124)), "30% slower", "very uncertain"),
        (row(change=(0.5, 0.1, 3e124)), "50% slower", "10% to over 1,000×"),
        (row(change=(-0.5, -0.6, -0.4), **RATE), "2× slower", "1.7× to 2.5×"),
        (row(change=(-0.2, -0.3, -0.1), **RATE), "25% slower", "11% to 43%"),
        (row(change=(0.05, -0.1, 0.2), **RATE), "5% faster", "20% faster to 11% slower"),
        (row(change=(-1.0, -1.0, -1.0), **RATE), "over 1,000× slower", ""),
        (row(metric="peak memory", unit="B"), "21% more memory", "12% to 30%"),
        (row(metric="bundle", unit="B"), "21% larger", "12% to 30%"),
        (row(change=(24.0, 24.0, 24.0), metric="bundle", unit="B"), "25× larger", ""),
        (row(metric="instructions", unit="instructions"), "21% more instructions", "12% to 30%"),
        (row(metric="score", unit="", better="higher"), "21% better", "12% to 30%"),
        (row(change=(0.0, 0.0, 0.0)), "no change", ""),
        (from_zero(), "2 more allocations", ""),
        (one_sided("parse", "new"), "", ""),
    ],
)
def test_words_say_the_direction(example, change, span):
    assert (wording.change(example), wording.span(example)) == (change, span)


def test_the_levels_shown_agree_with_the_change_shown():
    assert wording.levels(row(level=0.1, base=side(0.09), head=side(0.15))) == ("100 ms", "121 ms")
    assert wording.levels(one_sided("parse", "new")) == ("–", "500 ms")


@pytest.mark.parametrize(
    ("example", "words"),
    [
        (row(floor=0.5), "50%"),
        (row(floor=0.5, **RATE), "2×"),
        (row(floor=1.0, **RATE), "over 10×"),
        (row(floor=5.94), "6.9×"),
        (row(floor=None), "–"),
    ],
)
def test_a_floor_is_on_the_scale_of_the_changes(example, words):
    assert wording.floor_size(wording.floor(example)) == words


def test_what_decides_the_check_comes_first():
    expected = [
        row("rate", change=(-0.5, -0.6, -0.4), **RATE),
        row("small", change=(0.1, 0.05, 0.15)),
        row("parse", change=(3.0, 2.0, 4.0)),
        row("shown", change=(9.0, 8.0, 10.0), gates=False),
        FAILED,
        SUSPECT,
        row("far", "improved", (-0.6, -0.7, -0.5)),
        IMPROVED,
        quiet(),
    ]
    assert wording.worst_first(reversed(expected), ACCEPTED) == expected
