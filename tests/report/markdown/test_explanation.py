import numpy as np

from bot.analysis import Side
from bot.analysis.result import Limit
from bot.report.markdown.explanation import explain
from tests.report.examples import Rendered, comparison, from_zero, one_sided, quiet, row


def explained(*rows):
    return Rendered(explain(rows, comparison(*rows))).text


def test_many_samples_are_summed_up_by_their_extent():
    text = explained(row(head=Side(0.361, np.linspace(0.35, 0.372, 30), 2)))
    assert "30 samples in 2 runs: 350 ms to 372 ms" in text


def test_a_limit_is_given():
    assert "Limit: 500 µs under its limit of 300 ms, but noise" in explained(
        row(change=(0, -0.1, 0.1), level=0.2995, limit=Limit("min", 0.3, "near"))
    )


def test_what_is_not_known_is_left_out():
    text = explained(from_zero(), one_sided("link", "missing", error="out of memory"))
    assert "Change: 2 more allocations, from 0 allocs/op to 2 allocs/op" in text
    assert "link: failed" in text
    assert "Error: out of memory" in text
    assert "Floor:" not in text


def test_a_broad_pattern_gets_the_worst_and_a_count():
    text = explained(*(quiet(f"calm{number}") for number in range(40)), row())
    assert text.startswith("parse: regressed")
    assert "29 more matched" in text


def test_no_match_is_said():
    assert explain([], comparison(row())).startswith("No benchmark matches.")
