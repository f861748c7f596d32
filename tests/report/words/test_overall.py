"""The headlines and summaries that no golden file has."""

from dataclasses import replace

import pytest

from bot.analysis import reasons
from bot.report.context import AcceptanceNote, Context
from bot.report.words import other_benchmarks, overall
from tests.report.examples import comparison, from_zero, one_sided, quiet, row

SUSPECT = row("lex", "suspect", (0.09, -0.01, 0.2))
FAILED = replace(one_sided("link", "missing", error="It crashed."), why=reasons.FAILED, base=None)
BROKEN = replace(one_sided("link", "missing", error="It crashed."), why=reasons.BROKEN)
FLOOR = "changes under about 11% could have been missed"


def accepting(*names):
    rows = frozenset(("", name, "time") for name in names)
    return Context(acceptances=(AcceptanceNote("maintainer", "worth it", rows),))


@pytest.mark.parametrize(
    ("rows", "context", "title"),
    [
        ([row(), SUSPECT], Context(), "1 benchmark is 21% slower"),
        ([row(), from_zero()], Context(), "1 benchmark is 21% slower, and makes 2 more allocations"),
        ([row(metric="peak memory", unit="B")], Context(), "1 benchmark uses 21% more memory"),
        (
            [row("score", change=(-0.45, -0.5, -0.4), unit="", better="higher"), row(change=(0.7, 0.6, 0.8))],
            Context(),
            "2 benchmarks are up to 70% worse",
        ),
        ([quiet(unit="B")], Context(), f"No regression found; {FLOOR}"),
        (
            [row("a", "improved", (-0.2, -0.3, -0.1))],
            Context(),
            f"No slowdown found, and 1 benchmark improved; {FLOOR}",
        ),
        ([quiet(), one_sided("a", "missing")], Context(), f"No slowdown found; 1 benchmark is missing; {FLOOR}"),
        ([row(gates=False), quiet()], Context(), f"No slowdown found outside report-only benchmarks; {FLOOR}"),
        ([row(), row("lex")], accepting("parse"), "1 benchmark is 21% slower; 1 regression accepted"),
        ([row(), SUSPECT], accepting("parse", "lex"), "1 regression and 1 possible regression accepted"),
        ([row(), FAILED], accepting("parse"), "Could not tell: 1 benchmark failed to run; 1 regression accepted"),
        ([row(), BROKEN], Context(), "1 benchmark is 21% slower; 1 benchmark now fails to run"),
        ([quiet(), BROKEN], accepting("link"), "1 failure accepted"),
        ([row(), replace(FAILED, why=reasons.FAILED_ON_BOTH)], Context(), "1 benchmark is 21% slower"),
        ([quiet(), replace(FAILED, why=reasons.FAILED_ON_BOTH)], Context(), f"No slowdown found; {FLOOR}"),
        (
            [row(f"{share}", "inconclusive", (share, -0.1, 0.5)) for share in (0.18, 0.1, 0.02)],
            Context(),
            "Could not tell: 2 benchmarks read 10% to 18% slower, but that may be noise",
        ),
        ([FAILED], Context(), "Could not tell: 1 benchmark failed to run; no results to compare"),
    ],
)
def test_headline(rows, context, title):
    assert overall.headline(comparison(*rows), context) == title


def test_exact_counts_do_not_flatter_the_floor_of_the_timings():
    sizes = [quiet(f"size{number}", unit="B", floor=0.03) for number in range(5)]
    assert "under about 40%" in overall.headline(comparison(*sizes, quiet(floor=0.4)), Context())


def test_what_could_have_been_missed_is_said_only_of_the_other_benchmarks():
    found = row(change=(0.069, 0.05, 0.09), floor=0.069)
    assert overall.remainder(comparison(found), Context()) == ""
    assert "under about 11%" in overall.remainder(comparison(found, replace(found, name="b"), quiet()), Context())


def test_a_benchmark_counts_once_and_a_failed_one_is_not_missing():
    rows = row(), row(metric="memory"), quiet("parse", metric="size"), FAILED, quiet("a"), quiet("b")
    assert other_benchmarks.tally(rows) == "4 benchmarks: 2 unchanged, 1 regressed, 1 failed"
