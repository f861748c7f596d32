from dataclasses import replace

import pytest

from bot.report import figures, overall, wording
from bot.report.context import AcceptanceNote, Context
from tests.report.examples import comparison, from_zero, one_sided, quiet, row, side

RATE = {"unit": "ops/s", "better": "higher"}
SUSPECT = row("lex", "suspect", (0.09, -0.01, 0.2))
IMPROVED = row("emit", "improved", (-0.2, -0.25, -0.15))
FAILED = one_sided("link", "missing", error="It crashed.")
ACCEPTED = Context(acceptances=(AcceptanceNote("maintainer", "worth it", frozenset({("", "parse", "time")})),))
INCOMPLETE = Context(problems=("A run failed.",))
FLOOR = "changes under about 11% could have been missed"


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
        (row(change=(1.5, -0.1, 6.0)), "150% slower", "10% faster to 600% slower"),
        (row(change=(-0.2, -0.3, -0.1), **RATE), "20% slower", "10% to 30%"),
        (row(change=(0.05, -0.1, 0.2), **RATE), "5% faster", "20% faster to 10% slower"),
        (row(change=(-1.0, -1.0, -1.0), **RATE), "100% slower", ""),
        (row(metric="peak memory", unit="B"), "21% more memory", "12% to 30%"),
        (row(metric="bundle", unit="B"), "21% larger", "12% to 30%"),
        (row(metric="score", unit="", better="higher"), "21% better", "12% to 30%"),
        (row(change=(0.0, 0.0, 0.0)), "no change", ""),
        (from_zero(), "2 more allocations", ""),
        (one_sided("parse", "new"), "", ""),
    ],
)
def test_words_say_the_direction(example, change, span):
    assert (wording.change(example), wording.span(example)) == (change, span)


@pytest.mark.parametrize(
    ("rows", "context", "title"),
    [
        ([row(), SUSPECT], Context(), "1 benchmark is 21% slower"),
        ([row(), row("lex", change=(0.5, 0.4, 0.6))], Context(), "2 benchmarks are up to 50% slower"),
        ([row(), from_zero()], Context(), "1 benchmark is worse"),
        ([SUSPECT], Context(), "1 benchmark may be slower, not yet proven"),
        ([quiet()], Context(), f"No slowdown found; {FLOOR}"),
        ([quiet(unit="B")], Context(), f"No regression found; {FLOOR}"),
        ([IMPROVED], Context(), f"No slowdown found, and 1 benchmark improved; {FLOOR}"),
        ([row()], ACCEPTED, f"1 regression accepted; {FLOOR}"),
        ([row(), row("lex")], ACCEPTED, "1 benchmark is 21% slower; 1 regression accepted"),
        ([row(gates=False), quiet()], Context(), f"No slowdown found outside report-only benchmarks; {FLOOR}"),
        ([quiet()], INCOMPLETE, "The comparison is incomplete; no slowdown found in the rest"),
        ([quiet(), FAILED], Context(), "1 benchmark failed to run; no slowdown found in the rest"),
        ([row(verdict="inconclusive", floor=None)], Context(), "Too few measurements to judge"),
        ([one_sided("parse", "new")], INCOMPLETE, "No baseline to compare with"),
        ([FAILED], Context(), "1 benchmark failed to run; no results to compare"),
        ([], INCOMPLETE, "No results to compare"),
    ],
)
def test_headline(rows, context, title):
    assert overall.headline(comparison(*rows), context) == title


def test_the_levels_shown_agree_with_the_change_shown():
    assert wording.levels(row(level=0.1, base=side(0.09), head=side(0.15))) == ("100 ms", "121 ms")
    assert wording.levels(one_sided("parse", "new")) == ("–", "500 ms")


def test_exact_counts_do_not_flatter_the_floor_of_the_timings():
    sizes = [quiet(f"size{number}", unit="B", floor=0.03) for number in range(5)]
    assert overall.blind_spot([*sizes, quiet(floor=0.4)]) == "changes under about 40% could have been missed"


def test_a_benchmark_far_noisier_than_the_rest_is_owned_up_to():
    rows = quiet("a"), quiet("b"), replace(quiet("c", floor=0.9), verdict="inconclusive")
    assert overall.remainder(comparison(*rows), Context()) == [
        "2 unchanged, 1 too noisy to judge",
        "The noisiest benchmark could hide 90%",
    ]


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


def test_a_floor_too_high_to_mean_anything_is_put_in_words():
    blind = replace(quiet("parse"), floor=62_000.0)
    assert overall.blind_spot([blind]) == "even a tenfold change could have been missed"
